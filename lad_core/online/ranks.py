"""A threshold from the rank of a score among the recent ones.

Among independent rows every rank is equally likely, so the false-alarm rate is alpha whatever the scores are.
"""

from math import nan

import numpy as np
from numba import njit


class RecentScores:
    def __init__(self, size: int, alpha: float) -> None:
        self.alpha = alpha
        self._arrived = np.empty(size)  # a ring, which tells the score that leaves next
        self._sorted = np.empty(size)
        self._added = 0

    def __len__(self) -> int:
        return min(self._added, len(self._sorted))

    @property
    def nbytes(self) -> int:
        return self._arrived.nbytes + self._sorted.nbytes

    def judge(self, score: float) -> tuple[float, float]:
        """The threshold (an alarm lies above it) and the score's p-value; NaN while there are too few."""
        held = len(self)
        rank = int(self.alpha * (held + 1) + 1e-9)
        if rank < 1:
            return nan, nan
        at_least = held - _count_below(self._sorted, held, score)
        return self._sorted.item(held - rank), (1 + at_least) / (held + 1)

    def add(self, score: float) -> None:
        _add(self._arrived, self._sorted, self._added, score)
        self._added += 1


@njit(cache=True)
def _count_below(ordered: np.ndarray, held: int, score: float) -> int:
    below = 0
    for i in range(held):
        below += ordered[i] < score
    return below


@njit(cache=True)
def _add(arrived: np.ndarray, ordered: np.ndarray, added: int, score: float) -> None:
    size = len(ordered)
    last = min(added, size - 1)
    gap = last if added < size else _count_below(ordered, size, arrived[added % size])
    while gap > 0 and ordered[gap - 1] > score:
        ordered[gap] = ordered[gap - 1]
        gap -= 1
    while gap < last and ordered[gap + 1] < score:
        ordered[gap] = ordered[gap + 1]
        gap += 1
    ordered[gap] = arrived[added % size] = score
