"""Which of a learner's series new rows belong to."""

from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np
import pandas as pd

from lad_core.data.labels import class_name
from lad_core.kept.arrivals import Arrivals, Rows
from lad_core.kept.in_batches import InBatches
from lad_core.kept.in_time import InTime
from lad_core.phrases import quote
from lad_core.reading.lines import NAME as STANDARD_INPUT
from lad_core.reading.stacking import distinct

Watcher = InTime | InBatches
FRAME = "table"  # what a DataFrame is called
SAMPLE_ROWS = 200
SPARE_SERIES = 16  # of single files, beyond as many as the run had


class Sorter:
    """For one input. It adds to the `watchers` for each new series."""

    def __init__(self, watchers: dict[str, Watcher], dates: bool, tell: Callable[[str], None]) -> None:
        self._watchers, self._dates, self._tell = watchers, dates, tell
        self._settled: dict[str, str] = {}

    def by_series(self, arrivals: Arrivals) -> Iterator[tuple[str, np.ndarray]]:
        filled = np.flatnonzero(~arrivals.empty)
        if "" in self._watchers:
            yield from [("", filled)] if len(filled) else []
            return
        named = arrivals.series()
        written = np.asarray(arrivals.files if named is None else named)[filled]
        codes, found = pd.factorize(written)
        for code, name in enumerate(found):
            if name not in self._settled:
                rows = filled[codes == code]
                known = self._of_file(name, arrivals, rows) if named is None else self._called(name)
                self._settled[name] = known or self._add(name, arrivals, rows, passing=named is None)
        series = pd.Series(filled).groupby(np.array([self._settled[name] for name in found], object)[codes])
        yield from ((name, rows.to_numpy()) for name, rows in series)

    @property
    def _series(self) -> dict[str, InTime]:
        return {name: each for name, each in self._watchers.items() if isinstance(each, InTime)}

    def _called(self, name: str) -> str | None:
        if name in self._watchers:
            return name
        return next((known for known in self._watchers if _spelling(known) == _spelling(name)), None)

    def _of_file(self, file: str, arrivals: Arrivals, rows: np.ndarray) -> str | None:
        """The series whose last row it holds, or else that of its name, unless its clock starts again."""
        namesake = self._series.get(file)
        times = arrivals.times(rows, max(each.end.time for each in self._series.values()))
        if times is None:
            return file if namesake else None
        for name, series in self._series.items():
            if len(tied := np.flatnonzero(times == series.end.time)):
                encoded = series.learner.encoder.transform(arrivals.features.iloc[rows[tied]], gaps=True)
                if series.end.is_among(Rows(encoded, times[tied], times[tied])):
                    return name
        is_named = self._dates and file not in (FRAME, STANDARD_INPUT)
        return file if namesake and (is_named or np.nanmin(times) >= namesake.end.time) else None

    def _add(self, name: str, arrivals: Arrivals, rows: np.ndarray, passing: bool) -> str:
        known, first = self._series, arrivals.features.iloc[rows[:SAMPLE_ROWS]]
        like = min(
            known, key=lambda each: known[each].unlikeness(known[each].learner.encoder.transform(first))
        )
        if not (name in known and known[name].passing):
            name = distinct([*known, name])[-1]
        self._watchers.pop(name, None)
        self._watchers[name] = known[like].for_another_series(passing)
        # A file a day must not make the learner grow for ever.
        files = [other for other, each in self._series.items() if each.passing]
        for other in files[: -(len(self._watchers) - len(files) + SPARE_SERIES)]:
            if other not in self._settled.values():
                del self._watchers[other]
        self._tell(f"{quote(name)} is a new series, and goes on from the one most like it, {quote(like)}.")
        return name


def _spelling(name: str) -> str:
    """One for 01, 1 and true, as the run's reader took them for numbers, and for any letter case."""
    with suppress(ValueError):
        return class_name(float(name))
    return class_name(name)
