"""The one reader behind every page and command: files or a DataFrame in, a typed `Table` out."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from uuid import UUID, uuid4

import numpy as np
import pandas as pd

from lad_core import limits
from lad_core.errors import LadError
from lad_core.phrases import count, listing, quote
from lad_core.reading.formats import read_file
from lad_core.reading.kinds import Converter, kind_of
from lad_core.reading.options import Kind, ReadOptions
from lad_core.reading.raw import RawTable, Reading
from lad_core.reading.stacking import (
    Part,
    blank,
    differing_columns,
    distinct,
    holds_classes,
    line_up,
    stack,
    tidy,
)

AUTOMATIC = ReadOptions()


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    missing: int
    mean: float | None


@dataclass(frozen=True)
class StackedFile:
    """One of the stacked files."""

    name: str
    rows: int
    reading: Reading


@dataclass(eq=False)
class Table:
    """Number columns are int64 or float64 with NaN, categories are `category` of str, times `datetime64`."""

    frame: pd.DataFrame
    sources: list[StackedFile]
    notes: list[str] = field(default_factory=list)  # what was skipped or changed in reading
    not_features: dict[str, str] = field(default_factory=dict)  # column: why, as "it ..."
    added: list[str] = field(default_factory=list)  # the last columns, which are not in the files
    utc: set[str] = field(default_factory=set)  # the time columns that are known to be in UTC
    day_first: dict[str, bool | None] = field(default_factory=dict)  # how each column of dates was read
    identity: UUID = field(default_factory=uuid4)  # for caches: an `id` can come round again

    @cached_property
    def columns(self) -> list[Column]:
        return [
            Column(name, kind_of(column), int(column.isna().sum()), _mean(column))
            for name, column in self.frame.items()
        ]

    def column(self, key: int | str, purpose: str = "") -> str:
        """The name of the column that the user means by a name or a zero-based position."""
        return _find(list(self.frame.columns), key, purpose)

    def add_column(self, name: str, values: pd.Categorical | pd.Series, reason: str) -> None:
        """Append a column that describes the rows, and is not a feature for the given `reason`."""
        name = distinct([*self.frame.columns, name])[-1]
        self.frame = pd.concat([self.frame, pd.Series(values, name=name)], axis=1)
        self.not_features[name] = reason
        self.added.append(name)


def read_table(paths: Sequence[Path], options: ReadOptions = AUTOMATIC, names: Sequence[str] = ()) -> Table:
    """Read files with the same columns and stack them. `names` are what to call them, if not by their own."""
    paths = [Path(path) for path in paths]
    if not paths:
        raise LadError("No data is chosen; name files, a data set or a ready scenario.")
    uses = Counter(path.name for path in paths)
    names = names or [
        path.name if uses[path.name] == 1 else f"{path.parent.name}/{path.name}" for path in paths
    ]
    parts = (part for path, name in zip(paths, names, strict=True) for part in read_file(path, options, name))
    try:
        return _build(parts, options)
    except MemoryError:
        raise LadError("The data does not fit in memory; use a part of it.") from None


def table_from_frame(frame: pd.DataFrame, options: ReadOptions = AUTOMATIC, name: str = "table") -> Table:
    """The same treatment for a DataFrame, which is left untouched. An index of times becomes a column."""
    return _build([(name, raw_from_frame(frame))], options)


def raw_from_frame(frame: pd.DataFrame) -> RawTable:
    frame = pd.DataFrame(frame)
    if isinstance(frame.index, pd.DatetimeIndex):
        frame = frame.assign(**{distinct([*map(str, frame), frame.index.name or "time"])[-1]: frame.index})
    return RawTable(frame.reset_index(drop=True), Reading("DataFrame"))


def _build(tables: Iterable[tuple[str, RawTable]], options: ReadOptions) -> Table:
    parts = line_up(tables)
    widest_first = sorted(parts, key=lambda part: -len(part.columns))
    names = list(dict.fromkeys(name for part in widest_first for name in part.columns))
    sources = [StackedFile(part.name, len(part.raw.frame), part.raw.reading) for part in parts]
    limits.check_shape(sum(source.rows for source in sources), len(names))
    indexes = [tidy(name) for part in parts for name in part.raw.index]
    kinds, utc = _wanted_kinds(names, options), set[str]()
    files = [_convert(part, kinds, options, utc) for part in parts]
    notes = [f"{part.name}: {note}" for part in parts for note in part.raw.notes]
    _fill_lacking(files, sources, names, notes)

    converter, stacked = Converter(options, notes, utc), {}
    for name in names:
        column = converter.settle_markers(stack([file.pop(name) for file in files], notes), kinds.get(name))
        stacked[name] = converter.find_times(column, kinds.get(name))
    not_features = dict.fromkeys(indexes, "it is the index that pandas stored")
    table = Table(pd.DataFrame(stacked, copy=False), sources, notes, not_features, utc=utc)
    table.day_first = converter.day_first
    if len(sources) > 1:
        codes = np.repeat(np.arange(len(sources)), [source.rows for source in sources])
        origins = pd.Categorical.from_codes(codes, distinct(source.name for source in sources))
        table.add_column("file", origins, "it names the file that a row came from")
    return table


def _convert(part: Part, kinds: dict[str, Kind], options: ReadOptions, utc: set[str]) -> dict[str, pd.Series]:
    raw = part.raw
    converter = Converter(options, raw.notes, utc, raw.reading.decimal)
    try:
        converted = {name: converter.convert(column, kinds.get(name)) for name, column in raw.frame.items()}
    except LadError as error:
        raise LadError(f"{part.name}: {error}") from None
    raw.frame = pd.DataFrame()  # frees its text
    if infinite := converter.infinite:
        raw.notes.append(
            f"Read {count(sum(infinite.values()), 'infinite value')} in {listing(infinite)} as missing."
        )
    return converted


def _fill_lacking(
    files: list[dict[str, pd.Series]], sources: list[StackedFile], names: list[str], notes: list[str]
) -> None:
    """A file may lack columns of classes, as a recording of normal running lacks the label."""
    for file, source in zip(files, sources, strict=True):
        if lacking := [name for name in names if name not in file]:
            if not all(holds_classes(other[name]) for name in lacking for other in files if name in other):
                raise differing_columns(source.name, lacking)
            notes.append(f"{source.name}: It has no column {listing(lacking)}; those cells are left empty.")
            file |= {name: blank(name, source.rows) for name in lacking}


def _wanted_kinds(names: list[str], options: ReadOptions) -> dict[str, Kind]:
    return {_find(names, name, "in kinds"): kind for name, kind in options.kinds.items()}


def _find(names: list[str], key: int | str, purpose: str) -> str:
    purpose = f" {purpose}" if purpose else ""
    if isinstance(key, str):
        alike = [name for name in names if name.casefold() == tidy(key).casefold()]
        if key in names or len(alike) == 1:
            return key if key in names else alike[0]
        if not key.isdecimal():
            choices = get_close_matches(key, names, n=len(names), cutoff=0)
            raise LadError(
                f"There is no column {quote(key)}{purpose}; the columns are {listing(choices, 8)}."
            )
    if not 0 <= int(key) < len(names):
        raise LadError(f"There is no column {key}{purpose}; positions run from 0 to {len(names) - 1}.")
    return names[int(key)]


def _mean(column: pd.Series) -> float | None:
    if kind_of(column) != "number" or not column.count():
        return None
    with np.errstate(over="ignore", invalid="ignore"):
        mean = column.mean()
    return float(mean if np.isfinite(mean) else (column / column.count()).sum())
