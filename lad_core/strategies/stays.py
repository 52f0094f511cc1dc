"""Concept memory's way with a series, whose rows come in order and stay in one concept for a while."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lad_core.arrays import evenly, runs_of
from lad_core.strategies.sketch import Sketch

STORED_ROWS = 3000  # for each expert
NEWEST_SHARE = 1 / 32  # of a full store, goes to each new period at the least, so that it follows a drift
FAR = 2.0  # radii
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


def place(rows: np.ndarray, sketches: list[Sketch]) -> tuple[np.ndarray, np.ndarray]:
    """Each row's nearest concept, and the start and stop of each run of rows that are far from all."""
    if not sketches:
        return np.zeros(len(rows), int), np.array([[0, len(rows)]])
    distances = np.stack([sketch.score(rows) for sketch in sketches])
    radii = np.array([[sketch.radius] for sketch in sketches])
    # A row must be inside a concept to end a run, but the run as a whole must be far.
    ratio = (distances / radii).min(axis=0)
    runs = [run for run in runs_of(ratio > 1) if np.median(ratio[slice(*run)]) > FAR]
    return distances.argmin(axis=0), np.array(runs, int).reshape(-1, 2)
