"""KEAD, after Ahmed (2009): a row of low kernel density is orange at once, and red or cleared later."""

from collections import deque
from math import ceil, isnan

import numpy as np

from lad_core.online.base import Judgement, RowDetector, Status
from lad_core.online.kernel_dictionary import KernelDictionary
from lad_core.online.ranks import RecentScores
from lad_core.online.settings import KeadParams


class Kead(RowDetector):
    def __init__(self, params: KeadParams | None = None) -> None:
        self.params = params = params or KeadParams()
        nothing_to_estimate = params.scale == "none" and params.bandwidth is not None
        self._warmup = min(params.warmup, params.window)
        super().__init__(params, 1 if nothing_to_estimate else self._warmup)
        self._lag = min(params.lag, params.window - 1)
        self._recent = RecentScores(params.calibration, params.alpha)
        self._orange: deque[tuple[int, np.ndarray, float]] = deque()  # number, row and its threshold

    @property
    def needs(self) -> str:
        return f"{self._warmup + ceil(1 / self.params.alpha):,} rows; lower warmup, or raise alpha"

    def _start(self, rows: np.ndarray) -> None:
        self.dictionary = KernelDictionary(rows, self.params)
        for row in rows:
            self.dictionary.learn(row)

    def _score(self, row: np.ndarray) -> float:
        return -self.dictionary.density(self.dictionary.similarities(row))

    def _step(self, row: np.ndarray) -> Judgement:
        similarities = self.dictionary.similarities(row)
        score = -self.dictionary.density(similarities)
        self.dictionary.learn(row, similarities)
        threshold, p_value = self._recent.judge(score)
        if self.seen >= self._warmup:  # a density over fewer rows is too rough to compare with
            self._recent.add(score)
        if isnan(threshold):
            return Judgement(self.seen, Status.WARMING_UP, score)
        if score > threshold:
            self._orange.append((self.seen, row, threshold))
        status = Status.ORANGE if score > threshold else Status.NORMAL
        return Judgement(self.seen, status, score, threshold, p_value, self._settle())

    def _settle(self) -> tuple[int, Status] | None:
        if not self._orange or self._orange[0][0] + self._lag > self.seen:
            return None
        number, row, threshold = self._orange.popleft()
        still_alone = -self.dictionary.density_without_itself(row, number) > threshold
        return number, Status.RED if still_alone else Status.NORMAL

    def _model_bytes(self) -> int:
        return self.dictionary.nbytes + self._recent.nbytes
