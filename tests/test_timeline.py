"""What a Timeline draws, and the report that holds one."""

import re
from itertools import groupby

import numpy as np
import pandas as pd
import pytest
from samples import readings

import lad_core
from lad_core.reporting import thinning
from lad_core.reporting.heatmaps import run_heatmap
from lad_core.reporting.images import chart_image, chart_spec
from lad_core.reporting.report import html_report
from lad_core.reporting.timeline import timeline_chart
from lad_core.reporting.timeline_data import played_until
from lad_core.reporting.track import Track
from lad_core.runs.verdict import judge

FRAME = readings()
QUICK = {"protocols": ["backtest"], "detectors": ["pca"], "strategies": ["frozen", "naive"]}


def run(folder, frame=FRAME, data=None, **experiment):
    return lad_core.run({"data": data or {}, "experiment": QUICK | experiment}, frame, out=folder, jobs=1)


@pytest.fixture(scope="module")
def track(tmp_path_factory):
    results = run(tmp_path_factory.mktemp("run"))
    return Track.of(results, results.backtests, "")


def milliseconds(times):
    return [pd.Timestamp(time).timestamp() * 1000 for time in times]


def test_a_million_rows_are_thinned_without_losing_a_spike_or_bridging_a_gap():
    at, values = np.arange(1e6), np.random.default_rng(0).normal(size=10**6)
    at[600_000:] += 50_000
    values[[123_456, 876_543]] = 50, -50
    line = thinning.line(at, values, np.arange(10**6) == 600_000, at[-1] / thinning.BUCKETS)
    assert len(line) < 3 * thinning.BUCKETS
    assert line.loc[line["y"].abs() == 50, "at"].tolist() == [123_456, 926_543]
    assert line.groupby("stretch")["at"].max().tolist() == [599_999, at[-1]]


def test_the_chart_holds_the_faults_and_the_alarms_at_their_times(track):
    whole = timeline_chart(track, "heat", track.whole)["datasets"]
    assert [fault["at"] for fault in whole["faults"]] == milliseconds(
        FRAME["time"][[700, 1100, 1400, 1700, 1900]]
    )
    near = timeline_chart(track, "heat", tuple(milliseconds(FRAME["time"][[1000, 1200]])))["datasets"]
    assert [point["y"] for point in near["signal"]] == FRAME["heat"][1000:1201].tolist()
    flagged = track.lanes[0].judged.loc[1000:1200].query("flag == 1").index
    kinds = {row: "Alarm on a fault" if FRAME["label"][row] else "False alarm" for row in flagged}
    assert {dot["position"]: dot["kind"] for dot in near["alarms0"]} == kinds != {}


def test_the_signal_shown_first_is_the_one_that_the_faults_move(track):
    assert track.signals[0] == "heat"


def test_each_run_of_flagged_rows_is_one_alarm(track):
    lane = track.lanes[0]
    lengths = [len(list(rows)) for flag, rows in groupby(lane.judged["flag"]) if flag]
    assert lane.episode_table()["Rows"].tolist() == lengths


def test_playing_shows_nothing_of_what_is_still_to_come(track):
    [cursor] = milliseconds([FRAME["time"][1110]])
    played = played_until(timeline_chart(track, "heat"), cursor)["datasets"]
    assert played["faults"][-1]["stop"] == cursor
    assert max(row["at"] for name in ("signal", "score1", "alarms0") for row in played[name]) <= cursor


def test_unix_times_are_drawn_as_dates_in_utc(tmp_path):
    results = run(tmp_path, FRAME.assign(time=1_700_000_000 + 600 * FRAME.index))
    track = Track.of(results, results.backtests, "")
    picture = chart_image(timeline_chart(track, "heat", track.whole), "svg").decode()
    assert "14 Nov 2023 to 28 Nov 2023 (UTC)" in picture


def test_a_control_character_in_a_name_does_not_end_the_process(tmp_path):
    frame = FRAME.assign(regime=np.where(FRAME.index // 500 % 2, "on\x01duty", "idle"))
    scenario = {"phi": {"name": "column", "column": "regime"}, "gamma": "random", "lambda": "same"}
    spec = {"scenario": scenario, "experiment": {"detectors": ["pca"], "strategies": ["naive"]}}
    results = lad_core.run(spec, frame, out=tmp_path, jobs=1)
    timeline = timeline_chart(Track.of(results, results.backtests, ""), "heat")
    for chart in (timeline, chart_spec(run_heatmap(results, "pca", "naive", 0))):
        assert b">on duty<" in chart_image(chart, "svg")


MACHINES = pd.concat(
    [readings(seed=n).assign(time=range(2000), machine=f"<script>{n}") for n in range(2)], ignore_index=True
)


@pytest.mark.parametrize(
    ("frame", "data", "experiment", "timelines", "told"),
    [
        (FRAME, {}, {"protocols": ["lifelong", "backtest"]}, 1, "<h2>R matrices</h2>"),
        (FRAME.drop(columns="label"), {}, {}, 1, "Rows flagged"),
        (FRAME, {}, {"detectors": ["ospca"], "strategies": ["online"]}, 1, "The rows arrived one by one"),
        (MACHINES, {"series": "machine"}, {}, 2, "&lt;script&gt;1"),
    ],
    ids=["both", "unlabelled", "stream", "series"],
)
def test_the_report_rests_on_the_backtest(tmp_path, frame, data, experiment, timelines, told):
    results = run(tmp_path, frame, data, **experiment)
    report = re.sub(r'"data:[^"]+"', '""', html_report(results))
    assert re.findall(r'alt="([^"]+)"', report)[:timelines] == ["Timeline"] * timelines
    assert f"<h1>{judge(results).headline}</h1>" in report
    assert told in report
    assert not re.search(r"\bnan\b|None|<script|&lt;NA", report)
