"""Bounded stores of earlier rows."""

import numpy as np

from lad_core.strategies.clusters import cluster
from lad_core.strategies.scaling import standardised


def pick_at_random(rows: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    return rows[rng.permutation(len(rows))[:count]]


def pick_representatives(rows: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """A sample that gives each cluster its share, and still does so when cut short."""
    rows = pick_at_random(rows, len(rows), rng)
    _, clusters = cluster(standardised(rows), 32, rounds=5, rng=rng)
    turn = np.empty(len(rows))
    for number in np.unique(clusters):
        members = np.flatnonzero(clusters == number)
        turn[members] = (np.arange(len(members)) + 0.5) / len(members)
    return rows[np.argsort(turn, kind="stable")[:count]]


class Buffer:
    """Keeps the `size` rows with the lowest priority numbers.

    Balanced: a row's number is its rank in its batch, so each batch gets an equal share.
    Reservoir: it is that rank as a fraction of the batch, jittered, so each row has an equal chance.
    """

    def __init__(
        self, size: int, rng: np.random.Generator, balanced: bool, representative: bool = False
    ) -> None:
        self._size, self._rng, self._balanced = size, rng, balanced
        self._representative = representative
        self._priority = np.empty(0)
        self.rows = np.empty((0, 0))

    def add(self, rows: np.ndarray) -> None:
        pick = pick_representatives if self._representative else pick_at_random
        picked = pick(rows, self._size, self._rng)
        priority = np.arange(len(picked)) + self._rng.random(len(picked))
        if not self._balanced:
            priority /= len(rows)
        priority = np.concatenate([self._priority, priority])
        kept = np.argsort(priority)[: self._size]
        self.rows = (np.concatenate([self.rows, picked]) if len(self.rows) else picked)[kept]
        self._priority = priority[kept]
