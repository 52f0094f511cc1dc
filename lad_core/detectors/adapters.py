"""Other libraries' estimators as detectors."""

import inspect
import random
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from importlib import import_module
from types import SimpleNamespace
from typing import Any

import numpy as np
from sklearn.base import clone
from threadpoolctl import ThreadpoolController

from lad_core.detectors import PYOD_MODULES
from lad_core.detectors.base import Detector
from lad_core.errors import LadError
from lad_core.params import Params

_global_generators = threading.RLock()
_thread_pools = ThreadpoolController().select(user_api="openmp")


@contextmanager
def _seeded_globals(seed: int) -> Iterator[None]:
    """Foreign code draws from, and reseeds, the global generators: lend them out and put them back."""
    torch = sys.modules.get("torch")
    with _global_generators, warnings.catch_warnings(action="ignore"):
        python_state, numpy_state = random.getstate(), np.random.get_state()
        random.seed(seed)
        np.random.seed(seed)
        if torch:
            torch_state = torch.get_rng_state()
            torch.default_generator.manual_seed(seed)
        try:
            yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)
            if torch:
                torch.set_rng_state(torch_state)


class Foreign(Detector):
    """Wraps an estimator. Its `params` is a function from (seed, feature count) to a fresh estimator."""

    def fit(self, rows: np.ndarray) -> None:
        with _seeded_globals(self.seed):
            self._estimator = self.params(self.seed, rows.shape[1])
            with self._threads():
                self._estimator.fit(rows.copy())

    def score(self, rows: np.ndarray) -> np.ndarray:
        estimator, rows = self._estimator, rows.copy()
        with _seeded_globals(self.seed), self._threads():
            if hasattr(estimator, "decision_scores_"):  # pyod: higher is more anomalous
                return estimator.decision_function(rows)
            for method in ("score_samples", "decision_function"):  # scikit-learn: higher is more normal
                if hasattr(estimator, method):
                    return -np.asarray(getattr(estimator, method)(rows))
            return estimator.score(rows)

    def _threads(self) -> AbstractContextManager[Any]:
        """scikit-learn breaks ties among neighbours by its thread count, so that count is fixed.

        At two, LOF equals pyCLAD's on a two-core machine in every digit.
        """
        return _thread_pools.limit(limits=2) if hasattr(self._estimator, "n_neighbors") else nullcontext()


def copies_of(estimator: Any, params: Params, seed: int) -> Detector:
    """A detector that fits copies of `estimator`, and leaves the original alone."""
    return Foreign(partial(_fresh_copy, estimator), seed)


def _fresh_copy(estimator: Any, seed: int, features: int) -> Any:
    copy = clone(estimator, safe=False)
    own = copy.get_params(deep=False) if hasattr(copy, "get_params") else {}
    if own.get("random_state", 0) is None:
        copy.set_params(random_state=seed)
    if own.get("novelty") is False:  # scikit-learn's LOF scores new rows only in this mode
        copy.set_params(novelty=True)
    return copy


def _from_pyod(name: str) -> Callable[[Params, int], Detector]:
    def build(params: Params, seed: int) -> Detector:
        estimator_class = getattr(import_module(f"pyod.models.{PYOD_MODULES[name]}"), name)
        accepted = inspect.signature(estimator_class).parameters
        given = params.model_dump()
        if unknown := [key for key in given if key not in accepted]:
            raise LadError(f"pyod:{name}: unknown key '{unknown[0]}'; use one of: {', '.join(accepted)}.")

        def fresh(seed: int, features: int) -> Any:
            ours = {"random_state": seed, "n_features": features, "verbose": 0}
            return estimator_class(**{key: ours[key] for key in ours if key in accepted} | given)

        return Foreign(fresh, seed)

    return build


pyod = SimpleNamespace(**{name: _from_pyod(name) for name in PYOD_MODULES})
