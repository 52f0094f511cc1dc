"""From scores in time order to alarms, and to the rows that may be learned. See docs/backtest.md."""

from dataclasses import dataclass, field

import numpy as np

from lad_core.arrays import runs_of
from lad_core.detectors.context import Window
from lad_core.metrics import threshold

FEWEST_TO_LEARN = 20  # rows; fewer wait for the next period
PAST_PERIODS = 14
PAST_ALARMS = 20  # the past is also long enough to hold this many, at the budget's rate
MOST_OF_PAST = 0.25  # of the past's alarms may come from one period, or one spell of trouble
ENOUGH_EPISODES = 10  # above a score, for its rate to be known
CLEARLY_ODD = 1.5  # times as far above the median score as one row in a hundred
DRIFT = 0.1  # the share of a period's rows, beyond the budget, whose flags tell of a small change
TROUBLE = 0.25  # the share of its rows that are clearly odd
LASTING_PERIODS, LASTING_ROWS = 4, 200  # trouble that goes on for both is the new normal

Scored = tuple[np.ndarray, np.ndarray]  # rows, and their scores


@dataclass
class Alarms:
    """The threshold follows the latest scores, each given before its row was learned.

    Flagged rows are not learned, unless many are flagged and only just. While periods are in trouble they
    wait. If the trouble passes it was a fault, and they are dropped; if it lasts, they are learned.
    """

    false_alarm_rate: float
    rule: tuple[int, int] = (1, 1)
    threshold: float = field(default=np.inf, init=False)  # until there are scores to set it from
    _clearly_odd: float = field(default=np.inf, init=False)
    _past: list[np.ndarray] = field(default_factory=list, init=False)
    _too_few: list[Scored] = field(default_factory=list, init=False)
    _trouble: list[Scored] = field(default_factory=list, init=False)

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
        past = np.concatenate(self._past)
        usual, rare = np.median(past), threshold_in_time(past, 0.01)
        self.threshold = threshold_in_time(past, self.false_alarm_rate)
        self._clearly_odd = max(usual + CLEARLY_ODD * (rare - usual), self.threshold)

    def admit(self, rows: np.ndarray, scores: np.ndarray, known_normal: bool = False) -> np.ndarray:
        """The rows to learn, now that these have been judged."""
        self._too_few.append((rows, scores))
        rows, scores = _joined(self._too_few)
        if len(rows) < FEWEST_TO_LEARN:
            return rows[:0]
        self._too_few = []
        self._trouble.append((rows, scores))
        spell_rows, spell_scores = _joined(self._trouble)
        flagged, odd = scores > self.threshold, scores > self._clearly_odd
        if odd.mean() > TROUBLE:
            if known_normal or (len(self._trouble) >= LASTING_PERIODS and len(spell_rows) >= LASTING_ROWS):
                self._trouble = []
                return spell_rows
            return rows[:0]
        self._trouble = []
        self.calibrate(self._without_faults(spell_scores))
        if known_normal:
            return rows
        return rows[~odd] if flagged.mean() > self.false_alarm_rate + DRIFT else rows[~flagged]

    def _without_faults(self, scores: np.ndarray) -> np.ndarray:
        """Faults would lift the threshold above the next ones, so only the lowest of many alarms count."""
        past = sum(map(len, self._past))
        most_alarms = int(np.ceil(self.false_alarm_rate * max(MOST_OF_PAST * past, 2 * len(scores))))
        kept = np.count_nonzero(scores <= self.threshold) + most_alarms
        return scores[np.sort(np.argsort(scores, kind="stable")[:kept])]


def _joined(periods: list[Scored]) -> Scored:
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
