"""The placebo, the shuffled rows, and a verdict that is held to both."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import dataset, regimes, strategy
from sklearn.metrics import roc_auc_score

import lad_core
from lad_core.learner import Learner
from lad_core.protocols import controls
from lad_core.protocols.lifelong import Feed, evaluate
from lad_core.reporting.report import html_report
from lad_core.runs.verdict import judge
from lad_core.runs.verdict.ranking import compare
from lad_core.scenarios import VARIANTS
from lad_core.scenarios.build import build_scenario
from lad_core.scenarios.spec import parse_scenario
from lad_core.strategies.batch import Batch


def randomly_labelled(seed, count=4):
    frame = regimes(count, normal=250, anomalies=0, seed=seed)
    return frame.assign(label=(np.random.default_rng(seed).random(len(frame)) < 0.1).astype(int))


def keys(variant, **more):
    return {"concepts": 4, **dict(zip(("gamma", "lambda"), VARIANTS[variant], strict=True)), **more}


def run(folder, frame, scenario, **experiment):
    experiment = {"detectors": ["knn"], "strategies": ["naive", "concept-memory"]} | experiment
    spec = {"data": {"label": "label", "ignore": ["site"]}, "scenario": scenario, "experiment": experiment}
    return lad_core.run(spec, frame, out=folder, jobs=1)


@pytest.mark.parametrize("variant", VARIANTS)
def test_random_labels_score_their_placebo_and_name_no_winner(tmp_path, variant):
    runs = [
        run(
            tmp_path / str(seed),
            randomly_labelled(seed),
            keys(variant),
            seeds=[seed, 10 + seed][: 1 + seed % 2],
        )
        for seed in range(6)
    ]
    assert [judge(results).kind for results in runs] == ["no-signal"] * 6
    means = pd.concat(results.summary for results in runs).groupby("strategy").mean(numeric_only=True)
    assert means["placebo_roc_auc"].tolist() == pytest.approx(means["lifelong_roc_auc"].tolist(), abs=0.03)


@pytest.mark.parametrize(("variant", "expected"), [("CC", 0.5), ("R", 1 / 4 * 0.5 + 3 / 4)])
def test_real_anomalies_stand_out_from_a_placebo_that_only_tells_concepts_apart(tmp_path, variant, expected):
    results = run(tmp_path, regimes(4), keys(variant), strategies=["naive", "concept-memory", "mste"])
    floors = results.summary.set_index("strategy")["placebo_roc_auc"]
    assert floors[["concept-memory", "mste"]].tolist() == pytest.approx([expected] * 2, abs=0.03)
    assert judge(results).kind == "one-seed"


@pytest.mark.parametrize("gamma", ["kmeans", {"name": "column", "column": "fault"}])
def test_stand_ins_are_normal_test_rows_and_change_nothing_else(gamma):
    frame = regimes(4)
    data = dataset(frame.assign(fault=frame["site"].where(frame["label"] == 1)), ignore=["site", "fault"])
    spec = parse_scenario({"concepts": 4, "gamma": gamma, "contamination": 0.02})
    plain, roles = (build_scenario(data, spec, 0, placebo=placebo).roles for placebo in (False, True))
    assert roles[list(plain)].equals(plain)
    dealt = roles.drop(columns=list(plain)).to_numpy()
    assert (dealt[roles["anomalous"] & ~roles["train"]] >= 0).all()
    assert not roles.iloc[dealt[dealt >= 0]][["train", "anomalous"]].any(axis=None)


def test_scores_at_hand_give_what_scoring_again_gives(tmp_path, monkeypatch):
    def figures(name):
        summary = run(tmp_path / name, regimes(4), keys("CR", regime_rows=5), strategies=["replay"]).summary
        return summary.loc[0, ["placebo_roc_auc", "mixed_roc_auc"]].tolist()

    looked_up = figures("a")
    monkeypatch.setattr(controls, "_ignores_company", lambda learner: False)
    assert looked_up == pytest.approx(figures("b"))


def test_the_mixed_figure_is_the_mean_over_concepts_of_rows_without_their_company():
    scenario = build_scenario(dataset(regimes(4)), parse_scenario(keys("R")), 0).encoded()
    learner, feed = Learner(None, strategy("concept-memory", "knn")), Feed(scenario, "concept-incremental")
    *_, last = evaluate(learner, feed)
    alone = [
        roc_auc_score(c.anomalous, [learner.score(Batch(row[None])).values[0] for row in c.test])
        for c in scenario.concepts
    ]
    assert controls.mixed_roc_auc(learner, feed, last) == pytest.approx(np.mean(alone), abs=0.01)


def test_noise_in_a_ready_scenario_is_no_better_than_a_coin(tmp_path):
    spec = {"data": {"label": "label", "ignore": ["site"]}, "scenario": keys("CC")}
    lad_core.scenario(spec, randomly_labelled(0)).to_parquet(tmp_path / "ready.parquet")
    spec = {"data": {"scenario": str(tmp_path / "ready.parquet")}, "experiment": {"detectors": ["pca"]}}
    results = lad_core.run(spec, out=tmp_path / "run", jobs=1)
    assert results.summary["placebo_roc_auc"].isna().all()
    assert (judge(results).kind, judge(results).wants_seeds) == ("no-signal", False)


def test_an_export_gives_its_runs_numbers_in_short_regimes(tmp_path):
    frame, scenario = regimes(4), keys("R", regime_rows=3)
    built = run(tmp_path / "a", frame, scenario)
    spec = {"data": {"label": "label", "ignore": ["site"]}, "scenario": scenario}
    lad_core.scenario(spec, frame).to_parquet(tmp_path / "ready.parquet")

    def ready(name, **scenario):
        experiment = {"detectors": ["knn"], "strategies": ["naive", "concept-memory"]}
        spec = {"data": {"scenario": str(tmp_path / "ready.parquet")}, "experiment": experiment}
        return lad_core.run(spec | {"scenario": scenario}, out=tmp_path / name, jobs=1).matrices["roc_auc"]

    assert ready("b").tolist() != pytest.approx(built.matrices["roc_auc"].tolist())
    assert ready("c", regime_rows=3).tolist() == pytest.approx(built.matrices["roc_auc"].tolist())


def test_a_wide_interval_is_no_tie():
    scores = pd.DataFrame({"a": [0.80, 0.86], "b": [0.82, 0.83]})
    assert compare(scores)["standing"].tolist() == ["tied", "undecided"]


def with_figures(results, **by_strategy):
    """The run with each strategy's lifelong figure by seed, and its mixed figure, put in by hand."""
    for task in results.tasks:
        done, (by_seed, mixed) = results.outcome(task), by_strategy[task.strategy]
        matrices = done.matrices | {"roc_auc": np.full((4, 4), by_seed[task.seed]).tolist()}
        results.run.save_outcome(task, done.model_copy(update={"matrices": matrices, "mixed_roc_auc": mixed}))
    return lad_core.open_run(results.run.folder)


