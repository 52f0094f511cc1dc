"""Charts on a page: built once, with a line on how to read them and their downloads."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import streamlit as st

from lad_core.reporting.images import Chart, chart_image, chart_spec


@st.cache_resource(max_entries=300, show_spinner=False)
def _spec(identity: Hashable, _build: Callable[[], Chart]) -> dict[str, Any]:
    return chart_spec(_build())


def show_chart(
    name: str, identity: Hashable, build: Callable[[], Chart], how_to_read: str = "", **options: Any
) -> Any:
    """`identity` holds all that the chart depends on, as text and numbers: `build` runs once for each."""
    spec = _spec((name, repr(identity)), build)
    event = st.vega_lite_chart(spec=spec, alt=name, **options)
    with st.container(horizontal=True, vertical_alignment="top", wrap=False, gap="xsmall"):
        st.caption(how_to_read, width="stretch")
        for kind in ("png", "svg"):
            st.download_button(
                kind.upper(),
                partial(chart_image, spec, kind),
                f"{name}.{kind}".lower().replace(" ", "-"),
                key=f"{kind}-{name}-{options.get('key')}",
                on_click="ignore",
                type="tertiary",
                icon=":material/download:",
                size="small",
            )
    return event
