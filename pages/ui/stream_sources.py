"""The Stream page's choice of source. A visitor picks from lists, and so never names a path."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import streamlit as st

from lad_core.data import catalogue, download
from lad_core.data.dataset import is_ready
from lad_core.data.generated_streams import DEMOS
from lad_core.data.labels import classes_of
from lad_core.data.spec import DataSpec
from lad_core.identity import identity
from lad_core.online.recurring import recurring_stream
from lad_core.online.sources import Stream, stream_from_table
from lad_core.reading.table import Table
from lad_core.scenarios.scenario import Scenario
from pages.ui import scenario_cache, session
from pages.ui.data_cache import cached_dataset, cached_table

GENERATED, TABLE, EVENTS, SCENARIO = "Generated", "Table", "Event log", "Current scenario"
ON_DATA_PAGE = "The data on the Data page"
KEPT: dict[str, Any] = {"persist_state": "session"}


@dataclass(frozen=True)
class Source:
    key: str  # names all that the stream depends on
    load: Callable[[], Stream]
    about: str = ""
    detector: str = "ilof"  # the one to show first
    rolling: int = 0


def pick_kind() -> str:
    kinds = [GENERATED, TABLE, EVENTS, SCENARIO]
    return st.selectbox("Source", kinds, key="stream-kind", width=165, **KEPT)


def generated() -> Source:
    name = st.selectbox(
        "Stream", list(DEMOS), format_func=lambda n: DEMOS[n].title, key="stream-demo", **KEPT
    )
    demo = DEMOS[name]
    return Source(
        name,
        lambda: stream_from_table(demo.table(), DataSpec(), events=demo.detector == "scan"),
        f"Generated data. {demo.summary}",
        demo.detector,
        demo.rolling,
    )


def current_scenario() -> tuple[str, Callable[[], Scenario], str]:
    """Its identity, a way to get it, and a sentence if it is generated. The page ends here without data."""
    data = scenario_cache.required_data()
    spec = scenario_cache.scenario_spec()
    generated = None if is_ready(data) else cached_dataset(data).generated
    return identity(spec), partial(scenario_cache.cached_scenario, spec), generated or ""


def scenario() -> Source:
    key, built, generated = current_scenario()
    return Source(key, lambda: recurring_stream(built()), generated)


def pick_table(events: bool) -> DataSpec | None:
    """A list of the data within reach, and a button that uploads more."""
    workspace, draft, key = session.workspace(), session.table("data"), f"stream-table-{events}"
    offers: dict[str, tuple[str, dict[str, Any]]] = {}
    for stack in (st.session_state.get("stream-stack", []), *([path] for path in workspace.uploads())):
        if stack and all(path.exists() for path in stack):
            title = stack[0].name + (f" + {len(stack) - 1} more" if stack[1:] else "")
            offers[_name_of(stack)] = title, {"files": [str(path) for path in stack]}
    if any(draft.get(name) for name in ("files", "dataset", "scenario")):
        offers[ON_DATA_PAGE] = ON_DATA_PAGE, draft
    for entry in catalogue.ENTRIES:
        if not events and download.is_available(entry):
            offers[entry.name] = entry.title + " (generated)" * entry.generated, {"dataset": entry.name}

    uploads = st.session_state.get("stream-uploads", 0)  # a fresh uploader each time, or files would pile up

    def adopt() -> None:
        if files := st.session_state[f"stream-upload-{uploads}"]:
            stack = [workspace.save_upload(file.name, file.getbuffer()) for file in files]
            st.session_state.update(
                {"stream-stack": stack, "stream-uploads": uploads + 1, key: _name_of(stack)}
            )

    name = st.selectbox(
        "Data",
        list(offers),
        index=None,
        format_func=lambda name: offers[name][0],
        placeholder="Choose, or upload",
        key=key,
        **KEPT,
    )
    with st.popover("Upload", icon=":material/upload:"):
        st.file_uploader(
            "Files with the same columns are stacked.",
            accept_multiple_files=True,
            key=f"stream-upload-{uploads}",
            on_change=adopt,
        )
    return DataSpec.parse(offers[name][1]) if name in offers else None


def _name_of(stack: list[Any]) -> str:
    return " ".join(f"{path.parent.name}/{path.name}" for path in stack)


def from_table(spec: DataSpec, events: bool) -> Source:
    table = cached_table(spec)
    entry = catalogue.entry(spec.dataset) if spec.dataset else None
    choices = _column_form(table, spec, events)
    return Source(
        f"{table.identity} {events} {choices.model_dump_json()}",
        lambda: stream_from_table(table, choices, events),
        "Generated data." if entry and entry.generated else "",
        "scan" if events else "ilof",
    )


def _column_form(table: Table, spec: DataSpec, events: bool) -> DataSpec:
    names = list(table.frame.columns)
    given = (
        catalogue.entry(spec.dataset).defaults.label if spec.dataset and spec.label is None else spec.label
    )
    chosen = None if given is None else table.column(given)

    def pick(title: str, role: str, kinds: tuple[str, ...], help: str) -> str | None:
        fitting = [column.name for column in table.columns if column.kind in kinds]
        key = f"stream-{role}-{table.identity}"
        return st.selectbox(title, fitting, index=None, placeholder="Automatic", help=help, key=key, **KEPT)

    with st.container(horizontal=True):
        time = pick("Time", "time", ("time", "number"), "Choose it to judge the rows in its order.")
        count = pick("Counts", "count", ("number",), "If each row is a bin of events.") if events else None
        label = pick("Label", "label", ("number", "category"), "Optional. No detector sees it.") or chosen
        normal = None
        if label:
            normal = st.multiselect(
                "Normal classes",
                _classes(str(table.identity), label, table),
                placeholder="Automatic",
                key=f"stream-normal-{table.identity}-{label}",
                **KEPT,
            )
        ignore = []
        if not events:
            key = f"stream-ignore-{table.identity}"
            ignore = st.multiselect("Ignore", names, placeholder="No further columns", key=key, **KEPT)
    inherited = label == chosen and not normal
    changes: dict[str, Any] = {"label": label, "time": time or spec.time, "count": count or spec.count}
    changes |= {} if inherited else {"normal": normal or None, "anomalous": None}
    return spec.model_copy(update=changes | {"ignore": [*spec.ignore, *ignore], "inject": None})


@st.cache_resource(max_entries=16, show_spinner=False)
def _classes(identity: str, label: str, _table: Table) -> list[str]:
    return list(classes_of(_table.frame[label]).cat.categories)
