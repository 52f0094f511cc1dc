"""From scores in time order to alarms, and to the rows that may be learned."""

from collections import deque
from dataclasses import dataclass, field

import numpy as np

from lad_core.detectors.context import Window
from lad_core.metrics import threshold


@dataclass
class Alarms:
    false_alarm_rate: float
    rule: tuple[int, int] = (1, 1)
    _past: deque[np.ndarray] = field(default_factory=lambda: deque(maxlen=14))
    _streak: int = 0
    _held: list[np.ndarray] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._window = Window(self.rule[1] - 1)

    @property
    def threshold(self) -> float | None:
        past = np.concatenate([[], *self._past])
        return threshold(past, self.false_alarm_rate) if len(past) else None

    def ruled(self, scores: np.ndarray, after_gap: np.ndarray) -> np.ndarray:
        recent, self._window = self._window.extend(scores[:, None], after_gap)
        return np.sort(recent, axis=1)[:, -self.rule[0]]

    def calibrate(self, scores: np.ndarray) -> None:
        self._past.append(scores)

    def admit(self, rows: np.ndarray, scores: np.ndarray) -> np.ndarray:
        odd = scores > (self.threshold or np.inf)
        self._streak = self._streak + 1 if len(odd) and odd.mean() > 0.25 else 0
        if not self._streak or self._streak > 3:
            self._past.append(scores)
        self._held = [*self._held, rows[odd]] if self._streak else []
        if self._streak >= 3:
            rows, self._held = np.concatenate([*self._held, rows[~odd]]), []
            return rows
        return rows[~odd]
