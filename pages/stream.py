"""Watch an online detector judge a stream, one row at a time."""

from typing import Any

import pandas as pd
import streamlit as st

from lad_core.detectors import DETECTORS
from lad_core.export import csv_bytes
from lad_core.reporting.stream_tables import episodes_of, stream_rows, stream_summary
from lad_core.runs.plan import Task
from lad_core.runs.results import Results
from lad_core.spec import Spec
from lad_core.strategies.online import OnlineParams, stream_experiment
from pages.ui import stream_sources as sources
from pages.ui.forms import params_form
from pages.ui.layout import download_row, header
from pages.ui.runs import link_to
from pages.ui.single_run import results_once
from pages.ui.stream_sources import KEPT, Source
from pages.ui.text import plain
from pages.ui.timeline_view import backtest_figures, timeline_view


def pick_source(bar: Any) -> Source | None:
    with bar:
        kind = sources.pick_kind()
        if kind == sources.GENERATED:
            return sources.generated()
        spec = None if kind == sources.SCENARIO else sources.pick_table(kind == sources.EVENTS)
    if kind == sources.SCENARIO:
        return sources.scenario()
    return sources.from_table(spec, kind == sources.EVENTS) if spec else None


def pick_detector(source: Source) -> dict[str, Any]:
    """A spec's `[experiment]`. Each source has settings of its own, as they suit no other."""
    on_events = "events" in DETECTORS[source.detector].traits
    names = [c.name for c in DETECTORS if "online" in c.traits and ("events" in c.traits) == on_events]
    key = f"stream-{source.key}"
    name = st.selectbox(
        "Detector",
        names,
        names.index(source.detector),
        format_func=DETECTORS.title,
        key=f"{key}-detector",
        width=170,
        **KEPT,
    )
    own = st.session_state.setdefault(f"{key}-{name}", {})
    around = st.session_state.setdefault(f"{key}-around", {"rolling": source.rolling})
    settings = st.popover("Settings", icon=":material/tune:", key="stream-settings", on_change="rerun")
    if settings.open:
        with settings.container(width=520):
            st.caption(DETECTORS[name].summary)
            with st.grid(2):
                params_form(DETECTORS[name].params, given(own), own.__setitem__, f"{key}-{name}", stream=True)
                if not on_events:
                    params_form(OnlineParams, given(around), around.__setitem__, key)
    return stream_experiment(name, given(own), given(around))


def given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def summary_row(results: Results, task: Task) -> None:
    def rows() -> pd.DataFrame:
        return stream_rows(results.series, results.timeline(task))

    files = {
        "Episodes": ("episodes.csv", lambda: csv_bytes(episodes_of(rows()))),
        "Every row": ("rows.csv", lambda: csv_bytes(rows().sort_values("row"))),
    }
    download_row("Stream", stream_summary(results.backtest(task), len(results.series.roles))[0], files)


def show(results: Results, about: str) -> None:
    [task], stream = results.backtests, results.series
    outcome = results.backtest(task)
    if about := " ".join(filter(None, [results.generated, about])):
        st.caption(plain(about))
    if 2 * outcome.figures.rows < len(stream.roles):
        st.warning(
            f"Only {outcome.figures.rows:,} of {len(stream.roles):,} rows were judged, and the others "
            "could raise no alarm. A shorter warm-up, under Settings, leaves more.",
            icon=":material/hourglass_top:",
        )
    backtest_figures(results, task)
    summary_row(results, task)
    timeline_view(results, [task])
    with st.container(gap="xxsmall"):
        for note in (*outcome.notes, *stream.notes):
            st.caption(f":material/info: {plain(note)}")
    link_to(results.run)


header("Stream", "Watch a detector judge each row as it arrives, and learn from it.")
bar = st.container(horizontal=True, vertical_alignment="bottom")
source = pick_source(bar)
if source is None:
    st.info(
        "Choose or upload data. A table needs a number column, an event log a time for each event; "
        "labels are optional.",
        icon=":material/info:",
    )
    st.stop()
with bar.container(horizontal=True, vertical_alignment="bottom", width="content"):
    experiment = source.values.get("experiment", {}) | pick_detector(source)
spec = Spec.from_dict(source.values | {"experiment": experiment})
show(results_once(spec, source.small, "Judging each row…"), source.about)
