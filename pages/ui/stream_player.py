"""Play and pause, for a view that can be drawn up to any position."""

from collections.abc import Callable

import streamlit as st


def play_button(key: str, start: int, stop: int) -> None:
    """Plays on from where it was paused, or else from `start`."""

    def toggle() -> None:
        playing = st.session_state[f"{key}-playing"] = not st.session_state.get(f"{key}-playing")
        if playing and position(key, start, stop) == stop:
            st.session_state[f"{key}-position"] = start

    playing = st.session_state.get(f"{key}-playing")
    label, icon = ("Pause", "pause") if playing else ("Play", "play_arrow")
    st.button(label, key=f"{key}-play", icon=f":material/{icon}:", on_click=toggle, type="primary", width=104)
    if position(key, start, stop) < stop:
        st.button("Show all", key=f"{key}-all", icon=":material/skip_next:", on_click=show_all, args=(key,))


def position(key: str, start: int, stop: int) -> int:
    return min(max(st.session_state.get(f"{key}-position", stop), start), stop)


def show_all(key: str) -> None:
    st.session_state.pop(f"{key}-playing", None)
    st.session_state.pop(f"{key}-position", None)


def played(key: str, start: int, stop: int, stride: int, seconds: float, draw: Callable[[int], None]) -> None:
    """Call `draw` with the position, which moves on by `stride` every `seconds` while playing."""
    playing = st.session_state.get(f"{key}-playing")

    @st.fragment(run_every=seconds if playing else None)
    def frame() -> None:
        if st.session_state.get(f"{key}-playing"):
            st.session_state[f"{key}-position"] = position(key, start, stop) + stride
            if position(key, start, stop) == stop:
                show_all(key)
                st.rerun()  # the whole page, to stop the timer and reset the button
        draw(position(key, start, stop))

    frame()
