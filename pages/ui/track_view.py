"""A Timeline on a page, with zoom and play, and the row of figures that goes with it."""

from dataclasses import dataclass, field
from functools import partial
from itertools import cycle
from typing import Any

import streamlit as st

from lad_core.identity import identity
from lad_core.reporting.key_figures import KeyFigure
from lad_core.reporting.timeline import PICK, ZOOM, timeline_chart, with_selections
from lad_core.reporting.timeline_data import played_until
from lad_core.reporting.track import Span, Track
from pages.ui.charts import pictures
from pages.ui.layout import download_row
from pages.ui.player import Player
from pages.ui.text import plain

HOW_TO_USE = "**Click an alarm** to see why, and drag across the chart to zoom."


@dataclass
class View:
    """Where a user is in one series' Timeline."""

    span: Span | None = None
    player: Player = field(default_factory=Player)
    chosen: int | None = None  # the position of the alarm last asked about
    asked: int | None = None  # its lane, until the answer is shown
    clicks: int = 0  # in the widgets' keys, so that each click starts from no selection

    def zoom(self, span: Span) -> None:
        self.span, self.clicks = span, self.clicks + 1
        self.player.finish()

    def ask(self, lane: int, position: int) -> None:
        self.asked, self.chosen, self.clicks = lane, position, self.clicks + 1
        self.player.playing = False


def view_of(place: str) -> View:
    return st.session_state.setdefault(f"timeline-{place}", View())


def figure_row(figures: list[KeyFigure], across: int = 5) -> None:
    columns = st.columns(min(across, len(figures)) or 1)
    for column, (title, value, note, meaning) in zip(cycle(columns), figures):
        column.metric(
            title, value, note, "off", delta_arrow="off", help=meaning, border=True, height="stretch"
        )


def track_view(
    track: Track, depends_on: object, place: str, column: str | None, how: str, about: str
) -> None:
    """`depends_on` names what the track holds, and `place` where the user's zoom is remembered."""
    view, name = view_of(place), track.series.roles["series"].iloc[track.rows.start]
    title = f"Timeline of {name}" if name else "Timeline"
    with st.card(plain(title), height="content"):  # in a card, a chart's toolbar keeps off the buttons
        _controls(track, view)
        spec = _spec(identity([depends_on, name]), column, view.span, view.chosen, track)
        view.player.show(partial(_draw, spec, track, view, f"chart-{place}-{view.clicks}"))
        download_row("Timeline", f"{how} {HOW_TO_USE}", pictures(spec, title, about))


@st.cache_resource(max_entries=12, show_spinner=False)
def _spec(
    key: str, column: str | None, span: Span | None, chosen: int | None, _track: Track
) -> dict[str, Any]:
    return timeline_chart(_track, column, span, chosen)


def _controls(track: Track, view: View) -> None:
    low, high = span = view.span or track.opening
    half = (high - low) / 2
    with st.container(horizontal=True, vertical_alignment="center"):
        view.player.buttons()
        st.space("stretch")
        for label, icon, wanted in (
            ("Earlier", "chevron_left", (low - half, high - half)),
            ("Later", "chevron_right", (low + half, high + half)),
            ("Zoom in", "zoom_in", (low + half / 2, high - half / 2)),
            ("Zoom out", "zoom_out", (low - half, high + half)),
            ("Whole", "fit_screen", track.whole),
        ):
            target = track.within(*wanted)
            still = abs(target[0] - low) + abs(target[1] - high) < 1e-6 * (span[1] - span[0])
            st.button(
                label,
                icon=f":material/{icon}:",
                type="tertiary",
                disabled=still,
                on_click=view.zoom,
                args=(target,),
            )


def _draw(spec: dict[str, Any], track: Track, view: View, key: str, played: float) -> None:
    def selected() -> None:
        selection = st.session_state[key].selection
        if ends := selection.get(ZOOM, {}).get("at"):
            view.zoom(track.within(min(ends), max(ends)))
        elif (picks := selection.get(PICK)) and "position" in picks[0]:
            view.ask(int(picks[0]["lane"]), int(picks[0]["position"]))

    if played < 1:
        low, high = view.span or track.opening
        start = track.judged_from if low < track.judged_from < high else low
        spec = played_until(spec, start + played * (high - start))
    if view.player.playing:
        st.vega_lite_chart(spec=spec, width="stretch", alt="Timeline")
    else:
        st.vega_lite_chart(
            spec=with_selections(spec), key=key, on_select=selected, width="stretch", alt="Timeline"
        )
