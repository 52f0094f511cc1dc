"""Counts and lists as they appear in messages."""

from collections.abc import Iterable


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def quote(value: object) -> str:
    text = " ".join(str(value).split())
    return f"'{text}'" if len(text) <= 50 else f"'{text[:47]}...'"


def listing(values: Iterable[object], most: int = 5) -> str:
    """Such as "'a', 'b' and 3 more"."""
    names = [quote(value) for value in values]
    if len(names) > most:
        names[most - 1 :] = [f"{len(names) - most + 1:,} more"]
    return " and ".join([", ".join(names[:-1]), names[-1]]) if len(names) > 1 else "".join(names)
