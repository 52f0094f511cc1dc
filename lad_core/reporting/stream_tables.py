"""A stream's rows, its episodes and its figures in words, for the command and the page."""

import pandas as pd

from lad_core.data.series import Series
from lad_core.phrases import count
from lad_core.reading.table import Table
from lad_core.runs.outcome import Backtested

ANSWERS = ("score", "status", "first_status", "threshold", "p_value", "episode")
EXTRAS = ("count", "critical_count", "burst")
ROWS_BEFORE = 200


def stream_rows(stream: Series, timeline: pd.DataFrame, source: Table | None = None) -> pd.DataFrame:
    """One row for each of the stream's, in the order of arrival.

    Given the `source`, times are as it has them, so that the rows can be joined with it.
    """
    table = timeline[[name for name in (*ANSWERS, *EXTRAS) if name in timeline]].reset_index(drop=True)
    table.insert(0, "row", stream.roles["input_row"])
    times, zone = None if stream.clock == "rows" else stream.times(), stream.zone
    if source and stream.time_column:
        times = source.frame[stream.time_column].take(table["row"] - 1).reset_index(drop=True)
        zone = "UTC" if stream.time_column in source.utc else None
    if times is not None:
        table.insert(1, "time", times.dt.tz_localize(zone) if times.dtype.kind == "M" else times)
    if stream.roles["anomaly"].notna().any():
        table["anomaly"] = stream.roles["anomaly"].astype("Int64")
    return table


def episodes_of(rows: pd.DataFrame) -> pd.DataFrame:
    """One row for each run of consecutive alarms among `stream_rows`."""
    columns = {"first_row": ("row", "first"), "last_row": ("row", "last")}
    if "time" in rows:
        columns |= {"start": ("time", "first"), "end": ("time", "last")}
    columns |= {"alarms": ("row", "size"), "peak_score": ("score", "max")}
    if "first_status" in rows:
        rows, columns["confirmed"] = rows.assign(red=rows["status"] == "red"), ("red", "sum")
    columns |= {name: (name, "max") for name in ("count", "burst", "anomaly") if name in rows}
    return rows.groupby("episode").agg(**columns).reset_index().rename(columns={"count": "peak_count"})


def departures(stream: Series, position: int) -> pd.DataFrame:
    """A row's values beside those of the rows before it; first the column that is most spreads away."""
    rows = stream.values.iloc[max(position - ROWS_BEFORE, 0) : position + 1].astype(float).ffill()
    value, usual = rows.iloc[-1], rows.iloc[:-1].median()
    distance = ((value - usual).abs() / rows.iloc[:-1].std()).sort_values(ascending=False, kind="stable")
    return pd.DataFrame({"Value": value, "Usual": usual}).loc[distance.index].reset_index(names="Column")


def stream_summary(outcome: Backtested, rows: int) -> list[str]:
    figures = outcome.figures
    alarms = count(round(figures.alarm_rate * figures.rows), "alarm")
    lines = [
        f"{count(rows, 'row')}, {figures.rows:,} judged: {alarms} in {count(figures.episodes, 'episode')}. "
        f"{rows / max(outcome.costs.fit_seconds, 1e-6):,.0f} rows per second; "
        f"the detector holds {size_text(outcome.costs.memory_bytes)}."
    ]
    if figures.events is not None:
        auc = "" if figures.roc_auc is None else f"ROC-AUC {figures.roc_auc:.3f}; "
        rate = f" ({figures.false_alarm_rate:.1%})" if figures.false_alarms else ""
        delay = f", after a median of {figures.median_delay:g} rows" if figures.events_caught else ""
        lines.append(
            f"Against the labels: {auc}{count(figures.false_alarms or 0, 'false alarm')}{rate}; "
            f"found {figures.events_caught:,} of {count(figures.events, 'anomalous run')}{delay}."
        )
    return lines


def size_text(nbytes: int) -> str:
    if nbytes < 10_000:
        return f"{nbytes:,} bytes"
    return f"{nbytes / 1e3:.0f} kB" if nbytes < 1e6 else f"{nbytes / 1e6:,.1f} MB"
