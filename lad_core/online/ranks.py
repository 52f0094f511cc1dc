"""A threshold from the rank of a score among the recent ones.

Among independent rows every rank is equally likely, so the false-alarm rate is alpha whatever the scores are.
"""

from bisect import bisect_left, insort
from collections import deque
from math import nan

BYTES_PER_SCORE = 40  # a float, and a pointer to it in each order


class RecentScores:
    def __init__(self, size: int, alpha: float) -> None:
        self._size, self._alpha = size, alpha
        self._arrived: deque[float] = deque()
        self._sorted: list[float] = []

    @property
    def nbytes(self) -> int:
        return BYTES_PER_SCORE * len(self._sorted)

    def judge(self, score: float) -> tuple[float, float]:
        """The threshold (an alarm lies above it) and the score's p-value; NaN while there are too few."""
        held = len(self._sorted)
        rank = int(self._alpha * (held + 1) + 1e-9)
        if rank < 1:
            return nan, nan
        return self._sorted[-rank], (1 + held - bisect_left(self._sorted, score)) / (held + 1)

    def add(self, score: float) -> None:
        if len(self._sorted) == self._size:
            del self._sorted[bisect_left(self._sorted, self._arrived.popleft())]
        self._arrived.append(score)
        insort(self._sorted, score)
