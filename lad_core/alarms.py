"""From scores in time order to alarms, and to the rows that may be learned. See docs/backtest.md."""

from dataclasses import dataclass, field

import numpy as np

from lad_core.arrays import runs_of
from lad_core.detectors.context import Window
from lad_core.metrics import threshold

FEWEST_TO_LEARN = 20  # rows; fewer wait for the next period
PAST_PERIODS = 14
PAST_ALARMS = 20  # the past is also long enough to hold this many, at the budget's rate
ENOUGH_EPISODES = 10  # above a score, for its rate to be known
TROUBLE = 0.25  # the share of a period's rows that is flagged beyond the budget
LASTING = 4  # periods of trouble in a row, after which it is the new normal
LASTING_ROWS = 200  # and never sooner
MOST_OF_BUDGET = 0.25  # what one period, or one spell of trouble, may use of the past's alarms


@dataclass
class Alarms:
    """The threshold follows the latest scores, each given before its row was learned.

    Flagged rows are not learned. While periods are in trouble their rows and scores wait. If the trouble
    passes it was a fault, and the rows are dropped; if it lasts it is a change, and they are learned.
    """

    false_alarm_rate: float
    rule: tuple[int, int] = (1, 1)
    threshold: float | None = field(default=None, init=False)
    _past: list[np.ndarray] = field(default_factory=list, init=False)
    _waiting: list[tuple[np.ndarray, np.ndarray]] = field(default_factory=list, init=False)
    _trouble: list[tuple[np.ndarray, np.ndarray]] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        self._window = Window(self.rule[1] - 1)

    def ruled(self, scores: np.ndarray, after_gap: np.ndarray) -> np.ndarray:
        """The k-th highest of the last n scores, which is above a threshold when k of them are."""
        recent, self._window = self._window.extend(scores[:, None], after_gap)
        return np.sort(recent, axis=1)[:, -self.rule[0]]

    def calibrate(self, scores: np.ndarray) -> None:
        """Take these as scores of normal rows."""
        if not len(scores):
            return
        self._past.append(scores)
        enough = PAST_ALARMS / self.false_alarm_rate
        while len(self._past) > PAST_PERIODS and sum(map(len, self._past[1:])) >= enough:
            del self._past[0]
        self.threshold = threshold_in_time(np.concatenate(self._past), self.false_alarm_rate)

    def admit(self, rows: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """The rows to learn, now that these unlabelled ones have been judged."""
        self._waiting.append((rows, scores))
        rows, scores = _joined(self._waiting)
        if len(rows) < FEWEST_TO_LEARN:
            return rows[:0]
        self._waiting, flagged = [], self._flags(scores)
        self._trouble.append((rows, scores))
        if flagged.mean() <= self.false_alarm_rate + TROUBLE:
            self.calibrate(self._without_faults(_joined(self._trouble)[1]))
            self._trouble = []
            return rows[~flagged]
        changed, _ = _joined(self._trouble)
        if len(self._trouble) < LASTING or len(changed) < LASTING_ROWS:
            return rows[:0]
        self._trouble = []
        return changed

    def _flags(self, scores: np.ndarray) -> np.ndarray:
        return scores > (np.inf if self.threshold is None else self.threshold)

    def _without_faults(self, scores: np.ndarray) -> np.ndarray:
        """Faults would lift the threshold above the next ones, so only the lowest of many alarms count."""
        past = sum(map(len, self._past))
        most = int(np.ceil(self.false_alarm_rate * max(MOST_OF_BUDGET * past, 2 * len(scores))))
        kept = np.count_nonzero(~self._flags(scores)) + most
        return scores[np.sort(np.argsort(scores, kind="stable")[:kept])]


def _joined(periods: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    rows, scores = zip(*periods, strict=True)
    return np.concatenate(rows), np.concatenate(scores)


def threshold_in_time(scores: np.ndarray, rate: float) -> float:
    """The score that later rows exceed at this rate.

    High scores come in episodes. Where too few reach the quantile, a lower one is taken, and carried on by
    an exponential tail whose scale is known only from those episodes.
    """
    share = rate
    while True:
        level = threshold(scores, share)
        episodes = len(runs_of(scores > level))
        if episodes >= ENOUGH_EPISODES or share >= 0.5:
            break
        share = min(2 * share, 0.5)
    if not episodes:
        return level
    scale, known_from = (
        np.median(scores[scores > level] - level) / np.log(2),
        max(episodes, ENOUGH_EPISODES / 2),
    )
    return float(level + scale * known_from * ((share / rate) ** (1 / known_from) - 1))
