"""Put a run's learner to work on a new file."""

from functools import partial
from pathlib import Path

import pandas as pd
import streamlit as st
from lad_core.runs.scoring import score_file

from lad_core.export import csv_bytes
from lad_core.names import learner_title
from lad_core.reporting.result_charts import scored_chart
from lad_core.runs.plan import Task
from lad_core.runs.results import Results
from pages.ui import runs, session
from pages.ui.cache import cached
from pages.ui.charts import show_chart
from pages.ui.layout import header, needs, showing_errors
from pages.ui.text import plain


@cached(4, "Rebuilding the learner and scoring…")
def scored_rows(results: Results, task: Task, upload: str) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """All the rows, the most anomalous of them, and notes on the file. An upload never changes."""
    scored, notes = score_file(runs.rebuilt(results, task), Path(upload))
    worst = scored.nlargest(200, ["flag", "score"]).astype({"flag": bool})
    if (worst["concept"] == "").all():  # its strategy knows no concepts
        worst = worst.drop(columns="concept")
    return scored, worst.rename(columns=str.capitalize), notes


def keep_upload() -> None:
    if file := st.session_state["score-file"]:
        with showing_errors():
            st.session_state["to-score"] = session.workspace().save_upload(file.name, file.getbuffer())


def show(results: Results, task: Task, path: Path) -> None:
    key = (results, task, str(path))
    scored, worst, notes = scored_rows(*key)
    with st.container(horizontal=True, vertical_alignment="center"):
        flagged = int(scored["flag"].sum())
        st.subheader(
            f"{flagged:,} of {len(scored):,} rows in {plain(path.name)} are flagged",
            anchor=False,
            width="stretch",
        )
        content = partial(csv_bytes, scored)
        st.download_button(
            "Scores (CSV)",
            content,
            "scores.csv",
            on_click="ignore",
            type="primary",
            icon=":material/download:",
        )
    for note in notes:
        st.warning(plain(note), icon=":material/warning:")
    rate = results.run.experiment.false_alarm_rate
    how = f"Higher is more unusual. About {100 * rate:g}% of normal rows are flagged by design."
    if task.protocol == "backtest" and (real := results.backtest(task).figures.false_alarm_rate) is not None:
        how = f"Higher is more unusual. In the backtest, {real:.1%} of normal rows were flagged."
    show_chart("Scores", key, partial(scored_chart, scored), how)
    st.markdown("**The most anomalous rows**")
    st.dataframe(worst, hide_index=True, alt="The most anomalous rows")
    concept = "Concept is the one that was recognised. " if "Concept" in worst else ""
    st.caption(f"{concept}Unknown counts missing values and new categories.")


header("Score new data", "Use a learner from a run on a file without labels.")
found, _ = runs.all_runs()
if not found:
    needs("A learner comes from a run. Run an experiment first.", "experiment", "Go to Experiment")
left, right = st.columns(2)
with left, st.card("Learner", icon=":material/school:"):
    results = runs.results_of(runs.run_picker(found))
    if not results.finished:
        needs("This run has no results yet.", "results", "Go to Results")
    if results.run.experiment.use != "experiment":
        needs(
            "This run is a stream, whose detector judges rows only as they arrive.", "stream", "Go to Stream"
        )
    pairs = results.learners
    pick = runs.verdict_of(results).pick or pairs[0]
    pair = st.selectbox(
        "Learner", pairs, pairs.index(pick), lambda pair: learner_title(*pair), label_visibility="collapsed"
    )
    task = results.find(*pair)
    if task.protocol == "backtest":
        features = results.series_outline().columns
    else:
        features = [code["column"] for code in results.outline(task).encoder]
    st.caption(
        plain(f"It needs the columns {', '.join(features[:12])}{' and more' if features[12:] else ''}.")
    )
with right, st.card("New rows", icon=":material/upload:"):
    st.file_uploader(
        "A table to score", key="score-file", on_change=keep_upload, label_visibility="collapsed"
    )
if path := st.session_state.get("to-score"):
    show(results, task, path)
