"""From bytes to text."""

import codecs
from pathlib import Path

import chardet

from lad_core.errors import LadError

SAMPLE_BYTES = 2**25
ENCODINGS = {
    "utf-8": "UTF-8",
    "utf-8-sig": "UTF-8",
    "utf-16": "UTF-16",
    "utf-16-le": "UTF-16",
    "utf-16-be": "UTF-16",
    "utf-32": "UTF-32",
    "cp1252": "Windows-1252",
}


def read_start(path: Path, encoding: str | None) -> tuple[str, str]:
    """A file's encoding, unless it is given, and the text that it starts with."""
    with path.open("rb") as stream:
        head = stream.read(SAMPLE_BYTES)
    found = encoding or chardet.detect(
        head, max_bytes=SAMPLE_BYTES, include_encodings=ENCODINGS, compat_names=False
    ).get("encoding")
    try:
        codec = codecs.lookup(found or "utf-8")  # chardet names none for ASCII with control characters
        text = codec.incrementaldecoder().decode(head).removeprefix("\ufeff")
    except (LookupError, UnicodeError):
        text = None
    if text is None or text[:1000].count("\0") > len(text[:1000]) / 5:
        raise LadError(
            f"This is not a table in {encoding or 'Unicode or Windows-1252'} text; "
            "save it as CSV in UTF-8, or set its encoding."
        )
    return codec.name, text
