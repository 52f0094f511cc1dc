"""What opens when a heatmap cell is clicked."""

from functools import partial

import streamlit as st

from lad_core.names import learner_title
from lad_core.reporting.cell import Cell
from lad_core.reporting.scenario_charts import contrast_chart
from lad_core.runs.plan import Task
from lad_core.runs.results import Results
from lad_core.scenarios.insight import Insight
from pages.ui import runs
from pages.ui.cache import cached
from pages.ui.charts import show_chart
from pages.ui.layout import showing_errors
from pages.ui.text import plain


@cached(16, "Rebuilding this model…")
def _cell(results: Results, task: Task, step: int, concept: int) -> Cell:
    return Cell.explain(runs.rebuilt(results, task), step, concept)


@st.dialog("Why this cell has its value", width="large", on_dismiss="rerun")
def cell_dialog(results: Results, task: Task, step: int, concept: int) -> None:
    scenario = results.outline(task)
    latest, learned = scenario.sequence[step], scenario.sequence.index(concept)
    tested, last = scenario.names[concept], scenario.names[latest]
    st.markdown(
        f"{plain(learner_title(task.detector, task.strategy))}, "
        f"tested on **{plain(tested)}** after learning **{plain(last)}**."
    )
    with st.container(horizontal=True):
        for metric, title, form in (
            ("roc_auc", "ROC-AUC", "z.3f"),
            ("false_alarm_rate", "False alarms", "z.0%"),
            ("recall", "Anomalies caught", "z.0%"),
        ):
            now, then = results.matrix(task, metric)[[step, learned], concept]
            st.metric(
                title,
                f"{now:{form}}",
                f"{now - then:{form}}" if abs(now - then) >= 0.005 else None,
                border=True,
                height="stretch",
                delta_color="inverse" if metric == "false_alarm_rate" else "normal",
                delta_description="against just learned",
            )
    with showing_errors():
        key = (results, task, step, concept)
        cell = _cell(*key)
        if cell.caveat:
            st.warning(cell.caveat, icon=":material/history:")
        with st.grid(2, min_column_width=380):
            with st.card("Scores in this cell"):
                how = "Rows right of the dashed threshold are flagged: blue ones there are false alarms."
                show_chart("Scores now", key, partial(cell.histogram, cell.now), how)
            with st.card("Scores when it had just been learned"):
                show_chart(
                    "Scores then",
                    key,
                    partial(cell.histogram, cell.then),
                    "The less the two overlap, the better.",
                )
            with st.card("ROC curve"):
                show_chart(
                    "ROC curve",
                    key,
                    cell.roc_chart,
                    "Every possible threshold. Nearer the top left is better.",
                )
            other = None if latest == concept else latest
            there = "the other concepts" if other is None else last
            with st.card(plain(f"{tested} against {there}")):
                show_chart(
                    "Differing features",
                    key,
                    lambda: contrast_chart(Insight.of(cell.scenario).contrast(concept, other), tested, there),
                    "The features that differ most, with their mean in each.",
                )
        for anomalies, title in (
            (False, "Normal rows that look most anomalous"),
            (True, "Anomalies that look most normal"),
        ):
            st.markdown(f"**{title}**")
            st.dataframe(cell.worst_rows(anomalies), hide_index=True, height=212, alt=title)
