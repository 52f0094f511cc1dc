"""Watch an online detector judge a stream, one row at a time."""

from collections.abc import Callable
from functools import partial
from math import isnan
from typing import Any

import streamlit as st

from lad_core.detectors import DETECTORS
from lad_core.errors import LadError
from lad_core.export import csv_bytes
from lad_core.online.monitor import StreamSettings
from lad_core.online.results import StreamRun, run_stream, size_text
from lad_core.online.sources import Stream
from lad_core.reporting.stream_charts import stream_chart
from pages.ui import stream_sources as sources
from pages.ui.charts import show_chart
from pages.ui.forms import params_form
from pages.ui.layout import download_row, header
from pages.ui.stream_player import play_button, played, show_all
from pages.ui.stream_sources import KEPT, Source
from pages.ui.text import plain

MOST_ROWS = 1_000_000
FRAMES = 50
LISTED_EPISODES = 2_000


@st.cache_resource(max_entries=4, show_spinner="Preparing the stream…")
def cached_stream(key: str, _load: Callable[[], Stream]) -> Stream:
    stream = _load()
    if len(stream.values) > MOST_ROWS:
        raise LadError(f"This page takes up to {MOST_ROWS:,} rows; run longer streams with `lad stream`.")
    return stream


@st.cache_resource(max_entries=8, show_spinner="Judging each row…")
def cached_run(key: str, settings: str, _stream: Stream) -> StreamRun:
    return run_stream(_stream, StreamSettings.model_validate_json(settings))


def pick_source(bar: Any) -> Source | None:
    with bar:
        kind = sources.pick_kind()
        if kind == sources.GENERATED:
            return sources.generated()
        spec = None if kind == sources.SCENARIO else sources.pick_table(kind == sources.EVENTS)
    if kind == sources.SCENARIO:
        return sources.scenario()
    return sources.from_table(spec, kind == sources.EVENTS) if spec else None


def pick_detector(source: Source) -> StreamSettings:
    on_events = "events" in DETECTORS[source.detector].traits
    names = [c.name for c in DETECTORS if "online" in c.traits and ("events" in c.traits) == on_events]
    suggestion = f"{source.detector}-{source.rolling}"  # another suggestion starts from its own defaults
    name = st.selectbox(
        "Detector",
        names,
        names.index(source.detector),
        format_func=DETECTORS.title,
        key=f"stream-detector-{suggestion}",
        width=170,
        **KEPT,
    )
    params = st.session_state.setdefault(f"stream-params-{name}", {})
    around = st.session_state.setdefault(f"stream-around-{suggestion}", {"rolling": source.rolling})
    with st.popover("Settings", icon=":material/tune:"), st.container(width=520):
        st.caption(DETECTORS[name].summary)
        with st.grid(2):
            params_form(DETECTORS[name].params, params, params.__setitem__, f"stream-{name}", stream=True)
            if not on_events:
                params_form(StreamSettings, around, around.__setitem__, "stream", ("rolling", "bursts"))
    params, around = ({k: v for k, v in given.items() if v is not None} for given in (params, around))
    return StreamSettings.parse({"detector": name, "params": params, **around})


def figures(run: StreamRun) -> None:
    shown = [
        (
            "Alarms",
            f"{run.alarms.sum():,}",
            f"In {len(run.episodes):,} episodes, among {run.judged.sum():,} judged rows.",
        )
    ]
    if quality := run.quality:
        shown += [
            (
                "Found",
                f"{quality.found:,} of {quality.anomalies:,}",
                "Runs of true anomalies with an alarm in them.",
            ),
            (
                "Delay",
                or_dash(quality.delay, "{:,g} rows"),
                "The median, from such a run's start to its first alarm.",
            ),
            (
                "False alarms",
                or_dash(quality.false_alarm_rate, "{:.1%}"),
                f"{quality.false_alarms:,} normal rows raised an alarm.",
            ),
            (
                "ROC-AUC",
                or_dash(quality.roc_auc, "{:.3f}"),
                "How well the score ranks anomalies first: 1 is perfect, 0.5 is chance.",
            ),
        ]
    shown += [
        ("Rows/s", f"{run.rows_per_second:,.0f}", "Rows judged and learned per second of processor time."),
        ("Memory", size_text(run.nbytes), "What the detector holds. It does not grow with the stream."),
    ]
    with st.container(
        horizontal=True, horizontal_alignment="distribute" if quality else "left", gap="medium"
    ):
        for label, value, meaning in shown:
            st.metric(label, value, help=meaning, width="content")


def or_dash(value: float, form: str) -> str:
    return "–" if isnan(value) else form.format(value)


def timeline(run: StreamRun, key: str) -> None:
    rows, columns = len(run.table), run.stream.columns
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        buttons = st.container(horizontal=True, width="content")
        first, last = 1, rows
        if rows > 1:
            first, last = st.slider(
                "Zoom to rows",
                1,
                rows,
                (1, rows),
                key=f"stream-zoom-{key}",
                on_change=show_all,
                args=("stream",),
            )
        feature = 0
        if len(columns) > 1 and not run.settings.on_events:
            feature = columns.index(
                st.selectbox("Upper chart", columns, key=f"stream-feature-{key}", width=200)
            )
        with buttons:
            play_button("stream", first - 1, last)

    def draw(cursor: int) -> None:
        view = feature, first - 1, last, cursor
        show_chart(
            "Stream",
            (key, run.settings.model_dump_json(), view),
            partial(stream_chart, run, *view),
            "Each row is judged, then learned. A score above the dashed line is an alarm. "
            "Thinning for the screen keeps every peak.",
            width="stretch",
        )

    st.space("xxsmall")  # or the chart's toolbar covers the end of the slider
    played("stream", first - 1, last, (last - first) // FRAMES + 1, 0.4, draw)


def alarm_table(run: StreamRun) -> None:
    episodes = run.episodes
    listed = episodes.nlargest(LISTED_EPISODES, "peak_score").sort_index()
    listed = listed.astype({name: "boolean" for name in ("burst", "anomaly") if name in listed})
    listed = listed.rename(columns={"anomaly": "true anomaly"})
    caption = "Consecutive alarms are one episode." if len(listed) else "No row raised an alarm."
    if len(listed) < len(episodes):
        caption += f" These are the {len(listed):,} highest of {len(episodes):,}; the download has them all."
    with st.card("Alarms", icon=":material/notifications_active:"):
        if len(listed):
            titled = listed.rename(columns=lambda name: name.replace("_", " ").capitalize())
            short = {"Peak score": st.column_config.NumberColumn(format="%.4f")}
            st.dataframe(
                titled,
                hide_index=True,
                column_config=short,
                height=318 if len(listed) > 8 else "content",
                alt="Alarms",
            )
        download_row(
            "Stream alarms",
            caption,
            {
                "Alarms": ("episodes.csv", lambda: csv_bytes(episodes)),
                "Every row": ("rows.csv", lambda: csv_bytes(run.in_source_order())),
            },
        )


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
with bar:
    settings = pick_detector(source)
stream = cached_stream(source.key, source.load)
run = cached_run(source.key, settings.model_dump_json(), stream)
if st.session_state.get("stream-shown") != source.key:
    st.session_state["stream-shown"] = source.key
    show_all("stream")

if source.about:
    st.caption(plain(source.about))
if not run.judged.any():
    st.warning(plain(run.notes[0]), icon=":material/hourglass_top:")
timeline(run, source.key)
figures(run)
with st.container(gap="xxsmall"):
    for note in (*run.notes[not run.judged.any() :], *stream.notes):
        st.caption(f":material/info: {plain(note)}")
alarm_table(run)
