"""The thing that learns. Both protocols, the drill-down and the scoring of new rows all drive one."""

from dataclasses import dataclass
from typing import TypeAlias

import pandas as pd

from lad_core.encoding import Encoder
from lad_core.strategies.base import Strategy
from lad_core.strategies.batch import Batch, Scores

Rows: TypeAlias = pd.DataFrame | Batch  # as the user's table has them, or already encoded


@dataclass
class Learner:
    """An encoder, and a strategy whose models carry their thresholds. `copy.deepcopy` gives another."""

    encoder: Encoder
    strategy: Strategy

    def learn(self, rows: Rows) -> None:
        """Take the rows as normal."""
        self.strategy.learn(self.encode(rows))

    def score(self, rows: Rows) -> Scores | None:
        """Changes nothing. None where the strategy has no answer."""
        return self.strategy.score(self.encode(rows))

    def encode(self, rows: Rows) -> Batch:
        return rows if isinstance(rows, Batch) else Batch(self.encoder.transform(rows))
