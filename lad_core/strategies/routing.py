"""Which concept is current, judging by a row and the rows before it. Later rows are never looked at."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit

from lad_core.detectors.nearest import NeighbourIndex
from lad_core.strategies.batch import Batch
from lad_core.strategies.scaling import Scaler

POOLED_ROWS, FEWEST_POOLED = 4096, 64  # of all concepts together, and of each
FARTHEST = 4.0  # standard deviations
VOTERS = 7
TYPICAL = 0.4  # a row's vote counts in full unless it is among this share of the loneliest in its concept
DOUBT = 0.2  # of any vote, as the row may be an anomaly that looks like another concept
SWITCH_RATES = (1.0, 0.25, 0.06, 0.015, 0.002)  # per row
MEMORY = 0.998  # of how well each rate has foretold the rows
DECIDING_ROWS = 256  # of a batch that is known to be of one concept
NEGLIGIBLE = 0.02


@dataclass(frozen=True)
class Route:
    weights: np.ndarray  # for each row and concept; 0 where that concept's expert need not be asked
    chosen: np.ndarray  # the concept that each row belongs to, if it is normal


@dataclass(frozen=True, eq=False)
class Router:
    """Nearest neighbours among the concepts' samples vote, and a forward filter weighs the votes."""

    samples: list[np.ndarray]

    def route(self, batch: Batch, context: int | None = None) -> Route:
        """`context` is how many rows a concept is taken to last; by default the rows themselves show it."""
        count, concepts = len(batch.rows), len(self.samples)
        if concepts == 1:
            return Route(np.ones((count, 1)), np.zeros(count, int))
        settled = batch.bounded and context is None
        rates = (0.0,) if settled else SWITCH_RATES if context is None else (1 / (context + 1),)
        votes, trust = self._votes(batch.rows[:DECIDING_ROWS] if settled else batch.rows)
        evidence = trust * votes * concepts + (1 - trust)
        expected = _foretell(evidence, np.array(rates))

        weights = expected * evidence
        weights /= weights.sum(axis=1, keepdims=True)
        chosen = (expected * (votes + NEGLIGIBLE)).argmax(axis=1)
        asked = ((votes > 0) | (expected > 1.5 / concepts)) & (weights > NEGLIGIBLE)
        asked[np.arange(len(chosen)), chosen] = True
        rows = np.minimum(np.arange(count), len(chosen) - 1)
        return Route((weights * asked)[rows], chosen[rows])

    def _votes(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each concept's share of a row's neighbours, and how far that is to be trusted."""
        pool = self._pool
        distances, neighbours = pool.nearest(pool.place(rows), VOTERS)
        votes = np.zeros((len(rows), len(self.samples)))
        for concept in pool.concepts[neighbours].T:
            votes[np.arange(len(rows)), concept] += 1
        votes /= np.bincount(pool.concepts)
        votes /= votes.sum(axis=1, keepdims=True)
        lonelier = np.empty(len(rows))
        for concept, usual in enumerate(pool.usual_distances):
            own = votes.argmax(axis=1) == concept
            lonelier[own] = 1 - np.searchsorted(usual, distances[own].mean(axis=1)) / (len(usual) + 1)
        return votes, (1 - DOUBT) * np.minimum(lonelier / TYPICAL, 1)[:, None]

    @cached_property
    def _pool(self) -> "Pool":
        each = max(POOLED_ROWS // len(self.samples), FEWEST_POOLED)
        return Pool([sample[:each] for sample in self.samples])


class Pool:
    """The samples together, in a space that is scaled by them alone."""

    def __init__(self, samples: list[np.ndarray]) -> None:
        rows = np.concatenate(samples)
        self.concepts = np.repeat(np.arange(len(samples)), list(map(len, samples)))
        self._scaler = Scaler.fit(rows, "standard")
        self._index = NeighbourIndex(self.place(rows))
        self.usual_distances = [
            np.sort(self.nearest(self.place(sample[: 2 * FEWEST_POOLED]), VOTERS + 1)[0][:, 1:].mean(axis=1))
            for sample in samples
        ]

    def place(self, rows: np.ndarray) -> np.ndarray:
        return self._scaler.place(rows).clip(-FARTHEST, FARTHEST)

    def nearest(self, points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        found = self._index.search(points, min(count, len(self.concepts)), lambda *pair: np.stack(pair, 1))
        return found[:, 0], found[:, 1].astype(int)


@njit("f8[:, ::1](f8[:, ::1], f8[::1])", cache=True, nogil=True)
def _foretell(evidence: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """Each concept's chance at each row, from earlier rows. Each switch rate counts by its own likelihood."""
    rows, concepts = evidence.shape
    beliefs = np.full((len(rates), concepts), 1 / concepts)
    merit, expected = np.zeros(len(rates)), np.zeros((rows, concepts))
    for row in range(rows):
        shares = np.exp(merit - merit.max())
        shares /= shares.sum()
        for which, rate in enumerate(rates):
            likelihood = 0.0
            for concept in range(concepts):
                chance = (1 - rate) * beliefs[which, concept] + rate / concepts
                expected[row, concept] += shares[which] * chance
                beliefs[which, concept] = chance * evidence[row, concept]
                likelihood += beliefs[which, concept]
            beliefs[which] /= likelihood
            merit[which] = MEMORY * merit[which] + np.log(likelihood)
    return expected
