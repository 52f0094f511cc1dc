"""The one reader behind every page and command: files or a DataFrame in, a typed `Table` out."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from unicodedata import normalize
from uuid import UUID, uuid4

import numpy as np
import pandas as pd

from lad_core import limits
from lad_core.errors import LadError
from lad_core.phrases import count, listing, quote
from lad_core.reading import nsl_kdd
from lad_core.reading.formats import read_file
from lad_core.reading.kinds import Converter, as_category, kind_of
from lad_core.reading.numbers import ALSO_NAMES
from lad_core.reading.options import Kind, ReadOptions
from lad_core.reading.raw import RawTable, Reading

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
    frame = pd.DataFrame(frame)
    if isinstance(frame.index, pd.DatetimeIndex):
        frame = frame.assign(**{distinct([*map(str, frame), frame.index.name or "time"])[-1]: frame.index})
    return _build([(name, RawTable(frame.reset_index(drop=True), Reading("DataFrame")))], options)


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


def _build(parts: Iterable[tuple[str, RawTable]], options: ReadOptions) -> Table:
    frames: list[dict[str, pd.Series]] = []
    sources: list[StackedFile] = []
    notes: list[str] = []
    utc: set[str] = set()
    for name, raw in parts:
        try:
            columns = _named_columns(raw, list(frames[0]) if frames else None)
            sources.append(StackedFile(name, len(raw.frame), raw.reading))
            limits.check_shape(sum(source.rows for source in sources), len(columns))
            frames.append(_convert(columns, raw, options, utc))
        except LadError as error:
            raise LadError(f"{name}: {error}") from None
        notes += [f"{name}: {note}" for note in raw.notes]

    kinds = _wanted_kinds(list(frames[0]), options)
    converter = Converter(options, notes, utc)
    stacked = {}
    for name in list(frames[0]):
        column = converter.settle_markers(
            _stack([frame.pop(name) for frame in frames], notes), kinds.get(name)
        )
        stacked[name] = converter.find_times(column, kinds.get(name))
    table = Table(pd.DataFrame(stacked, copy=False), sources, notes, utc=utc)
    if len(sources) > 1:
        codes = np.repeat(np.arange(len(sources)), [source.rows for source in sources])
        files = pd.Categorical.from_codes(codes, distinct(source.name for source in sources))
        table.add_column("file", files, "it names the file that a row came from")
    return table


def _named_columns(raw: RawTable, expected: list[str] | None) -> dict[str, pd.Series]:
    """The columns under distinct names, which are those of the first file if this is a later one."""
    if raw.frame.empty:
        raise LadError("The table has no rows of data; choose a file that has some.")
    limits.check_shape(*raw.frame.shape)
    names = [" ".join(normalize("NFC", str(name)).split()) if raw.named else "" for name in raw.frame.columns]
    columns = [column for _, column in raw.frame.items()]
    # A separator at the end of each row, or a margin in a sheet, is not a column.
    for end in (-1, 0) if raw.named else (-1,):
        while len(names) > 1 and not names[end] and columns[end].isna().all():
            del names[end], columns[end]
    if not raw.named and expected and len(expected) == len(names):
        names = expected
    elif not raw.named and nsl_kdd.has_layout(raw.frame.iloc[:100, : len(names)]):
        names = nsl_kdd.NAMES[: len(names)]
    names = distinct(name or f"column {place}" for place, name in enumerate(names))
    if expected and set(names) != set(expected):
        spelling = {name.casefold(): name for name in expected}
        names = distinct(spelling.get(name.casefold(), name) for name in names)
        if odd := sorted(set(names) ^ set(expected)):
            raise LadError(
                f"Its columns differ from the first file's in {listing(odd)}; "
                "stack only files with the same columns."
            )
    return {name: column.rename(name) for name, column in zip(names, columns, strict=True)}


def _convert(
    columns: dict[str, pd.Series], raw: RawTable, options: ReadOptions, utc: set[str]
) -> dict[str, pd.Series]:
    kinds = _wanted_kinds(list(columns), options)
    converter = Converter(options, raw.notes, utc, raw.reading.decimal)
    converted = {name: converter.convert(column, kinds.get(name)) for name, column in columns.items()}
    if infinite := converter.infinite:
        raw.notes.append(
            f"Read {count(sum(infinite.values()), 'infinite value')} in {listing(infinite)} as missing."
        )
    return converted


def _wanted_kinds(names: list[str], options: ReadOptions) -> dict[str, Kind]:
    return {_find(names, name, "in kinds"): kind for name, kind in options.kinds.items()}


def _stack(parts: list[pd.Series], notes: list[str]) -> pd.Series:
    if len(parts) == 1:
        return parts[0]
    if any(kind_of(part) == "number" and part.count() for part in parts):
        parts = [
            pd.Series(np.nan, part.index, name=part.name) if _only_markers(part) else part for part in parts
        ]
    kinds = {kind_of(part) for part in parts}
    if kinds in ({"number"}, {"time"}):
        return pd.concat(parts, ignore_index=True)
    if {kind_of(part) for part in parts if part.notna().any()} >= {"number", "category"}:
        notes.append(
            f"{quote(parts[0].name)} holds numbers in some files and text in others, so it is read as text."
        )
    joined = pd.api.types.union_categoricals([as_category(part) for part in parts], sort_categories=True)
    return pd.Series(joined, name=parts[0].name)


def _only_markers(column: pd.Series) -> bool:
    return kind_of(column) == "category" and column.cat.categories.isin(ALSO_NAMES).all()


def _find(names: list[str], key: int | str, purpose: str) -> str:
    purpose = f" {purpose}" if purpose else ""
    if isinstance(key, str):
        alike = [
            name for name in names if name.casefold() == " ".join(normalize("NFC", key).split()).casefold()
        ]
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
