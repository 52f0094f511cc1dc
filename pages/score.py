"""The learners that a user keeps: what they make of a new file, and their learning it."""

from functools import partial
from pathlib import Path

import pandas as pd
import streamlit as st

from lad_core.export import csv_bytes
from lad_core.kept.shelf import Shelved
from lad_core.phrases import count
from lad_core.reporting.review import MARKS, Review
from lad_core.reporting.timeline import how_to_read
from pages.ui import session, shelf_view
from pages.ui.cache import cached
from pages.ui.layout import download_row, header, showing_errors
from pages.ui.text import plain
from pages.ui.track_view import figure_row, track_view, view_of


@cached(3, "Scoring…")
def review_of(learner: str, version: str, upload: str) -> Review:
    """An upload never changes."""
    return Review.of(Path(learner), Path(upload))


def new_file() -> Path | None:
    """The one in the uploader, so that the results go with it."""
    key = f"score-file-{st.session_state.get('files-learned', 0)}"
    if file := st.file_uploader("A table to score", key=key, label_visibility="collapsed"):
        if st.session_state.get("to-score", (None,))[0] != file.file_id:
            path = session.workspace().save_upload(file.name, file.getbuffer())
            st.session_state["to-score"] = file.file_id, path
        return st.session_state["to-score"][1]
    return None


def learn(shelved: Shelved, version: str, path: Path, review: Review, marks: pd.Series) -> None:
    with showing_errors(), st.spinner("Learning…"):
        tally = shelved.learn(path, version, review.marks(marks))
        st.session_state["score-news"] = (
            f"It has gone through {path.name}: of {count(tally.rows, 'row')} it flagged {tally.flagged:,}; "
            f"it {tally.outcome}."
        )
        st.session_state["files-learned"] = st.session_state.get("files-learned", 0) + 1
        st.rerun()


def timeline(review: Review, place: str) -> None:
    with st.container(horizontal=True):
        names = list(review.tracks)
        name = st.selectbox(f"Series ({len(names):,})", names, width=230) if names[1:] else names[0]
        track, place = review.tracks[name], f"{place}-{name}"
        column = st.selectbox("Signal", track.signals, key=f"signal-{place}", width=230)
    track_view(track, place, place, column, how_to_read(review.rule), f"{review.about.name} on {review.file}")
    if (chosen := view_of(place).chosen) is not None:
        [lane] = track.lanes
        peak = lane.judged.iloc[lane.peaks[lane.episode_at(chosen)]]
        behind = peak["causes"] or "not worked out, as it is not among the strongest"
        when = f"at {peak['time']}" if review.about.columns.time else f"in row {peak['row']:,}"
        st.info(plain(f"Behind the alarm {when}: {behind}."), icon=":material/troubleshoot:")


def alarms(review: Review, place: str) -> pd.Series:
    """Gives the user's marks."""
    table = review.listed_episodes
    if table.empty:
        st.caption("It raised no alarm.")
        return pd.Series()
    edited = st.data_editor(
        table.assign(Mark=pd.Series(None, table.index, "str")),
        hide_index=True,
        height="content" if len(table) <= 8 else 318,
        disabled=list(table),
        placeholder="–",
        column_config={
            "Highest score": st.column_config.NumberColumn(format="%.4g"),
            "Mark": st.column_config.SelectboxColumn(options=list(MARKS), width=110, pinned=True),
        },
        key=f"marks-{place}",
        alt="Alarms",
    )
    some = f"The {len(table):,} strongest of {len(review.episodes):,}. " * (len(table) < len(review.episodes))
    how = f"{some}**Mark** an alarm as a real fault to keep it out, or as normal to have it learned."
    download_row("Alarms", how, {"CSV": ("csv", lambda: csv_bytes(review.episodes.drop(columns="first")))})
    return edited["Mark"]


def show(shelved: Shelved, path: Path) -> None:
    version = shelved.version
    review = review_of(str(shelved.path), version, str(path))
    tally, place = review.tally, f"{version[:16]}-{path.parent.name}-{path.name}"
    with st.container(horizontal=True, vertical_alignment="center"):
        headline = f"{tally.flagged:,} of {tally.rows:,} rows in {plain(path.name)} are flagged"
        st.subheader(headline, anchor=False, width="stretch")
        scores = partial(csv_bytes, review.output)
        st.download_button(
            "Scores (CSV)", scores, "scores.csv", on_click="ignore", icon=":material/download:"
        )
        st.button(
            "Learn this file",
            type="primary",
            icon=":material/school:",
            disabled=tally.nothing_new,
            on_click=partial(st.session_state.update, {"to-learn": version}),  # the version that was on show
        )
    looked_at = st.session_state.pop("to-learn", None)
    notes = st.container()
    with notes:
        for note in tally.notes:
            st.warning(plain(note), icon=":material/warning:")
    if review.judged.empty:
        return
    figure_row(review.key_figures)
    timeline(review, place)
    with st.card("Alarms", icon=":material/notifications:", height="content"):
        marks = alarms(review, place)
    if len(review.concepts):
        with st.card("Concepts", icon=":material/category:", height="content"):
            st.dataframe(review.concepts, hide_index=True, alt="Concepts")
    if looked_at:
        with notes:
            learn(shelved, looked_at, path, review, marks)


header("Score new data", "Keep a learner, see what it makes of each new file, and let it go on learning.")
kept = shelf_view.shelf().all()
if not kept:
    shelf_view.new_learner()
    st.stop()
left, right = st.columns([3, 2])
with left, st.card("Learner", icon=":material/school:"):
    if shelved := shelf_view.learner_picker(kept):
        shelf_view.learner_details(shelved)
with right, st.card("New rows", icon=":material/upload:"):
    upload = new_file()
with st.container():
    if news := st.session_state.pop("score-news", None):
        st.success(plain(news), icon=":material/check_circle:")
if shelved and upload:
    show(shelved, upload)
else:
    st.subheader("Keep another learner", anchor=False)
    shelf_view.new_learner()
