"""The top of the Data page: uploading files, picking a data set, and overruling how files are read.

Files that cannot be read yet stay out of the draft, so that a bad upload costs no earlier work.
"""

from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from lad_core.data import catalogue, download
from lad_core.data.roles import is_ready_table
from lad_core.data.spec import DataSpec
from lad_core.data_change import SOURCE
from lad_core.reading.options import ReadOptions
from pages.ui import session
from pages.ui.data_cache import cached_table
from pages.ui.forms import bound
from pages.ui.layout import confirm, showing_errors
from pages.ui.text import plain

UPLOAD, PICK = "Upload files", "Pick a data set"
_PENDING = "data-pending"
_CHOICES: dict[str, tuple[str, dict[Any, str]]] = {
    "separator": ("Separator", {",": "Comma", ";": "Semicolon", "\t": "Tab", " ": "Spaces", "|": "Bar"}),
    "decimal": ("Decimal mark", {".": "Point (1.5)", ",": "Comma (1,5)"}),
    "day_first": ("Dates", {True: "Day first (31/01)", False: "Month first (01/31)"}),
    "encoding": (
        "Encoding",
        {"utf_8": "UTF-8", "cp1252": "Western", "cp1250": "Central European", "cp1251": "Cyrillic"}
        | {"gb18030": "Chinese", "cp932": "Japanese", "cp949": "Korean", "utf_16_le": "UTF-16"},
    ),
}


def source_picker() -> None:
    """Upload or pick. New files come into use as soon as they can be read."""
    with st.container(border=True):
        with st.container(horizontal=True, horizontal_alignment="distribute"):
            st.session_state.setdefault("data-mode", PICK if "dataset" in session.table("data") else UPLOAD)
            mode = st.segmented_control(
                "Source", [UPLOAD, PICK], required=True, key="data-mode", label_visibility="collapsed"
            )
            if mode == UPLOAD:
                _earlier_uploads()
        with showing_errors():
            if mode == UPLOAD:
                _uploader()
            else:
                _catalogue()


def reading_form(data: dict[str, Any], sheets: list[str], pending: bool = False) -> None:
    def save(name: str, value: Any) -> None:
        # Columns may get other names, so what was said about them goes.
        kept = {key: data[key] for key in ("files", "scenario", *ReadOptions.model_fields) if key in data}
        changed = {key: v for key, v in (kept | {name: value, "kinds": None}).items() if v is not None}
        if pending:
            st.session_state[_PENDING] = changed
        else:
            session.use_data(changed)

    choices = {"sheet": ("Sheet", {name: name for name in sheets})} if len(sheets) > 1 else {}
    with st.grid(3, min_column_width=170):
        for name, (title, shown) in (choices | _CHOICES).items():
            shown = {data[name]: str(data[name])} | shown if name in data else shown
            bound(
                st.selectbox,
                f"data-{name}-{pending}",
                data.get(name),
                partial(save, name),
                title,
                list(shown),
                index=None,
                format_func=shown.get,
                placeholder="Automatic",
            )
        bound(
            st.number_input,
            f"data-header-{pending}",
            data.get("header_row"),
            partial(save, "header_row"),
            "Header row",
            min_value=0,
            value=None,
            placeholder="Automatic",
            help="From 1; 0 for none.",
        )


def _use(data: dict[str, Any]) -> None:
    st.session_state.pop(_PENDING, None)
    current = session.table("data")
    if any(current.get(key) != data.get(key) for key in SOURCE):
        session.use_data(data)


def _propose(paths: list[Path]) -> None:
    st.session_state[_PENDING] = {"files": [str(path) for path in paths]} if paths else None


def _uploader() -> None:
    files = st.file_uploader(
        "Tables with the same columns are stacked: CSV, text, Excel, Parquet, JSON Lines, NumPy, "
        "ARFF or MATLAB. Labels may come in a file of their own.",
        accept_multiple_files=True,
        key="data-upload",
        on_change=lambda: st.session_state.update({"data-uploaded": True}),
    )
    if st.session_state.pop("data-uploaded", False):
        _propose([session.workspace().save_upload(file.name, file.getbuffer()) for file in files])
    if data := st.session_state.get(_PENDING):
        with showing_errors():
            table = cached_table(DataSpec.parse(data))
            if len(data["files"]) == 1 and is_ready_table(table):
                data["scenario"] = data.pop("files")[0]
            _use(data)
            st.rerun()
        with st.expander("Say how to read it"):
            reading_form(data, [], pending=True)
        if session.table("data"):
            st.caption("Your earlier data, below, is still in use.")


def _earlier_uploads() -> None:
    workspace, data = session.workspace(), session.table("data")
    uploads = {str(path): path for path in workspace.uploads()}
    if not uploads:
        return
    in_use = [name for name in data.get("files", [data.get("scenario")]) if name in uploads]

    def delete(name: str) -> None:
        workspace.delete_upload(uploads[name])
        st.session_state.pop(_PENDING, None)
        if name in in_use:
            toggle(name, False)

    def toggle(name: str, on: bool) -> None:
        others = [uploads[other] for other in in_use if other != name]
        _propose([*others, uploads[name]] if on else others)
        if not on and not others:
            _use({})

    with st.popover("Earlier uploads", icon=":material/history:"):
        st.caption("Tick the files to use.")
        for name, path in list(uploads.items())[:30]:
            key = f"{path.parent.name}-{path.name}"
            with st.container(
                horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"
            ):
                bound(st.checkbox, f"data-use-{key}", name in in_use, partial(toggle, name), plain(path.name))
                if st.button("Delete", key=f"data-delete-{key}", type="tertiary", icon=":material/delete:"):
                    question = f"{plain(path.name)} will be deleted. Runs that used it keep their results."
                    confirm(question, partial(delete, name))


def _catalogue() -> None:
    entries = {entry.name: entry for entry in catalogue.ENTRIES}
    current = session.table("data").get("dataset")

    def pick(name: str | None) -> None:
        waiting = name is not None and not download.is_available(entries[name])
        st.session_state["data-wanted"] = name if waiting else None
        if name and not waiting:
            _use({"dataset": name})

    def title(name: str) -> str:
        return entries[name].title + (" (generated)" if entries[name].generated else "")

    shown = st.session_state.get("data-wanted") or (current if current in entries else None)
    left, right = st.columns([1, 2], gap="medium")
    with left:
        name = bound(
            st.selectbox,
            "data-entry",
            shown,
            pick,
            "Data set",
            list(entries),
            index=None,
            format_func=title,
            placeholder="Choose one",
            label_visibility="collapsed",
        )
    if name is None:
        right.caption("The first five work offline. The others are downloaded once.")
        return
    entry = entries[name]
    right.markdown(plain(entry.summary))
    right.caption(plain(f"{entry.origin} Terms: {entry.terms} {entry.citation}"))
    if not download.is_available(entry) and left.button(
        "Download", type="primary", icon=":material/download:"
    ):
        bar = st.empty()
        download.fetch(
            entry,
            lambda file, done, total: bar.progress(
                done / (total or done + 1e7), f"{file}: {done / 1e6:.1f} MB"
            ),
        )
        pick(name)
        st.rerun()
