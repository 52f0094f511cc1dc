"""Play, pause and restart, for a view that can be drawn up to any share of its length."""

from collections.abc import Callable
from dataclasses import dataclass

import streamlit as st

FRAMES, SECONDS = 60, 0.4


@dataclass
class Player:
    frame: int = FRAMES
    playing: bool = False

    def restart(self) -> None:
        self.frame, self.playing = 0, True

    def toggle(self) -> None:
        self.frame, self.playing = self.frame % FRAMES, not self.playing

    def finish(self) -> None:
        self.frame, self.playing = FRAMES, False

    def buttons(self) -> None:
        label, icon = ("Pause", ":material/pause:") if self.playing else ("Play", ":material/play_arrow:")
        st.button(label, key="timeline-play", icon=icon, on_click=self.toggle, width=96)
        st.button("Restart", icon=":material/replay:", on_click=self.restart, type="tertiary")
        if self.frame < FRAMES:
            st.button("Show all", icon=":material/skip_next:", on_click=self.finish, type="tertiary")

    def show(self, draw: Callable[[float], None]) -> None:
        """Call `draw` with the share that has been played, again and again while playing."""

        @st.fragment(run_every=SECONDS if self.playing else None)
        def next_frame() -> None:
            if self.playing:
                self.frame += 1
                if self.frame >= FRAMES:
                    self.finish()
                    st.rerun()  # the whole page, to stop the timer and reset the button
            draw(self.frame / FRAMES)

        if self.playing:
            next_frame()
        else:
            draw(self.frame / FRAMES)
