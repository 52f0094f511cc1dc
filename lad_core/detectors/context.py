"""What a detector is shown of the rows before a row. A context looks only back, and starts anew at a gap.

Its features are blocks as wide as the row, with the row itself last.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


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
        for start, stop in pairwise(np.union1d([0, len(rows)], np.flatnonzero(after_gap))):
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
class Averages(Context):
    """An exponential moving average over each of the `spans`, in rows."""

    spans: tuple[float, ...]
    sums: np.ndarray | None = None  # by span, of each column and of the weights

    @property
    def blocks(self) -> int:
        return len(self.spans) + 1

    def _continue(self, rows: np.ndarray, anew: bool) -> tuple[np.ndarray, Self]:
        weighed = np.column_stack([rows, np.ones(len(rows))])
        fresh = anew or self.sums is None
        sums = np.zeros((len(self.spans), weighed.shape[1])) if fresh else np.array(self.sums)
        averages = []
        for place, span in enumerate(self.spans):
            running = _decayed_sums(weighed, 1 - 1 / span, sums[place])
            averages.append(running[:, :-1] / running[:, -1:])
            sums[place] = running[-1]
        return np.hstack([*averages, rows]), replace(self, sums=sums)


def _decayed_sums(rows: np.ndarray, decay: float, before: np.ndarray) -> np.ndarray:
    from scipy.signal import lfilter  # half a second, which most runs can do without

    return lfilter([1.0], [1.0, -decay], rows, axis=0, zi=decay * before[None])[0]
