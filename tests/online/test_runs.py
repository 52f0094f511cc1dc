"""Whole streams: from a table, through the monitor, to figures and charts."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from lad_core.data.generated_streams import DEMOS
from lad_core.data.spec import DataSpec
from lad_core.errors import LadError
from lad_core.online.monitor import StreamSettings
from lad_core.online.ospca import OversamplingPca
from lad_core.online.recurring import CONTENDERS, demo_scenario, plan_returns, recurring_stream, run_contest
from lad_core.online.results import StreamRun, run_stream
from lad_core.online.settings import OspcaParams
from lad_core.online.sources import Stream, stream_from_table
from lad_core.reading.table import table_from_frame
from lad_core.reporting.images import chart_image, chart_spec
from lad_core.reporting.stream_charts import stream_chart, thin
from lad_core.reporting.stream_contest import contest_chart


def run(frame, detector="ilof", choices=None, **settings):
    settings = StreamSettings(detector=detector, **settings)
    stream = stream_from_table(table_from_frame(frame), DataSpec(**choices or {}), settings.on_events)
    return run_stream(stream, settings)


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
    assert whole.stream.columns == ["a", "b"]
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
    assert [note[:15] for note in result.notes] == ["1 missing value", "Skipped 2 rows "]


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
    result = run(frame[::-1], choices={"time": "when"}).in_source_order()
    np.testing.assert_array_equal(result["score"][::-1], run(frame).table["score"])
    assert result["time"].is_monotonic_decreasing
    assert "not in order" in run(frame[::-1]).stream.notes[-1]


def test_unsorted_and_tied_events_are_counted_in_time_order():
    events = pd.DataFrame({"seconds": [50, 10, 10, np.nan, 12, 10, 90]})
    result = run(events, "scan", params={"window": 5, "rate": 0.01, "alpha": 0.05})
    table = result.in_source_order()
    assert table["count"].fillna(0).tolist() == [1, 1, 2, 0, 4, 3, 1]
    assert result.episodes[["start", "end", "alarms", "peak_count"]].to_numpy().tolist() == [[10, 12, 2, 4]]


def test_a_bad_count_is_named_by_its_row():
    with pytest.raises(LadError, match="Row 2: -4 is not a count"):
        run(pd.DataFrame({"time": [1, 2, 3], "count": [3, -4, 5]}), "scan")


@pytest.mark.parametrize(("detector", "needs"), [("ilof", 300), ("kead", 1001), ("ospca", 501)])
def test_a_short_stream_says_how_many_rows_it_takes(detector, needs):
    short = run(readings(needs - 1), detector)
    assert set(short.table["status"]) == {"warming up"}
    assert f"needs {needs:,}" in short.notes[0]
    assert run(readings(needs), detector).judged.sum() == 1


def test_a_constant_column_and_an_unclear_label_are_pointed_out():
    result = run(readings(400).assign(c=3.5, label=np.tile([1, -1], 200)))
    assert "1 of 3 features did not change" in result.notes[0]
    assert result.quality is None
    assert "not clear" in result.stream.notes[0]


def test_the_watch_marks_a_burst_of_alarms_but_not_scattered_ones():
    frame = readings(3000).assign(b=lambda f: f["a"] + 0.3 * f["b"])
    frame.loc[2000:2020, "b"] += 8
    bursts = np.flatnonzero(run(frame, "ospca", bursts=50).table["burst"])
    assert 2000 < bursts.min() < bursts.max() < 2070


def test_quality_against_the_labels():
    status = ["warming up", "normal", "red", "normal", "normal", "red", "normal", "normal", "orange", "red"]
    labels = np.array([1, 0, 0, 1, 1, 1, 0, 1, 0, np.nan])
    scores = np.array([9.0, 1, 7, 2, 3, 8, 2, 1, 6, 9])
    stream = Stream(["a"], scores[:, None], np.arange(10), anomalous=labels)
    quality = StreamRun(
        stream, StreamSettings(), pd.DataFrame({"status": status, "score": scores}), 1, 1, []
    ).quality
    assert quality.roc_auc == pytest.approx(roc_auc_score(labels[1:9], scores[1:9]))
    assert (quality.false_alarms, quality.false_alarm_rate) == (2, 0.5)
    assert (quality.anomalies, quality.found, quality.delay) == (2, 1, 2)


@pytest.mark.parametrize("name", DEMOS)
def test_each_generated_stream_shows_its_kind_of_anomaly(name):
    demo = DEMOS[name]
    result = run(demo.table().frame, demo.detector, rolling=demo.rolling)
    assert result.quality.found == result.quality.anomalies >= 3
    assert result.quality.false_alarm_rate < 0.02
    if demo.rolling:
        assert run(demo.table().frame, demo.detector).quality.roc_auc < 0.75 < result.quality.roc_auc


@given(st.integers(0, 99), st.integers(1, 5000))
def test_thinning_keeps_the_extremes_of_every_stretch(seed, count):
    values = np.random.default_rng(seed).standard_cauchy(count)
    values[1::7] = np.nan
    kept = thin(values, buckets=50)
    assert len(kept) <= 100
    assert {np.nanargmax(values), np.nanargmin(values)} <= set(kept)
    reach = -(-count // 50)
    assert all(values[kept[abs(kept - i) < reach]].max() >= values[i] for i in range(0, count, 7))


def test_the_chart_draws_the_peaks_of_the_rows_played_so_far():
    frame = readings(6000).rename(columns={"a": "t[0].it's"})
    frame.iloc[[2500, 5000], 0] = [40, 50]
    result = run(frame)
    spec = chart_spec(stream_chart(result, 0, 1000, 6000, cursor=3000))
    drawn = pd.DataFrame(spec["datasets"]["feature"])
    assert (drawn["value"].max(), len(drawn) < 400) == (40, True)
    assert 2501 in [alarm["row"] for alarm in spec["datasets"]["alarms"]]
    assert b"t[0].it" in chart_image(spec, "svg")


@pytest.fixture(scope="module")
def scenario():
    return demo_scenario("activity")


def test_returns_bring_fresh_rows_of_their_own_concept(scenario):
    visits, roles = plan_returns(scenario), scenario.roles
    assert [visit.concept for visit in visits] == [0, 1, 2, 3] * 3
    used = np.concatenate([[*visit.train, *visit.test] for visit in visits])
    assert len(used) == len(set(used)) == len(recurring_stream(scenario).values)
    for visit in visits:
        assert set(roles["concept"][[*visit.train, *visit.test]]) == {visit.concept}
        assert not roles["anomalous"][visit.train].any()


def test_concept_memory_learns_each_concept_once_and_stays_quiet_on_its_return(scenario):
    contest = run_contest(scenario, "ocsvm")
    conventional, memory = (contest.totals(strategy, 12) for strategy in CONTENDERS)
    assert (conventional["updates"], memory["updates"]) == (12, 4)
    assert conventional["false_alarms_on_return"] > 0.9 * conventional["normal_rows_on_return"] > 500
    assert memory["false_alarms_on_return"] < 0.05 * memory["normal_rows_on_return"]
    assert memory["false_alarms"] > 200  # a concept that is new surprises it too
    drawn = chart_spec(contest_chart(contest, 6))["datasets"]["naive-rows"]
    red = sum(row["outcome"] == "False alarm" for row in drawn)
    assert red == contest.totals("naive", 6)["false_alarms"]
