import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from samples import regimes, write_spec
from sklearn.neighbors import LocalOutlierFactor

import lad_core
from lad_core.cli import main


def lad(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    return result.exit_code, result.output


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("cli")
    assert lad("run", write_spec(made), "--out", made / "run")[0] == 0
    return made


def test_the_result_files_have_the_promised_columns(folder):
    summary, matrices = (pd.read_csv(folder / "run" / name) for name in ("summary.csv", "matrices.csv"))
    assert list(summary)[:6] == ["detector", "strategy", "seed", "lifelong_roc_auc", "bwt", "fwt"]
    assert list(matrices)[:6] == ["detector", "strategy", "seed", "trained", "evaluated", "roc_auc"]
    assert (len(summary), len(matrices)) == (12, 12 * 9)
    assert summary["fwt"].isna().equals(summary["strategy"] == "mste")
    seen = matrices.query("trained >= evaluated").groupby(["detector", "strategy", "seed"], sort=False)
    assert summary["lifelong_roc_auc"].to_numpy() == pytest.approx(seen["roc_auc"].mean().to_numpy())


def test_python_gives_the_same_numbers_from_a_file_and_from_a_frame(folder):
    expected = lad_core.open_run(folder / "run").matrices
    assert lad_core.run(folder / "spec.toml").matrices.equals(expected)
    spec = lad_core.open_run(folder / "run").run.manifest.spec | {
        "data": {"label": "label", "ignore": ["site"]}
    }
    assert lad_core.run(spec, regimes()).matrices.equals(expected)


@pytest.mark.parametrize("name", ["ready.csv", "ready.parquet"])
def test_a_written_scenario_gives_the_same_numbers(folder, name):
    assert lad("scenario", folder / "spec.toml", "--out", folder / name)[0] == 0
    spec = {
        "data": {"scenario": str(folder / name)},
        "experiment": {"detectors": ["lof"], "strategies": ["naive"]},
    }
    results, expected = lad_core.run(spec), lad_core.open_run(folder / "run")
    assert np.array_equal(results.matrix(results.tasks[0]), expected.matrix(expected.tasks[0]))


class DistanceFromMean:
    def fit(self, rows):
        self.mean = rows.mean(axis=0)

    def score(self, rows):
        return np.linalg.norm(rows - self.mean, axis=1)


def test_own_estimators_are_used_the_right_way_up():
    from pyod.models.lof import LOF

    own = LocalOutlierFactor()
    experiment = {"detectors": ["lof", own, LOF(), DistanceFromMean()], "strategies": ["mste"]}
    spec = {
        "data": {"label": "label", "ignore": ["site"]},
        "scenario": {"concepts": 3},
        "experiment": experiment,
    }
    auc = lad_core.run(spec, regimes(), jobs=1).summary.set_index("detector")["lifelong_roc_auc"]
    assert auc["LocalOutlierFactor"] == pytest.approx(auc["lof"]) == auc["LOF"]
    assert auc["DistanceFromMean"] > 0.8
    assert not hasattr(own, "n_samples_fit_")


def test_a_failing_detector_does_not_lose_the_others(tmp_path):
    spec = write_spec(tmp_path, '["lof", {name = "pyod:KNN", n_neighbors = 9999}]', seeds=[0])
    code, output = lad("run", spec, "--out", tmp_path / "run", "--jobs", 1)
    assert code == 1
    assert "Error: pyod:KNN failed" in output
    assert set(pd.read_csv(tmp_path / "run" / "summary.csv")["detector"]) == {"lof"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.assign(label=0), "no anomalies"),
        (lambda frame: frame.assign(label=1), "normal"),
        (lambda frame: frame.iloc[:40], "ask for at most 2"),
        (lambda frame: frame.iloc[:0], "no rows"),
    ],
)
def test_bad_data_gets_one_message_and_can_be_mended(tmp_path, change, message):
    change(regimes()).to_csv(tmp_path / "plant.csv", index=False)
    spec = write_spec(tmp_path, ["pca"], seeds=[0])
    code, output = lad("run", spec, "--out", tmp_path / "run")
    assert (code, output.count("\n")) == (1, 1)
    assert message in output
    regimes().to_csv(tmp_path / "plant.csv", index=False)
    assert lad("run", spec, "--out", tmp_path / "run")[0] == 0


@pytest.mark.parametrize("strategy", ["concept-memory", "mste"])
def test_new_rows_are_scored_by_column_name(folder, tmp_path, strategy):
    new = regimes(seed=5).sort_values("site", kind="stable").reset_index(drop=True)
    new[["x3", "x1", "x0", "x2"]].rename(columns=str.upper).to_csv(tmp_path / "new.csv", sep=";", index=False)
    options = ["--detector", "lof", "--strategy", strategy, "--out", tmp_path / "out.csv"]
    assert lad("score", folder / "run", tmp_path / "new.csv", *options)[0] == 0
    scored = pd.read_csv(tmp_path / "out.csv")
    assert len(scored) == len(new)
    assert scored["flag"][new["label"] == 0].mean() < 0.1 < 0.6 < scored["flag"][new["label"] == 1].mean()
    assert pd.crosstab(new["site"], scored["concept"]).max(axis=1).sum() > 0.97 * len(new)
    assert scored["concept"].nunique() == 3

    new.assign(x2=new["x2"].mask(new.index == 7)).to_csv(tmp_path / "new.csv", index=False)
    assert "In 1 row a value is unknown" in lad("score", folder / "run", tmp_path / "new.csv", *options)[1]
    assert np.flatnonzero(pd.read_csv(tmp_path / "out.csv")["unknown"]).tolist() == [7]

    new.drop(columns="x2").to_csv(tmp_path / "new.csv", index=False)
    code, output = lad("score", folder / "run", tmp_path / "new.csv", *options)
    assert (code, "lacks 'x2'" in output) == (1, True)


def test_an_input_is_never_overwritten(folder):
    assert "overwrite" in lad("scenario", folder / "spec.toml", "--out", folder / "plant.csv")[1]
    assert "holds other files" in lad("run", folder / "spec.toml", "--out", folder)[1]


def test_pyod_detectors_match_pyclads_matrices(shared):
    """On six of the concepts; benchmarks/table1.py checks all twenty."""
    table = pd.read_parquet(shared / "reference" / "nsl-kdd-cc-20.parquet").query("3 <= concept_id < 9")
    path = lad_core.files.home() / "part.parquet"
    path.parent.mkdir()
    table.to_parquet(path, index=False)
    experiment = {"detectors": ["pyod:LOF", "pyod:COPOD", "pyod:OCSVM"], "strategies": ["naive"]}
    ours = lad_core.run({"data": {"scenario": str(path)}, "experiment": experiment}, jobs=1).matrices
    ours[["trained", "evaluated"]] += 3
    both = ours.merge(
        pd.read_csv(shared / "reference" / "pyclad-naive-matrices.csv"),
        on=["detector", "trained", "evaluated"],
    )
    assert len(both) == 3 * 36
    assert both["roc_auc_x"].to_numpy() == pytest.approx(both["roc_auc_y"].to_numpy(), abs=1e-4)
