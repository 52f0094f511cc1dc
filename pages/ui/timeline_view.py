"""A backtest on a page: its key figures, and its Timeline with the learners to choose and the alarms."""

from functools import partial

import streamlit as st

from lad_core.identity import identity
from lad_core.reporting.key_figures import key_figures
from lad_core.reporting.learners import origin
from lad_core.reporting.timeline import how_to_read
from lad_core.reporting.track import MOST_LANES, Track, judged_series, lane_title
from lad_core.runs.plan import Task
from lad_core.runs.results import Results
from pages.ui.alarm_view import episode_table, why_dialog
from pages.ui.cache import cached
from pages.ui.text import plain
from pages.ui.track_view import View, figure_row, track_view, view_of

_track = cached(3, "Drawing the Timeline…")(Track.of)
_key_figures = cached(32)(key_figures)
_judged_series = cached(8)(judged_series)


def backtest_figures(results: Results, task: Task, across: int = 4) -> None:
    figure_row(_key_figures(results, task), across)


def timeline_view(results: Results, tasks: list[Task]) -> None:
    """`tasks` are the learners shown at first."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = _series_chooser(results, tasks[0])
        signal_place = st.container(width=230)
        shown = _learner_chooser(results, tasks)
    track = _track(results, shown, name)
    place = f"{results.run.id}-{name}"
    view = view_of(place)
    column = signal_place.selectbox("Signal", track.signals, key=f"signal-{place}")
    seed = f"Seed {shown[0].seed} is shown. " if results.run.experiment.seeds[1:] else ""
    how = f"{seed}{how_to_read(results.run.backtest.rule)}"
    track_view(track, [results, shown], place, column, how, origin(results, shown))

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


def _alarms(track: Track, view: View, place: str) -> None:
    titles = [lane.title for lane in track.lanes]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("**Alarms of**" if titles[1:] else f"**Alarms of {plain(titles[0])}**", width="content")
        title = titles[0]
        if titles[1:]:
            title = st.selectbox("Alarms of", titles, label_visibility="collapsed", width=360)
    number = titles.index(title)
    episode_table(track.lanes[number], f"alarms-{place}-{title}-{view.clicks}", partial(view.ask, number))
