"""All that a strategy is ever shown, and what it answers."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True, eq=False, slots=True)
class Batch:
    """Rows, and what the setting reveals about them. Labels and withheld facts are simply not in here."""

    rows: np.ndarray
    concept: int | None = None
    bounded: bool = False  # the rows are known to belong to one concept
    in_time: bool = False  # they are a period of a series, in order
    context_columns: int = 0  # the first ones tell of earlier rows, and the rest are the row's own


@dataclass(frozen=True)
class Scores:
    """One entry per row. `experts` says which expert judged each, for a strategy that chooses."""

    values: np.ndarray
    thresholds: np.ndarray
    experts: np.ndarray | None = None
    details: dict[str, np.ndarray] = field(default_factory=dict)  # further columns for a backtest's timeline

    @property
    def flags(self) -> np.ndarray:
        return self.values > self.thresholds

    def __getitem__(self, rows: slice | np.ndarray) -> "Scores":
        experts = None if self.experts is None else self.experts[rows]
        return Scores(self.values[rows], self.thresholds[rows], experts)
