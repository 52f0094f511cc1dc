"""What a strategy is. All that its author may call is listed in docs/python.md."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from lad_core.strategies.batch import Batch, Scores
from lad_core.strategies.models import Model, Models


class Strategy(ABC):
    """Decides which rows its models learn, and which model judges a row."""

    learns_after_history = True

    def __init__(self, params: Any, models: Models) -> None:
        self.params = params
        self.models = models
        self.rng = np.random.default_rng(models.seed)
        self.boundaries: list[int] = []  # changes of concept that it found itself, in rows learned

    @abstractmethod
    def learn(self, batch: Batch) -> None: ...

    @abstractmethod
    def score(self, batch: Batch) -> Scores | None:
        """Changes nothing. None where the strategy has no answer."""

    @property
    def rows_kept(self) -> int:
        """How many training rows the strategy itself still holds."""
        return 0


class OneModel(Strategy):
    """A strategy that scores with its newest model."""

    model: Model | None = None

    def score(self, batch: Batch) -> Scores | None:
        return self.model.score(batch) if self.model else None
