"""Fitted detectors, and how a strategy gets them."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from lad_core.errors import LadError
from lad_core.metrics import threshold
from lad_core.params import Params
from lad_core.registry import Component
from lad_core.strategies.batch import Batch, Scores
from lad_core.strategies.scaling import ModelScaling, Scaler, lone_movers

ALL = slice(None)
LIFT = 4.0  # times as far as the highest held-out score lies above their median


class Model:
    """A fitted detector with its scaler and threshold. It never changes: learning more gives another."""

    def __init__(
        self, detector: Any, scaler: Scaler | None, rows: np.ndarray, false_alarm_rate: float
    ) -> None:
        """`detector` has just learned `rows`."""
        self.detector = detector
        self.scaler = scaler
        held_out = checked(detector.held_out_scores(self.place(rows)))
        self._usual = float(np.median(held_out))
        self._lift = LIFT * (held_out.max() - self._usual or 1.0)
        if scaler and scaler.scaling != "none":
            movers = round(len(held_out) * lone_movers(rows[:, -len(scaler.unit) :]))
            held_out[:movers] = self._lifted(held_out[:movers])
        self.held_out = held_out  # scores of normal rows that it had not seen
        self.threshold = threshold(held_out, false_alarm_rate)

    def place(self, rows: np.ndarray) -> np.ndarray:
        """Training rows as the detector takes them."""
        return _placed(self.scaler, rows)

    def values(self, rows: np.ndarray) -> np.ndarray:
        """A row that moves a column which was constant ranks first, whatever the detector makes of it."""
        if self.scaler is None:
            return checked(self.detector.score(rows), len(rows))
        values = checked(self.detector.score(self.scaler.place(rows)), len(rows))
        return np.where(self.scaler.moves_a_constant(rows), self._lifted(values), values)

    def score(self, batch: Batch, where: np.ndarray | slice = ALL) -> Scores:
        values = self.values(batch.rows[where])
        return Scores(values, np.full(len(values), self.threshold))

    def _lifted(self, values: np.ndarray) -> np.ndarray:
        return np.maximum(values, self._usual) + self._lift


@dataclass
class Models:
    """Fits one detector with one seed. A run hands strategies a subclass that shares and times the work."""

    component: Component
    params: Params
    seed: int
    false_alarm_rate: float = 0.05
    scaling: ModelScaling | None = None  # None where the encoder has done it, for all models alike
    blocks: int = 1  # of the context that rows come with

    @property
    def incremental(self) -> bool:
        return "incremental" in self.component.traits

    def fit(self, *parts: np.ndarray) -> Model:
        """A model of these rows alone."""
        rows = parts[0] if len(parts) == 1 else np.concatenate(parts)
        scaler = Scaler.fit(rows, self.scaling, self.blocks, self.incremental) if self.scaling else None
        detector = self.component.load()(self.params, self.seed)
        detector.fit(_placed(scaler, rows))
        return Model(detector, scaler, rows, self.false_alarm_rate)

    def update(self, model: Model | None, rows: np.ndarray, guard: Any = None) -> Model:
        """`model` after it has gone on learning `rows`; a fresh fit where the detector cannot go on."""
        if model is None or not self.incremental:
            return self.fit(rows)
        detector, scaler = copy.deepcopy(model.detector), model.scaler.widened(rows) if model.scaler else None
        placed = _placed(scaler, rows)
        if guard:
            detector.update(placed, guard)
        else:
            detector.update(placed)
        return Model(detector, scaler, rows, self.false_alarm_rate)


def _placed(scaler: Scaler | None, rows: np.ndarray) -> np.ndarray:
    return scaler.place_for_training(rows) if scaler else rows


def checked(scores: Any, count: int | None = None) -> np.ndarray:
    scores = np.asarray(scores, dtype=np.float64)
    if scores.ndim != 1 or count not in (None, len(scores)) or np.isnan(scores).any():
        raise LadError("The detector did not give one number per row; try other parameters.")
    return np.clip(scores, -1e300, 1e300)
