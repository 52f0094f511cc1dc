"""The detector for series. The method is in docs/backtest.md."""

import numpy as np

from lad_core import limits
from lad_core.arrays import evenly
from lad_core.detectors.base import Detector
from lad_core.detectors.context import Averages
from lad_core.detectors.nearest import NeighbourIndex
from lad_core.errors import LadError

MOST_ROWS = 3000
NEIGHBOURS = 10
FOLDS, HELD_OUT_PER_FOLD = 5, 150
SHORT_HISTORY = 500  # rows; from twice as many on, every level is trusted
LONG_HISTORY = 2000  # rows; twenty spans of the slow average
SETTLED = 30  # in a short history, a level that has crossed its median this often is half trusted
FLOOR, SHRINKAGE = 0.1, 0.2
ECHO = 6.0  # standard deviations


class Temporal(Detector):
    """A row's state is its smoothed level, a fast and a slow change of that, and the row's own jitter.

    Its residual is that state less the mean of the nearest training states. The score says how unlikely
    the residual is, going by those that each stretch of the training rows has against the others.
    """

    context = Averages((100, 10, 4))
    scores_rows_alone = True

    def fit(self, rows: np.ndarray) -> None:
        if rows.shape[1] > limits.MAX_TEMPORAL_FEATURES * self.context.blocks:
            raise LadError(f"Temporal takes at most {limits.MAX_TEMPORAL_FEATURES:,} features; use fewer.")
        states = _states(evenly(rows, MOST_ROWS))
        trust, least = _trust(states), 1e-6 * (states.var(axis=0).mean() or 1.0)
        # Neighbours are sought above all in what they tell most about.
        rough = np.mean(_across_stretches(states, trust, HELD_OUT_PER_FOLD // 3) ** 2, axis=0)
        weights = trust / np.sqrt(rough + FLOOR * rough.mean() + least)
        self._neighbours = Neighbours(states, weights)
        residuals = _across_stretches(states, weights, HELD_OUT_PER_FOLD)
        self._surprise = Surprise(residuals, trust, least, min(len(states) / LONG_HISTORY, 1.0))
        held_out = self._surprise.of(residuals)
        self._unit = float(np.median(held_out)) or 1.0
        self._held_out = held_out / self._unit

    def score(self, rows: np.ndarray) -> np.ndarray:
        return self._surprise.of(self._neighbours.residuals(_states(rows))) / self._unit

    def held_out_scores(self, rows: np.ndarray) -> np.ndarray:
        return self._held_out


class Neighbours:
    def __init__(self, states: np.ndarray, weights: np.ndarray) -> None:
        self._states = states
        self._weights = weights[: len(weights) // 4 * 3]  # jitter says nothing of where a row belongs
        self._index = NeighbourIndex(self._place(states))

    def residuals(self, states: np.ndarray) -> np.ndarray:
        count = min(NEIGHBOURS, len(self._states))
        nearest = self._index.search(self._place(states), count, lambda _, positions: positions)
        return states - sum(self._states[column] for column in nearest.T) / count

    def _place(self, states: np.ndarray) -> np.ndarray:
        return states[:, : len(self._weights)] * self._weights


class Surprise:
    """A Mahalanobis distance in which each direction has Student's tails, as heavy as its residuals show."""

    def __init__(self, residuals: np.ndarray, trust: np.ndarray, least: float, length: float) -> None:
        usual = np.median(residuals**2, axis=0) / 0.455  # a normal variable's variance, whatever the outliers
        floor = FLOOR * usual.mean() + least
        widening = floor + SHRINKAGE * usual + (usual + floor) * (1 / trust**2 - 1)
        covariance = residuals.T @ residuals / len(residuals) + np.diag(widening)
        deviations = np.sqrt(np.diag(covariance))
        variances, directions = np.linalg.eigh(covariance / np.outer(deviations, deviations))
        self._whitening = (directions / np.sqrt(variances)) @ directions.T / deviations[:, None]

        # The slow average echoes a fault long after its end, so it can add only so much.
        limit = ECHO * length * np.sqrt(np.mean(residuals**2, axis=0) + floor)
        self._limit = np.where(np.repeat([False, False, True, False], len(limit) // 4), limit, np.inf)

        squares = (residuals @ self._whitening) ** 2
        kurtosis = np.mean(squares**2, axis=0) / (np.mean(squares, axis=0) ** 2 + 1e-12)
        self._freedom = 2 + 30 / np.maximum(kurtosis - 3, 1e-3)

    def of(self, residuals: np.ndarray) -> np.ndarray:
        squares = (np.clip(residuals, -self._limit, self._limit) @ self._whitening) ** 2
        # The last term lets even one spiky column raise an alarm, once it is far enough out.
        return np.sqrt(np.sum(self._freedom * np.log1p(squares / self._freedom) + squares / 200, axis=1))


def _states(rows: np.ndarray) -> np.ndarray:
    slow, middle, level, row = np.hsplit(rows, 4)
    return np.hstack([level, level - middle, middle - slow, row - level])


def _trust(states: np.ndarray) -> np.ndarray:
    """From 0 to 1 for each part of a state. A short history does not show where a drifting column may go."""
    levels = np.hsplit(states, 4)[0]
    sides = np.sign(levels - np.median(levels, axis=0))
    crossings = np.count_nonzero(sides[1:] * sides[:-1] <= 0, axis=0).astype(float)
    settled = crossings**4 / (crossings**4 + SETTLED**4)
    level = np.maximum(settled, np.clip(len(states) / SHORT_HISTORY - 1, 0.02, 1))
    slow = level * min(len(states) / LONG_HISTORY, 1.0)
    return np.concatenate([level, np.sqrt(level), slow, np.full(len(level), 0.7)])


def _across_stretches(states: np.ndarray, weights: np.ndarray, per_fold: int) -> np.ndarray:
    """Residuals of each stretch against the rest. A row's neighbours in time would flatter it."""
    if len(states) == 1:
        return np.zeros_like(states)
    return np.vstack(
        [
            Neighbours(np.delete(states, fold, axis=0), weights).residuals(states[evenly(fold, per_fold)])
            for fold in np.array_split(np.arange(len(states)), min(FOLDS, len(states)))
        ]
    )
