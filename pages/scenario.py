"""Cut the data into concepts, and look at them."""

import streamlit as st

from lad_core.data.dataset import is_ready, source_name
from lad_core.errors import BadValue
from lad_core.export import csv_bytes
from lad_core.phrases import count
from lad_core.reporting import heatmaps, scenario_charts
from lad_core.scenarios.insight import usual_stay
from lad_core.scenarios.ready import to_table
from lad_core.scenarios.scenario import Scenario
from lad_core.spec import Spec
from pages.ui import scenario_cache, scenario_form
from pages.ui.charts import show_chart
from pages.ui.data_cache import cached_dataset, cached_series
from pages.ui.forms import complaint
from pages.ui.layout import bullet_list, header, next_step, page_file, showing_errors
from pages.ui.text import plain

SHORT_STAY = 20  # rows


def in_figures(scenario: Scenario) -> str:
    concepts, roles = len(scenario.names), scenario.roles_in_use
    learned, different = sum(map(len, scenario.visits)), int(roles["train"].sum())
    steps = f" in {len(scenario.sequence)} steps" if len(scenario.sequence) > concepts else ""
    rows = f"{learned:,} training and {len(roles) - different:,} test rows"
    if learned > different:
        rows += f"  \n{learned - different:,} of the training rows are repeats"
    if unused := len(scenario.roles) - len(roles):
        rows += f"  \nNo visit brings the other {count(unused, 'training row')}"
    return f"**{count(concepts, 'concept')}**{steps}  \n:gray[{rows}]"


def overview(slots: scenario_form.Slots) -> None:
    try:
        spec = scenario_cache.scenario_spec()
        scenario = scenario_cache.cached_scenario(spec)
    except BadValue as error:
        if error.key in slots:
            slots[error.key].markdown(complaint(error))
        raise
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(in_figures(scenario), width="stretch")
        with st.popover("Download", icon=":material/download:"):
            st.caption("A ready scenario: encoded features, label, concept and split.")
            st.download_button(
                "CSV", lambda: csv_bytes(to_table(scenario)), "scenario.csv", on_click="ignore"
            )
            st.download_button(
                "Parquet", lambda: to_table(scenario).to_parquet(), "scenario.parquet", on_click="ignore"
            )
        next_step("experiment", "Next: set up the experiment")
    views(spec, scenario.names)
    if scenario.notes or scenario.generated:
        with st.card("What was done to the data", icon=":material/info:", height="content"):
            bullet_list([scenario.generated, *scenario.notes])


@st.fragment
def views(spec: Spec, names: list[str]) -> None:
    key, insight = spec, lambda: scenario_cache.cached_insight(spec)
    timed = not is_ready(spec.data) and cached_dataset(spec.data).time
    titles = [
        "Map",
        *(["Along time"] if timed else []),
        "Sequence",
        "Sizes",
        "Distances",
        "What sets each apart",
    ]
    tabs = st.tabs(titles, key="scenario-view", on_change="rerun")
    view = next(title for title, tab in zip(titles, tabs, strict=True) if tab.open)
    if view == "Map":
        show_chart(
            "Concept map",
            key,
            lambda: scenario_charts.concept_map(insight()),
            scenario_charts.HOW_TO_READ_MAP,
        )
    elif view == "Along time":
        along_time(spec, names)
    elif view == "Sequence":
        how = "From left to right, a detector learns each bar's rows and is then tested on every concept."
        scenario = scenario_cache.cached_scenario(spec)
        show_chart("Sequence", key, lambda: scenario_charts.sequence_chart(scenario), how)
    elif view == "Sizes":
        how = "Concepts in learning order. Detectors learn from the grey part and are tested on the rest."
        show_chart("Concept sizes", key, lambda: scenario_charts.size_chart(insight()), how)
    elif view == "Distances":
        how = "The darker a cell, the further apart two concepts are, and the more there is to forget."
        show_chart(
            "Concept distances", key, lambda: heatmaps.distance_heatmap(insight().distances(), names), how
        )
    else:
        name = st.selectbox("Concept", names, width=280)
        show_chart(
            "Distinguishing features",
            (key, name),
            lambda: scenario_charts.contrast_chart(
                insight().contrast(names.index(name)), "this concept", "the others"
            ),
            "Longer bars set this concept further apart. In brackets: the mean here and elsewhere.",
        )


def along_time(spec: Spec, names: list[str]) -> None:
    rows, series, name = scenario_cache.cached_in_time(spec), cached_series(spec.data), None
    if len(found := list(rows["series"].unique())) > 1:
        name = st.selectbox("Series", found, None, placeholder="All together", width=280)
    if name is not None:
        rows = rows[rows["series"] == name]
    how = "When each concept's rows occur."
    if stay := usual_stay(rows):
        how += f" On average the concept changes after {count(round(stay), 'row')}."
        if stay < SHORT_STAY:
            how += " That is too fast for regimes: trust the backtest over the test of forgetting."
    show_chart(
        "Concepts along time", (spec, name), lambda: scenario_charts.time_chart(rows, names, series), how
    )


def without_anomalies() -> None:
    st.info(
        "This data has no labelled anomalies, and a scenario needs some to measure with. A backtest needs "
        "none: its Timeline shows the alarms, and the concepts that Concept memory finds by itself.",
        icon=":material/info:",
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        next_step("experiment", "Next: set up the experiment")
        st.page_link(page_file("data"), label="Or choose a label, or generate anomalies")


header("Scenario", "Cut the data into concepts, which a detector then meets one after another.")
data = scenario_cache.required_data()
if is_ready(data):
    st.markdown(f"{plain(source_name(data))} is a ready scenario, so its concepts are already chosen.")
    choices, picture = st.columns([3, 7], gap="medium")
    with choices, st.container(border=True, gap="xsmall"):
        slots = scenario_form.arrangement_form()
    with picture, showing_errors():
        overview(slots)
elif not cached_dataset(data).has_anomalies:
    without_anomalies()
else:
    choices, picture = st.columns([3, 7], gap="medium")
    with choices, st.container(border=True, gap="xsmall"):
        scenario_form.main_choices(cached_dataset(data), scenario_cache.suggested_count(data))
        slots = scenario_form.further_choices(timed=bool(cached_dataset(data).time))
    with picture, showing_errors():
        overview(slots)
