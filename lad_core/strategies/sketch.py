"""A small summary of a concept, and the tests that compare rows with it."""

import numpy as np

from lad_core.parallel import map_blocks
from lad_core.strategies.buffers import pick_at_random
from lad_core.strategies.clusters import cluster

SAMPLE_ROWS = 512
CENTRES = 64
INSIDE = 0.9  # the share of a concept's own rows that lie within its radius
COMPARED_ROWS = 128
NEIGHBOURS = 3
SHORTEST_CONCEPT = 12  # rows
ALIKE = 0.6  # the mixing above which two sets of rows are one concept


class Sketch:
    def __init__(self, rows: np.ndarray, rng: np.random.Generator, context_columns: int = 0) -> None:
        shuffled = pick_at_random(rows, 2 * SAMPLE_ROWS, rng)
        self.sample = shuffled[:SAMPLE_ROWS].copy()
        self._own = slice(context_columns, None)  # a context lags behind a change of concept
        self._origin = self.sample[:, self._own].mean(axis=0)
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


def mixing(first: np.ndarray, second: np.ndarray) -> float:
    """How often near neighbours come from the other sample: about 1 for one concept, 0 for two apart."""
    count = min(len(first), len(second), COMPARED_ROWS)
    return float(_mixing_by_cut(np.concatenate([first[:count], second[:count]]))[count])


def find_boundary(rows: np.ndarray, earliest: int) -> int | None:
    """Where, from `earliest` on, one concept ends and another begins (after Chen and Zhang 2015)."""
    cuts = np.arange(max(earliest, SHORTEST_CONCEPT), len(rows) - SHORTEST_CONCEPT + 1)
    if not len(cuts):
        return None
    mixed = _mixing_by_cut(rows)[cuts]
    # Few rows on one side make for a noisy figure, so the bar is lower there.
    noise = np.sqrt(len(rows) / (NEIGHBOURS * cuts * (len(rows) - cuts)))
    best = int(np.argmin(mixed))
    return int(cuts[best]) if mixed[best] < min(ALIKE, 1 - 3.5 * noise[best]) else None


def _mixing_by_cut(rows: np.ndarray) -> np.ndarray:
    """For each cut, the neighbour links that cross it, over the number expected of shuffled rows."""
    count = len(rows)
    # Ties must not favour either side, so neighbours are looked up in a shuffled order.
    order = np.random.default_rng(0).permutation(count)
    centred = rows[order] - rows.mean(axis=0)
    distances = (centred**2).sum(axis=1) - 2 * centred @ centred.T
    np.fill_diagonal(distances, np.inf)
    links = []
    for _ in range(min(NEIGHBOURS, count - 1)):
        nearest = distances.argmin(axis=1)
        distances[np.arange(count), nearest] = np.inf
        links.append(np.sort([order, order[nearest]], axis=0))
    starts, ends = np.concatenate(links, axis=1)
    crossing = np.cumsum(
        np.bincount(starts + 1, minlength=count) - np.bincount(ends + 1, minlength=count + 1)[:-1]
    )
    cuts = np.arange(count)
    return crossing / np.maximum(len(starts) * 2 * cuts * (count - cuts) / (count * (count - 1)), 1e-9)
