"""What a detector is."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

FOLDS = 5
ENOUGH_HELD_OUT = 100
MOST_HELD_OUT = 1000


class Detector(ABC):
    """Learns what is normal from float64 rows, without labels."""

    # True promises that a row gets the same score whatever is scored with it or before it.
    # A run then scores each row once for all the strategies that share this fit.
    scores_rows_alone = False

    def __init__(self, params: Any, seed: int) -> None:
        self.params = params
        self.seed = seed

    @abstractmethod
    def fit(self, rows: np.ndarray) -> None:
        """Learn from scratch."""

    @abstractmethod
    def score(self, rows: np.ndarray) -> np.ndarray:
        """One score per row. Higher is more anomalous."""

    def update(self, rows: np.ndarray) -> None:
        """Go on learning. Only detectors with the trait "incremental" are asked to."""
        raise NotImplementedError

    def held_out_scores(self, rows: np.ndarray) -> np.ndarray:
        """Scores of the rows just learned, as a model that had not seen them would give.

        Thresholds come from these, because a model flatters its own training rows. This way works for any
        detector: a twin is fitted without a fold and scores it. Override it where there is a cheaper one.
        """
        order = np.random.default_rng(self.seed).permutation(len(rows))
        scores: list[float] = []
        for fold in np.array_split(order, min(FOLDS, len(rows))):
            held_out = fold[:MOST_HELD_OUT]
            twin = type(self)(self.params, self.seed)
            twin.fit(np.delete(rows, held_out, axis=0))
            scores.extend(twin.score(rows[held_out]))
            if len(scores) >= ENOUGH_HELD_OUT:
                break
        return np.array(scores)
