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
ENOUGH_ABOVE = 100  # scores above a level, for its rate to be known
FEWEST_EPISODES = 5
CLEARLY_ODD, NEW_CONCEPT = 1.5, 3.0  # see `_far_above`
DRIFT = 0.1  # the share of a period's rows that are rare
TROUBLE = 0.25  # the share of its rows that are clearly odd
LASTING_PERIODS, LASTING_ROWS = 4, 200  # trouble that goes on for both is the new normal

Scored = tuple[np.ndarray, np.ndarray]  # rows, and their scores


@dataclass
class Alarms:
    """The threshold follows the latest scores, each given before its row was learned.

    Rare rows are not learned, unless they are many and not clearly odd: a drift. Periods that are in
    trouble wait. If the trouble passes it was a fault, and they are dropped; if it lasts, they are learned.
    """

    false_alarm_rate: float
    rule: tuple[int, int] = (1, 1)
    threshold: float = field(default=np.inf, init=False)  # until there are scores to set it from
    _rare: float = field(default=np.inf, init=False)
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

    def begin(self, periods: list[np.ndarray]) -> None:
        """Set the first threshold from the scores of normal rows in the history's last periods.

        Rows of a concept that was still new are left out: it is known by now, and they would blind it.
        """
        periods = [scores for scores in periods if len(scores)]
        if periods:
            calm = sorted(periods, key=np.median)[: (len(periods) + 1) // 2]
            novel = _far_above(np.concatenate(calm), NEW_CONCEPT)
            self._calibrate([s[s <= novel] if np.mean(s > novel) > DRIFT else s for s in periods])

    def _calibrate(self, periods: list[np.ndarray]) -> None:
        self._past += periods
        enough = PAST_ALARMS / self.false_alarm_rate
        while len(self._past) > PAST_PERIODS and sum(map(len, self._past[1:])) >= enough:
            del self._past[0]
        past = np.concatenate(self._past)
        self.threshold = threshold_in_time(past, self.false_alarm_rate)
        self._rare = max(_far_above(past, 1.0), self.threshold)
        self._clearly_odd = max(_far_above(past, CLEARLY_ODD), self.threshold)

    def admit(self, rows: np.ndarray, scores: np.ndarray, known_normal: bool = False) -> np.ndarray:
        """The rows to learn, now that these have been judged. A NaN for a score lets its row pass."""
        self._too_few.append((rows, scores))
        rows, scores = _joined(self._too_few)
        if len(rows) < FEWEST_TO_LEARN:
            return rows[:0]
        self._too_few = []
        self._trouble.append((rows, scores))
        spell_rows, spell_scores = _joined(self._trouble)
        rare, odd = scores > self._rare, scores > self._clearly_odd
        if odd.mean() > TROUBLE:
            if known_normal or (len(self._trouble) >= LASTING_PERIODS and len(spell_rows) >= LASTING_ROWS):
                self._trouble = []
                return spell_rows
            return rows[:0]
        self._trouble = []
        self._calibrate([self._without_faults(spell_scores)])
        if known_normal:
            return rows
        return rows[~odd] if rare.mean() > DRIFT else rows[~rare]

    def _without_faults(self, scores: np.ndarray) -> np.ndarray:
        """Faults would lift the threshold above the next ones, so only the lowest of many alarms count."""
        scores, past = scores[~np.isnan(scores)], sum(map(len, self._past))
        most_alarms = int(np.ceil(self.false_alarm_rate * max(MOST_OF_PAST * past, 2 * len(scores))))
        kept = np.count_nonzero(scores <= self.threshold) + most_alarms
        return scores[np.sort(np.argsort(scores, kind="stable")[:kept])]


def _joined(periods: list[Scored]) -> Scored:
    rows, scores = zip(*periods, strict=True)
    return np.concatenate(rows), np.concatenate(scores)


def _far_above(scores: np.ndarray, times: float) -> float:
    """So many times as far above the median as one row in a hundred."""
    usual = float(np.median(scores))
    return usual + times * (threshold_in_time(scores, 0.01) - usual)


def threshold_in_time(scores: np.ndarray, rate: float) -> float:
    """The score that later rows exceed at this rate.

    Where too few scores lie above the quantile, a lower one is carried on by an exponential tail. High
    scores come in episodes, and the fewer of those there are to know its scale from, the wider it is taken.
    """
    share = max(min(ENOUGH_ABOVE / len(scores), 0.5), rate)
    level = threshold(scores, share)
    if not (above := scores > level).any():
        return level
    excess = scores[above] - level
    scale = np.minimum(excess, 8 * np.median(excess)).mean()  # one wild score must not blind the learner
    episodes = max(len(runs_of(above)), FEWEST_EPISODES)
    return float(level + scale * episodes * ((share / rate) ** (1 / episodes) - 1))
