"""Deciding whether a column holds numbers, categories or times, and converting it."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api import types

from lad_core.errors import LadError
from lad_core.phrases import count, listing, quote
from lad_core.reading import numbers
from lad_core.reading.options import Kind, ReadOptions
from lad_core.reading.times import (
    DAY,
    OFFSET,
    TIME,
    as_seconds,
    parse_times,
    puts_day_first,
    times_from_numbers,
)


def kind_of(column: pd.Series) -> Kind:
    if types.is_datetime64_any_dtype(column):
        return "time"
    return "number" if types.is_numeric_dtype(column) else "category"


def as_text(value: object) -> str:
    """A value as a category: 3.0 and 3 are the same one."""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(int(value)) if isinstance(value, float | np.floating) and value.is_integer() else str(value)


def as_category(column: pd.Series) -> pd.Series:
    """Trimmed text in alphabetical order, without the markers that can only mean a missing value."""
    if column.dtype == object:
        column = column.map(as_text, na_action="ignore")
    codes, distinct = pd.factorize(column)
    text = pa.array(distinct if distinct.dtype == "str" else [as_text(v) for v in distinct], pa.string())
    text = pc.utf8_trim(pc.utf8_normalize(text, "NFC"), " \t\r\n\0\xa0\ufeff")
    marker = pc.is_in(pc.utf8_lower(text), pa.array(numbers.MISSING))
    text = pc.if_else(pc.and_not(marker, pc.is_in(text, pa.array(numbers.ALSO_NAMES))), None, text)
    merged, names = pd.factorize(pd.Series(text, dtype="str"), sort=True)
    values = pd.Categorical.from_codes(np.append(merged, -1)[codes], names)
    return pd.Series(values, name=column.name)


@dataclass
class Converter:
    """Converts the columns of one table and notes what it changed."""

    options: ReadOptions
    notes: list[str]
    utc: set[str]  # gains the columns whose times are converted to UTC
    decimal: str | None = None  # what the file as a whole shows
    infinite: dict[str, int] = field(default_factory=dict)
    day_first: dict[str, bool | None] = field(default_factory=dict)

    def convert(self, column: pd.Series, wanted: Kind | None) -> pd.Series:
        """Numbers, times or categories. Times in text stay categories until `find_times`."""
        if column.dtype.kind == "c":
            raise LadError(f"{quote(column.name)} holds complex numbers; save its two parts as columns.")
        if types.is_timedelta64_dtype(column):
            column = column.dt.total_seconds()
        if wanted == "category" or (wanted is None and isinstance(column.dtype, pd.CategoricalDtype)):
            return as_category(column)
        if kind_of(column) == "time":
            if column.dt.tz is not None:
                column = column.dt.tz_convert(None)
                self.utc.add(str(column.name))
            return pd.Series(as_seconds(column), name=column.name) if wanted == "number" else column
        if kind_of(column) == "category":
            column = as_category(column)
            if wanted != "time":
                column = self._numbers_in(column, forced=wanted == "number")
        return self._finite(column) if kind_of(column) == "number" else column

    def settle_markers(self, column: pd.Series, wanted: Kind | None) -> pd.Series:
        """Done once files are stacked: 'NA' is a name among codes, or if it is as common as the others."""
        if kind_of(column) != "category" or not column.cat.categories.isin(numbers.ALSO_NAMES).any():
            return column
        rows = pd.Series(_rows_per_category(column), column.cat.categories)
        doubtful = rows.index.isin(numbers.ALSO_NAMES)
        others = rows[~doubtful]
        if others.empty:
            return column if wanted == "category" else pd.Series(np.nan, column.index, name=column.name)
        among_codes = others.index.str.fullmatch("[A-Z]{2,5}").all()
        among_words = others.index.str[0].str.isalpha().all()
        for marker, cells in rows[doubtful].items():
            as_common = max(10, others.median() / 4) <= cells <= 4 * others.median()
            if (among_codes and marker == "NA") or (among_words and as_common):
                self.notes.append(
                    f"{quote(marker)} in {quote(column.name)} is read as a name like the others; "
                    "empty those cells if it stands for a missing value."
                )
            else:
                column = column.cat.remove_categories(marker)
        return column

    def find_times(self, column: pd.Series, wanted: Kind | None) -> pd.Series:
        """Done once files are stacked, as one day's file cannot show whether days come first."""
        if wanted == "time" and kind_of(column) == "number":
            if column.min() > 2200_00_00:  # larger than any other way to write a date
                self.utc.add(str(column.name))
            return times_from_numbers(column)
        if wanted not in (None, "time") or kind_of(column) != "category":
            return column
        text = pd.Series(column.cat.categories)
        rows = _rows_per_category(column)
        if not wanted and rows[text.str.match(TIME)].sum() <= 0.8 * rows.sum():
            return column
        times, guess = parse_times(text, self.options.day_first)
        unread = times.isna().to_numpy()
        if not wanted and (rows[unread].sum() >= 0.2 * rows.sum() or _are_codes(column, times)):
            return column
        self._note_unread(column, unread, "a time")
        some = slice(None, None, len(text) // 1000 + 1)
        self.day_first[str(column.name)] = puts_day_first(text[some], times[some])
        if text.str.contains(OFFSET).any():
            self.utc.add(str(column.name))
        if guess is not None:
            self.notes.append(
                f"Dates such as {quote(text[0])} in {quote(column.name)} fit either order and are read "
                "with the "
                f"{'day' if guess else 'month'} first; set day_first if that is wrong."
            )
        return _spread(np.append(times.to_numpy(), np.datetime64("NaT")), column)

    def _numbers_in(self, column: pd.Series, forced: bool) -> pd.Series:
        text = numbers.bare(pa.array(column.cat.categories.to_numpy(), pa.string()))
        lower = pd.Series(pc.utf8_lower(text), dtype="str")
        truth = lower.map({"true": 1.0, "false": 0.0})
        if (truth.notna() | lower.isin(numbers.MISSING)).all() and (truth.count() or lower.empty):
            return _spread(np.append(truth, np.nan), column)

        decimal = self.options.decimal or numbers.evident_mark(text) or self.decimal
        values = numbers.parse_numbers(text, decimal or ".")
        found = ~np.isnan(values)
        words = ~found & ~lower.isin(numbers.NO_NUMBER).to_numpy()
        rows = _rows_per_category(column)
        # A lone number among words is a class, as in a label of 0, "dos" and "probe".
        few_words = found.sum() > 1 and rows[words].sum() <= 0.1 * rows.sum()
        if not (forced or few_words or found.sum() > 3 * words.sum()):
            return column
        if decimal is None and (doubtful := found & numbers.matches(text, ",")).any():
            raise numbers.ambiguous(text[int(doubtful.argmax())].as_py())
        self._note_unread(column, words, "a number")
        return _spread(np.append(values, np.nan), column)

    def _finite(self, column: pd.Series) -> pd.Series:
        if column.dtype.kind in "iub" and not column.hasnans and not column.max() > 2**63 - 1:
            return column.astype("int64")
        column = column.astype("float64")
        infinite = np.isinf(column.to_numpy())
        if infinite.any():
            self.infinite[str(column.name)] = int(infinite.sum())
            return column.mask(infinite)
        return column

    def _note_unread(self, column: pd.Series, unread: np.ndarray, what: str) -> None:
        if unread.any():
            cells = count(int(_rows_per_category(column)[unread].sum()), "cell")
            self.notes.append(
                f"{quote(column.name)} has {cells} without {what} "
                f"({listing(column.cat.categories[unread], 3)}), read as missing."
            )


def _are_codes(column: pd.Series, times: pd.Series) -> bool:
    """Values such as 2:01 that come in no order, beside others such as 80:21 that no clock shows."""
    unread = column.cat.categories[times.isna()]
    if times.max() >= pd.Timestamp(DAY, unit="s") or not unread.str.contains(r"\d").any():
        return False
    steps = np.diff(_spread(np.append(as_seconds(times), np.nan), column).dropna())
    return len(times) <= len(column) / 2 and (steps < 0).sum() > 0.1 * len(steps)


def _rows_per_category(column: pd.Series) -> np.ndarray:
    return np.bincount(column.cat.codes.to_numpy(np.int64) + 1, minlength=len(column.cat.categories) + 1)[1:]


def _spread(values: np.ndarray, column: pd.Series) -> pd.Series:
    """One value per category, and a last one for missing cells, laid out over the rows."""
    return pd.Series(values[column.cat.codes.to_numpy()], name=column.name)
