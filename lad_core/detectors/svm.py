"""One-class SVM: fitted by scikit-learn, scored with blocked matrix products."""

import numpy as np
from sklearn.svm import OneClassSVM

from lad_core.arrays import spread
from lad_core.detectors.base import Detector
from lad_core.parallel import map_blocks

MOST_FOR_WHOLE_KERNEL = 4000  # rows; the matrix then takes 128 MB
TILE = 24  # rows; BLAS sums a ragged edge in another order, so blocks are padded to whole tiles


class OneClassSvm(Detector):
    """The score is log(offset / kernel sum): it ranks as scikit-learn does, and keeps far rows apart."""

    scores_rows_alone = True

    def fit(self, rows: np.ndarray) -> None:
        deviation = spread(rows)
        self._centre = rows.mean(axis=0)
        self._varying = deviation > 0
        self._stretch = self._kernel_stretch(rows, deviation)
        # Constant columns cannot affect the fit, and leaving them out makes it faster.
        points = self._place(rows)[:, self._varying] if self._varying.any() else np.zeros((len(rows), 1))
        svm = OneClassSVM(gamma=1.0, nu=self.params.nu)
        svm.random_state = self.seed  # it is no parameter, but left unset it draws from the global generator
        if len(rows) <= MOST_FOR_WHOLE_KERNEL:  # one matrix product beats libsvm's pair-by-pair kernel
            kernel = _extended(points) @ _product(points)
            svm.set_params(kernel="precomputed").fit(np.exp(kernel, out=kernel))
        else:
            svm.fit(points)
        self._product = _product(points[svm.support_, : self._varying.sum()])
        self._weights = svm.dual_coef_[0] / svm.offset_[0]

    def score(self, rows: np.ndarray) -> np.ndarray:
        size = TILE * int(np.clip(2**18 // len(self._weights) // TILE, 1, 32))
        return map_blocks(self._score_block, rows, size)

    def _kernel_stretch(self, rows: np.ndarray, deviation: np.ndarray) -> np.ndarray | float:
        """The factor for each column that makes the kernel exp(-distance²)."""
        gamma = self.params.gamma
        if gamma == "fit":
            unit = np.where(self._varying, deviation, np.where(self._centre == 0, 1, np.abs(self._centre)))
            return 1 / (unit * np.sqrt(max(self._varying.sum(), 1)))
        if gamma == "scale":
            return np.sqrt(1 / (rows.shape[1] * rows.var())) if rows.var() else 1.0
        return np.sqrt(1 / rows.shape[1] if gamma == "auto" else gamma)

    def _place(self, rows: np.ndarray) -> np.ndarray:
        return (rows - self._centre) * self._stretch

    def _score_block(self, rows: np.ndarray) -> np.ndarray:
        placed = np.zeros((len(rows) + -len(rows) % TILE, rows.shape[1]))
        placed[: len(rows)] = self._place(rows)
        exponents = _extended(placed[:, self._varying]) @ self._product
        # Far rows would underflow to 0 and tie, so their largest exponent is taken out first.
        shift = np.zeros(len(placed))
        far = np.flatnonzero(exponents[:, 0] < -500)
        shift[far] = exponents[far].max(axis=1)
        exponents[far] = np.maximum(exponents[far] - shift[far, None], -500)
        kernel_sum = np.exp(exponents, out=exponents) @ self._weights
        scores = (placed[:, ~self._varying] ** 2).sum(axis=1) - shift - np.log(kernel_sum)
        return scores[: len(rows)]


def _extended(points: np.ndarray) -> np.ndarray:
    return np.column_stack([points, np.ones(len(points)), (points**2).sum(axis=1)])


def _product(points: np.ndarray) -> np.ndarray:
    """`_extended(a) @ _product(b)` is minus the squared distances between the rows of a and b."""
    return np.vstack([2 * points.T, -(points**2).sum(axis=1), -np.ones(len(points))])
