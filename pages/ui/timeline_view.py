"""A backtest on a page: its key figures, and its Timeline with zoom and play."""

from dataclasses import dataclass, field
from functools import partial
from itertools import cycle
from typing import Any

import streamlit as st

from lad_core.identity import identity
from lad_core.reporting.key_figures import key_figures
from lad_core.reporting.learners import origin
from lad_core.reporting.timeline import PICK, ZOOM, how_to_read, timeline_chart, with_selections
from lad_core.reporting.timeline_data import played_until
from lad_core.reporting.track import MOST_LANES, Span, Track, judged_series, lane_title
from lad_core.runs.plan import Task
from lad_core.runs.results import Results
from pages.ui.alarm_view import episode_table, why_dialog
from pages.ui.cache import cached
from pages.ui.charts import pictures
from pages.ui.layout import download_row
from pages.ui.player import Player
from pages.ui.text import plain

HOW_TO_USE = "**Click an alarm** to see why, and drag across the chart to zoom."
_track = cached(3, "Drawing the Timeline…")(Track.of)
_key_figures = cached(32)(key_figures)
_judged_series = cached(8)(judged_series)


@dataclass
class _View:
    """Where a user is in one series of one run."""

    span: Span | None = None
    player: Player = field(default_factory=Player)
    chosen: int | None = None  # the position of the alarm last asked about
    asked: int | None = None  # its lane, until the answer is shown
    clicks: int = 0  # in the widgets' keys, so that each click starts from no selection

    def zoom(self, span: Span) -> None:
        self.span, self.clicks = span, self.clicks + 1
        self.player.finish()

    def ask(self, lane: int, position: int) -> None:
        self.asked, self.chosen, self.clicks = lane, position, self.clicks + 1
        self.player.playing = False


def backtest_figures(results: Results, task: Task, across: int = 4) -> None:
    figures = _key_figures(results, task)
    columns = st.columns(min(across, len(figures)))
    for column, (title, value, note, meaning) in zip(cycle(columns), figures):
        column.metric(
            title, value, note, "off", delta_arrow="off", help=meaning, border=True, height="stretch"
        )


def timeline_view(results: Results, tasks: list[Task]) -> None:
    """`tasks` are the learners shown at first."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = _series_chooser(results, tasks[0])
        signal_place = st.container(width=230)
        shown = _learner_chooser(results, tasks)
    track = _track(results, shown, name)
    place = f"{results.run.id}-{name}"
    view: _View = st.session_state.setdefault(f"timeline-{place}", _View())
    column = signal_place.selectbox("Signal", track.signals, key=f"signal-{place}")
    title = f"Timeline of {name}" if name else "Timeline"
    with st.card(plain(title), height="content"):  # in a card, a chart's toolbar keeps off the buttons
        _controls(track, view)
        spec = _spec(results, shown, name, column, view.span, view.chosen)
        view.player.show(partial(_draw, spec, track, view, f"chart-{place}-{view.clicks}"))
        seed = f"Seed {shown[0].seed} is shown. " if results.run.experiment.seeds[1:] else ""
        how = f"{seed}{how_to_read(results.run.backtest.rule)} {HOW_TO_USE}"
        download_row("Timeline", how, pictures(spec, title, origin(results, shown)))

    _alarms(track, view, place)
    if view.asked is not None and view.chosen is not None:
        lane, view.asked = track.lanes[view.asked], None
        around = track.around(lane, lane.episode_at(view.chosen))

        def zoom(cause: str | None) -> None:
            view.zoom(around)
            if cause in track.signals:
                st.session_state[f"signal-{place}"] = cause

        why_dialog(results, lane, view.chosen, zoom)


def _series_chooser(results: Results, task: Task) -> str:
    names = _judged_series(results, task)
    if len(names) == 1:
        return names[0]
    return st.selectbox(f"Series ({len(names):,})", names, key=f"series-{results.run.id}", width=230)


def _learner_chooser(results: Results, tasks: list[Task]) -> list[Task]:
    offered: dict[str, Task] = {}
    for task in [*tasks, *results.backtests]:  # one seed of each learner
        offered.setdefault(lane_title(task), task)
    if len(offered) == 1:
        return tasks[:1]
    first = list(dict.fromkeys(map(lane_title, tasks)))[:MOST_LANES]
    key = f"lanes-{identity([results.run.id, first])}"
    titles = st.multiselect("Learners", list(offered), first, key=key, max_selections=MOST_LANES)
    return [offered[title] for title in titles or first[:1]]


def _controls(track: Track, view: _View) -> None:
    low, high = span = view.span or track.opening
    half = (high - low) / 2
    with st.container(horizontal=True, vertical_alignment="center"):
        view.player.buttons()
        st.space("stretch")
        for label, icon, wanted in (
            ("Earlier", "chevron_left", (low - half, high - half)),
            ("Later", "chevron_right", (low + half, high + half)),
            ("Zoom in", "zoom_in", (low + half / 2, high - half / 2)),
            ("Zoom out", "zoom_out", (low - half, high + half)),
            ("Whole", "fit_screen", track.whole),
        ):
            target = track.within(*wanted)
            still = abs(target[0] - low) + abs(target[1] - high) < 1e-6 * (span[1] - span[0])
            st.button(
                label,
                icon=f":material/{icon}:",
                type="tertiary",
                disabled=still,
                on_click=view.zoom,
                args=(target,),
            )


@cached(12)
def _spec(
    results: Results, tasks: list[Task], name: str, column: str | None, span: Span | None, chosen: int | None
) -> dict[str, Any]:
    return timeline_chart(_track(results, tasks, name), column, span, chosen)


def _draw(spec: dict[str, Any], track: Track, view: _View, key: str, played: float) -> None:
    def selected() -> None:
        selection = st.session_state[key].selection
        if ends := selection.get(ZOOM, {}).get("at"):
            view.zoom(track.within(min(ends), max(ends)))
        elif (picks := selection.get(PICK)) and "position" in picks[0]:
            view.ask(int(picks[0]["lane"]), int(picks[0]["position"]))

    if played < 1:
        low, high = view.span or track.opening
        start = track.judged_from if low < track.judged_from < high else low
        spec = played_until(spec, start + played * (high - start))
    if view.player.playing:
        st.vega_lite_chart(spec=spec, width="stretch", alt="Timeline")
    else:
        st.vega_lite_chart(
            spec=with_selections(spec), key=key, on_select=selected, width="stretch", alt="Timeline"
        )


def _alarms(track: Track, view: _View, place: str) -> None:
    titles = [lane.title for lane in track.lanes]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("**Alarms of**" if titles[1:] else f"**Alarms of {plain(titles[0])}**", width="content")
        title = titles[0]
        if titles[1:]:
            title = st.selectbox("Alarms of", titles, label_visibility="collapsed", width=360)
    number = titles.index(title)
    episode_table(track.lanes[number], f"alarms-{place}-{title}-{view.clicks}", partial(view.ask, number))
