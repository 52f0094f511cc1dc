"""A data set in time order, as a backtest walks through it."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np
import pandas as pd

from lad_core.data.clock import clock_of, time_order, time_values
from lad_core.data.dataset import Dataset
from lad_core.data.roles import Use
from lad_core.data.spec import Conventions
from lad_core.errors import LadError
from lad_core.phrases import count, quote
from lad_core.reading.kinds import as_category

UNNAMED = "(none)"  # the series of the rows that name none


@dataclass(frozen=True, eq=False)
class Series:
    """A data set's rows in time order, one series after another.

    `roles` has a row for each row of `values`: its `file` and `row` in the source, its `series` ("" if there
    is one), its `time`, `anomaly` (1, 0, or NaN without a label), and its `regime` if the data names it.
    A time is in seconds since 1970 for dates, the column's own number for steps, and else the row's place
    in the source, from 1.
    """

    values: pd.DataFrame  # the features as the source has them
    roles: pd.DataFrame
    clock: Literal["dates", "steps", "rows"]  # "rows": there is no time, and the source's order stands in
    zone: str | None  # "UTC" for Unix times and times with offsets; None for wall-clock times
    notes: list[str]
    generated: str | None
    time_column: str | None = None  # their names in the source, to find them in later files
    series_column: str | None = None
    use: Use = "experiment"  # or it is a stream, of rows or of events
    conventions: Conventions | None = None

    def parts(self) -> list[tuple[str, slice]]:
        """Each series' name and rows."""
        series = self.roles["series"]
        starts = np.flatnonzero(np.diff(series.cat.codes.to_numpy(), prepend=-1)).tolist()
        return [(series.iloc[start], slice(start, stop)) for start, stop in pairwise([*starts, len(series)])]

    def times(self, rows: slice | np.ndarray = slice(None)) -> pd.Series:
        """For showing and writing: dates as dates, and whole numbers without a decimal point."""
        every = self.roles["time"]
        times = every.iloc[rows]
        if self.clock == "dates":
            return (times * 1e6).round().astype("int64").astype("datetime64[us]")
        whole = not (every % 1).any() and every.abs().max() < 2**63
        return times.astype("int64") if whole else times


def make_series(dataset: Dataset) -> Series:
    features = [name for name in dataset.features if name not in (dataset.time, dataset.series)]
    if not features:
        raise LadError("No feature is left beside the time and the series; keep another column.")
    source = _Source(dataset)
    series, names = _series_of_rows(source, dataset.series)
    clock: Literal["dates", "steps", "rows"] = "rows"
    times, zone = np.arange(1.0, len(series) + 1), None
    if dataset.time:
        column = source.column(dataset.time)
        hours = source.column(dataset.time_of_day) if dataset.time_of_day else None
        meaning, times = clock_of(column), time_values(column, hours)
        clock = "dates" if meaning.dates else "steps"
        zone = "UTC" if meaning.unix or dataset.time in dataset.utc else None
    timeless = int(np.isnan(times).sum())
    order, times = time_order(times, series)

    roles = source.origin(order)
    roles["series"] = pd.Categorical.from_codes(series[order], names)
    roles["time"] = times[order]
    roles["anomaly"] = source.anomaly(order)
    if dataset.regime:
        roles["regime"] = as_category(source.column(dataset.regime, order))
    values = pd.DataFrame({name: source.column(name, order) for name in features}, copy=False)
    notes = dataset.time_notes + _order_notes(dataset, roles, order, timeless)
    about = notes, dataset.generated, dataset.time, dataset.series
    return Series(values, roles, clock, zone, *about, conventions=dataset.conventions)


class _Source:
    """The rows in the order of the files.

    A data set keeps its unlabelled rows aside and its generated anomalies at the end. Here the former are
    back in their places, and each of the latter stands in for the row that it was made from.
    """

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        held, own = len(dataset.frame), len(dataset.frame) - dataset.injected
        self._rows = np.empty(own + len(dataset.unlabelled), np.int64)  # in the frame, then the unlabelled
        self._rows[dataset.positions[:own]] = np.arange(own)
        self._rows[dataset.positions[own:]] = np.arange(own, held)
        self._rows[dataset.unlabelled.index] = held + np.arange(len(dataset.unlabelled))

    def __len__(self) -> int:
        return len(self._rows)

    def column(self, name: str, order: np.ndarray | slice = slice(None)) -> pd.Series:
        column, rows = self._dataset.frame[name], self._rows[order]
        if len(self._dataset.unlabelled):
            column = pd.concat([column, self._dataset.unlabelled[name]], ignore_index=True)
        if len(rows) == len(column) and (rows[1:] > rows[:-1]).all():
            return column  # most data is in order already, and needs no copy
        return column.take(rows).reset_index(drop=True)

    def anomaly(self, order: np.ndarray) -> np.ndarray:
        dataset = self._dataset
        known = np.full(len(dataset.frame) + len(dataset.unlabelled), np.nan)
        if dataset.label or dataset.injected:
            known[: len(dataset.frame)] = dataset.anomalous
        return known[self._rows[order]]

    def origin(self, order: np.ndarray) -> pd.DataFrame:
        rows, held = self._rows[order], len(self._dataset.frame)
        injected = (held - self._dataset.injected <= rows) & (rows < held)
        return self._dataset.origin_of_positions(order, injected)


def _series_of_rows(source: _Source, column: str | None) -> tuple[np.ndarray, list[str]]:
    """Each row's series as a number, in order of first appearance, and their names."""
    if column is None:
        return np.zeros(len(source), np.int64), [""]
    codes, found = pd.factorize(as_category(source.column(column)), use_na_sentinel=False)
    merged, names = pd.factorize(pd.Series(found, dtype="str").fillna(UNNAMED))
    return merged[codes], list(names) if len(names) > 1 else [""]


def _order_notes(dataset: Dataset, roles: pd.DataFrame, order: np.ndarray, timeless: int) -> list[str]:
    if dataset.time is None:
        return ["The data has no time, so the order of its rows stands in for one."]
    notes, time = [], quote(dataset.time)
    same_series = np.diff(roles["series"].cat.codes.to_numpy()) == 0
    if (same_series & (np.diff(order) < 0)).any():
        notes.append(f"The rows were not in order of {time}, and are taken in that order.")
    if timeless:
        notes.append(f"{time} is missing in {count(timeless, 'row')}; each stays behind the row above it.")
    tied = int((same_series & (np.diff(roles["time"].to_numpy()) == 0)).sum()) - timeless
    if tied > 0.1 * len(order):
        notes.append(
            f"{tied:,} of {len(order):,} rows have the same {time} as the row before; "
            "if they come from several machines, name the column that tells these apart as the series."
        )
    return notes
