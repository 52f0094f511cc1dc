"""Oversampling PCA on a stream. The warm-up fixes its threshold, and flagged rows are not learned."""

import numpy as np

from lad_core.online.base import Judgement, RowDetector, Status
from lad_core.online.principal_direction import PrincipalDirection
from lad_core.online.settings import OspcaParams

RIVALLED = 0.75  # the second variance as a share of the first


class OversamplingPca(RowDetector):
    def __init__(self, params: OspcaParams | None = None) -> None:
        self.params = params = params or OspcaParams()
        super().__init__(params, params.warmup)

    @property
    def needs(self) -> str:
        return f"{self.params.warmup + 1:,} rows; lower warmup"

    def refit(self) -> None:
        """Forget everything and warm up on the next rows: the way to accept a lasting change."""
        self._restart()

    def _start(self, rows: np.ndarray) -> None:
        self.model = PrincipalDirection(rows, self.params)
        # The rows dropped by cleaning count too; without them the false alarms double.
        self._threshold = float(np.quantile(self.model.scores(rows), 1 - self.params.alpha))
        self._alarms_in_a_row = 0
        if np.count_nonzero(np.ptp(rows, axis=0)) < 2:
            self.notes["blind"] = (
                "osPCA sees only a turn between features, and fewer than two varied during the warm-up, "
                "so its alarms mean nothing here; add rolling features or use another detector."
            )
        elif _lacks_a_main_direction(rows):
            self.notes["round"] = (
                "The warm-up rows have no clear main direction, so osPCA's scores are partly arbitrary and "
                "false alarms may be far above the level; use another detector."
            )

    def _score(self, row: np.ndarray) -> float:
        return self.model.scores(row[None]).item()

    def _learn(self, row: np.ndarray) -> None:
        self.model.learn(row)

    def _step(self, row: np.ndarray) -> Judgement:
        score = self._score(row)
        if score <= self._threshold:
            self._alarms_in_a_row = 0
            self.model.learn(row)
            return Judgement(self.seen, Status.NORMAL, score, self._threshold)
        self._alarms_in_a_row += 1
        if self._alarms_in_a_row == self.params.refit_after:
            self.refit()
        return Judgement(self.seen, Status.RED, score, self._threshold)

    def _model_bytes(self) -> int:
        return self.model.nbytes


def _lacks_a_main_direction(rows: np.ndarray) -> bool:
    second, first = np.linalg.eigvalsh(np.cov(rows.T))[-2:]
    return bool(second > RIVALLED * first)
