"""Concept memory's way with a series, whose rows come in order and stay in one concept for a while."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.ndimage import median_filter

from lad_core.arrays import evenly, runs_of
from lad_core.strategies.sketch import Sketch

STORED_ROWS = 3000  # for each expert
NEWEST_SHARE = 1 / 32  # of a full store, goes to each new period at the least, so that it follows a drift
FAR = 2.0  # radii
LEAP_ROWS = 4  # within which the distance triples
SHORTEST_STAY = 24  # rows


@dataclass(frozen=True)
class Store:
    """An even sample of a concept's rows, in their order."""

    rows: np.ndarray
    seen: int

    @classmethod
    def of(cls, rows: np.ndarray) -> Self:
        return cls(evenly(rows, STORED_ROWS), len(rows))

    def with_rows(self, rows: np.ndarray, rng: np.random.Generator) -> "Store":
        seen = self.seen + len(rows)
        new = evenly(rows, int(np.ceil(STORED_ROWS * max(len(rows) / seen, NEWEST_SHARE))))
        kept = np.sort(rng.permutation(len(self.rows))[: STORED_ROWS - len(new)])
        return Store(np.concatenate([self.rows[kept], new]), seen)


def place(rows: np.ndarray, sketches: list[Sketch]) -> tuple[np.ndarray, list[slice]]:
    """Each row's nearest concept, and the stays that begin with a leap and lie far from every concept.

    Rows that drift away, as through a day, are no such stay: they widen the concept that they came from.
    """
    distances = np.stack([sketch.score(rows) for sketch in sketches])
    radii = np.array([[sketch.radius] for sketch in sketches])
    away = median_filter((distances / radii).min(axis=0), 2 * LEAP_ROWS - 1, mode="nearest")
    leaps = away > 3 * np.append(np.ones(LEAP_ROWS), away)[: len(away)]
    stays = [
        slice(start + leaps[start:stop].argmax(), stop)
        for start, stop in runs_of(away > FAR)
        if leaps[start:stop].any()
    ]
    return distances.argmin(axis=0), stays
