"""A page's own run: computed once, stored like any other, and found again after a reload."""

import streamlit as st

from lad_core.errors import LadError
from lad_core.runs.results import Results
from lad_core.spec import Spec
from pages.ui import runs, session
from pages.ui.text import plain


def results_once(spec: Spec, small: bool, waiting: str) -> Results:
    """A run that is not `small` works in the background, and the page ends here until it is done."""
    with st.spinner(waiting):
        run = session.workspace().run_once(spec, here=small)
    status = run.status()
    if status.active:
        runs.live_view(run)
        st.stop()
    if status.state != "done":
        st.warning(f"This run is unfinished ({status.state}). {plain(status.message)}")
        if st.button("Resume", icon=":material/resume:"):
            session.workspace().resume(run)
            st.rerun()
        st.stop()
    results = runs.results_of(run)
    for _, reason in results.failures + results.left_out:
        raise LadError(reason)
    return results
