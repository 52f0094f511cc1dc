"""Long names, cut to fit a chart and still told apart."""

import re
from collections.abc import Sequence

LONGEST = 26


def short_names(names: Sequence[str], longest: int = LONGEST) -> list[str]:
    """The first of these that keeps them distinct: their starts, the words that differ, or a number."""
    full = list(dict.fromkeys(names))
    words = [re.findall(r"[\W_]*[^\W_]+|[\W_]+", name) for name in full]
    shared = set(words[0]).intersection(*words) if words else set()
    attempts = (
        [_start(name, longest) for name in full],
        [_ends(_differing(each, shared, context=True), longest) for each in words],
        [_ends(_differing(each, shared, context=False), longest) for each in words],
        [f"{number}. {_ends(name, longest - 4)}" for number, name in enumerate(full, 1)],
    )
    short = next(labels for labels in attempts if len(set(labels) - {"…"}) == len(full))
    return list(map(dict(zip(full, short, strict=True)).__getitem__, names))


def _differing(words: list[str], shared: set[str], context: bool) -> str:
    """Without the words that every name has. As `context`, one stays before each word that differs."""
    differs = [word not in shared for word in words] + [False]
    kept = (word if differs[i] or (context and differs[i + 1]) else "…" for i, word in enumerate(words))
    return re.sub(r"…[\W_]*", "…", "".join(kept))


def _start(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def _ends(text: str, longest: int) -> str:
    half = (longest - 1) // 2
    return text if len(text) <= longest else f"{text[:half]}…{text[-half:]}"
