"""Whole streams: from a table, through the backtest, to figures and a stored run."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.metrics import roc_auc_score

import lad_core
from lad_core.cli import main
from lad_core.data import catalogue
from lad_core.data.dataset import open_table
from lad_core.data.spec import DataSpec
from lad_core.data.stream import make_stream
from lad_core.errors import LadError
from lad_core.online.ospca import OversamplingPca
from lad_core.online.settings import OspcaParams
from lad_core.protocols import schedule
from lad_core.reading.table import table_from_frame
from lad_core.reporting.stream_tables import departures, episodes_of, stream_rows
from lad_core.runs.streaming import backtest_stream
from lad_core.scenarios.layout import first_round, lay_out
from lad_core.scenarios.maker import Maker
from lad_core.spec import Spec
from lad_core.strategies.online import stream_experiment
from lad_core.workspace import Workspace
from pages.ui.stream_sources import SUGGESTED


def run(frame, detector="ilof", choices=None, params=None, **around):
    experiment = Spec.from_dict({"experiment": stream_experiment(detector, params or {}, around)}).experiment
    stream = make_stream(table_from_frame(frame), DataSpec(**choices or {}), experiment.use)
    outcome = backtest_stream(stream, experiment)
    table = stream_rows(stream, outcome.timeline)
    in_source_order = table.sort_values("row", ignore_index=True)
    return SimpleNamespace(stream=stream, table=table, in_source_order=in_source_order, **dict(outcome))


def readings(count=1300):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(count, 2)), columns=["a", "b"])


@pytest.mark.parametrize("detector", ["ilof", "kead", "ospca"])
def test_no_score_depends_on_a_later_row_or_on_a_label_or_an_identifier(detector):
    frame = readings()
    dressed = frame.assign(
        id=np.arange(1300) * 7,
        when=pd.date_range("2025-01-01", periods=1300, freq="h"),
        site="north",
        label=np.arange(1300) % 9 == 0,
    )
    whole, part = run(dressed, detector, rolling=5), run(frame[:1100], detector, rolling=5)
    np.testing.assert_array_equal(whole.table["score"][:1100], part.table["score"])
    assert list(whole.stream.values) == ["a", "b"]
    assert all(name in whole.stream.notes[-1] for name in ("'id'", "'when'", "'site'", "'label'"))


def test_rolling_features_are_those_of_the_rows_before():
    frame = readings(80)
    earlier = frame.shift().rolling(6)
    features = np.hstack([frame, frame - earlier.mean(), earlier.std(ddof=0)])[6:]
    detector = OversamplingPca(OspcaParams(warmup=30))
    expected = [np.nan] * 6 + [detector.step(row).score for row in features]
    np.testing.assert_allclose(run(frame, "ospca", rolling=6, params={"warmup": 30}).table["score"], expected)


def test_a_missing_value_takes_the_last_one_and_an_empty_row_is_skipped():
    frame = readings(400)
    frame.loc[[0, 350], "a"] = frame.loc[360] = np.nan
    result = run(frame)
    assert result.table.index[result.table["status"] == "skipped"].tolist() == [0, 360]
    expected = run(frame.drop([0, 360]).ffill()).table["score"]
    np.testing.assert_array_equal(result.table["score"].drop([0, 360]), expected)
    assert [note[:15] for note in result.notes[1:]] == ["1 missing value", "Skipped 2 rows "]


def test_late_verdicts_find_their_rows_past_skipped_ones():
    frame = readings()
    frame.loc[[5, 1105]] = np.nan
    frame.loc[[1100, 1295]] = [[9, 9], [-9, 9]]
    table = run(frame, "kead").table
    assert table.loc[[1100, 1295], ["first_status", "status"]].to_numpy().tolist() == [
        ["orange", "red"],
        ["orange", "orange"],
    ]


def test_unsorted_rows_are_sorted_by_a_named_time_and_pointed_out_otherwise():
    frame = readings(400).assign(when=pd.date_range("2025-01-01", periods=400, freq="h"))
    result = run(frame[::-1], choices={"time": "when"}).in_source_order
    np.testing.assert_array_equal(result["score"][::-1], run(frame).table["score"])
    assert result["time"].is_monotonic_decreasing
    assert "not in order" in run(frame[::-1]).stream.notes[-1]


def test_unsorted_and_tied_events_are_counted_in_time_order():
    events = pd.DataFrame({"seconds": [50, 10, 10, np.nan, 12, 10, 90]})
    result = run(events, "scan", params={"window": 5, "rate": 0.01, "alpha": 0.05})
    table = result.in_source_order
    assert table["count"].fillna(0).tolist() == [1, 1, 2, 0, 4, 3, 1]
    assert episodes_of(result.table)[["start", "end", "alarms", "peak_count"]].to_numpy().tolist() == [
        [10, 12, 2, 4]
    ]


def test_a_bad_count_is_named_by_its_row():
    with pytest.raises(LadError, match="Row 2: -4 is not a count"):
        run(pd.DataFrame({"time": [1, 2, 3], "count": [3, -4, 5]}), "scan")


@pytest.mark.parametrize(("detector", "needs"), [("ilof", 300), ("kead", 300), ("ospca", 501)])
def test_a_short_stream_says_how_many_rows_it_takes(detector, needs):
    short = run(readings(needs - 1), detector)
    assert set(short.table["status"]) == {"warming up"}
    assert f"needs {needs:,}" in short.notes[0]
    assert run(readings(needs), detector).figures.rows == 1


def test_a_constant_column_and_an_unclear_label_are_pointed_out():
    result = run(readings(400).assign(c=3.5, label=np.tile([1, -1], 200)))
    assert "1 of 3 features did not change" in result.notes[1]
    assert result.figures.events is None
    assert "not clear" in result.stream.notes[0]


def test_the_watch_marks_a_burst_of_alarms_but_not_scattered_ones():
    frame = readings(3000).assign(b=lambda f: f["a"] + 0.3 * f["b"])
    frame.loc[2000:2020, "b"] += 8
    bursts = np.flatnonzero(run(frame, "ospca", bursts=50).table["burst"])
    assert 2000 < bursts.min() < bursts.max() < 2070


def test_how_many_rows_are_handed_over_together_changes_nothing(monkeypatch):
    whole = run(readings(), "kead", rolling=3, bursts=20).table
    monkeypatch.setattr(schedule, "STREAM_CHUNK", 1)
    pd.testing.assert_frame_equal(run(readings(), "kead", rolling=3, bursts=20).table, whole)


def test_the_warm_up_counts_in_no_figure():
    frame = readings().assign(anomaly=np.isin(np.arange(1300), [100, 250, 1100, 1101, 1250]))
    frame.loc[[250, 1101], "a"] = 9
    result = run(frame, "kead")
    judged, figures = result.table[299:], result.figures
    assert result.table["score"][200:299].notna().all()  # scored, and yet not judged
    assert (figures.rows, figures.events, figures.events_caught, figures.median_delay) == (1001, 2, 1, 1)
    assert figures.roc_auc == pytest.approx(roc_auc_score(judged["anomaly"].astype(int), judged["score"]))
    assert "took 299 of 1,300 rows" in result.notes[0]


def test_kead_is_measured_by_the_decision_on_arrival_alone():
    frame = readings(1500).assign(anomaly=np.arange(1500) == 1100)
    frame.loc[1100, "a"] = 9
    frame.loc[1200:, ["a", "b"]] += 12  # a lasting change, whose alarms are cleared later
    result = run(frame, "kead")
    normal = result.table[299:].query("anomaly == 0")
    raised, upheld = (normal["first_status"] == "orange").sum(), (normal["status"] != "normal").sum()
    assert result.figures.false_alarms == raised > upheld
    assert result.figures.median_delay == 0
    assert f"{raised - upheld} of {raised + 1} alarms ended as normal" in result.notes[-1]


def test_an_alarm_is_explained_by_the_column_that_moved_most_for_its_spread():
    frame = readings(400) * [100, 1]
    frame.loc[350] = [150, 9]
    table = departures(run(frame).stream, 350)
    assert table.to_numpy().tolist() == [[c, frame[c][350], frame[c][150:350].median()] for c in "ba"]


def test_unix_times_and_offsets_become_dates_that_name_their_zone():
    times = pd.date_range("2025-01-01 12:00+02:00", periods=40, freq="min")
    for written in (times.astype(str), times.as_unit("s").asi8, times.as_unit("ms").asi8):
        result = run(readings(40).assign(timestamp=written))
        assert (result.stream.clock, result.stream.zone) == ("dates", "UTC")
        assert str(result.table["time"][0]) == "2025-01-01 10:00:00+00:00"


@pytest.mark.parametrize("name", [entry.name for entry in catalogue.STREAMS])
def test_each_generated_stream_shows_its_kind_of_anomaly(name):
    frame, (detector, rolling) = open_table(DataSpec(dataset=name)).frame, SUGGESTED.get(name, ("ilof", 0))
    figures = run(frame, detector, rolling=rolling).figures
    assert figures.events_caught == figures.events >= 3
    assert figures.false_alarm_rate < 0.02
    if rolling:
        assert run(frame, detector).figures.roc_auc < 0.75 < figures.roc_auc


@pytest.mark.parametrize(("name", "detector"), [("stream-regimes", "kead"), ("stream-bursts", "scan")])
def test_a_stream_is_stored_once_and_its_spec_runs_like_any(tmp_path, name, detector):
    spec = Spec.from_dict({"data": {"dataset": name}, "experiment": stream_experiment(detector, {}, {})})
    workspace = Workspace(tmp_path / "home")
    stored = workspace.run_once(spec, here=True)
    assert workspace.run_once(spec, here=True).id == stored.id
    assert len(workspace.run_folders()) == 1

    open_table(spec.data).frame.to_csv(tmp_path / "in.csv", index=False)
    for words in (
        f"run {stored.folder}/spec.toml --out {tmp_path}/again",
        f"timeline {tmp_path}/again --detector {detector} --strategy online --out {tmp_path}/timeline.csv",
        f"stream {tmp_path}/in.csv --detector {detector} --out {tmp_path}/stream.csv",
    ):
        result = CliRunner().invoke(main, words.split())
        assert result.exit_code == 0, result.output
    timeline, streamed = (pd.read_csv(tmp_path / f"{file}.csv") for file in ("timeline", "stream"))
    same = ["row", "time", "score", "status", "anomaly"]
    pd.testing.assert_frame_equal(timeline[same], streamed[same])
    results = lad_core.open_run(stored.folder)
    assert results.summary["generated"].all()
    with pytest.raises(LadError, match="lad stream"):
        results.score(readings(5), detector, "online")


def test_a_stream_without_a_verdict_leaves_no_run(tmp_path):
    readings(50).to_csv(tmp_path / "in.csv", index=False)
    values = {"data": {"files": [str(tmp_path / "in.csv")]}, "experiment": {"strategies": ["online"]}}
    with pytest.raises(LadError, match="warm-up needs 300"):
        Workspace(tmp_path).run_once(Spec.from_dict(values), here=True)
    assert Workspace(tmp_path).run_folders() == []


@pytest.mark.parametrize(
    ("experiment", "more", "message"),
    [
        ({"detectors": ["lof"]}, {}, "no online detector 'lof'"),
        ({"detectors": ["ilof", "kead"]}, {}, "one detector"),
        ({"strategies": ["online", "naive"]}, {}, "one detector"),
        ({"protocols": ["lifelong"]}, {}, "is a backtest"),
        ({"detectors": [{"name": "ilof", "lookback": 3}]}, {}, "unknown key 'lookback'"),
        ({}, {"backtest": {"period": 5}}, "remove .backtest."),
    ],
)
def test_what_a_stream_cannot_do_is_refused(experiment, more, message):
    with pytest.raises(LadError, match=message):
        Spec.from_dict({"experiment": {"strategies": ["online"], **experiment}, **more})


def test_a_scenario_as_a_series_brings_fresh_rows_of_each_returning_concept():
    by_regime = {"phi": {"name": "column", "column": "regime"}, "lambda": "same"}
    spec = Spec.from_dict({"data": {"dataset": "activity"}, "scenario": by_regime})
    scenario, source = Maker(spec.data).scenario(spec.scenario, 0), open_table(spec.data).frame
    series = lay_out(scenario)
    regimes, rows = series.roles["regime"], source.iloc[series.roles["row"] - 1]
    assert regimes[regimes != regimes.shift()].tolist() == scenario.names * 3
    assert rows.index.is_unique
    assert rows["regime"].tolist() == regimes.tolist()
    assert (rows["fault"] != "none").tolist() == (series.roles["anomaly"] == 1).tolist()
    np.testing.assert_allclose(lay_out(scenario, "stream").values, rows[list(series.values)])
    assert first_round(scenario)["history"] == np.flatnonzero(regimes != regimes.shift())[len(scenario.names)]
