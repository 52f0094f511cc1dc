"""What a strategy is, and all that it is ever shown."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from lad_core.strategies.models import Models


@dataclass(frozen=True, eq=False, slots=True, weakref_slot=True)
class Batch:
    """Rows, and what the setting reveals about them. Labels and withheld facts are simply not in here."""

    rows: np.ndarray
    concept: int | None = None
    bounded: bool = False  # the rows are known to belong to one concept


@dataclass(frozen=True)
class Scores:
    """One entry per row. `experts` says which expert judged each, for a strategy that chooses."""

    values: np.ndarray
    thresholds: np.ndarray
    experts: np.ndarray | None = None

    @property
    def flags(self) -> np.ndarray:
        return self.values > self.thresholds

    def __getitem__(self, rows: slice) -> "Scores":
        experts = None if self.experts is None else self.experts[rows]
        return Scores(self.values[rows], self.thresholds[rows], experts)


class Strategy(ABC):
    def __init__(self, params: Any, models: "Models") -> None:
        self.params = params
        self.models = models
        self.rng = np.random.default_rng(models.seed)
        self.boundaries: list[int] = []  # changes of concept that it found itself, in rows learned

    @abstractmethod
    def learn(self, batch: Batch) -> None: ...

    @abstractmethod
    def score(self, batch: Batch) -> Scores | None:
        """None where the strategy has no answer."""

    @property
    def rows_kept(self) -> int:
        """How many training rows the strategy itself still holds."""
        return 0
