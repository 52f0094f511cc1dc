"""The top of the Data page: uploading files, or picking a data set."""

import streamlit as st

from lad_core.data import catalogue, download
from pages.ui import data_files, session
from pages.ui.forms import bound
from pages.ui.layout import showing_errors
from pages.ui.text import plain

UPLOAD, PICK = "Upload files", "Pick a data set"


def source_picker() -> None:
    """Upload or pick. New files come into use as soon as they can be read."""
    with st.container(border=True):
        top = st.container(horizontal=True, horizontal_alignment="distribute")
        if st.session_state.pop("wants-to-upload", False):
            st.session_state["data-mode"] = UPLOAD
        st.session_state.setdefault("data-mode", PICK if "dataset" in session.table("data") else UPLOAD)
        mode = top.segmented_control(
            "Source", [UPLOAD, PICK], required=True, key="data-mode", label_visibility="collapsed"
        )
        with showing_errors():
            if mode == UPLOAD:
                data_files.upload_form()
                with top:
                    data_files.earlier_uploads()
            else:
                _catalogue()


def _catalogue() -> None:
    entries = {entry.name: entry for entry in catalogue.ENTRIES}
    current = session.table("data").get("dataset")

    def pick(name: str | None) -> None:
        waiting = name is not None and not download.is_available(entries[name])
        st.session_state["data-wanted"] = name if waiting else None
        if name and not waiting and name != current:
            session.use_data({"dataset": name})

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
