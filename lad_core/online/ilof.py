"""Incremental LOF on a stream: a row's score is its LOF in the window that it has just joined."""

from math import isnan, nan

import numpy as np

from lad_core.online.base import Judgement, RowDetector, Status
from lad_core.online.lof_window import LofWindow
from lad_core.online.ranks import RecentScores
from lad_core.online.settings import IlofParams

BESIDE_A_PILE = 1e7  # a factor this large comes from the density of more than k identical rows


class IncrementalLof(RowDetector):
    def __init__(self, params: IlofParams | None = None) -> None:
        self.params = params = params or IlofParams()
        super().__init__(params, params.warmup if params.scale == "standard" else 1)
        self._skip_repeats = params.repeats == "skip" or (params.repeats == "auto" and params.scale != "none")
        self._recent = RecentScores(params.calibration, params.alpha)
        self._last_slot = -1
        self._episode: list[float] = []

    @property
    def needs(self) -> str:
        rows = max(self.unjudged, self.params.k) + int(np.ceil(1 / self.params.alpha))
        different = f", {self.params.k + 1} of them different" if self._skip_repeats else ""
        return f"{rows:,} rows{different}; lower warmup or k, or raise alpha"

    def _start(self, rows: np.ndarray) -> None:
        self.window = LofWindow(rows.shape[1], self.params.k, self.params.window, self._skip_repeats)
        for row in rows:
            self.window.insert(row)

    def _score(self, row: np.ndarray) -> float:
        return self.window.score(row[None]).item() if len(self.window) > self.params.k else nan

    def _step(self, row: np.ndarray) -> Judgement:
        slot = self.window.insert(row)
        stuck, self._last_slot = slot == self._last_slot, slot
        if len(self.window) <= self.params.k:
            return Judgement(self.seen, Status.WARMING_UP)
        score = self.window.factor(slot)
        threshold, p_value = self._recent.judge(score)
        if not stuck:  # a stuck sensor must not flood the calibration either
            self._calibrate(score, alarm=score > threshold)
        if score > BESIDE_A_PILE and not self._skip_repeats:
            self.notes["repeats"] = (
                "Some scores are huge, as happens beside more than k identical rows; "
                "set repeats to 'skip' to store such rows once."
            )
        status = Status.WARMING_UP if isnan(threshold) else Status.RED if score > threshold else Status.NORMAL
        return Judgement(self.seen, status, score, threshold, p_value)

    def _calibrate(self, score: float, alarm: bool) -> None:
        """A run of alarms counts once, when it ends.

        A change of regime gives about k high scores, which would otherwise hide every anomaly after it.
        """
        if alarm and len(self._episode) < 2 * self.params.k:
            self._episode.append(score)
            return
        if self._episode:
            self._recent.add(max(self._episode))
            self._episode.clear()
        self._recent.add(score)

    def _model_bytes(self) -> int:
        return self.window.nbytes + self._recent.nbytes
