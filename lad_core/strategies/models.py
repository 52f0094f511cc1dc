"""Fitted detectors, and how a strategy gets them."""

import copy
from typing import Any, Protocol

import numpy as np

from lad_core.errors import LadError
from lad_core.metrics import threshold
from lad_core.params import Params
from lad_core.registry import Component
from lad_core.strategies.batch import Batch, Scores

ALL = slice(None)


class Scorer(Protocol):
    def score(self, rows: np.ndarray) -> np.ndarray: ...


class Model:
    """A fitted detector with its threshold. It never changes: learning more gives another model."""

    def __init__(self, detector: Any, held_out: np.ndarray, false_alarm_rate: float) -> None:
        self.detector = detector
        self.held_out = held_out  # scores of normal rows that it had not seen
        self.threshold = threshold(held_out, false_alarm_rate)

    def score(self, batch: Batch, where: np.ndarray | slice = ALL) -> Scores:
        rows = batch.rows[where]
        values = checked(self.detector.score(rows), len(rows))
        return Scores(values, np.full(len(values), self.threshold))


class Models:
    """Fits one detector with one seed. A run hands strategies a subclass that shares and times the work."""

    def __init__(
        self, detector: Component, params: Params, seed: int, false_alarm_rate: float = 0.05
    ) -> None:
        self.component = detector
        self.params = params
        self.seed = seed
        self.false_alarm_rate = false_alarm_rate
        self.incremental = "incremental" in detector.traits

    def fit(self, *parts: np.ndarray) -> Model:
        """A model of these rows alone."""
        rows = parts[0] if len(parts) == 1 else np.concatenate(parts)
        detector = self.component.load()(self.params, self.seed)
        detector.fit(rows)
        return self._with_threshold(detector, rows)

    def update(self, model: Model | None, rows: np.ndarray, guard: Any = None) -> Model:
        """`model` after it has gone on learning `rows`; a fresh fit where the detector cannot go on."""
        if model is None or not self.incremental:
            return self.fit(rows)
        detector = copy.deepcopy(model.detector)
        if guard:
            detector.update(rows, guard)
        else:
            detector.update(rows)
        return self._with_threshold(detector, rows)

    def score_with(self, scorer: Scorer, batch: Batch) -> np.ndarray:
        """For a strategy's own measures of rows, which a run then works out only once."""
        return scorer.score(batch.rows)

    def _with_threshold(self, detector: Any, rows: np.ndarray) -> Model:
        return Model(detector, checked(detector.held_out_scores(rows)), self.false_alarm_rate)


def checked(scores: Any, count: int | None = None) -> np.ndarray:
    scores = np.asarray(scores, dtype=np.float64)
    if scores.ndim != 1 or count not in (None, len(scores)) or np.isnan(scores).any():
        raise LadError("The detector did not give one number per row; try other parameters.")
    return np.clip(scores, -1e300, 1e300)
