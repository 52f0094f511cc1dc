"""The manual's examples run, its links lead somewhere, and its reference is whole."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from samples import regimes

from lad_core.cli import main
from lad_core.data.spec import DataSpec
from lad_core.detectors import DETECTORS
from lad_core.scenarios import GAMMAS, LAMBDAS, PHIS
from lad_core.scenarios.spec import ScenarioSpec
from lad_core.spec import ExperimentSpec
from lad_core.strategies import STRATEGIES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)


def commands(page):
    return [line for block in blocks(page, "sh") for line in block.splitlines() if line.startswith("lad ")]


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "python") or commands(p)], ids=lambda p: p.name
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("plant", "new", "pump", "taxi"):
        regimes().to_csv(f"{name}.csv", index=False)
    minutes = np.random.default_rng(0).exponential(2, 500).cumsum()
    pd.DataFrame({"time": pd.to_datetime(minutes, unit="m", origin="2024-01-01")}).to_csv(
        "errors.csv", index=False
    )
    for spec in blocks(page, "toml"):
        Path("spec.toml").write_text(spec)

    for code in blocks(page, "python"):
        exec(code, {"__name__": "example"})
    for command in commands(page):
        result = CliRunner().invoke(main, shlex.split(command)[1:], catch_exceptions=False)
        assert result.exit_code == 0, result.output
    assert not any('"error"' in path.read_text() for path in tmp_path.rglob("tasks/*.json"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


def test_every_key_and_component_is_in_the_manual():
    manual = "".join(page.read_text() for page in PAGES)
    registries = (DETECTORS, STRATEGIES, PHIS, GAMMAS, LAMBDAS)
    components = [c for r in registries for c in r if isinstance(c.target, str) and "pyod" not in c.traits]
    models = [DataSpec, ScenarioSpec, ExperimentSpec, *(component.params for component in components)]
    names = [field.alias or name for model in models for name, field in model.model_fields.items()]
    assert [name for name in names + [c.name for c in components] if f"`{name}`" not in manual] == []
