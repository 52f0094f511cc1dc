"""Which concept is current, judging by a row and the rows before it. Later rows are never looked at."""

import numpy as np
from numba import njit

from lad_core.strategies.base import Batch
from lad_core.strategies.costs import Meter
from lad_core.strategies.sketch import Sketch

STREAM_CONTEXT = 50
MAJORITY = 0.6


def route(sketches: list[Sketch], batch: Batch, context: int | None, meter: Meter) -> np.ndarray:
    """The position in `sketches` for each row."""
    distances = np.stack([sketch.distances(batch, meter) for sketch in sketches])
    radii = np.array([sketch.radius for sketch in sketches])
    if context is None:
        context = len(batch.rows) if batch.bounded else STREAM_CONTEXT
    return _follow_votes(distances, radii, context, 0.0 if batch.bounded else MAJORITY)


@njit("i8[::1](f8[:, ::1], f8[::1], i8, f8)", cache=True, nogil=True)
def _follow_votes(distances: np.ndarray, radii: np.ndarray, context: int, majority: float) -> np.ndarray:
    """A row votes for its nearest concept only from within that one's radius, so anomalies rarely vote."""
    rows = distances.shape[1]
    chosen, votes = np.empty(rows, np.int64), np.full(rows, -1)
    tally = np.zeros(len(radii), np.int64)
    for row in range(rows):
        nearest = np.argmin(distances[:, row])
        leader = np.argmax(tally)
        # Where recent rows disagree, concepts are mixed or changing, and the row itself is the better guide.
        chosen[row] = leader if tally[leader] > majority * tally.sum() else nearest
        if distances[nearest, row] <= radii[nearest]:
            votes[row] = nearest
            tally[nearest] += 1
        if row >= context and votes[row - context] >= 0:
            tally[votes[row - context]] -= 1
    return chosen
