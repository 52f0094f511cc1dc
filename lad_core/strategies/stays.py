"""Concept memory's way with a series, whose rows come in order and stay in one concept for a while."""

from dataclasses import dataclass, field

import numpy as np
from scipy.ndimage import median_filter

from lad_core.arrays import runs_of
from lad_core.strategies.sketch import Sketch

STORED_ROWS = 2000  # for each expert
FAR = 2.0  # radii
LEAP_ROWS = 4  # within which the distance triples
SHORTEST_STAY = 24  # rows


@dataclass(frozen=True)
class Store:
    """A sample of a concept's rows, in their order. A row's chance to be in it falls as one over its age.

    So it follows a drift, and yet no stretch of the past is ever quite forgotten.
    """

    rows: np.ndarray
    ages: np.ndarray = field(default_factory=lambda: np.empty(0))  # in rows of this concept
    lots: np.ndarray = field(default_factory=lambda: np.empty(0))  # drawn once for each row

    def with_rows(self, rows: np.ndarray, rng: np.random.Generator) -> "Store":
        ages = np.append(self.ages, np.zeros(len(rows))) + len(rows)
        lots = np.append(self.lots, rng.random(len(rows)))
        kept = np.sort(np.argsort(ages * lots)[:STORED_ROWS])
        return Store(np.concatenate([self.rows, rows])[kept], ages[kept], lots[kept])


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
