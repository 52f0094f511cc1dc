"""Fig. 1 of the paper, live: conventional updating against concept memory on concepts that come back."""

from collections.abc import Callable
from functools import partial

import streamlit as st
from lad_core.online.recurring import CONTENDERS, FALSE_ALARM_RATE, Contest, demo_scenario, run_contest
from lad_core.reporting.stream_contest import contest_chart
from pages.ui.stream_player import play_button, played, show_all

from lad_core.detectors import DETECTORS
from lad_core.export import csv_bytes
from lad_core.scenarios.scenario import Scenario
from pages.ui.charts import show_chart
from pages.ui.layout import download_row, header
from pages.ui.stream_sources import current_scenario
from pages.ui.text import plain

OWN = "own"
STORIES = {
    "activity": ("A wearable", "A person strolls, runs, climbs stairs and cycles, again and again."),
    "wind-turbine": ("A wind turbine", "A turbine meets five kinds of wind, again and again."),
    "solar": ("A solar plant", "A solar plant meets five kinds of weather, again and again."),
    OWN: ("Your scenario", "The concepts of your scenario come round again and again."),
}
QUICK_DETECTORS = ["ocsvm", "lof", "knn", "iforest", "copod", "pca"]


@st.cache_resource(max_entries=12, show_spinner="Running both approaches…")
def cached_contest(key: str, detector: str, _scenario: Callable[[], Scenario]) -> Contest:
    return run_contest(_scenario(), detector)


def verdict(contest: Contest, visits: int) -> str:
    old, new = (contest.totals(strategy, visits) for strategy in CONTENDERS)
    if not old["normal_rows_on_return"]:
        return (
            "So far every situation is new, and both have to learn it. Watch what happens when one returns."
        )
    return (
        f"When a known situation came back, conventional updating raised "
        f"**:red[{old['false_alarms_on_return']:,} false alarms]**; concept memory raised "
        f"**:green[{new['false_alarms_on_return']:,}]**."
    )


def lanes(contest: Contest, identity: tuple[str, str], visits: int) -> None:
    st.markdown(f"##### {verdict(contest, visits)}", anchors=False)
    show_chart(
        "Recurring concepts",
        (identity, visits),
        partial(contest_chart, contest, visits),
        "Time runs left to right. Red dots are false alarms: they go on until the detector is retrained, "
        "unless it remembers.",
        width="stretch",
    )
    for column, (strategy, title) in zip(st.columns(2), CONTENDERS.items(), strict=True):
        totals = contest.totals(strategy, visits)
        with column, st.card(title), st.container(horizontal=True, horizontal_alignment="distribute"):
            st.metric("Updates", f"{totals['updates']:,}", width="content")
            st.metric("All false alarms", f"{totals['false_alarms']:,}", width="content")
            st.metric("Faults caught", f"{totals['caught']} of {totals['anomalies']}", width="content")


header("Recurring concepts", "What is normal changes, and then changes back. Must a detector learn it again?")
with st.container(horizontal=True, vertical_alignment="center"):
    buttons = st.container(horizontal=True, width="content")
    story = st.selectbox(
        "Data",
        list(STORIES),
        format_func=lambda name: STORIES[name][0],
        label_visibility="collapsed",
        key="recurring-story",
        width=170,
        on_change=show_all,
        args=("recurring",),
        persist_state="session",
    )
    about = st.empty()
stage = st.container()
with st.expander("How this is measured", icon=":material/straighten:"):
    detector = st.selectbox(
        "Detector, the same for both",
        QUICK_DETECTORS,
        format_func=DETECTORS.title,
        width=260,
        key="recurring-detector",
    )
    st.markdown(
        "After Fig. 1 of Faber, Corizzo, Sniezynski and Japkowicz (IEEE Access, 2024); every figure here is "
        "computed as you watch.\n"
        "- Both approaches are told when the situation changes, but not which one it is, and see no labels.\n"
        "- Collecting training data takes time, so the first half of each stay is judged before the update. "
        "*False alarms on return* counts those halves, for situations that were there before.\n"
        f"- Each model is set to flag {FALSE_ALARM_RATE:.0%} of normal readings. No reading is judged twice, "
        "and none that is judged is learned.\n"
        "- A model that flags everything also catches every fault, which flatters conventional updating."
    )
    details = st.container()

with stage:
    key, load, generated = (
        current_scenario() if story == OWN else (story, partial(demo_scenario, story), "Generated data.")
    )
    about.caption(plain(f"{STORIES[story][1]} {generated}"))
    contest = cached_contest(key, detector, load)
    stays = int(contest.visits["visit"].max())
    with buttons:
        play_button("recurring", 0, stays)
    played("recurring", 0, stays, 1, 1.2, partial(lanes, contest, (key, detector)))
with details:
    st.dataframe(
        contest.visits.replace({"strategy": CONTENDERS}).rename(
            columns=lambda name: name.replace("_", " ").capitalize()
        ),
        hide_index=True,
        height=250,
        alt="Each stay",
    )
    download_row(
        "Recurring concepts",
        "One row for each approach and stay.",
        {"CSV": ("csv", partial(csv_bytes, contest.visits))},
    )
