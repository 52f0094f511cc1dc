"""How several files make one table: their columns' names, labels in a file of their own, and the stack."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import SequenceMatcher
from unicodedata import normalize

import numpy as np
import pandas as pd

from lad_core import limits
from lad_core.errors import LadError
from lad_core.phrases import count, listing, quote
from lad_core.reading import nsl_kdd
from lad_core.reading.kinds import as_category, kind_of
from lad_core.reading.numbers import ALSO_NAMES
from lad_core.reading.raw import RawTable

MOST_CLASSES = 100  # in a column that a file may lack, or that may come in a file of its own


@dataclass(eq=False)
class Part:
    """A file's table, with its columns under distinct names."""

    name: str
    raw: RawTable

    @property
    def columns(self) -> list[str]:
        return list(self.raw.frame.columns)


def distinct(names: Iterable[str]) -> list[str]:
    """Repeats get a number: a, a (2)."""
    names = list(names)
    taken, result = set(names), dict[str, None]()
    for name in names:
        unique, number = name, 1
        while unique in result or (number > 1 and unique in taken):
            number += 1
            unique = f"{name} ({number})"
        result[unique] = None
    return list(result)


def tidy(name: object) -> str:
    return " ".join(normalize("NFC", str(name)).split())


def line_up(tables: Iterable[tuple[str, RawTable]]) -> list[Part]:
    """The tables to stack, each column under the name that it has in the widest of them."""
    parts, rows = [], 0
    for name, raw in tables:
        try:
            _name_columns(raw)
            rows += len(raw.frame) * (
                raw.frame.shape[1] > 1
            )  # a single column may be labels, and add no rows
            limits.check_shape(rows, raw.frame.shape[1])
        except LadError as error:
            raise LadError(f"{name}: {error}") from None
        parts.append(Part(name, raw))
    labels = [part for part in parts if _holds_labels(part, parts)]
    parts = [part for part in parts if part not in labels]
    widest = max(parts, key=lambda part: (len(part.columns), part.raw.named)).columns
    for part in parts:
        _match_names(part, widest)
    _join_labels(labels, parts, widest)
    return parts


def _name_columns(raw: RawTable) -> None:
    if raw.frame.empty:
        raise LadError("The table has no rows of data; choose a file that has some.")
    limits.check_shape(*raw.frame.shape)
    names = [tidy(name) if raw.named else "" for name in raw.frame.columns]
    places = list(range(len(names)))
    # A separator at the end of each row, or a margin in a sheet, is not a column.
    for end in (-1, 0) if raw.named else (-1,):
        while len(names) > 1 and not names[end] and raw.frame.iloc[:, places[end]].isna().all():
            del names[end], places[end]
    frame = raw.frame.iloc[:, places[0] : places[-1] + 1]
    if not raw.named and nsl_kdd.has_layout(frame):
        names = nsl_kdd.NAMES[: len(names)]
    raw.frame = frame.set_axis(distinct(name or f"column {i}" for i, name in enumerate(names)), axis=1)


def _match_names(part: Part, widest: list[str]) -> None:
    spelling = {name.casefold(): name for name in widest} | {name: name for name in widest}
    names = distinct(spelling.get(name) or spelling.get(name.casefold(), name) for name in part.columns)
    if not part.raw.named and len(names) == len(widest):
        names = widest
    if not set(names) <= set(widest):
        raise differing_columns(part.name, sorted(set(names) ^ set(widest)))
    part.raw.frame = part.raw.frame.set_axis(names, axis=1)


def differing_columns(file: str, names: list[str]) -> LadError:
    return LadError(
        f"{file}: Its columns differ from the other files' in {listing(names)}; "
        "stack only files with the same columns."
    )


def _holds_labels(part: Part, parts: list[Part]) -> bool:
    def says_so(part: Part) -> bool:
        return "label" in f"{part.name} {part.columns[0]}".lower()

    if len(part.columns) > 1 or len(parts) == 1 or not holds_classes(part.raw.frame.iloc[:, 0]):
        return False
    if wider := [other for other in parts if len(other.columns) > 1]:
        return says_so(part) or not part.raw.named or part.columns[0] not in wider[0].columns
    return says_so(part) and not all(map(says_so, parts))


def _join_labels(labels: list[Part], parts: list[Part], widest: list[str]) -> None:
    if not labels:
        return
    header = labels[0].columns[0]
    name = header if labels[0].raw.named and header not in ("X", "0") else "label"
    free = list(parts)
    for own in labels:
        part = _table_of(own, free)
        free.remove(part)
        column = distinct([*widest, name])[-1] if name in part.columns else name
        part.raw.frame = pd.concat([part.raw.frame, own.raw.frame.set_axis([column], axis=1)], axis=1)
        part.raw.notes += [*own.raw.notes, f"The column {quote(column)} comes from {own.name}, row by row."]


def _table_of(labels: Part, parts: list[Part]) -> Part:
    """The table with as many rows; of several, the one whose name has the most words in common."""

    def likeness(part: Part) -> float:
        theirs, own = (re.findall(r"[^\W_]+", each.name.lower()) for each in (part, labels))
        return SequenceMatcher(None, theirs, own).ratio()

    rows = len(labels.raw.frame)
    fitting = sorted((part for part in parts if len(part.raw.frame) == rows), key=likeness, reverse=True)
    if not fitting:
        raise LadError(
            f"{labels.name}: It has one column, as a file of labels does, but no table without labels has "
            f"its {count(rows, 'row')}; give one label for each row of one table."
        )
    if fitting[1:] and likeness(fitting[0]) == likeness(fitting[1]):
        raise LadError(
            f"{labels.name}: Its labels fit both {fitting[0].name} and {fitting[1].name}; "
            "name it after its table, as in pump.csv and pump-labels.csv."
        )
    return fitting[0]


def holds_classes(column: pd.Series) -> bool:
    values = column.dropna().unique()
    whole = kind_of(column) == "number" and not (values % 1).any()
    return len(values) <= MOST_CLASSES and (whole or kind_of(column) == "category")


def stack(pieces: list[pd.Series], notes: list[str]) -> pd.Series:
    """One column, from each file's piece of it."""
    if len(pieces) == 1:
        return pieces[0]
    if any(kind_of(piece) == "number" and piece.count() for piece in pieces):
        pieces = [blank(piece.name, len(piece)) if _only_markers(piece) else piece for piece in pieces]
    if {kind_of(piece) for piece in pieces} in ({"number"}, {"time"}):
        return pd.concat(pieces, ignore_index=True)
    if {kind_of(piece) for piece in pieces if piece.notna().any()} >= {"number", "category"}:
        notes.append(
            f"{quote(pieces[0].name)} holds numbers in some files and text in others, so it is read as text."
        )
    joined = pd.api.types.union_categoricals([as_category(piece) for piece in pieces], sort_categories=True)
    return pd.Series(joined, name=pieces[0].name)


def blank(name: object, rows: int) -> pd.Series:
    return pd.Series(np.full(rows, np.nan), name=name)


def _only_markers(column: pd.Series) -> bool:
    return kind_of(column) == "category" and column.cat.categories.isin(ALSO_NAMES).all()
