"""Which concept is current, judging by a row and the rows before it. Later rows are never looked at."""

import numpy as np
from numba import njit

from lad_core.strategies.batch import Batch
from lad_core.strategies.models import Models
from lad_core.strategies.sketch import Sketch

STREAM_CONTEXT = 50
TRUSTED = 2 / 3  # the share of recent votes that must have gone to the leader of their time
RECENT = 20  # votes
PATIENCE = 4  # votes in a row against the leader that mark a change of concept


def route(sketches: list[Sketch], batch: Batch, context: int | None, models: Models) -> np.ndarray:
    """The position in `sketches` for each row."""
    distances = np.stack([models.score_with(sketch, batch) for sketch in sketches])
    radii = np.array([sketch.radius for sketch in sketches])
    if context is None:
        # A series' concepts lie far apart, and any vote would only be late for a change.
        context = len(batch.rows) if batch.bounded else 0 if batch.in_time else STREAM_CONTEXT
    return _follow_votes(distances, radii, min(context, len(batch.rows)), batch.bounded)


@njit("i8[::1](f8[:, ::1], f8[::1], i8, b1)", cache=True, nogil=True)
def _follow_votes(distances: np.ndarray, radii: np.ndarray, context: int, bounded: bool) -> np.ndarray:
    """A row votes for its nearest concept only from within that one's radius, so anomalies rarely vote."""
    rows = distances.shape[1]
    chosen, votes = np.empty(rows, np.int64), np.full(rows, -1)
    tally = np.zeros(len(radii), np.int64)
    against, counted_from, agreement = 0, 0, TRUSTED
    for row in range(rows):
        leader, nearest = np.argmax(tally), np.argmin(distances[:, row])
        # With no earlier votes, or where concepts come mixed, the row itself is the better guide.
        chosen[row] = leader if tally[leader] and (bounded or agreement > TRUSTED) else nearest
        if distances[nearest, row] <= radii[nearest]:
            agreement += ((nearest == leader) - agreement) / RECENT
            against = 0 if nearest == leader else against + 1
            if against == PATIENCE and not bounded:
                tally[:], against, counted_from = 0, 0, row
            votes[row] = nearest
            tally[nearest] += 1
        if row - context >= counted_from and votes[row - context] >= 0:
            tally[votes[row - context]] -= 1
    return chosen
