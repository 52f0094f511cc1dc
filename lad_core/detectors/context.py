"""What a detector is shown of the rows before a row. A context looks only back, and starts anew at a gap.

Its features are blocks as wide as the row, with the row itself last.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

LEAP = 12  # times a column's usual step
FEWEST_LEAPING = 3  # columns; a leap of fewer is more often a fault
WILD_LEAP = 1e7  # a fill value, for which one column is enough
STEP_SPAN = 100


@dataclass(frozen=True)
class Context(ABC):
    """It never changes: `extend` gives the context as it is after the rows."""

    @property
    @abstractmethod
    def blocks(self) -> int: ...

    @abstractmethod
    def _continue(self, rows: np.ndarray, anew: bool) -> tuple[np.ndarray, Self]: ...

    def extend(self, rows: np.ndarray, after_gap: np.ndarray | None = None) -> tuple[np.ndarray, Self]:
        """The rows' features, the same whatever pieces the rows come in."""
        after_gap = np.zeros(len(rows), bool) if after_gap is None else after_gap
        features, context = np.empty((len(rows), self.blocks * rows.shape[1])), self
        for start, stop in _stretches(after_gap):
            features[start:stop], context = context._continue(rows[start:stop], after_gap[start])
        return features, context


@dataclass(frozen=True)
class Window(Context):
    """The `lookback` rows before, oldest first. Where there are none yet, the first row stands in."""

    lookback: int
    earlier: np.ndarray | None = None

    @property
    def blocks(self) -> int:
        return self.lookback + 1

    def _continue(self, rows: np.ndarray, anew: bool) -> tuple[np.ndarray, Self]:
        earlier = np.repeat(rows[:1], self.lookback, axis=0) if anew or self.earlier is None else self.earlier
        joined = np.concatenate([earlier, rows])
        windows = sliding_window_view(joined, self.blocks, axis=0).transpose(0, 2, 1)
        return windows.reshape(len(rows), -1), replace(self, earlier=joined[len(rows) :].copy())


@dataclass(frozen=True)
class Leaps:
    """Finds the rows at which half of the moving columns take a step far beyond their usual one."""

    last_row: np.ndarray | None = None
    sums: np.ndarray | None = None  # of the steps' moving average
    just_leapt: bool = False

    def follow(self, rows: np.ndarray) -> tuple[np.ndarray, "Leaps"]:
        """Whether the row before each was a leap. The leap itself is thus still set against its past."""
        steps = np.abs(np.diff(rows, axis=0, prepend=rows[:1] if self.last_row is None else [self.last_row]))
        logarithms = np.log(np.where(steps > 0, steps, 1))
        averages, sums = _moving_average(np.hstack([steps, logarithms, steps > 0]), STEP_SPAN, self.sums)
        first = np.zeros(averages.shape[1]) if self.sums is None else self.sums[:-1] / self.sums[-1]
        usual, usual_logarithm, share_moved = np.hsplit(np.vstack([first, averages[:-1]]), 3)
        moving = usual > 0
        leaping = np.count_nonzero(moving & (steps > LEAP * usual), axis=1)
        leapt = leaping >= np.maximum(moving.sum(axis=1) / 2, FEWEST_LEAPING)
        # Against the geometric mean of the moves, which neither rest nor an earlier fill value distorts.
        wild = (logarithms - np.log(WILD_LEAP)) * share_moved > usual_logarithm
        leapt |= (wild & (steps > 0)).any(axis=1)
        return np.append(self.just_leapt, leapt[:-1]), Leaps(rows[-1].copy(), sums, bool(leapt[-1]))


@dataclass(frozen=True)
class Averages(Context):
    """An exponential moving average over each of the `spans`, in rows.

    They also start anew after a leap of most columns at once. Else one switch of regime would look odd for
    as long as the slowest average remembers it.
    """

    spans: tuple[float, ...]
    sums: np.ndarray | None = None  # by span, of each column and of the weights
    leaps: Leaps = field(default_factory=Leaps)

    @property
    def blocks(self) -> int:
        return len(self.spans) + 1

    def extend(self, rows: np.ndarray, after_gap: np.ndarray | None = None) -> tuple[np.ndarray, Self]:
        after_gap = np.zeros(len(rows), bool) if after_gap is None else after_gap
        after_leap, leaps = np.zeros(len(rows), bool), self.leaps
        for start, stop in _stretches(after_gap):
            after_leap[start:stop], leaps = (Leaps() if after_gap[start] else leaps).follow(rows[start:stop])
        features, context = super().extend(rows, after_gap | after_leap)
        return features, replace(context, leaps=leaps)

    def _continue(self, rows: np.ndarray, anew: bool) -> tuple[np.ndarray, Self]:
        before = [None] * len(self.spans) if anew or self.sums is None else list(self.sums)
        averages, sums = zip(*map(partial(_moving_average, rows), self.spans, before), strict=True)
        return np.hstack([*averages, rows]), replace(self, sums=np.array(sums))


def _stretches(starts: np.ndarray) -> Iterator[tuple[int, int]]:
    return pairwise(np.union1d([0, len(starts)], np.flatnonzero(starts)))


def _moving_average(rows: np.ndarray, span: float, sums: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The average at each row, and the `sums` to go on from."""
    from scipy.signal import lfilter  # half a second, which most runs can do without

    weighed, decay = np.column_stack([rows, np.ones(len(rows))]), 1 - 1 / span
    before = np.zeros(weighed.shape[1]) if sums is None else sums
    running = lfilter([1.0], [1.0, -decay], weighed, axis=0, zi=decay * before[None])[0]
    return running[:, :-1] / running[:, -1:], running[-1].copy()
