"""Dates and times written as text or as numbers."""

import re
import warnings
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
import pandas as pd

from lad_core.errors import LadError
from lad_core.phrases import quote

DAY = 86_400  # seconds

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?"
_DATES = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    r"\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)",
    rf"\d\d?\.?[- ]{_MONTH}\.?[- ,]+\d{{2,4}}",
    rf"{_MONTH}\.? \d\d?,? \d{{4}}",
)
TIME = rf"(?i)^(?:(?:[a-z]{{3}},? )?(?:{'|'.join(_DATES)})(?:[T ,_-]+\d.*)?|{_CLOCK}(?: ?[ap]m)?)$"
OFFSET = r":\d\d(?:[.,]\d+)? ?(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)$"
_YEAR_LAST = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4})"


def parse_times(text: pd.Series, day_first: bool | None) -> tuple[pd.Series, bool | None]:
    """The times, with offsets converted to UTC. Also `day_first`, if it had to be guessed."""
    text = text.str.replace(r"^(\d{4})[/.](\d\d?)[/.]", r"\1-\2-", regex=True)
    text = text.str.replace(r"-(\d\d)\.(\d\d)\.(\d\d)", r" \1:\2:\3", regex=True)
    text = text.str.replace(r"(:\d\d),(\d)", r"\1.\2", regex=True)
    text = text.str.replace(rf"^({_CLOCK})", r"1970-01-01 \1", regex=True)
    text = text.str.replace(r"^(\d\d?[-/.]\d\d?[-/.])([0-6]\d)\b", r"\g<1>20\2", regex=True)
    text = text.str.replace(r"^(\d\d?[-/.]\d\d?[-/.])([7-9]\d)\b", r"\g<1>19\2", regex=True)
    if day_first is not None or not text.str.match(_YEAR_LAST).any():
        return _parse(text, bool(day_first)), None

    by_day, by_month = _parse(text, True), _parse(text, False)
    if by_day.count() != by_month.count():
        return max(by_day, by_month, key=pd.Series.count), None
    if by_day.equals(by_month) or text.str.match(r"^\d\d?\.").any():  # dotted dates put the day first
        return by_day, None
    # Both fit. Swapping day and month scatters neighbouring days over the year.
    closer = bool(by_day.max() - by_day.min() <= by_month.max() - by_month.min())
    return (by_day if closer else by_month), closer


def is_time_text(cell: str) -> bool:
    return bool(re.match(TIME, cell))


def parse_time(cell: str, day_first: bool | None) -> float:
    """One cell as seconds since 1970, for rows that arrive singly. No other row shows the day's place."""
    with suppress(ValueError):
        time = datetime.fromisoformat(cell)
        return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()
    times, guess = parse_times(pd.Series([cell], dtype="str"), day_first)
    if guess is not None:
        raise LadError(f"{quote(cell)} may put the day or the month first; add --day-first or --month-first.")
    return as_seconds(times).item()


def _parse(text: pd.Series, day_first: bool) -> pd.Series:
    text = text.str.replace(_YEAR_LAST, r"\3-\2-\1" if day_first else r"\3-\1-\2", regex=True)
    times = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True).dt.as_unit("us")
    # The last parser is slow, and would swap day and month to make an impossible date fit.
    possible = text.str.match(TIME) & ~text.str.match(r"^\d{4}-(?:1[3-9]|[2-9]\d)")
    for form in ("%Y-%m-%d %I:%M %p", "%Y-%m-%d %I:%M:%S %p", "%d %b %Y %H:%M:%S", "mixed"):
        if (rest := possible & times.isna()).any():
            with warnings.catch_warnings(action="ignore"):
                times[rest] = pd.to_datetime(text[rest], format=form, errors="coerce", utc=True).dt.as_unit(
                    "us"
                )
    return times.dt.tz_localize(None)


def times_from_numbers(column: pd.Series) -> pd.Series:
    """Years, spreadsheet days, 20240131 and Unix times are told apart by their size."""
    low, high = column.min(), column.max()
    if low >= 1700 and high < 2200:
        seconds = (column - 1970) * 365.2425 * DAY
    elif low >= 20_000 and high < 80_000:
        seconds = (column - 25_569) * DAY
    elif in_calendar_digits(column):
        return pd.to_datetime(column.map("{:.15g}".format), format="%Y%m%d", errors="coerce")
    else:
        seconds = column / round(1 / unix_unit(high))
    return pd.to_datetime(seconds.where(seconds.abs() < 9e9), unit="s").dt.round("us")


def in_calendar_digits(column: pd.Series) -> bool:
    return bool(column.min() >= 1700_00_00 and column.max() < 2200_00_00)


def unix_unit(latest: float) -> float:
    """The seconds in one unit of a Unix time of this size: 1, or a milli-, micro- or nanosecond's."""
    return next((unit for unit in (1, 1e-3, 1e-6) if latest * unit < 9e9), 1e-9)


def as_seconds(column: pd.Series) -> np.ndarray:
    """Times as seconds since 1970, and numbers as they are. NaN where a value is missing."""
    if column.dtype.kind == "M":
        column = (column - pd.Timestamp(0).as_unit("s")).dt.total_seconds()
    return column.to_numpy(np.float64, na_value=np.nan)


def puts_day_first(text: pd.Series, times: pd.Series) -> bool | None:
    """Which way these were read; None if they are of a form that leaves no doubt."""
    first = text.str.extract(r"^(\d\d?)[-/.]\d\d?[-/.]\d", expand=False).astype(float)
    as_day, as_month = (int((first == part).sum()) for part in (times.dt.day, times.dt.month))
    return None if as_day == as_month else as_day > as_month
