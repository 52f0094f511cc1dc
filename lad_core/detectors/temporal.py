"""The detector for series."""

import numpy as np

from lad_core.detectors.base import Detector
from lad_core.detectors.context import Averages
from lad_core.detectors.neighbours import NearestNeighbours
from lad_core.detectors.settings import KnnParams


class Temporal(Detector):
    context = Averages((100, 12, 3))
    scores_rows_alone = True

    def fit(self, rows: np.ndarray) -> None:
        self._knn = NearestNeighbours(KnnParams(), self.seed)
        self._rows = self._view(rows[np.random.default_rng(self.seed).permutation(len(rows))[:2048]])
        self._knn.fit(self._rows)

    def _view(self, rows: np.ndarray) -> np.ndarray:
        c, b, a, _ = np.split(rows, 4, axis=1)
        return np.hstack([a, a - b, b - c])

    def score(self, rows: np.ndarray) -> np.ndarray:
        return self._knn.score(self._view(rows))

    def held_out_scores(self, rows: np.ndarray) -> np.ndarray:
        return self._knn.held_out_scores(self._rows)
