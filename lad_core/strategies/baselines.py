"""The yardsticks: forget everything, keep every row, never update, keep a model per concept."""

from typing import Any

import numpy as np

from lad_core.strategies.base import OneModel, Strategy
from lad_core.strategies.batch import Batch, Scores
from lad_core.strategies.models import Model, Models


class Naive(OneModel):
    def learn(self, batch: Batch) -> None:
        earlier = self.model if self.params.keep_weights else None
        self.model = self.models.update(earlier, batch.rows)


class Cumulative(OneModel):
    def __init__(self, params: Any, models: Models) -> None:
        super().__init__(params, models)
        self._batches: list[np.ndarray] = []

    def learn(self, batch: Batch) -> None:
        self._batches.append(batch.rows)
        self.model = self.models.fit(*self._batches)

    @property
    def rows_kept(self) -> int:
        return sum(map(len, self._batches))


class Frozen(Cumulative):
    """Learns a series' history or a scenario's first batch, and nothing more."""

    learns_after_history = False

    def learn(self, batch: Batch) -> None:
        if batch.in_time or self.model is None:
            super().learn(batch)


class Mste(Strategy):
    def __init__(self, params: Any, models: Models) -> None:
        super().__init__(params, models)
        self._experts: dict[int | None, Model] = {}

    def learn(self, batch: Batch) -> None:
        self._experts[batch.concept] = self.models.update(self._experts.get(batch.concept), batch.rows)

    def score(self, batch: Batch) -> Scores | None:
        expert = self._experts.get(batch.concept)
        return expert.score(batch) if expert else None
