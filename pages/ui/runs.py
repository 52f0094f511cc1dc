"""Finding runs, opening them once, and watching them work."""

from contextlib import suppress
from datetime import datetime
from typing import cast

import numpy as np
import streamlit as st

from lad_core.data.lengths import length_in_words
from lad_core.errors import LadError
from lad_core.names import detector_title, strategy_title
from lad_core.phrases import count
from lad_core.reading.table import distinct
from lad_core.reporting.heatmaps import r_heatmap
from lad_core.reporting.images import chart_spec
from lad_core.runs import worker
from lad_core.runs.inputs import Outline
from lad_core.runs.plan import Task
from lad_core.runs.progress import read_progress
from lad_core.runs.rebuilt import Rebuilt
from lad_core.runs.results import Results
from lad_core.runs.store import Run
from lad_core.runs.verdict import judge
from lad_core.runs.verdict.ranking import Verdict
from pages.ui import session
from pages.ui.cache import cached
from pages.ui.forms import bound
from pages.ui.text import plain


def all_runs() -> tuple[dict[str, Run], dict[str, str]]:
    """By id, newest first: the runs that open, and why each other one does not."""
    runs, damaged = session.workspace().runs()
    return {run.id: run for run in runs}, damaged


def active_runs() -> list[Run]:
    return [run for run in list(all_runs()[0].values())[:20] if run.is_active()]


@cached(24)
def results_of(run: Run) -> Results:
    return Results(run)


@cached(24)
def verdict_of(results: Results) -> Verdict:
    return judge(results)


@cached(4)
def rebuilt(results: Results, task: Task) -> Rebuilt:
    return Rebuilt(results.run, task)


def run_title(run: Run) -> str:
    manifest = run.manifest
    what = (
        f"{manifest.sweep.axis} {manifest.sweep.value}"
        if manifest.sweep
        else count(len(manifest.tasks), "result")
    )
    if manifest.tasks[0].strategy == "online":
        what = f"stream, {detector_title(manifest.tasks[0].detector)}"
    return f"{manifest.name} · {what} · {datetime.fromtimestamp(manifest.created):%d %b %H:%M:%S}"


def run_picker(runs: dict[str, Run]) -> Run:
    """The run named in the URL, or else the one last looked at, or else the newest."""

    def choose(run_id: str) -> None:
        st.query_params["run"] = st.session_state["last-run"] = run_id

    wanted = (st.query_params.get("run"), st.session_state.get("last-run"))
    choose(next((run_id for run_id in wanted if run_id in runs), next(iter(runs))))
    titles = distinct([run_title(run) for run in runs.values()])
    bound(
        st.selectbox,
        "run-picker",
        st.session_state["last-run"],
        choose,
        "Run",
        list(runs),
        format_func=dict(zip(runs, titles, strict=True)).get,
        label_visibility="collapsed",
    )
    return runs[st.session_state["last-run"]]


@st.fragment(run_every=0.5)
def live_view(run: Run) -> None:
    status = run.status()
    if not status.active:
        st.rerun()
    progress = read_progress(run, status)
    if status.state == "queued":
        text = "Starting" if status.launching else "Waiting for its turn"
    elif progress.seconds_left is None:
        text = status.message or "Finishing"
    else:
        left = length_in_words(max(progress.seconds_left, 2))
        text = f"{progress.finished} of {len(run.manifest.tasks)} results · about {left} left"
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.progress(min(progress.share, 1.0), f"**{plain(run.manifest.name)}** · {plain(text)}")
            st.button(
                "Cancel", icon=":material/stop:", on_click=worker.cancel, args=(run,), key=f"cancel-{run.id}"
            )
        with st.grid(2, min_column_width=300):
            for task, rows in progress.latest:
                with st.container(gap="xxsmall"), suppress(LadError):
                    _filling_in(run, task, rows)


def _filling_in(run: Run, task: Task, rows: list[list[float | None]]) -> None:
    scenario = cast(Outline, run.outline(task.inputs[0]))
    matrix = np.full((len(scenario.sequence), len(scenario.names)), np.nan)
    matrix[: len(rows)] = np.array(rows, dtype=float)
    st.caption(plain(f"{detector_title(task.detector)} · {strategy_title(task.strategy)} · seed {task.seed}"))
    st.vega_lite_chart(spec=chart_spec(r_heatmap(matrix, scenario.names, scenario.sequence)), alt="R so far")
