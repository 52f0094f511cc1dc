"""Streamlit renders Markdown almost everywhere, so users' text goes through here."""

import re

BREAK = ":red[]"  # an empty span: it is not seen, and not copied


def plain(text: object) -> str:
    """Markdown that shows `text` as it is, on one line."""
    escaped = re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(str(text).split()))
    # Links, emoji, icons and arrows are found after escapes are undone, but not across a break.
    return re.sub(r"(?i)\\[:@](?=\S)|www(?=\\\.)|\\[-<>~](?=\\[->=])", rf"\g<0>{BREAK}", escaped)
