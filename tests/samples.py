"""Generated data for the tests."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from lad_core.data.dataset import make_dataset
from lad_core.data.spec import DataSpec
from lad_core.detectors import DETECTORS
from lad_core.learner import Learner
from lad_core.protocols.lifelong import Feed, evaluate
from lad_core.reading.table import table_from_frame
from lad_core.scenarios.build import build_scenario
from lad_core.scenarios.spec import parse_scenario
from lad_core.strategies import STRATEGIES
from lad_core.strategies.models import Models


def regimes(count=3, normal=300, anomalies=40, features=4, seed=0):
    """Well separated regimes, each with anomalies scattered around it."""
    rng = np.random.default_rng(seed)
    parts = []
    for regime in range(count):
        centre = 12 * np.eye(features)[regime % features] * (1 + regime // features)
        away = rng.normal(size=(anomalies, features))
        away *= rng.uniform(3.5, 5, (anomalies, 1)) / np.linalg.norm(away, axis=1, keepdims=True)
        rows = centre + np.vstack([rng.normal(size=(normal, features)), away])
        part = pd.DataFrame(rows, columns=[f"x{i}" for i in range(features)])
        parts.append(part.assign(site=f"site {regime}", label=[0] * normal + [1] * anomalies))
    return pd.concat(parts).sample(frac=1, random_state=seed).reset_index(drop=True)


def readings(rows=2000, faults=((700, 20), (1100, 30), (1400, 12), (1700, 25), (1900, 10)), level=0, seed=0):
    """A steady machine, read every ten minutes. In each fault, given by start and length, it runs hot."""
    rng = np.random.default_rng(seed)
    load = level + lfilter([1], [1, -0.7], rng.normal(size=rows))
    label = np.zeros(rows, int)
    for start, length in faults:
        label[start : start + length] = 1
    flow, heat, noise = rng.normal(0, 0.5, (3, rows))
    times = pd.date_range("2025-03-13", periods=rows, freq="10min")
    columns = {"flow": load + flow, "heat": load + heat + 12 * label, "noise": noise}
    return pd.DataFrame({"time": times, **columns, "label": label})


def dataset(frame=None, **data):
    frame = regimes() if frame is None else frame
    data = {"label": "label", "ignore": ["site"] if "site" in frame else []} | data
    return make_dataset(table_from_frame(frame), DataSpec.parse(data))


def clustered(frame=None, seed=0, **scenario):
    return build_scenario(dataset(frame), parse_scenario(scenario), seed)


def by_site(frame=None, **scenario):
    return clustered(frame, **{"phi": {"name": "column", "column": "site"}, "lambda": "same"} | scenario)


def detector(name, seed=0, **params):
    component = DETECTORS[name]
    return component.load()(component.params.parse(params), seed)


def strategy(name, detector="lof", detector_params=None, scaling="standard", **params):
    models = Models(
        DETECTORS[detector], DETECTORS[detector].params.parse(detector_params or {}), 0, 0.05, scaling
    )
    return STRATEGIES[name].load()(STRATEGIES[name].params.parse(params), models)


def r_matrix(taught, scenario, setting="concept-incremental", metric="roc_auc"):
    steps = evaluate(Learner(None, taught), Feed(scenario, setting))
    return np.array([[cell[metric] if cell else np.nan for cell in step.cells] for step in steps])


SPEC = """
[data]
files = ["plant.csv"]
label = "label"
ignore = ["site"]

[scenario]
concepts = 3

[experiment]
detectors = {detectors}
strategies = {strategies}
seeds = {seeds}
"""


def write_spec(
    folder, detectors=("lof", "pca"), strategies=("naive", "mste", "concept-memory"), seeds=(0, 1)
):
    if not (folder / "plant.csv").exists():
        regimes().to_csv(folder / "plant.csv", index=False)
    detectors = detectors if isinstance(detectors, str) else list(detectors)
    text = SPEC.format(detectors=detectors, strategies=list(strategies), seeds=list(seeds))
    (folder / "spec.toml").write_text(text)
    return folder / "spec.toml"
