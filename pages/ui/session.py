"""This tab's workspace and draft. The draft is saved on every change, and the URL holds its id."""

from contextlib import suppress
from typing import Any

import streamlit as st

from lad_core.files import digest
from lad_core.workspace import Draft, Workspace
from pages.ui.visitors import is_shared, visitor_token


def workspace() -> Workspace:
    return Workspace.of_visitor(visitor_token()) if is_shared() else Workspace.local()


def restore() -> None:
    if "draft" not in st.session_state:
        st.session_state["draft"] = workspace().load_draft(st.query_params.get("draft"))
    if draft() and st.query_params.get("draft") != digest(draft()):
        st.query_params["draft"] = digest(draft())


def draft() -> Draft:
    """The spec in the making. Change it through `update` or `replace`."""
    return st.session_state["draft"]


def table(name: str) -> dict[str, Any]:
    """A copy of the draft's "data", "scenario" or "experiment"."""
    return dict(draft().get(name, {}))


def update(name: str, **changes: Any) -> None:
    """Set keys in one table of the draft. None removes a key."""
    values = {key: value for key, value in (table(name) | changes).items() if value is not None}
    replace(draft() | {name: values})


def replace(new: Draft) -> None:
    if new != draft():
        st.session_state["draft"] = new
        with suppress(OSError):  # on a full disk the tab still has it
            st.query_params["draft"] = workspace().save_draft(new)
