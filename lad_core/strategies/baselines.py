"""The three yardsticks: forget everything, keep a model per concept, keep every row."""

from typing import Any

import numpy as np

from lad_core.strategies.base import Batch, Scores, Strategy
from lad_core.strategies.models import Model, Models


class OneModel(Strategy):
    """A strategy that scores with its newest model."""

    model: Model | None = None

    def score(self, batch: Batch) -> Scores | None:
        return self.model.score(batch) if self.model else None


class Naive(OneModel):
    def learn(self, batch: Batch) -> None:
        self.model = self.models.update(self.model if self.params.keep_weights else None, batch.rows)


class Cumulative(OneModel):
    _rows: np.ndarray | None = None

    def learn(self, batch: Batch) -> None:
        self._rows = batch.rows if self._rows is None else np.concatenate([self._rows, batch.rows])
        self.model = self.models.fit(self._rows)

    @property
    def rows_kept(self) -> int:
        return 0 if self._rows is None else len(self._rows)


class Mste(Strategy):
    def __init__(self, params: Any, models: Models) -> None:
        super().__init__(params, models)
        self._experts: dict[int | None, Model] = {}

    def learn(self, batch: Batch) -> None:
        self._experts[batch.concept] = self.models.update(self._experts.get(batch.concept), batch.rows)

    def score(self, batch: Batch) -> Scores | None:
        expert = self._experts.get(batch.concept)
        return expert.score(batch) if expert else None
