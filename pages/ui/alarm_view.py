"""A Timeline's alarms: their table, and why one was raised."""

from collections.abc import Callable

import pandas as pd
import streamlit as st

from lad_core.export import csv_bytes
from lad_core.reporting.stream_tables import ROWS_BEFORE, departures
from lad_core.reporting.track import Lane
from lad_core.runs.explaining import explain_row
from lad_core.runs.plan import Task
from lad_core.runs.results import Results
from pages.ui import runs
from pages.ui.cache import cached
from pages.ui.layout import download_row, showing_errors
from pages.ui.text import plain

MOST_LISTED = 5000


@cached(64, "Rebuilding the learner of that moment…")
def _causes(results: Results, task: Task, position: int) -> pd.DataFrame:
    timeline = results.timeline(task)
    return explain_row(
        runs.rebuilt(results, task), position, timeline.index[timeline["flag"] == 1].to_numpy()
    )


def episode_table(lane: Lane, key: str, choose: Callable[[int], None]) -> None:
    """`choose` is given the position of the row that stands for the episode that the user picks."""
    table = lane.episode_table()
    if table.empty:
        st.caption("It raised no alarm here.")
        return
    listed = table if len(table) <= MOST_LISTED else table.nlargest(MOST_LISTED, "Highest score").sort_index()

    def picked() -> None:
        for row, _ in st.session_state[key].selection.cells:
            choose(int(listed.index[row]))

    st.dataframe(
        listed.drop(columns=["File", "Row in file"]),
        hide_index=True,
        height="content" if len(listed) <= 7 else 283,
        column_config={"Highest score": st.column_config.NumberColumn(format="%.4g")},
        key=key,
        on_select=picked,
        selection_mode="single-cell",
        alt="Alarms",
    )
    some = (
        f"The {len(listed):,} strongest of {len(table):,}; the file has all. "
        if len(table) > len(listed)
        else ""
    )
    download_row(
        "Alarms", f"{some}Click one to see why it was raised.", {"CSV": ("csv", lambda: csv_bytes(table))}
    )


def why_dialog(results: Results, lane: Lane, position: int, zoom: Callable[[str | None], None]) -> None:
    """`zoom` is given the column that had the largest part in the alarm, where that is known."""

    @st.dialog("Why this alarm was raised", width="medium")
    def show() -> None:
        episode = lane.episode_at(position)
        start, stop = lane.episodes[episode]
        row = lane.judged.loc[position]
        when = f"{row['time']} {lane.zone or ''}"
        st.markdown(f"**{plain(when)}** · {plain(lane.kinds[position])} · {plain(lane.title)}")
        st.caption(
            f"Row {row['row']:,} of {plain(row['file'])} scored {row['score']:,.4g}, against a threshold of "
            f"{row['threshold']:,.4g}. Rows in this alarm: {stop - start:,}."
        )
        cause = None
        with showing_errors():
            if results.series.use == "events":
                st.write(
                    f"The window held {row['count']:,} events; {row['critical_count']:,} raise an alarm."
                )
            elif results.series.use == "stream":
                cause = _departures(departures(results.series, position))
            elif lane.task:
                causes = _causes(results, lane.task, position)
                _shares(causes, runs.rebuilt(results, lane.task).caveat)
                cause = causes["column"].iloc[0]
        if st.button("Zoom to this alarm", icon=":material/zoom_in:", on_click=zoom, args=(cause,)):
            st.rerun()

    show()


def _departures(table: pd.DataFrame) -> str:
    numbers = {name: st.column_config.NumberColumn(format="%.6g") for name in ("Value", "Usual")}
    height = min(38 + 35 * len(table), 246)
    st.dataframe(table, hide_index=True, height=height, column_config=numbers, alt="The row's values")
    st.caption(
        f"Usual is the median of up to {ROWS_BEFORE} rows before. The most unusual column comes first."
    )
    return table["Column"].iloc[0]


def _shares(causes: pd.DataFrame, caveat: str | None) -> None:
    if caveat:
        st.warning(caveat, icon=":material/history:")
    st.dataframe(
        causes.assign(value=causes["value"].map(_written), usual=causes["usual"].map(_written)),
        hide_index=True,
        height=min(38 + 35 * len(causes), 246),
        column_config={
            "column": "Column",
            "share": st.column_config.ProgressColumn(
                "Share of the score", format="percent", step=0.01, min_value=0, max_value=1
            ),
            "value": st.column_config.TextColumn("Value", alignment="right"),
            "usual": st.column_config.TextColumn("Usual", alignment="right"),
        },
        alt="The columns behind the alarm",
    )
    st.caption(
        "Usual is the value in the most similar earlier row that raised no alarm. A detector that looks back "
        "may also react to how a column got to its value."
    )


def _written(value: object) -> str:
    return f"{value:,.6g}" if isinstance(value, float) else str(value)
