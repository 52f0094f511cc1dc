"""Fig. 1 of the paper, live: conventional updating against concept memory on concepts that come back."""

from functools import partial
from typing import Any

import streamlit as st

from lad_core.detectors import DETECTORS
from lad_core.reporting.learners import origin
from lad_core.reporting.recurring import (
    BUDGET,
    about_faults,
    about_newcomers,
    contest_spec,
    contest_track,
    figures_until,
    headline,
    scoreboard,
    story_spec,
    telling_signal,
)
from lad_core.reporting.timeline import timeline_chart
from lad_core.reporting.timeline_data import played_until
from lad_core.reporting.track import Track
from lad_core.runs.results import Results
from lad_core.spec import Spec
from pages.ui import scenario_cache
from pages.ui.cache import cached
from pages.ui.charts import pictures
from pages.ui.layout import download_row, header
from pages.ui.player import Player
from pages.ui.runs import link_to
from pages.ui.single_run import results_once
from pages.ui.text import plain

OWN = "own"
STORIES = {
    "activity": ("A wearable", "A person strolls, runs, climbs stairs and cycles, again and again."),
    "wind-turbine": ("A wind turbine", "A turbine meets five kinds of wind, again and again."),
    "solar": ("A solar plant", "A solar plant meets five kinds of weather, again and again."),
    OWN: ("Your scenario", "The concepts of your scenario come round again and again."),
}
QUICK_DETECTORS = ["ocsvm", "lof", "knn", "iforest", "copod", "pca"]


def chosen_spec(story: str) -> Spec:
    if story != OWN:
        return story_spec(story)
    scenario_cache.required_data()
    return scenario_cache.scenario_spec()


@cached(12)
def contest(story: Spec, detector: str) -> Spec:
    return contest_spec(story, scenario_cache.cached_scenario(story), detector)


@cached(12)
def drawn(results: Results) -> tuple[Track, dict[str, Any]]:
    track = contest_track(results)
    return track, timeline_chart(track, telling_signal(track), track.whole)


def show(track: Track, chart: dict[str, Any], played: float) -> None:
    row = played * track.whole[1]
    figures = figures_until(track, row)
    st.markdown(f"##### {headline(*figures)}", anchors=False)
    st.markdown(about_faults(*figures))
    st.vega_lite_chart(spec=played_until(chart, row), width="stretch", alt="Timeline")
    for column, lane, own in zip(st.columns(2), track.lanes, figures, strict=True):
        with column, st.card(lane.title), st.container(horizontal=True, horizontal_alignment="distribute"):
            for title, value, note in scoreboard(own):
                st.metric(title, value, note, "off", delta_arrow="off", width="content")


header("Recurring concepts", "What is normal changes, and then changes back. Must a detector learn it again?")
player: Player = st.session_state.setdefault("recurring-player", Player())
with st.container(horizontal=True, vertical_alignment="center"):
    story = st.selectbox(
        "Data",
        list(STORIES),
        format_func=lambda name: STORIES[name][0],
        label_visibility="collapsed",
        key="recurring-story",
        width=170,
        on_change=player.finish,
        persist_state="session",
    )
    buttons = st.container(horizontal=True, width="content", gap="xsmall")
    about = st.empty()
stage = st.container()
with st.expander("How this is measured", icon=":material/straighten:"):
    detector = st.selectbox(
        "Detector, the same for both",
        QUICK_DETECTORS,
        format_func=DETECTORS.title,
        width=260,
        key="recurring-detector",
        persist_state="session",
    )
    st.markdown(
        "After Fig. 1 of Faber, Corizzo, Sniezynski and Japkowicz (IEEE Access, 2024), as a backtest of the "
        "strategies Naive and Concept memory.\n"
        "- Both learn the normal readings of the first round. After that they see no labels, and are told "
        "neither when the situation changes nor which one it is.\n"
        "- Readings come in periods, several to each stay. A period is judged first, and only then learned.\n"
        f"- Each sets its threshold to flag {BUDGET:.0%} of readings, going by its own recent scores. "
        " No reading comes twice."
    )

with stage:
    results = results_once(contest(chosen_spec(story), detector), True, "Running both approaches…")
    track, chart = drawn(results)
    about.caption(plain(f"{STORIES[story][1]} {results.generated or ''} {about_newcomers(track)}"))
    with buttons:
        player.buttons()
    player.show(partial(show, track, chart))
    saved = pictures(chart, "Recurring concepts", origin(results, results.backtests))
    download_row("Recurring concepts", "In Results you can zoom, and ask why an alarm was raised.", saved)
    link_to(results.run)
