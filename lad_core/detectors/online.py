"""The online models as detectors of lifelong experiments: they learn in place and are frozen for scoring."""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from lad_core.detectors.base import Detector
from lad_core.errors import LadError
from lad_core.online.base import OnlineDetector
from lad_core.online.ilof import IncrementalLof
from lad_core.online.kead import Kead
from lad_core.online.kernel_dictionary import KernelDictionary
from lad_core.online.lof_window import LofWindow
from lad_core.online.ospca import OversamplingPca
from lad_core.online.principal_direction import PrincipalDirection
from lad_core.online.scan import Scan
from lad_core.registry import Component


def row_by_row(component: Component) -> Callable[..., OnlineDetector]:
    """The class that judges a stream, for a component with the trait "online". It takes the same params."""
    adapter: Any = component.load()
    return adapter.online


def _sample(rows: np.ndarray, most: int, seed: int) -> np.ndarray:
    """A batch has no order, so a window that cannot hold it all gets a fair sample, not the batch's tail."""
    return np.ascontiguousarray(rows[np.random.default_rng(seed).permutation(len(rows))[:most]])


def _sizes(model: object) -> dict[str, tuple[int, ...]]:
    return {name: np.shape(value) for name, value in vars(model).items() if name != "params"}


class LofAdapter(Detector):
    online = IncrementalLof

    def fit(self, rows: np.ndarray) -> None:
        self.points = rows[:0]
        self.update(rows)

    def update(self, rows: np.ndarray) -> None:
        for row in _sample(np.unique(rows, axis=0), self.params.window, self.seed):
            self.window.insert(row)

    @property
    def points(self) -> np.ndarray:
        """All that it has learned: the window follows from its points and their order."""
        return self.window.points

    @points.setter
    def points(self, points: np.ndarray) -> None:
        self.window = LofWindow(points.shape[1], self.params.k, self.params.window, skip_repeats=True)
        for point in np.array(points, np.float64, order="C"):
            self.window.insert(point)

    def takes(self, width: int) -> bool:
        """Whether its arrays, as read from a file, have the sizes for rows of this width."""
        return self.points.shape[1] == width

    def score(self, rows: np.ndarray) -> np.ndarray:
        if len(self.window) == 1:  # a lone point has no density to compare with
            return np.linalg.norm(rows - self.points, axis=1)
        return self.window.score(rows)

    def held_out_scores(self, rows: np.ndarray) -> np.ndarray:
        """A stored row gets a fair score once it is not its own neighbour."""
        if len(self.window) == 1:
            return self.score(rows)
        return self.window.score(_sample(rows, self.params.window, self.seed + 1), skip_twin=True)


class KeadAdapter(Detector):
    online = Kead

    def fit(self, rows: np.ndarray) -> None:
        self.dictionary = KernelDictionary(_sample(rows, self.params.window, self.seed), self.params)
        self.update(rows)

    def update(self, rows: np.ndarray) -> None:
        for row in _sample(rows, self.params.window, self.seed):
            self.dictionary.learn(row)

    def takes(self, width: int) -> bool:
        fresh = KernelDictionary(np.zeros((1, width)), self.params)
        return _sizes(self.dictionary) == _sizes(fresh) and 0 < self.dictionary.size <= self.params.dictionary

    def score(self, rows: np.ndarray) -> np.ndarray:
        return -self.dictionary.densities(rows)

    def held_out_scores(self, rows: np.ndarray) -> np.ndarray:
        """Rows that did not fit in the window are held out already; the others lose their own share."""
        shuffled = _sample(rows, 2 * self.params.window, self.seed)
        learned, unseen = shuffled[: self.params.window], shuffled[self.params.window :]
        first = self.dictionary.learned - len(learned)
        own = [-self.dictionary.density_without_itself(row, first + i) for i, row in enumerate(learned)]
        return np.concatenate([own, self.score(unseen)])


class PcaAdapter(Detector):
    online = OversamplingPca

    def fit(self, rows: np.ndarray) -> None:
        self.model = PrincipalDirection(rows, self.params)

    def update(self, rows: np.ndarray) -> None:
        for row in _sample(rows, len(rows), self.seed):
            self.model.learn(row)

    def takes(self, width: int) -> bool:
        return _sizes(self.model) == _sizes(PrincipalDirection(np.zeros((1, width)), self.params))

    def score(self, rows: np.ndarray) -> np.ndarray:
        return self.model.scores(rows)

    def held_out_scores(self, rows: np.ndarray) -> np.ndarray:
        """One direction cannot flatter single rows, and a twin would score on another scale after updates."""
        return self.score(rows)


class ScanAdapter(Detector):
    online = Scan

    def fit(self, rows: np.ndarray) -> NoReturn:
        raise LadError("The SCAN statistic judges event times, not rows of features; use it on a stream.")

    score = fit
