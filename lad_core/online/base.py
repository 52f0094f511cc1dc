"""The interface of every online detector: score, learn and step."""

from abc import ABC, abstractmethod
from enum import StrEnum
from math import nan
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from lad_core.arrays import spread
from lad_core.errors import LadError
from lad_core.online.settings import RowParams

LARGEST = 1e60  # values are clipped here, so that their fourth powers stay finite


class Status(StrEnum):
    WARMING_UP = "warming up"
    NORMAL = "normal"
    ORANGE = "orange"  # an alarm that awaits its final decision
    RED = "red"
    SKIPPED = "skipped"  # the row held nothing to judge


ALARMS = (Status.ORANGE, Status.RED)


class Judgement(NamedTuple):
    """The judgement of one row. What is not known is NaN."""

    row: int
    status: Status
    score: float = nan
    threshold: float = nan
    p_value: float = nan
    settled: tuple[int, Status] | None = None  # the final decision on an earlier, orange row


class OnlineDetector(ABC):
    unjudged = 0  # this many first rows get no score, whatever they hold

    def __init__(self) -> None:
        self.seen = 0
        self.notes: dict[str, str] = {}  # what the user should know, one sentence for each cause

    @abstractmethod
    def score(self, row: ArrayLike) -> float:
        """Higher is more anomalous; NaN while nothing can be said. Changes nothing."""

    @abstractmethod
    def learn(self, row: ArrayLike) -> None:
        """Take the row as normal."""

    @abstractmethod
    def step(self, row: ArrayLike) -> Judgement:
        """Judge the row by the rows before it, then learn it."""

    @property
    @abstractmethod
    def nbytes(self) -> int:
        """The size of what the detector remembers."""

    @property
    @abstractmethod
    def needs(self) -> str:
        """What it takes to get past the warm-up, to end the sentence 'It needs ...'."""


class RowDetector(OnlineDetector):
    """A detector of feature vectors. This class checks them, collects the warm-up and fixes the scaling."""

    def __init__(self, params: RowParams, warmup: int) -> None:
        super().__init__()
        self._standardise = params.scale == "standard"
        self.unjudged = warmup
        self._waiting: list[np.ndarray] | None = []  # None once the model has started
        self._centre = self._spread = np.empty(0)

    @abstractmethod
    def _start(self, rows: np.ndarray) -> None:
        """Build the model from the scaled warm-up rows."""

    @abstractmethod
    def _score(self, row: np.ndarray) -> float: ...

    @abstractmethod
    def _step(self, row: np.ndarray) -> Judgement: ...

    @abstractmethod
    def _model_bytes(self) -> int: ...

    def _learn(self, row: np.ndarray) -> None:
        self._step(row)

    def score(self, row: ArrayLike) -> float:
        scaled = self._scaled(row)
        return self._score(scaled) if self._waiting is None else nan

    def learn(self, row: ArrayLike) -> None:
        if self._waiting is None:
            self._learn(self._scaled(row))
        else:
            self._wait(self._scaled(row), self._waiting)
        self.seen += 1

    def step(self, row: ArrayLike) -> Judgement:
        if self._waiting is not None:
            self.learn(row)
            return Judgement(self.seen - 1, Status.WARMING_UP)
        step = self._step(self._scaled(row))
        self.seen += 1
        return step

    @property
    def nbytes(self) -> int:
        return self._model_bytes() if self._waiting is None else len(self._waiting) * self._centre.nbytes

    def _restart(self) -> None:
        self._waiting = []
        self._centre, self._spread = np.zeros_like(self._centre), np.ones_like(self._spread)

    def _scaled(self, row: ArrayLike) -> np.ndarray:
        try:
            values = np.array(row, dtype=np.float64, ndmin=1)
        except (TypeError, ValueError):
            raise LadError("A row holds something that is not a number; pass numbers only.") from None
        width = len(self._centre) or values.size
        if values.shape != (width,) or not width:
            raise LadError(f"A row has shape {values.shape}; pass a flat list of {width or 'some'} numbers.")
        centre, unit = (self._centre, self._spread) if self.seen else (np.zeros(width), np.ones(width))
        if not _scale_in_place(values, centre, unit):
            raise LadError("A row holds a missing or infinite value; fill it in or leave the row out.")
        return values

    def _wait(self, row: np.ndarray, waiting: list[np.ndarray]) -> None:
        if not self.seen:
            self._centre, self._spread = np.zeros(len(row)), np.ones(len(row))
        waiting.append(row)
        if len(waiting) < self.unjudged:
            return
        rows = np.array(waiting)
        if self._standardise:
            distinct = np.unique(rows, axis=0)  # a stuck sensor must not shrink the spread
            self._centre, self._spread = distinct.mean(axis=0), spread(distinct)
            constant = self._spread == 0
            self._spread[constant] = 1.0
            if constant.any():
                self.notes["constant"] = (
                    f"{constant.sum()} of {len(constant)} features did not change during the warm-up, "
                    "so later changes in them count in their own units."
                )
        self._waiting = None
        self._start((rows - self._centre) / self._spread)


@njit(cache=True)
def _scale_in_place(values: np.ndarray, centre: np.ndarray, unit: np.ndarray) -> bool:
    for i in range(len(values)):
        if not np.isfinite(values[i]):
            return False
        values[i] = min(max((values[i] - centre[i]) / unit[i], -LARGEST), LARGEST)
    return True
