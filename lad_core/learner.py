"""The thing that learns. Both protocols, the drill-down and the scoring of new rows all drive one."""

import copy
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from lad_core.alarms import FEWEST_TO_LEARN, Alarms
from lad_core.arrays import read_only
from lad_core.detectors.context import Context
from lad_core.encoding import Encoder
from lad_core.errors import LadError
from lad_core.strategies.base import Strategy
from lad_core.strategies.batch import Batch, Scores

Rows: TypeAlias = pd.DataFrame | Batch  # as the user's table has them, or already encoded


@dataclass(frozen=True)
class Period:
    """Rows that follow the last ones in time. Of their labels, only `keep_out` is ever shown."""

    rows: pd.DataFrame | np.ndarray  # as the table has them, or encoded with their gaps
    after_gap: np.ndarray
    keep_out: np.ndarray  # rows that are known to be no example of normal
    labelled: bool = False  # the others are known to be normal
    vouched: np.ndarray | bool = False  # rows that a user has called normal, whatever they score


@dataclass
class Learner:
    """An encoder, a strategy and a threshold. It is a plain value: `copy.deepcopy` gives another.

    `learn` and `score` take rows in no particular time, and go by each model's own threshold. A series is
    given period by period to `study` and then to `follow`, which go by the running threshold of `alarms`.
    """

    encoder: Encoder
    strategy: Strategy
    context: Context | None = None
    alarms: Alarms | None = None
    _last_row: np.ndarray | None = field(default=None, init=False)
    _waiting: list[np.ndarray] = field(default_factory=list, init=False)  # rows of the history
    _trials: list[np.ndarray] = field(default_factory=list, init=False)  # scores of its last periods

    def learn(self, rows: Rows) -> None:
        """Take the rows as normal."""
        self.strategy.learn(self.encode(rows))

    def score(self, rows: Rows) -> Scores | None:
        """Changes nothing. None where the strategy has no answer."""
        return self.strategy.score(self.encode(rows))

    def encode(self, rows: Rows, after_gap: np.ndarray | None = None) -> Batch:
        if isinstance(rows, Batch):
            return rows
        if self.context or self.alarms:
            encoded = self.encoder.carry_forward(rows, self._last_row)
            return Batch(self.context.extend(encoded, after_gap)[0] if self.context else encoded)
        return Batch(self.encoder.transform(rows))

    def study(self, period: Period, calibrate: bool, last: bool = False) -> None:
        """Learn a period of the history. To `calibrate`, it is scored first, as if it were new."""
        assert self.alarms
        batch, normal = self.advance(period), ~period.keep_out
        if calibrate and (scores := self.score(batch)):
            self._trials.append(self.alarms.ruled(scores.values, period.after_gap)[normal])
        if last:
            self.alarms.begin(self._trials)
            self._trials = []
        self._waiting.append(batch.rows[normal])
        # One that will never be updated is also calibrated without updates, on rows long after its fit.
        holds_back = calibrate and not self.strategy.learns_after_history
        waiting = sum(map(len, self._waiting))
        if waiting and (last or (waiting >= FEWEST_TO_LEARN and not holds_back)):
            self.learn(self.in_time(np.concatenate(self._waiting)))
            self._waiting = []

    def follow(self, period: Period) -> tuple[Scores, int]:
        """Judge a period, and only then learn from it. Also gives how many rows were learned."""
        batch, scores = self.judge(period)
        return scores, self.absorb(period, batch, scores)

    def judge(self, period: Period) -> tuple[Batch, Scores]:
        assert self.alarms
        batch = self.advance(period)
        scores = self.score(batch)
        if scores is None:
            raise LadError("The strategy gave no scores after learning the history; choose another.")
        scores = replace(scores, values=self.alarms.ruled(scores.values, period.after_gap))
        if np.isfinite(self.alarms.threshold):
            scores = replace(scores, thresholds=np.full(len(batch.rows), self.alarms.threshold))
        return batch, scores

    def absorb(self, period: Period, batch: Batch, scores: Scores) -> int:
        assert self.alarms
        if not self.strategy.learns_after_history:
            return 0
        usable, values = ~period.keep_out, np.where(period.vouched, np.nan, scores.values)
        admitted = self.alarms.admit(batch.rows[usable], values[usable], period.labelled)
        if len(admitted):
            self.learn(self.in_time(admitted))
        return len(admitted)

    def for_judging(self) -> "Learner":
        """A light copy that may judge rows, and leaves this one where it is. It must not learn."""
        twin = copy.copy(self)
        twin.alarms = copy.copy(self.alarms)
        return twin

    def advance(self, period: Period) -> Batch:
        """The period's features. The context moves on past it."""
        rows = self.encoder.carry_forward(period.rows, self._last_row)
        self._last_row = rows[-1].copy()
        if self.context:
            rows, self.context = self.context.extend(rows, period.after_gap)
        return self.in_time(rows)

    def in_time(self, features: np.ndarray) -> Batch:
        return Batch(
            read_only(features), in_time=True, context_columns=features.shape[1] - sum(self.encoder.widths)
        )
