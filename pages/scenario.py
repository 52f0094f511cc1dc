"""Cut the data into concepts, and look at them."""

import streamlit as st

from lad_core.data.dataset import is_ready, source_name
from lad_core.export import csv_bytes
from lad_core.reporting import heatmaps, scenario_charts
from lad_core.scenarios.ready import to_table
from lad_core.spec import Spec
from pages.ui import scenario_cache, scenario_form
from pages.ui.charts import show_chart
from pages.ui.data_cache import cached_dataset
from pages.ui.layout import bullet_list, header, next_step, showing_errors
from pages.ui.text import plain


def overview(spec: Spec) -> None:
    scenario = scenario_cache.cached_scenario(spec)
    training = int(scenario.roles["train"].sum())
    with st.container(horizontal=True, vertical_alignment="center"):
        steps = f" in {len(scenario.sequence)} steps" if len(scenario.sequence) > len(scenario.names) else ""
        st.markdown(
            f"**{len(scenario.names)} concepts**{steps}  \n"
            f":gray[{training:,} training and {len(scenario.roles) - training:,} test rows]",
            width="stretch",
        )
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
    tabs = st.tabs(
        ["Map", "Sizes", "Distances", "What sets each apart"], key="scenario-view", on_change="rerun"
    )
    if tabs[0].open:
        show_chart(
            "Concept map",
            key,
            lambda: scenario_charts.concept_map(insight()),
            scenario_charts.HOW_TO_READ_MAP,
        )
    elif tabs[1].open:
        how = "Concepts in learning order. Detectors learn from the grey part and are tested on the rest."
        show_chart("Concept sizes", key, lambda: scenario_charts.size_chart(insight()), how)
    elif tabs[2].open:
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


header("Scenario", "Cut the data into concepts, which a detector then meets one after another.")
data = scenario_cache.required_data()
if is_ready(data):
    st.markdown(f"{plain(source_name(data))} is a ready scenario, so there is nothing to choose here.")
    overview(scenario_cache.scenario_spec())
else:
    choices, picture = st.columns([3, 7], gap="medium")
    with choices, st.container(border=True, gap="xsmall"):
        scenario_form.main_choices(cached_dataset(data), scenario_cache.suggested_count(data))
        scenario_form.further_choices()
    with picture, showing_errors():
        overview(scenario_cache.scenario_spec())
