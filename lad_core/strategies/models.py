"""Fitted detectors, shared among strategies: the same training rows are fitted, and scored with, once."""

import copy
import hashlib
from collections.abc import Callable
from functools import cached_property
from time import perf_counter
from typing import Any
from uuid import uuid4
from weakref import WeakValueDictionary

import numpy as np

from lad_core.detectors.base import Detector
from lad_core.errors import LadError
from lad_core.metrics import threshold
from lad_core.params import Params
from lad_core.registry import Component
from lad_core.strategies.base import Batch, Scores
from lad_core.strategies.costs import Meter, RowMemo


class _Fit:
    """One training, done when first needed."""

    detector: Detector
    held_out: np.ndarray
    seconds: float

    def __init__(self, key: bytes, rows: np.ndarray, train: Callable[[], Detector]) -> None:
        self.key = key
        self.memo = RowMemo()
        self.pending: tuple[np.ndarray, Callable[[], Detector]] | None = (rows, train)

    def run(self) -> None:
        if self.pending:
            start = perf_counter()
            rows, train = self.pending
            self.detector = train()
            self.held_out = _checked(self.detector.held_out_scores(rows))
            self.seconds, self.pending = perf_counter() - start, None


class Model:
    """One strategy's handle on a fit. It books the fit's full cost to that strategy."""

    def __init__(self, fit: _Fit, meter: Meter, false_alarm_rate: float) -> None:
        self._fit = fit
        self._meter = meter
        self._false_alarm_rate = false_alarm_rate

    @cached_property
    def detector(self) -> Any:
        if not self._fit.pending:
            self._meter.charge("fit", self._fit.seconds)
        with self._meter.timing("fit"):
            self._fit.run()
        self._meter.updates += 1
        return self._fit.detector

    @cached_property
    def threshold(self) -> float:
        return threshold(self.held_out, self._false_alarm_rate)

    @property
    def held_out(self) -> np.ndarray:
        """Scores of normal rows that the model had not seen."""
        _ = self.detector
        return self._fit.held_out

    def score(self, batch: Batch, where: np.ndarray | slice = slice(None)) -> Scores:
        detector = self.detector
        values = self._fit.memo.values(
            lambda rows: _checked(detector.score(rows), len(rows)), batch, self._meter, where
        )
        return Scores(values, np.full(len(values), self.threshold))


class Models:
    """Where a strategy gets its models: of one detector, with one seed."""

    def __init__(
        self, detector: Component, params: Params, seed: int, false_alarm_rate: float = 0.05
    ) -> None:
        self.seed = seed
        self.incremental = "incremental" in detector.traits
        self.meter = Meter()
        self._build, self._params = detector.load(), params
        self._false_alarm_rate = false_alarm_rate
        self._fits: WeakValueDictionary[bytes, _Fit] = WeakValueDictionary()

    def share(self) -> "Models":
        """For another strategy: the same fits, and a meter of its own."""
        other = object.__new__(Models)
        other.__dict__ = self.__dict__ | {"meter": Meter()}
        return other

    def fit(self, rows: np.ndarray) -> Model:
        """A model of `rows` alone. It is trained when first used, so one that is replaced unused is free."""

        def train() -> Detector:
            detector = self._build(self._params, self.seed)
            detector.fit(rows)
            return detector

        return self._model(b"", rows, train)

    def update(self, model: Model | None, rows: np.ndarray, guard: Any = None) -> Model:
        """`model` after it has gone on learning `rows`; a fresh fit where the detector cannot."""
        if model is None or not self.incremental:
            return self.fit(rows)
        before = model.detector

        def train() -> Detector:
            detector = copy.deepcopy(before)
            detector.update(rows, *([guard] if guard else []))
            return detector

        updated = self._model(model._fit.key + (uuid4().bytes if guard else b""), rows, train)
        _ = updated.detector  # now, while the guard is as the strategy meant it
        return updated

    def _model(self, parent: bytes, rows: np.ndarray, train: Callable[[], Detector]) -> Model:
        key = hashlib.sha256(parent + rows.tobytes()).digest()
        fit = self._fits.setdefault(key, _Fit(key, rows, train))
        return Model(fit, self.meter, self._false_alarm_rate)

    def __getstate__(self) -> None:
        """Other strategies' fits are no part of a learner's memory."""


def _checked(scores: Any, count: int | None = None) -> np.ndarray:
    scores = np.asarray(scores, dtype=np.float64)
    if scores.ndim != 1 or count not in (None, len(scores)) or np.isnan(scores).any():
        raise LadError("The detector did not give one number per row; try other parameters.")
    return np.clip(scores, -1e300, 1e300)
