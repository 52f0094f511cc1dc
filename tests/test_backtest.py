"""The backtest: its schedule, its figures, and that nothing later reaches back."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as some
from samples import readings
from sklearn import metrics as sk

import lad_core
from lad_core.cli import main
from lad_core.data.spec import DataSpec
from lad_core.errors import LadError
from lad_core.protocols.figures import Judgements, backtest_figures
from lad_core.protocols.schedule import plan_schedules
from lad_core.protocols.spec import BacktestSpec
from lad_core.reading.table import table_from_frame
from lad_core.runs.explaining import explain_row
from lad_core.runs.job import Job
from lad_core.runs.plan import plan
from lad_core.runs.rebuilt import Rebuilt
from lad_core.runs.verdict import judge
from lad_core.scenarios.maker import Maker
from lad_core.spec import Spec

FRAME = readings()
ALL_STRATEGIES = ["frozen", "naive", "replay", "cumulative", "concept-memory"]


def series_of(frame, **data):
    return Maker(DataSpec(**data), table_from_frame(frame)).series()


def backtested(frame, detector="temporal", strategies=("concept-memory",), rate=0.01, data=None, **backtest):
    """Each strategy's outcome, with no run folder."""
    experiment = {"detectors": [detector], "strategies": list(strategies), "false_alarm_rate": rate}
    spec = Spec.from_dict({"backtest": backtest, "experiment": experiment | {"protocols": ["backtest"]}})
    tasks = plan(spec, "")
    _, outcomes = Job.of(spec.to_dict(), tasks, [series_of(frame, **data or {})]).run()
    assert [outcome for outcome in outcomes.values() if outcome.state == "failed"] == []
    return [outcomes[task.key] for task in tasks]


@pytest.mark.parametrize(
    "detector",
    ["temporal", {"name": "lof", "lookback": 3}, {"name": "tcn", "min_steps": 5, "epochs": 2}, "ospca"],
    ids=str,
)
@settings(max_examples=3)
@given(cut=some.integers(401, 899), seed=some.integers(0, 99), feedback=some.booleans())
def test_later_rows_and_labels_move_no_earlier_score_or_flag(detector, cut, seed, feedback):
    frame, rng = FRAME[:900], np.random.default_rng(seed)
    changed = frame.copy()
    changed.loc[cut:, ["flow", "heat"]] += rng.normal(0, 20, (900 - cut, 2))
    changed.loc[cut if feedback else 400 :, "label"] = rng.integers(2, size=900 - (cut if feedback else 400))
    options = {"history": 400, "period": 100, "feedback": feedback, "rule": [2, 3]}
    for ours, theirs in zip(
        *(backtested(f, detector, ALL_STRATEGIES, **options) for f in (frame, changed)), strict=True
    ):
        first, second = ours.timeline[: cut - 400], theirs.timeline[: cut - 400]
        assert first["score"].to_numpy() == pytest.approx(second["score"].to_numpy(), rel=1e-5, abs=1e-5)
        assert first[["flag", "threshold"]].equals(second[["flag", "threshold"]])


def test_each_series_is_backtested_as_if_it_were_alone():
    machines = [readings(seed=1).assign(machine="a"), readings(seed=2, level=50).assign(machine="b")]
    mixed = pd.concat(machines).sort_values("time", kind="stable", ignore_index=True)
    [together] = backtested(mixed)
    alone = pd.concat(backtested(frame.drop(columns="machine"))[0].timeline for frame in machines)
    assert np.array_equal(together.timeline[["score", "flag"]], alone[["score", "flag"]])


def test_nothing_reaches_across_a_gap():
    frame = FRAME[:700].copy()
    frame.loc[600:, "time"] += pd.Timedelta(days=3)
    disturbed = frame.copy()
    disturbed.loc[590:599, "flow"] += 100
    for detector in ("temporal", {"name": "knn", "lookback": 5}):
        calm, wild = (
            backtested(f, detector, ["frozen"], history=400)[0].timeline for f in (frame, disturbed)
        )
        assert wild["flag"][190:200].all()
        assert np.array_equal(calm["score"][200:], wild["score"][200:])


