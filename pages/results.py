"""A run's verdict, and everything behind it."""

from collections.abc import Callable
from functools import partial

import streamlit as st
import tomli_w

from lad_core.export import csv_bytes, latex
from lad_core.reporting import result_charts, tables
from lad_core.reporting.report import html_report
from lad_core.runs import archive
from lad_core.runs.results import Results
from lad_core.runs.store import Run, Status
from lad_core.runs.verdict.ranking import Verdict
from pages.ui import result_views, runs, session
from pages.ui.cache import cached
from pages.ui.charts import show_chart
from pages.ui.experiment_form import RIVALS_LABEL
from pages.ui.layout import confirm, header, needs, showing_errors
from pages.ui.text import plain

MORE_SEEDS = 4
report_of = cached(4)(html_report)


def go_on(action: Callable[[], Run]) -> None:
    """Show the run that `action` continues or starts."""
    with showing_errors():
        st.query_params["run"] = action().id
        st.rerun()


def ask_to_delete(run_id: str, title: str) -> None:
    confirm(
        f"The run “{plain(title)}” and its results will be deleted.",
        partial(session.workspace().delete_run, run_id),
    )


def importer() -> None:
    def load() -> None:
        if file := st.session_state["run-file"]:
            with showing_errors():
                st.query_params["run"] = session.workspace().import_run(file.getvalue()).id

    with st.popover("Open a colleague's run", icon=":material/folder_open:"):
        st.file_uploader("An exported run", ["zip"], key="run-file", on_change=load)


def downloads(results: Results) -> None:
    run = results.run
    report = partial(report_of, results)
    st.download_button(
        "Report",
        report,
        "report.html",
        "text/html",
        on_click="ignore",
        type="primary",
        icon=":material/description:",
    )
    with st.popover("Download", icon=":material/download:"):
        for label, name, content in (
            ("Summary (CSV)", "summary.csv", lambda: csv_bytes(results.summary)),
            ("R matrices (CSV)", "matrices.csv", lambda: csv_bytes(results.matrices)),
            ("Leaderboard (LaTeX)", "leaderboard.tex", lambda: latex(tables.leaderboard(results))),
            ("Spec (TOML)", "spec.toml", partial(tomli_w.dumps, run.manifest.spec)),
            ("The whole run, with the rows it used", "run.zip", partial(archive.pack, run)),
        ):
            st.download_button(label, content, name, on_click="ignore", type="tertiary")


def unfinished(results: Results, status: Status) -> None:
    run = results.run
    if status.state != "done":
        what = {"failed": "failed", "damaged": "lacks a file, or has a damaged one"}.get(
            status.state, f"was {status.state}"
        )
        kept = f"{len(results.tasks)} of {len(run.manifest.tasks)} results are kept."
        st.warning(f"This run {what}. {plain(status.message)} {kept}", icon=":material/pause_circle:")
    for detector, message in dict.fromkeys((task.detector, message) for task, message in results.failures):
        st.error(f"{plain(detector)} failed: {plain(message)}", icon=":material/error:")
    if (status.state != "done" or results.failures) and st.button("Resume", icon=":material/resume:"):
        go_on(partial(session.workspace().resume, run))


def verdict_panel(results: Results, verdict: Verdict) -> None:
    words, picture = st.columns(2)
    with words, st.container(border=True, height="stretch"):
        colour = "green" if verdict.kind in ("winner", "tie") else "orange"
        st.badge("Verdict", icon=":material/gavel:", color=colour)  # type: ignore[arg-type]
        st.subheader(plain(verdict.headline), anchor=False)
        st.markdown(plain(" ".join(verdict.sentences)))
        if generated := results.outline().generated:
            st.caption(f":material/auto_awesome: {plain(generated)}")
        whole = len(results.tasks) + len(results.failures) == len(results.run.manifest.tasks)
        if whole and verdict.wants_seeds and st.button(f"Run {MORE_SEEDS} more seeds", icon=":material/add:"):
            go_on(partial(session.workspace().add_seeds, results.run, MORE_SEEDS))
        if whole and verdict.kind in ("alone", "none") and st.button(RIVALS_LABEL, icon=":material/add:"):
            go_on(partial(session.workspace().add_rivals, results.run))
    with picture, st.card("Quality against cost") as card:
        cost = card.header_extras.segmented_control(
            "Cost",
            ["time", "memory"],
            default="time",
            format_func=str.capitalize,
            required=True,
            label_visibility="collapsed",
        )
        build = partial(result_charts.cost_chart, results, cost)
        show_chart(
            "Quality against cost",
            (results, cost),
            build,
            "Top left is best and cheapest.",
        )


def show(run: Run) -> None:
    status = run.status()
    if status.active:
        runs.live_view(run)
        return
    results = runs.results_of(run)
    unfinished(results, status)
    if results.tasks:
        with actions:
            downloads(results)
        verdict = runs.verdict_of(results)
        verdict_panel(results, verdict)
        result_views.tabs(results, verdict)


with st.container(horizontal=True, vertical_alignment="center"):
    with st.container():
        header("Results", "What was learned, what was forgotten, and what to use.")
    importer()
found, damaged = runs.all_runs()
if found:
    with st.container(horizontal=True, vertical_alignment="center"):
        run = runs.run_picker(found)
        actions = st.container(horizontal=True, width="content")
        if st.button("Delete", icon=":material/delete:", type="tertiary"):
            ask_to_delete(run.id, runs.run_title(run))
    with showing_errors():
        show(run)
for run_id, message in damaged.items():
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.warning(plain(message), icon=":material/warning:")
        if st.button("Delete", key=f"delete-{run_id}", type="tertiary"):
            ask_to_delete(run_id, run_id)
if not found:
    needs(
        "There are no results yet. Run an experiment, or the demo on the Home page.",
        "experiment",
        "Go to Experiment",
    )
