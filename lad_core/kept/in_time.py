"""One series, going on from its backtest: the same periods and the same answers, in pieces of any size."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from lad_core.arrays import evenly
from lad_core.kept.arrivals import FAULT, NO_ROWS, VOUCHED, Rows
from lad_core.kept.end import End
from lad_core.kept.explaining import causes
from lad_core.learner import Learner, Period
from lad_core.protocols.backtest import Judged, as_judged
from lad_core.protocols.schedule import after_gaps, period_edges
from lad_core.strategies.batch import Batch, Scores
from lad_core.strategies.stays import Store

USUAL_ROWS, USUAL_PER_PERIOD = 256, 32
FAR_STEPS = 100  # gaps


@dataclass
class InTime:
    """A period is learned once it is whole. Until then its rows wait, and `learner` stands ahead of them."""

    learner: Learner
    period: int | str
    origin: float  # the time at which the first judged period began
    step: float  # the usual one
    longest_step: float
    before: float  # the time of the last row that `learner` has passed
    end: End
    usual: Store  # rows that raised no alarm, to set alarms against
    unfinished: Rows = NO_ROWS
    passing: bool = False  # the series is one file, which the run did not have

    def learn(self, new: Rows, explain: bool = False) -> Iterator[Judged]:
        """Judge the rows, and learn each period that they complete."""
        answered, rows = len(self.unfinished), self.unfinished + new
        self.end = self.end.after(new, FAR_STEPS * self.longest_step)
        learned = 0
        for start, stop in pairwise(period_edges(rows.times, self.period, self.origin)):
            part, first_new = rows[start:stop], max(answered - start, 0)
            whole = stop < len(rows) or len(part) == self.period
            self.unfinished = NO_ROWS if whole else part
            judged = (self if whole else self._ahead())._pass(part, explain, whole, first_new)
            if first_new == len(part):  # all its rows had their answer, and only now is it known to be over
                learned = judged["learned"][-1]
                continue
            judged = {name: column[first_new:] for name, column in judged.items()}
            judged["learned"][0] += learned
            learned = 0
            yield judged

    def score(self, new: Rows, explain: bool = False) -> Iterator[Judged]:
        """Only for what `frozen` gives."""
        self.end = End(float(new.times[-1]))
        yield self._pass(new, explain)

    def frozen(self, first_time: float) -> "InTime":
        """A copy for judging rows from this time on without learning them."""
        twin = self._ahead()
        if len(self.unfinished):
            ends = np.maximum.accumulate([self.unfinished.times[-1], first_time])
            is_over = isinstance(self.period, str) and len(period_edges(ends, self.period, self.origin)) > 2
            twin = copy.deepcopy(self) if is_over else twin
            twin._pass(self.unfinished, explain=False, learning=is_over)
        return twin

    def finish(self) -> int:
        """An input's end is no end of a period."""
        return 0

    def for_another_series(self, passing: bool) -> "InTime":
        anew: dict[str, Any] = {"before": -np.inf, "end": End(-np.inf), "unfinished": NO_ROWS}
        return replace(copy.deepcopy(self), **anew, passing=passing)

    @property
    def names(self) -> list[str]:
        """Of the concepts that its strategy tells apart."""
        count = getattr(self.learner.strategy, "experts_in_time", 0)
        return [f"Concept {number + 1}" for number in range(count)]

    def unlikeness(self, encoded: np.ndarray) -> float:
        """How far these rows lie from the series' latest ones."""
        latest = self.usual.rows[-USUAL_PER_PERIOD:, -encoded.shape[1] :].mean(axis=0)
        return float(np.nansum(np.abs(encoded - latest)))

    def remember(self, rows: np.ndarray) -> None:
        rng = np.random.default_rng(int(self.usual.ages.max(initial=0)))
        self.usual = self.usual.with_rows(evenly(rows, USUAL_PER_PERIOD), rng, USUAL_ROWS)

    def _ahead(self) -> "InTime":
        return replace(self, learner=self.learner.for_judging(), unfinished=NO_ROWS)

    def _pass(self, rows: Rows, explain: bool, learning: bool = False, first_new: int = 0) -> Judged:
        after_gap, marks = after_gaps(rows.times, self.longest_step, self.before), rows.marks
        period = Period(rows.encoded, after_gap, marks == FAULT, not np.isnan(marks).any(), marks == VOUCHED)
        batch, scores = self.learner.judge(period)
        judged = as_judged(scores) | {"after_gap": after_gap}
        if explain:
            new = judged | {"flag": scores.flags & (np.arange(len(rows)) >= first_new)}
            judged["causes"] = causes(new, batch.rows, self.usual.rows, self._values, self.learner.encoder)
        self.before = float(rows.times[-1])
        if learning:
            judged["learned"][-1] = self._absorb(period, batch, scores)
        return judged

    def _absorb(self, period: Period, batch: Batch, scores: Scores) -> int:
        if self.learner.strategy.learns_after_history:
            self.remember(batch.rows[(~scores.flags | period.vouched) & ~period.keep_out])
        return self.learner.absorb(period, batch, scores)

    def _values(self, rows: np.ndarray) -> np.ndarray:
        scores = self.learner.score(self.learner.in_time(rows))
        assert scores
        return scores.values
