"""Concept memory's way with a series, whose rows come in order and stay in one concept for a while."""

from dataclasses import dataclass, field

import numpy as np
from scipy.ndimage import median_filter

from lad_core.arrays import runs_of
from lad_core.parallel import map_blocks
from lad_core.strategies.batch import Batch
from lad_core.strategies.buffers import pick_at_random
from lad_core.strategies.clusters import cluster
from lad_core.strategies.models import Model, Models

STORED_ROWS = 2000  # for each expert
SKETCHED_ROWS, CENTRES = 1024, 64
INSIDE = 0.9  # the share of a concept's own rows that lie within its radius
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

    def with_rows(self, rows: np.ndarray, rng: np.random.Generator, most: int = STORED_ROWS) -> "Store":
        ages = np.append(self.ages, np.zeros(len(rows))) + len(rows)
        lots = np.append(self.lots, rng.random(len(rows)))
        kept = np.sort(np.argsort(ages * lots)[:most])
        return Store(np.concatenate([self.rows, rows])[kept], ages[kept], lots[kept])


class Sketch:
    """Centres of a concept's rows, and the radius around them that holds most of those."""

    def __init__(self, rows: np.ndarray, rng: np.random.Generator, context_columns: int) -> None:
        shuffled = pick_at_random(rows, SKETCHED_ROWS, rng)
        self._own = slice(context_columns, None)  # a context lags behind a change of concept
        self._origin = shuffled[:, self._own].mean(axis=0)
        # The radius is measured on rows that did not place the centres.
        held_out, placing = np.split(shuffled, [len(shuffled) // 4])
        centres, _ = cluster(placing[:, self._own] - self._origin, CENTRES, rounds=2)
        self._product, self._lengths = -2 * centres, (centres**2).sum(axis=1, keepdims=True)
        self.radius = (
            float(np.quantile(self._distances(held_out if len(held_out) else placing), INSIDE)) + 1e-9
        )

    def score(self, rows: np.ndarray) -> np.ndarray:
        """The distance from each row to the nearest centre."""
        return map_blocks(self._distances, rows, 1024)

    def _distances(self, rows: np.ndarray) -> np.ndarray:
        centred = rows[:, self._own] - self._origin
        nearest = (self._product @ centred.T + self._lengths).min(axis=0)
        return np.sqrt(np.maximum(nearest + np.einsum("ij,ij->i", centred, centred), 0))


class Stays:
    """A long stay far from every concept founds a new one. Other rows refresh their nearest one's model."""

    def __init__(self, models: Models, most: int, rng: np.random.Generator) -> None:
        self._models, self._most, self._rng = models, most, rng
        self._stores: list[Store] = []
        self._sketches: list[Sketch] = []
        self._undecided: list[np.ndarray] = []  # a stay that may yet become a long one
        self.experts: list[Model] = []

    @property
    def rows_kept(self) -> int:
        return sum(map(len, [*self._undecided, *(store.rows for store in self._stores)]))

    def nearest(self, rows: np.ndarray) -> np.ndarray:
        """Concepts of a series lie far apart, so any vote of earlier rows would only be late for a change."""
        return np.argmin([sketch.score(rows) for sketch in self._sketches], axis=0)

    def learn(self, batch: Batch) -> None:
        rows, self._undecided = np.concatenate([*self._undecided, batch.rows]), []
        shortest = max(SHORTEST_STAY, len(batch.rows) // 8)
        if not self.experts:
            first, rows = np.split(rows, [max(shortest, len(rows) // 2)])
            self._refresh(0, first, batch)
        while len(rows):
            nearest, stays = _place(rows, self._sketches)
            stays = stays if len(self.experts) < self._most else []
            if long := next((stay for stay in stays if stay.stop - stay.start >= shortest), None):
                self._refresh(len(self.experts), rows[long], batch)
                rows = np.delete(rows, long, axis=0)
                continue
            if stays and stays[-1].stop == len(rows):
                rows, *self._undecided = np.split(rows, [stays[-1].start])
            nearest = nearest[: len(rows)]
            for number in np.unique(nearest).tolist():
                self._refresh(number, rows[nearest == number], batch)
            return

    def _refresh(self, number: int, rows: np.ndarray, batch: Batch) -> None:
        """Fit an expert again with these rows added to its store. The next free number founds one."""
        own = slice(number, number + 1)
        store = next(iter(self._stores[own]), Store(rows[:0])).with_rows(rows, self._rng)
        self._stores[own] = [store]
        self._sketches[own] = [Sketch(store.rows, self._rng, batch.context_columns)]
        self.experts[own] = [self._models.fit(store.rows)]


def _place(rows: np.ndarray, sketches: list[Sketch]) -> tuple[np.ndarray, list[slice]]:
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
