"""A stream's values, scores and alarms over time."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from lad_core.arrays import runs_of
from lad_core.online.base import Status
from lad_core.online.results import StreamRun
from lad_core.reporting.stream_layers import MOST_NAMED_BANDS, layer, stacked, y_axis
from lad_core.reporting.style import ANOMALY, CONCEPT_COLOURS, MUTED, NORMAL, concept_scale

BUCKETS = 400  # about one for every two pixels
MOST_SHADED = 60  # more true anomalies than this would tint the whole chart
AMBER, TRUTH = CONCEPT_COLOURS[1], CONCEPT_COLOURS[6]
ALARM, DOUBT = "Alarm", "Orange, not confirmed"


def thin(values: np.ndarray, buckets: int = BUCKETS, lows: bool = True) -> np.ndarray:
    """The positions of each stretch's highest and lowest value, so that no peak is lost. NaN is left out."""
    size = -(-len(values) // buckets) or 1
    grid = np.append(values, np.full(-len(values) % size, np.nan)).reshape(-1, size)
    starts = np.arange(len(grid)) * size
    signs = (1, -1) if lows else (1,)
    found = np.unique([starts + np.nan_to_num(sign * grid, nan=-np.inf).argmax(axis=1) for sign in signs])
    return found[~np.isnan(values[found])]


def stream_chart(run: StreamRun, feature: int, start: int, stop: int, cursor: int) -> alt.VConcatChart:
    """A feature above and the score below, for the rows from `start` to `stop`, drawn up to `cursor`."""
    stream, events = run.stream, run.settings.on_events
    clock, kind, clock_title = _clock(run)
    value = run.table["count"].to_numpy(np.float64, na_value=np.nan) if events else stream.values[:, feature]
    rows = run.table.assign(at=clock, value=value).iloc[start:stop]
    data = _drawn(rows, cursor - start)
    data["regimes"] = _regime_bands(
        None if stream.regimes is None else stream.regimes[start:stop], clock[start:stop]
    )
    scale = alt.Scale(
        domain=[clock[start], clock[stop - 1]], nice=False, type="utc" if kind == "temporal" else "linear"
    )
    numbers: dict[str, Any] = {} if kind == "temporal" else {"format": "~f"}

    def x(field: str, lower: bool) -> alt.X:
        axis = alt.Axis(title=clock_title, grid=False, tickCount=8, titlePadding=4, **numbers)
        return alt.X(field, type=kind, scale=scale, axis=axis if lower else None)

    key = {ALARM: ANOMALY, DOUBT: AMBER, "True anomaly": TRUTH}
    if not run.settings.has_late_verdicts:
        del key[DOUBT]
    if stream.anomalous is None:
        del key["True anomaly"]
    legend = alt.Legend(title=None, orient="bottom", offset=4, columnPadding=18)
    colour = alt.Color("kind:N", scale=alt.Scale(domain=list(key), range=list(key.values())), legend=legend)
    tooltip = [alt.Tooltip(f"{name}:Q", format=",.8~g") for name in ("row", "value", "score")]
    few = stream.anomalous is None or len(runs_of(stream.anomalous[start:stop] == 1)) <= MOST_SHADED
    faint = 0.25 if few else 0

    def spans(name: str, lower: bool) -> alt.Chart:
        return layer(name).encode(x("start", lower), x2="stop")

    def line_and_alarms(name: str, y: alt.Y, lower: bool) -> list[alt.Chart]:
        return [
            spans("truth", lower).mark_rect(color=TRUTH, stroke=TRUTH, opacity=faint, strokeWidth=2),
            layer(name).mark_line(color=NORMAL, strokeWidth=1).encode(x("at", lower), y),
            layer("alarms")
            .mark_circle(size=40, opacity=1)
            .encode(x("at", lower), y, colour, tooltip=tooltip),
        ]

    names, bands = [] if stream.regimes is None else list(pd.unique(stream.regimes)), len(data["regimes"])
    fill = alt.Fill("name:N", scale=concept_scale(names if bands else []), legend=None)
    value_axis = y_axis("value", "Events in window" if events else stream.columns[feature], value[start:stop])
    top = alt.layer(
        spans("regimes", False).mark_rect(opacity=0.13).encode(fill=fill, tooltip="name:N"),
        layer("regimes")
        .mark_text(
            align="left", color=MUTED, limit=680 // max(bands, 1), opacity=float(bands <= MOST_NAMED_BANDS)
        )
        .encode(x("start", False), y=alt.value(-8), text="name:N"),
        *line_and_alarms("feature", value_axis, lower=False),
    )
    scores = rows["score"].to_numpy()
    score_axis = y_axis(
        "score", "Score", np.append(scores[thin(scores, lows=False)], rows["threshold"]), squeeze=True
    )
    bottom = alt.layer(
        spans("warmup", True).mark_rect(color=MUTED, opacity=0.12),
        layer("warmup")
        .mark_text(text="warm-up", align="left", dx=4, color=MUTED)
        .encode(x("start", True), y=alt.value(12)),
        *line_and_alarms("score", score_axis, lower=True),
        layer("threshold")
        .transform_calculate(score="datum.threshold")
        .mark_line(color=ANOMALY, strokeDash=[5, 3], strokeWidth=1.2, opacity=0.8)
        .encode(x("at", True), score_axis),
        spans("truth", True).mark_rect(color=TRUTH, stroke=TRUTH).encode(y=alt.value(-9), y2=alt.value(-3)),
    )
    return stacked([top.properties(height=115), bottom.properties(height=125)], data, spacing=4)


def _drawn(rows: pd.DataFrame, played: int) -> dict[str, pd.DataFrame]:
    """The little that is drawn of these rows, of which the first `played` have arrived."""
    at, arrived = rows["at"].to_numpy(), np.arange(len(rows)) < played

    def thinned(values: pd.Series, *columns: str, lows: bool = False) -> pd.DataFrame:
        positions = thin(values.to_numpy(), lows=lows)
        return rows.iloc[positions[arrived[positions]]][["at", *columns]]

    red = rows["status"] == Status.RED
    orange = ~red & (rows.get("first_status", rows["status"]) == Status.ORANGE)
    alarms = [
        thinned(rows["score"].where(which), "row", "value", "score").assign(kind=name)
        for name, which in ((DOUBT, orange), (ALARM, red))
    ]
    truth = rows["anomaly"].to_numpy(bool, na_value=False) if "anomaly" in rows else False
    return {
        "feature": thinned(rows["value"], "value", lows=True),
        "score": thinned(rows["score"], "score"),
        "threshold": thinned(rows["threshold"], "threshold"),
        "alarms": pd.concat(alarms),
        "truth": _stretches(arrived & truth, at),
        "warmup": _stretches((rows["status"] == Status.WARMING_UP).to_numpy(), at),
    }


def _clock(run: StreamRun) -> tuple[np.ndarray, Any, str | None]:
    """Each row's place on the x axis: its time where the times are in order, or else its number."""
    times = None if run.stream.times is None else pd.Series(run.stream.times).ffill().bfill()
    if times is None or not times.is_monotonic_increasing or times.iloc[0] == times.iloc[-1]:
        return np.arange(1.0, len(run.table) + 1), "quantitative", "Row"
    if times.dtype.kind == "M":
        return (times - pd.Timestamp(0)).dt.total_seconds().to_numpy() * 1000, "temporal", None
    if run.stream.time_unit == 1:
        return times.to_numpy(np.float64) * 1000, "temporal", None
    return times.to_numpy(np.float64), "quantitative", "Time"


def _stretches(flags: np.ndarray, at: np.ndarray) -> pd.DataFrame:
    """Where the runs of true values lie. Those too close to tell apart are joined."""
    starts, stops = runs_of(flags).T
    apart = starts[1:] - stops[:-1] > len(flags) // BUCKETS
    if len(starts):
        starts, stops = starts[np.append(True, apart)], stops[np.append(apart, True)]
    return pd.DataFrame({"start": at[starts], "stop": at[stops - 1]})


def _regime_bands(regimes: np.ndarray | None, at: np.ndarray) -> pd.DataFrame:
    if regimes is not None:
        starts = np.flatnonzero(np.append(True, regimes[1:] != regimes[:-1]))
        if len(starts) <= BUCKETS:
            return pd.DataFrame({"start": at[starts], "stop": at[[*starts[1:], -1]], "name": regimes[starts]})
    return pd.DataFrame(columns=["start", "stop", "name"])
