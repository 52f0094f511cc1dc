"""This tab's workspace and draft. The draft is saved on every change, and the URL holds its id."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import streamlit as st

from lad_core.drafts import Draft, load_draft, save_draft
from lad_core.files import digest, home, visitor_home
from pages.ui.visitors import is_shared, visitor_token

if TYPE_CHECKING:
    from lad_core.workspace import Workspace


def _folder() -> Path:
    return visitor_home(visitor_token()) if is_shared() else home()


def workspace() -> "Workspace":
    from lad_core.workspace import Workspace  # with pandas, which the Home page is drawn without

    return Workspace(_folder(), is_shared())


def restore() -> None:
    if "draft" not in st.session_state:
        st.session_state["draft"] = load_draft(_folder(), st.query_params.get("draft"))
    if draft() and st.query_params.get("draft") != digest(draft()):
        st.query_params["draft"] = digest(draft())


def draft() -> Draft:
    """The spec in the making. Change it through `update` or `replace`."""
    return st.session_state["draft"]


def table(name: str) -> dict[str, Any]:
    """A copy of the draft's "data", "scenario", "backtest" or "experiment"."""
    return dict(draft().get(name, {}))


def update(name: str, **changes: Any) -> None:
    """Set keys in one table of the draft. None removes a key."""
    values = {key: value for key, value in (table(name) | changes).items() if value is not None}
    if name == "data":
        use_data(values)
    else:
        replace(draft() | {name: values})


def use_data(data: dict[str, Any]) -> None:
    from lad_core.data_change import with_data  # with pandas

    replace(with_data(draft(), data))


def replace(new: Draft) -> None:
    if new != draft():
        st.session_state["draft"] = new
        with suppress(OSError):  # on a full disk the tab still has it
            st.query_params["draft"] = save_draft(_folder(), new)
