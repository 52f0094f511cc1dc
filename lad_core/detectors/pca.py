"""PCA reconstruction error."""

import numpy as np
from sklearn.decomposition import PCA

from lad_core.arrays import spread
from lad_core.detectors.base import Detector


class PcaReconstruction(Detector):
    def fit(self, rows: np.ndarray) -> None:
        self._centre = rows.mean(axis=0)
        self._components = np.zeros((0, rows.shape[1]))
        if varying := np.count_nonzero(spread(rows)):
            pca = PCA(self.params.variance, svd_solver="covariance_eigh").fit(rows - self._centre)
            # With every direction kept, every row would be rebuilt perfectly.
            self._components = pca.components_[: varying - 1]

    def score(self, rows: np.ndarray) -> np.ndarray:
        centred = rows - self._centre
        return np.linalg.norm(centred - centred @ self._components.T @ self._components, axis=1)
