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
SETTLED = 30  # a level that has crossed its median this often counts half
FLOOR, SHRINKAGE = 0.2, 0.1
ECHO = 2.0  # the most that the slow changes add to the squared distance, per column


class Temporal(Detector):
    """A row's state is its smoothed level, with a fast and a slow change of it.

    The score is how far that state lies from the mean of its nearest training states, in units of how far
    one stretch of the training rows lies from the others.
    """

    context = Averages((100, 10, 4))
    scores_rows_alone = True

    def fit(self, rows: np.ndarray) -> None:
        if rows.shape[1] > limits.MAX_TEMPORAL_FEATURES * self.context.blocks:
            raise LadError(f"Temporal takes at most {limits.MAX_TEMPORAL_FEATURES:,} features; use fewer.")
        states = _states(evenly(rows, MOST_ROWS))
        length = min(len(states) / LONG_HISTORY, 1.0)
        self._trust = _trust(states, length)
        self._most_slow = ECHO * length**2 * states.shape[1] / 3
        self._index = NeighbourIndex(states * self._trust)
        residuals = _across_stretches(self._index.rows)
        least = 1e-6 * (states.var(axis=0).mean() or 1.0)
        covariance = _covariance(residuals / self._trust, self._trust, least)
        self._whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T / self._trust[:, None]
        distances = self._distances(residuals)
        self._unit = float(np.median(distances)) or 1.0
        self._held_out = distances / self._unit

    def score(self, rows: np.ndarray) -> np.ndarray:
        return self._distances(_residuals(self._index, _states(rows) * self._trust)) / self._unit

    def held_out_scores(self, rows: np.ndarray) -> np.ndarray:
        return self._held_out

    def _distances(self, residuals: np.ndarray) -> np.ndarray:
        level, fast, slow = (part.sum(axis=1) for part in np.hsplit((residuals @ self._whitening) ** 2, 3))
        # The slow average echoes a fault long after its end, so it can add only so much.
        return np.sqrt(level + fast + np.minimum(slow, self._most_slow))


def _states(rows: np.ndarray) -> np.ndarray:
    slow, middle, level, _ = np.hsplit(rows, 4)
    return np.hstack([level, level - middle, middle - slow])


def _trust(states: np.ndarray, length: float) -> np.ndarray:
    """From 0 to 1 for each part of a state. A short history does not show where a drifting column may go."""
    levels = np.hsplit(states, 3)[0]
    sides = np.sign(levels - np.median(levels, axis=0))
    crossings = np.count_nonzero(sides[1:] * sides[:-1] <= 0, axis=0).astype(float)
    level = np.maximum(
        crossings**4 / (crossings**4 + SETTLED**4), np.clip(len(levels) / SHORT_HISTORY - 1, 0.02, 1)
    )
    return np.concatenate([level, np.sqrt(level), level * length])


def _residuals(index: NeighbourIndex, states: np.ndarray) -> np.ndarray:
    count = min(NEIGHBOURS, len(index.rows))
    return states - index.search(states, count, lambda _, nearest: index.rows[nearest].mean(axis=1))


def _across_stretches(states: np.ndarray) -> np.ndarray:
    """Residuals of each stretch against the rest. A row's neighbours in time would flatter it."""
    if len(states) == 1:
        return np.zeros_like(states)
    return np.vstack(
        [
            _residuals(
                NeighbourIndex(np.delete(states, fold, axis=0)), states[evenly(fold, HELD_OUT_PER_FOLD)]
            )
            for fold in np.array_split(np.arange(len(states)), min(FOLDS, len(states)))
        ]
    )


def _covariance(residuals: np.ndarray, trust: np.ndarray, least: float) -> np.ndarray:
    """Widened where a column hardly ever moves, and where it is not trusted."""
    usual = np.median(residuals**2, axis=0) / 0.455  # a normal variable's variance, whatever the outliers
    floor = FLOOR * usual.mean() + least
    widening = floor + SHRINKAGE * usual + (usual + floor) * (1 / trust**2 - 1)
    return residuals.T @ residuals / len(residuals) + np.diag(widening)
