"""Streamlit renders Markdown almost everywhere, so users' text goes through here."""

import re


def plain(text: object) -> str:
    """Markdown that shows `text` as it is, on one line."""
    escaped = re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(str(text).split()))
    # Links, emoji and icons are found after escapes are undone; an invisible joiner breaks them up.
    return re.sub(r"(\\[:@]|www)(?=\S)", "\\1\u2060", escaped)
