"""The pieces that every page is made of."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

import streamlit as st

from lad_core.errors import LadError
from pages.ui.text import plain


def header(title: str, lead: str) -> None:
    st.title(title, anchor=False)
    st.caption(lead)


@contextmanager
def showing_errors() -> Iterator[None]:
    """A mistake of the user's ends the block with its message, and the page goes on."""
    try:
        yield
    except LadError as error:
        st.error(plain(error), icon=":material/error:")
    except OSError as error:
        st.error(f"A file could not be read or written: {plain(error.strerror)}.", icon=":material/error:")


def needs(message: str, page: str, label: str) -> NoReturn:
    """End a page that was opened out of order, with a link to what comes first."""
    st.info(message, icon=":material/info:")
    st.page_link(f"pages/{page}.py", label=label, icon=":material/arrow_forward:")
    st.stop()


def next_step(page: str, label: str) -> None:
    if st.button(label, type="primary", icon=":material/arrow_forward:", icon_position="right"):
        st.switch_page(f"pages/{page}.py")


def confirm(question: str, action: Callable[[], None]) -> None:
    """Ask before deleting. `question` is Markdown."""

    @st.dialog("Delete for good?")
    def ask() -> None:
        st.write(question)
        with st.container(horizontal=True):
            if st.button("Delete", type="primary", key="confirm-delete"):
                action()
                st.rerun()
            if st.button("Keep"):
                st.rerun()

    ask()
