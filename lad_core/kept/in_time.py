"""One series, going on from its backtest: the same periods and the same answers, in pieces of any size."""

import copy
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from lad_core.arrays import evenly
from lad_core.kept.arrivals import FAULT, NO_ROWS, VOUCHED, Rows
from lad_core.kept.explaining import causes
from lad_core.learner import Learner, Period
from lad_core.protocols.backtest import Judged, as_judged
from lad_core.protocols.schedule import after_gaps, period_edges
from lad_core.strategies.batch import Batch, Scores
from lad_core.strategies.stays import Store

USUAL_ROWS, USUAL_PER_PERIOD = 256, 32


@dataclass
class InTime:
    """A period is learned once it is whole. Until then its rows wait, and `learner` stands ahead of them."""

    learner: Learner
    period: int | str
    origin: float  # the time at which the first judged period began
    step: float  # the usual one
    longest_step: float
    before: float  # the time of the last row that `learner` has passed
    unfinished: Rows
    last_time: float
    last_rows: list[str]  # digests of the rows at that time, as a piece may end between two of them
    usual: Store  # rows that raised no alarm, to set alarms against

    def learn(self, new: Rows, explain: bool = False) -> Iterator[Judged]:
        """Judge the rows, and learn each period that they complete."""
        answered, rows = len(self.unfinished), self.unfinished + new
        self._note_end(new)
        learned_ahead = 0
        for start, stop in pairwise(period_edges(rows.times, self.period, self.origin)):
            part = rows[start:stop]
            whole = stop < len(rows) or len(part) == self.period
            self.unfinished = NO_ROWS if whole else part
            judged = self._pass(part, explain, learning=True) if whole else self._ahead()._pass(part, explain)
            if stop <= answered:  # all its rows had their answer, and only now is it known to be over
                learned_ahead = judged["learned"][-1]
                continue
            judged = {name: column[max(answered - start, 0) :] for name, column in judged.items()}
            judged["learned"][0] += learned_ahead
            learned_ahead = 0
            yield judged

    def score(self, new: Rows, explain: bool = False) -> Iterator[Judged]:
        """Only for what `frozen` gives."""
        yield self._pass(new, explain)

    def frozen(self, first_time: float) -> "InTime":
        """A copy for judging rows from this time on without learning them."""
        twin = self._ahead()
        if len(self.unfinished):
            ends = np.array([self.last_time, max(first_time, self.last_time)])
            if is_over := len(period_edges(ends, self.period, self.origin)) > 2 and isinstance(
                self.period, str
            ):
                twin = copy.deepcopy(self)
            twin._pass(self.unfinished, explain=False, learning=is_over)
        return twin

    def finish(self) -> int:
        """An input's end is no end of a period."""
        return 0

    def for_another_series(self) -> "InTime":
        return replace(
            copy.deepcopy(self), before=-np.inf, unfinished=NO_ROWS, last_time=-np.inf, last_rows=[]
        )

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

    def _pass(self, rows: Rows, explain: bool, learning: bool = False) -> Judged:
        after_gap, marks = after_gaps(rows.times, self.longest_step, self.before), rows.marks
        period = Period(rows.encoded, after_gap, marks == FAULT, not np.isnan(marks).any(), marks == VOUCHED)
        batch, scores = self.learner.judge(period)
        judged = as_judged(scores) | {"after_gap": after_gap}
        if explain:
            judged["causes"] = causes(judged, batch.rows, self.usual.rows, self._values, self.learner.encoder)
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

    def _note_end(self, new: Rows) -> None:
        end = float(new.times[-1])
        earlier = self.last_rows if end == self.last_time else []
        self.last_time, self.last_rows = end, earlier + digests(new.encoded[new.times == end])


def digests(encoded: np.ndarray) -> list[str]:
    """Rounded, so that a row is the same after a round trip through text."""
    return [hashlib.sha256(np.nan_to_num(row).astype(np.float32) + 0).hexdigest()[:12] for row in encoded]