@pytest.mark.parametrize("spelling", ["dates", "unix", "unix ms", "steps", "shuffled"])
def test_every_kind_of_time_gives_the_same_backtest(spelling):
    seconds = (FRAME["time"] - pd.Timestamp(0)).dt.total_seconds().astype(int)
    frame = {
        "dates": FRAME.assign(time=FRAME["time"].dt.strftime("%d.%m.%Y %H:%M")),
        "unix": FRAME.assign(time=seconds),
        "unix ms": FRAME.assign(time=seconds * 1000),
        "steps": FRAME.assign(time=np.arange(len(FRAME)) * 5),
        "shuffled": FRAME.sample(frac=1, random_state=0),
    }[spelling]
    lengths = {"history": 720, "period": 144} if spelling == "steps" else {"history": "5d", "period": "1d"}
    [expected], [found] = (
        backtested(FRAME, "pca", history=720, period=144),
        backtested(frame, "pca", **lengths),
    )
    assert found.timeline.equals(expected.timeline)


def test_a_schedule_worked_by_hand():
    [schedule] = plan_schedules(series_of(FRAME[:100]), BacktestSpec(history=35, period=10))
    assert (schedule.history, schedule.judged) == ([0, 5, 15, 25, 35], [*range(35, 100, 10), 100])
    assert plan_schedules(series_of(FRAME), BacktestSpec())[0].period == 144  # a day


@pytest.mark.parametrize(
    ("frame", "backtest", "message"),
    [
        (FRAME, {"history": 5000}, "rows after it"),
        (FRAME, {"history": "soon"}, "not a length of time"),
        (FRAME, {"rule": [5, 3]}, "5 of the last 3"),
        (FRAME.assign(time=FRAME.index), {"period": "1d"}, "has no dates"),
    ],
)
def test_a_mistake_is_named(frame, backtest, message):
    with pytest.raises(LadError, match=message):
        lad_core.run({"backtest": backtest}, frame)


def test_figures_worked_by_hand():
    anomaly = np.array([0, 0, 1, 1, 1, 0, 0, 1, 1, 1, np.nan, 0])
    flags = np.array([1, 0, 0, 1, 1, 1, 0, 0, 0, 1, 0, 1], bool)
    seconds = 7200.0 * np.arange(12) + 1e6 * (np.arange(12) >= 9)  # a gap splits the second fault
    scores = flags + np.arange(12) / 100
    figures = backtest_figures(Judgements(scores, flags, anomaly, np.isin(np.arange(12), [0, 9]), seconds))
    assert (figures.events, figures.events_caught, figures.median_delay) == (3, 2, 0.5)
    assert (figures.median_delay_seconds, figures.false_alarm_rate) == (3600, 0.6)
    assert (figures.episodes, figures.false_episodes, figures.false_episodes_per_day) == (4, 2, 2)
    known = ~np.isnan(anomaly)
    assert figures.roc_auc == pytest.approx(sk.roc_auc_score(anomaly[known], scores[known]))
    assert figures.average_precision == pytest.approx(
        sk.average_precision_score(anomaly[known], scores[known])
    )
    assert figures.roc_auc_without_block[0] == pytest.approx(
        sk.roc_auc_score(anomaly[known][6:], scores[known][6:])
    )


