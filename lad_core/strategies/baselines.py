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
    def __init__(self, params: Any, models: Models) -> None:
        super().__init__(params, models)
        self._batches: list[np.ndarray] = []

    def learn(self, batch: Batch) -> None:
        self._batches.append(batch.rows)
        self.model = None

    def score(self, batch: Batch) -> Scores | None:
        # Joined only now: doing so for each of a stream's small batches would take quadratic time.
        if self.model is None and self._batches:
            with self.models.meter.timing("fit"):
                self.model = self.models.fit(np.concatenate(self._batches))
        return super().score(batch)

    @property
    def rows_kept(self) -> int:
        return sum(map(len, self._batches))


class Mste(Strategy):
    def __init__(self, params: Any, models: Models) -> None:
        super().__init__(params, models)
        self._experts: dict[int | None, Model] = {}

    def learn(self, batch: Batch) -> None:
        self._experts[batch.concept] = self.models.update(self._experts.get(batch.concept), batch.rows)

    def score(self, batch: Batch) -> Scores | None:
        expert = self._experts.get(batch.concept)
        return expert.score(batch) if expert else None
