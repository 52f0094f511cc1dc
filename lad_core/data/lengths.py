"""Lengths of time as people write them. Importing this imports no pandas."""

import re

from lad_core.errors import LadError
from lad_core.phrases import count, quote

SECONDS = {"s": 1, "min": 60, "h": 3_600, "d": 86_400, "w": 604_800}
_LENGTH = re.compile(rf"\s*(\d+\.?\d*)\s*({'|'.join(SECONDS)})\s*")


def is_length(value: object) -> bool:
    return isinstance(value, str) and bool(_LENGTH.fullmatch(value))


def seconds_in(length: str) -> float:
    match = _LENGTH.fullmatch(length)
    if not match:
        raise LadError(
            f"{quote(length)} is not a length of time; write one such as 30s, 10min, 12h, 1d or 2w."
        )
    return float(match[1]) * SECONDS[match[2]]


def length_in_words(seconds: float) -> str:
    for unit, size in (("day", SECONDS["d"]), ("hour", SECONDS["h"]), ("minute", SECONDS["min"])):
        if seconds >= 2 * size or seconds == size:
            return count(round(seconds / size), unit)
    return count(round(seconds), "second") if seconds >= 1 else f"{seconds:.2g} seconds"