def test_chance_is_what_the_same_alarms_catch_at_random_times():
    rng, rows = np.random.default_rng(0), np.arange(20_000)
    anomaly = (rows % 1000 < 40 + rows // 400).astype(float)

    def at_random():
        flags = np.isin(rows, rng.integers(20_000, size=(60, 1)) + np.arange(10))
        return backtest_figures(Judgements(flags * 1.0, flags, anomaly, rows == 0, None))

    draws = [at_random() for _ in range(40)]
    caught, expected = (
        np.mean([getattr(d, name) for d in draws]) for name in ("events_caught", "events_by_chance")
    )
    assert caught == pytest.approx(expected, abs=0.7)


@pytest.mark.parametrize("rule", [[1, 1], [3, 5]])
@pytest.mark.parametrize("detector", ["temporal", "knn", "pca"])
def test_the_threshold_keeps_the_budget_on_steady_data(detector, rule):
    runs = [
        backtested(
            readings(4000, faults=(), seed=seed), detector, ["naive", "concept-memory"], 0.05, rule=rule
        )
        for seed in range(4)
    ]
    rates = np.mean([[outcome.figures.false_alarm_rate for outcome in run] for run in runs], axis=0)
    assert rates == pytest.approx([0.05, 0.05], abs=0.025)


def test_the_rule_lets_single_odd_rows_pass():
    frame = readings(faults=[(1000, 1), (1500, 10)])
    [plain], [ruled] = (backtested(frame, "knn", rule=rule, history=800) for rule in ([1, 1], [3, 5]))
    assert plain.timeline["flag"][[200, 700]].all()
    assert ruled.timeline["flag"][[200, 700, 702]].tolist() == [False, False, True]
    third_highest = plain.timeline["score"][:100].rolling(5).apply(lambda scores: sorted(scores)[2])
    assert ruled.timeline["score"][4:100].tolist() == third_highest[4:].tolist()


@pytest.mark.parametrize("detector", ["temporal", "knn"])
def test_a_long_fault_is_not_learned_and_a_lasting_change_is(detector):
    frame = readings(5000, faults=[(1500, 280), (2400, 100), (3300, 1700)])
    [outcome] = backtested(frame, detector, history=1000, period=144)
    flags = outcome.timeline.set_index("position")["flag"]
    assert flags.loc[1700:1779].mean() > 0.9  # in its third period
    assert flags.loc[2400:2499].mean() > 0.9  # and when it comes again
    assert flags.loc[4400:].mean() < 0.05


def test_feedback_keeps_a_labelled_fault_out_for_good():
    frame = readings(3500, faults=[(1500, 2000)])
    [outcome] = backtested(frame, history=1000, period=144, feedback=True)
    assert outcome.timeline["flag"][-500:].mean() > 0.9


def test_with_feedback_a_change_that_is_labelled_normal_is_learned_at_once():
    frame = readings(2500, faults=[(1432, 1100)]).assign(label=0)
    unaided, told = (
        backtested(frame, "knn", history=1000, period=144, feedback=feedback)[0].timeline["flag"][576:1000]
        for feedback in (False, True)
    )
    assert (unaided.mean(), told.mean()) == pytest.approx((1, 0), abs=0.05)


def test_a_frozen_learner_is_not_recommended_on_a_narrow_lead():
    results = lad_core.run({"experiment": {"protocols": ["backtest"], "detectors": ["knn"]}}, FRAME)
    assert results.backtest_means()["roc_auc"]["knn", "frozen"] > 0.999
    assert (judge(results).kind, judge(results).pick) == ("tie", ("knn", "concept-memory"))


def test_a_detector_that_looks_at_later_rows_is_left_out():
    assert [backtested(FRAME[:300], name, ["frozen"])[0].state for name in ("pyod:ECOD", "ecod")] == [
        "left-out",
        "backtested",
    ]


def test_defaults_follow_the_data(tmp_path):
    def experiment(frame, **more):
        frame.to_csv(tmp_path / "data.csv", index=False)
        return Spec.from_dict({"data": {"files": [str(tmp_path / "data.csv")]}, **more}).experiment

    timed = experiment(FRAME)
    assert timed.protocols == ["lifelong", "backtest"]
    assert {"temporal", "frozen", "concept-memory"} < {c.name for c in timed.detectors + timed.strategies}
    assert experiment(FRAME.drop(columns="label")).protocols == ["backtest"]
    for plain in (experiment(FRAME.drop(columns="time")), experiment(FRAME, preset="paper")):
        assert (plain.protocols, [c.name for c in plain.detectors]) == (["lifelong"], ["iforest"])


def test_a_scenario_with_a_time_is_learned_before_it_is_tested():
    def overlap(**scenario):
        table = lad_core.scenario({"scenario": {"concepts": 2, **scenario}}, FRAME[::-1]).query("label == 0")
        rows = table.groupby(["split", "concept_id"])["source_row"]
        return (rows.min()["train"] < rows.max()["test"]).any()  # later rows come first in this source

    assert (overlap(), overlap(split="random")) == (False, True)


def lad(*words):
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("backtest")
    FRAME.to_csv(made / "pump.csv", index=False)
    (made / "spec.toml").write_text(
        '[data]\nfiles = ["pump.csv"]\n[scenario]\nconcepts = 2\n[backtest]\nhistory = 560\nperiod = "1d"\n'
        '[experiment]\ndetectors = ["temporal"]\nfalse_alarm_rate = 0.01'
    )
    (made / "said.txt").write_text(lad("run", made / "spec.toml", "--out", made / "run"))
    return made


def test_the_timeline_the_summary_and_the_verdict_agree(folder):
    verdict = json.loads((folder / "run/verdict.json").read_text())
    assert verdict["protocol"] == "backtest"
    assert verdict["headline"] in (folder / "said.txt").read_text()
    pick = ["--detector", verdict["detector"], "--strategy", verdict["strategy"]]
    lad("timeline", folder / "run", *pick, "--out", folder / "timeline.csv")
    timeline = pd.read_csv(folder / "timeline.csv", parse_dates=["time"])
    assert list(timeline)[:6] == ["file", "row", "time", "score", "flag", "anomaly"]
    assert np.array_equal(timeline[["time", "anomaly"]], FRAME[["time", "label"]].iloc[timeline["row"] - 1])
    assert timeline["row"].tolist() == list(range(561, len(FRAME) + 1))
    summary = pd.read_csv(folder / "run/summary.csv").set_index("strategy")
    row = summary.loc[verdict["strategy"]]
    auc, alarms = (
        sk.roc_auc_score(timeline["anomaly"], timeline["score"]),
        timeline.query("anomaly == 0")["flag"].mean(),
    )
    assert [row["backtest_roc_auc"], verdict["roc_auc"]] == pytest.approx([auc] * 2)
    assert row["backtest_false_alarm_rate"] == pytest.approx(alarms)
    assert min(alarms, 0.01) <= verdict["false_alarm_rate"] <= max(alarms, 0.01)
    assert (row["events"], row["events_caught"]) == (5, 5)
    assert summary["backtest_roc_auc"].isna().tolist() == list(summary.index == "mste")
    assert summary["lifelong_roc_auc"].notna().all()


def test_later_rows_are_scored_as_the_backtest_would_have(folder):
    whole = lad_core.open_run(folder / "run")
    spec = whole.run.manifest.spec | {"data": {}}
    cut = 560 + 6 * 144
    earlier = lad_core.run(spec, FRAME[:cut])
    later = FRAME[cut:].drop(columns="label")[::-1]
    scored = earlier.score(later, "temporal", "concept-memory")[::-1]
    expected = whole.timeline(whole.find("temporal", "concept-memory")).loc[cut:]
    assert scored["score"].to_numpy() == pytest.approx(expected["score"].to_numpy())
    assert np.array_equal(scored["flag"], expected["flag"])


def test_an_alarm_is_put_down_to_the_column_that_was_disturbed(folder):
    results = lad_core.open_run(folder / "run")
    task = results.find("temporal", "concept-memory")
    causes = explain_row(Rebuilt(results.run, task), 1105, results.timeline(task).query("flag == 1").index)
    assert (causes["column"][0], causes["value"][0]) == ("heat", pytest.approx(FRAME["heat"][1105]))
    assert causes["share"][0] > 0.7


def test_without_labels_there_are_still_alarms_and_concepts():
    results = lad_core.run({"experiment": {"detectors": ["temporal"]}}, FRAME.drop(columns="label"))
    timeline = results.timeline(results.find("temporal", "concept-memory"))
    assert ("anomaly" in timeline, "concept" in timeline, timeline["flag"][1105]) == (False, True, 1)
    assert (judge(results).kind, judge(results).pick) == ("unlabelled", ("temporal", "concept-memory"))
    assert results.summary["alarm_rate"].notna().tolist() == [True] * 3


def test_labels_that_mark_nothing_give_no_signal():
    frame = readings(faults=()).assign(label=(np.arange(2000) % 97 < 4).astype(int))
    results = lad_core.run({"experiment": {"protocols": ["backtest"], "detectors": ["pca", "knn"]}}, frame)
    assert judge(results).kind == "no-signal"
