"""What forgetting is, and the way in."""

from pathlib import Path

import streamlit as st

from lad_core.demo import DEMO, TIMED_DEMO
from lad_core.drafts import Draft
from pages.ui import session
from pages.ui.layout import page_file


def run_demo(demo: Draft) -> None:
    from lad_core.spec import Spec  # with pandas, which this page is drawn without

    run = session.workspace().start(Spec.from_dict(demo))
    if not session.table("data") or session.draft() in (DEMO, TIMED_DEMO):
        session.replace(demo)
    st.switch_page(page_file("results"), query_params={"run": run.id})


st.title("Anomaly detectors forget. See how much, and what stops it.", anchor=False)
st.markdown(
    "“Normal” is not one thing: a solar plant has clear days and cloudy ones, a network has many services. "
    "A detector that is retrained on each new kind of normal **forgets** the earlier ones, and raises false "
    "alarms when they return. LAD Lab measures that on your data, and tells you which remedy to use."
)
with st.container(horizontal=True):
    if st.button("Run the demo", type="primary", icon=":material/play_arrow:"):
        run_demo(DEMO)
    if st.button("Run the sensor demo", type="primary", icon=":material/timeline:"):
        run_demo(TIMED_DEMO)
    if st.button("Use my own data", icon=":material/upload:"):
        st.session_state["wants-to-upload"] = True
        st.switch_page(page_file("data"))
    if st.button("Watch forgetting happen", icon=":material/cycle:"):
        st.switch_page(page_file("recurring"))
with st.container(border=True, width=1100):
    st.image((Path(__file__).parent / "ui" / "forgetting.svg").read_text(encoding="utf-8"), width="stretch")
st.caption(
    "Each demo is a real experiment on generated data, and takes a few seconds. The first measures "
    "forgetting at a solar plant. The second replays eight weeks of a pump station's sensors, alarm by alarm."
)

with st.grid(4, min_column_width=170, border=True, width=1100):
    for page, title, text in (
        ("data", "1 · Data", "Upload a table or pick a data set."),
        ("scenario", "2 · Scenario", "Cut it into kinds of normal, called concepts."),
        ("experiment", "3 · Experiment", "Choose detectors and strategies, and run."),
        ("results", "4 · Results", "Read the verdict and take the report."),
    ):
        with st.container(gap="xxsmall"):
            st.page_link(page_file(page), label=f"**{title}**")
            st.caption(text)
