"""The Stream page's choice of source. A visitor picks from lists, and so never names a path."""

from dataclasses import dataclass
from typing import Any

import streamlit as st

from lad_core.data import catalogue, download
from lad_core.data.labels import classes_of
from lad_core.data.spec import DataSpec
from lad_core.files import digest
from lad_core.identity import identity
from lad_core.reading.table import Table
from lad_core.spec import scenario_as_series
from pages.ui import scenario_cache, session
from pages.ui.cache import cached
from pages.ui.data_cache import cached_table
from pages.ui.forms import uploader

GENERATED, TABLE, EVENTS, SCENARIO = "Generated", "Table", "Event log", "Current scenario"
ON_DATA_PAGE = "The data on the Data page"
SMALL = 100_000  # rows, which take a few seconds
KEPT: dict[str, Any] = {"persist_state": "session"}
# The detector to show first, and the rolling features that it takes to see the stream's anomalies.
SUGGESTED = {
    "stream-regimes": ("kead", 0),
    "stream-contextual": ("ilof", 6),
    "stream-collective": ("ilof", 10),
    "stream-bursts": ("scan", 0),
}


@dataclass(frozen=True)
class Source:
    key: str  # names the data, whose settings are kept apart from those of other data
    values: dict[str, Any]  # a spec without its detector
    about: str = ""
    detector: str = "ilof"  # the one to show first
    rolling: int = 0
    small: bool = True  # and so judged while the page waits


def pick_kind() -> str:
    kinds = [GENERATED, TABLE, EVENTS, SCENARIO]
    return st.selectbox("Source", kinds, key="stream-kind", width=165, **KEPT)


def generated() -> Source:
    titles = {entry.name: entry.title for entry in catalogue.STREAMS}
    name = st.selectbox("Stream", list(titles), format_func=titles.__getitem__, key="stream-demo", **KEPT)
    return Source(
        name, {"data": {"dataset": name}}, catalogue.entry(name).summary, *SUGGESTED.get(name, ("ilof", 0))
    )


def scenario() -> Source:
    """The page ends here without data."""
    scenario_cache.required_data()
    spec = scenario_cache.scenario_spec()
    return Source(digest(identity(spec)), scenario_as_series(spec))


def pick_table(events: bool) -> DataSpec | None:
    """A list of the data within reach, and a button that uploads more."""
    workspace, draft, key = session.workspace(), session.table("data"), f"stream-table-{events}"
    picker = st.container()
    with st.popover("Upload", icon=":material/upload:", key="stream-uploader"):
        if files := uploader("Files with the same columns are stacked.", "stream-upload", many=True):
            stack = [workspace.save_upload(file.name, file.getbuffer()) for file in files]
            st.session_state.update({"stream-stack": stack, key: _name_of(stack)})

    titles = workspace.upload_titles()
    offers: dict[str, tuple[str, dict[str, Any]]] = {}
    for stack in (st.session_state.get("stream-stack", []), *([path] for path in titles)):
        if stack and all(path in titles for path in stack):
            title = titles[stack[0]] + (f" + {len(stack) - 1} more" if stack[1:] else "")
            offers[_name_of(stack)] = title, {"files": [str(path) for path in stack]}
    if any(draft.get(name) for name in ("files", "dataset", "scenario")):
        offers[ON_DATA_PAGE] = ON_DATA_PAGE, draft
    for entry in catalogue.ENTRIES:
        if not events and download.is_available(entry):
            offers[entry.name] = entry.title + " (generated)" * entry.generated, {"dataset": entry.name}

    name = picker.selectbox(
        "Data",
        list(offers),
        index=None,
        format_func=lambda name: offers[name][0],
        placeholder="Choose, or upload",
        key=key,
        **KEPT,
    )
    return DataSpec.parse(offers[name][1]) if name in offers else None


def _name_of(stack: list[Any]) -> str:
    return " ".join(f"{path.parent.name}/{path.name}" for path in stack)


def from_table(spec: DataSpec, events: bool) -> Source:
    table, key = cached_table(spec), digest([identity(spec), events])
    data = _column_form(table, spec, events, key).model_dump(exclude_defaults=True)
    return Source(key, {"data": data}, detector="scan" if events else "ilof", small=len(table.frame) <= SMALL)


def _column_form(table: Table, spec: DataSpec, events: bool, source: str) -> DataSpec:
    names = list(table.frame.columns)
    given = (
        catalogue.entry(spec.dataset).defaults.label if spec.dataset and spec.label is None else spec.label
    )
    chosen = None if given is None else table.column(given)

    def pick(title: str, role: str, kinds: tuple[str, ...], help: str) -> str | None:
        fitting = [column.name for column in table.columns if column.kind in kinds]
        key = f"stream-{role}-{source}"
        return st.selectbox(title, fitting, index=None, placeholder="Automatic", help=help, key=key, **KEPT)

    with st.container(horizontal=True):
        time = pick("Time", "time", ("time", "number"), "Choose it to judge the rows in its order.")
        count = pick("Counts", "count", ("number",), "If each row is a bin of events.") if events else None
        label = pick("Label", "label", ("number", "category"), "Optional. No detector sees it.") or chosen
        normal = None
        if label:
            normal = st.multiselect(
                "Normal classes",
                _classes(table, label),
                placeholder="Automatic",
                key=f"stream-normal-{source}-{label}",
                **KEPT,
            )
        ignore = []
        if not events:
            key = f"stream-ignore-{source}"
            ignore = st.multiselect("Ignore", names, placeholder="No further columns", key=key, **KEPT)
    inherited = label == chosen and not normal
    changes: dict[str, Any] = {"label": label, "time": time or spec.time, "count": count or spec.count}
    changes |= {} if inherited else {"normal": normal or None, "anomalous": None}
    return spec.model_copy(
        update=changes | {"ignore": [*spec.ignore, *ignore], "inject": None, "series": None}
    )


@cached(16)
def _classes(table: Table, label: str) -> list[str]:
    return list(classes_of(table.frame[label]).cat.categories)
