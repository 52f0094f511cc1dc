"""Which columns tell the time, and what their values mean: dates, Unix times, spreadsheet days or steps."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lad_core.data.labels import words_in
from lad_core.reading.kinds import kind_of
from lad_core.reading.times import DAY, as_seconds, in_calendar_digits, times_from_numbers, unix_unit

_DATE_NAMES = {"date", "datetime", "timestamp", "datum"}
_TIME_NAMES = {"t", "ts", "time"}
_CLOCK_WORDS = _DATE_NAMES | _TIME_NAMES | {"epoch", "day", "year", "seconds", "elapsed"}


@dataclass(frozen=True)
class Clock:
    """What a time column's values mean."""

    dates: bool  # or else step numbers, in a unit of their own
    unit: float | None = None  # the seconds in one of the column's units, where that is known
    unix: bool = False


def is_time(column: pd.Series) -> bool:
    """A "time" that rises and falls is a duration, and so a measurement."""
    if kind_of(column) != "number":
        return kind_of(column) == "time"
    words = words_in(str(column.name))
    if not _CLOCK_WORDS.intersection(words):
        return False
    if "".join(words) in _DATE_NAMES or 9e8 < column.min() <= column.max() < 2 * column.min():
        return True
    if _in_spreadsheet_days(column):
        return True
    if column.count() <= 10:  # the first rows of a live stream are too few to go by anything but the name
        return "".join(words) in _TIME_NAMES and column.is_monotonic_increasing
    return in_order(column)


def in_order(column: pd.Series) -> bool:
    """Whether it rises, but for a few steps back, as where the next machine's rows begin."""
    steps = np.diff(as_seconds(column.dropna()))
    rises, falls = (steps > 0).sum(), (steps < 0).sum()
    return bool(rises and falls <= 0.02 * rises)


def clock_of(column: pd.Series) -> Clock:
    if kind_of(column) == "time":
        return Clock(dates=True, unit=1)
    unit = unix_unit(column.max())
    if 9e8 < column.min() * unit <= column.max() * unit < 4e9:  # 1998 to 2096
        return Clock(dates=True, unit=unit, unix=True)
    if _in_spreadsheet_days(column):
        return Clock(dates=True, unit=DAY)
    if _named_as_date(column) and in_calendar_digits(column):
        return Clock(dates=times_from_numbers(column).count() == column.count())
    return Clock(dates=False)


def is_time_of_day(column: pd.Series) -> bool:
    """The reader puts a time without a date on the first day of 1970."""
    return kind_of(column) == "time" and pd.Timestamp(0) <= column.min() <= column.max() < pd.Timestamp(
        DAY, unit="s"
    )


def time_of_day_for(frame: pd.DataFrame, time: str) -> str | None:
    """The column that completes one of bare dates, as loggers write them side by side."""
    names = [name for name, column in frame.items() if name != time and is_time_of_day(column)]
    if len(names) != 1 or not clock_of(frame[time]).dates or np.nansum(time_values(frame[time]) % DAY):
        return None
    return names[0]


def time_values(column: pd.Series, time_of_day: pd.Series | None = None) -> np.ndarray:
    """Seconds since 1970 for dates in any form, and step numbers as they are. NaN where there is no time."""
    if kind_of(column) == "number" and clock_of(column).dates:
        column = times_from_numbers(column)
    seconds = as_seconds(column)
    if time_of_day is not None:
        return seconds + as_seconds(time_of_day)
    if is_time_of_day(column) and in_order(column):  # so a long step back is midnight
        return seconds + DAY * (pd.Series(seconds).ffill().diff() < -DAY / 2).cumsum().to_numpy()
    return seconds


def time_order(times: np.ndarray, series: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The rows by series and then by time, and every row's time.

    Ties keep their order. A row without a time takes that of the row above it in its series, and so stays
    behind it.
    """
    series = np.zeros(len(times), int) if series is None else series
    if np.isnan(times).any():
        filled = pd.Series(times).groupby(series).ffill().groupby(series).bfill()
        times = filled.fillna(filled.min()).to_numpy()
    return np.lexsort((times, series)), times


def _named_as_date(column: pd.Series) -> bool:
    return bool((_DATE_NAMES | {"day"}).intersection(words_in(str(column.name))))


def _in_spreadsheet_days(column: pd.Series) -> bool:
    words = words_in(str(column.name))
    named = "".join(words) in _DATE_NAMES or bool({"date", "day"}.intersection(words))
    return named and bool(30_000 < column.min() <= column.max() < 60_000)