@pytest.fixture(scope="module")
def three(tmp_path_factory):
    strategies = ["naive", "cumulative", {"name": "replay", "size": 77}]
    return run(tmp_path_factory.mktemp("three"), regimes(4), keys("CC"), strategies=strategies, seeds=[0, 1])


def test_the_verdict_says_where_the_choice_depends_on_the_order(three):
    others = {"naive": ([0.7, 0.7], 0.6), "cumulative": ([0.9, 0.9], 0.9)}
    steady = judge(with_figures(three, replay=([0.98, 0.98], 0.97), **others))
    assert (steady.headline, "97%" in steady.sentences[-1]) == ("Use Replay with k-NN", True)
    hurt = judge(with_figures(three, replay=([0.98, 0.98], 0.8), **others))
    assert (hurt.kind, hurt.pick) == ("winner", ("knn", "replay"))
    assert "Cumulative" in hurt.headline
    assert "the better choice depends on the order" in hurt.sentences[-1]


def test_asking_for_seeds_beside_a_tie_offers_them(three):
    figures = {"naive": ([0.7, 0.95], 0.6), "cumulative": ([0.98, 0.98], 0.9), "replay": ([0.98, 0.98], 0.9)}
    verdict = judge(with_figures(three, **figures))
    assert ("More seeds" in verdict.sentences[0], verdict.wants_seeds) == (True, True)


def test_the_report_explains_its_pick_and_names_what_was_edited(three):
    figures = {"naive": ([0.7, 0.7], 0.6), "cumulative": ([0.9, 0.9], 0.9), "replay": ([0.98, 0.98], 0.9)}
    report = html_report(with_figures(three, **figures))
    assert "Edited parameters. Replay: size = 77 (default 1000)." in report
    assert ("<b>Replay.</b>" in report, "<b>Cumulative.</b>" in report) == (True, False)


def test_a_run_stored_without_either_figure_has_a_verdict():
    results = lad_core.open_run(Path(__file__).parent / "fixtures" / "run-format-1")
    assert results.summary[["placebo_roc_auc", "mixed_roc_auc"]].isna().all(axis=None)
    assert judge(results).roc_auc > 0.5
    assert judge(results).kind != "no-signal"
