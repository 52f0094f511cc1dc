"""The backtest: learn a series' history, then judge each period, and only then learn it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Protocol

import numpy as np
import pandas as pd

from lad_core.alarms import PAST_PERIODS
from lad_core.data.series import Series
from lad_core.learner import Learner, Period
from lad_core.protocols.schedule import Schedule, after_gaps
from lad_core.strategies.batch import Scores

CALIBRATION_ROWS = 2000

Judged = dict[str, np.ndarray]  # a period's part of the timeline, by column


class Follower(Protocol):
    """A `Learner`, or a stream's `OnlineLearner`."""

    def follow(self, period: Period) -> tuple[Scores, int]: ...


@dataclass(frozen=True)
class Walk:
    """One series as a backtest delivers it."""

    series: Series
    schedule: Schedule
    feedback: bool = False

    def normal_history(self) -> pd.DataFrame:
        """What the encoder is fitted on."""
        rows = slice(self.schedule.history[0], self.schedule.history[-1])
        return self.series.values.iloc[rows][~self._anomalous(rows)]

    def history(self) -> list[Period]:
        return [self._period(slice(*edges), labelled=True) for edges in pairwise(self.schedule.history)]

    def periods(self) -> Iterator[Period]:
        return (self._period(slice(*edges), self.feedback) for edges in pairwise(self.schedule.judged))

    def after_gap(self, rows: slice) -> np.ndarray:
        first = self.schedule.history[0]
        return self._after_gap[rows.start - first : rows.stop - first]

    @cached_property
    def _after_gap(self) -> np.ndarray:
        times = self.series.roles["time"].to_numpy()[self.schedule.history[0] : self.schedule.judged[-1]]
        return after_gaps(times, self.schedule.longest_step)

    def _period(self, rows: slice, labelled: bool) -> Period:
        keep_out = self._anomalous(rows) & labelled
        labelled &= not np.isnan(self.series.roles["anomaly"].to_numpy()[rows]).any()
        return Period(self.series.values.iloc[rows], self.after_gap(rows), keep_out, labelled)

    def _anomalous(self, rows: slice) -> np.ndarray:
        return self.series.roles["anomaly"].to_numpy()[rows] == 1


def learn_history(learner: Learner, walk: Walk) -> Iterator[None]:
    """Yields after each period. The last ones are scored first, which sets the first threshold."""
    periods = walk.history()
    normal = np.array([np.count_nonzero(~period.keep_out) for period in periods])
    wanted = min(max(normal[-PAST_PERIODS:].sum(), CALIBRATION_ROWS), normal.sum() / 2)
    first_scored = max(np.searchsorted(normal.cumsum(), normal.sum() - wanted, side="right"), 1)
    for number, period in enumerate(periods):
        learner.study(period, calibrate=bool(number >= first_scored), last=number == len(periods) - 1)
        yield


def judge_periods(learner: Follower, periods: Iterator[Period]) -> Iterator[Judged]:
    return (as_judged(*learner.follow(period)) for period in periods)


def as_judged(scores: Scores, rows_learned: int = 0) -> Judged:
    judged = {"score": scores.values, "threshold": scores.thresholds, "flag": scores.flags}
    judged["learned"] = np.zeros(len(scores.values), np.int64)
    judged["learned"][-1] = rows_learned  # after the last row
    if scores.experts is not None:
        judged["concept"] = scores.experts + 1
    return judged | scores.details
