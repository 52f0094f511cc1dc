"""How far a series has come, so that no row is learned twice."""

import hashlib
from collections import Counter
from dataclasses import dataclass

import numpy as np

from lad_core.kept.arrivals import Rows

MOST_STRAYS = 3


@dataclass(frozen=True)
class End:
    """A few last rows far ahead of the others may have mistyped times, and so do not move the end."""

    time: float
    rows: tuple[tuple[float, str], ...] = ()  # the time and digest of those at that time, or astray after it

    def after(self, new: Rows, far: float) -> "End":
        """`far` is the step in time from which a row is astray."""
        strays = [time for time, _ in self.rows if self.time < time <= new.times[0]]
        times = np.concatenate([[self.time], strays, new.times])[-MOST_STRAYS - 1 :]
        jumps = np.flatnonzero(np.isfinite(times[:-1]) & (np.diff(times) > far))
        end = float(times[jumps[0]] if len(jumps) else times[-1])
        rows = [*self.rows, *_keys(new[new.times >= end])]
        return End(end, tuple(row for row in rows if row[0] >= end)[-10_000:])

    def is_among(self, rows: Rows) -> bool:
        return not set(self.rows).isdisjoint(_keys(rows[rows.times == self.time]))


class Repeats:
    """Finds the rows that an `End` has passed, each as often as it had them: a piece may end within a tie."""

    def __init__(self, end: End) -> None:
        self._left = Counter(end.rows)
        self._times = [time for time, _ in end.rows]

    def among(self, new: Rows) -> np.ndarray:
        repeats, tied = np.zeros(len(new), bool), np.flatnonzero(np.isin(new.times, self._times))
        for place, key in zip(tied, _keys(new[tied]), strict=True):
            repeats[place] = self._left[key] > 0
            self._left[key] -= 1
        return repeats


def _keys(rows: Rows) -> list[tuple[float, str]]:
    """Rounded, so that a row is the same after a round trip through text."""
    with np.errstate(over="ignore"):
        rounded = np.nan_to_num(rows.encoded).astype(np.float32) + 0
    digests = (hashlib.sha256(row.tobytes()).hexdigest()[:12] for row in rounded)
    return list(zip(rows.times.tolist(), digests, strict=True))
