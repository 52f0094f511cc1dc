"""A detector's first use in a process imports and compiles, so it is made on generated rows, untimed."""

import copy

import numpy as np

from lad_core.arrays import read_only
from lad_core.parallel import using_threads
from lad_core.strategies.models import Models

ROWS, COLUMNS = 64, 3

_looks_ahead: dict[tuple[object, str], bool] = {}


def rehearse(models: Models) -> bool:
    """Whether a row's score turned out to depend on later rows that are scored with it."""
    key = models.component.target, models.params.model_dump_json()
    if key not in _looks_ahead:
        built_in = str(models.component.target).startswith("lad_core.")
        briefly = {"epochs": 1, "min_steps": 1} if built_in and "neural" in models.component.traits else {}
        detector = models.component.load()(models.params.model_copy(update=briefly), models.seed)
        if built_in and detector.scores_rows_alone:  # it was compiled on import
            return False
        train, test = map(read_only, np.random.default_rng(0).normal(size=(2, ROWS, COLUMNS * models.blocks)))
        changed = read_only(np.vstack([test[: ROWS // 2], 3 * test[ROWS // 2 :] + 1]))
        try:
            with using_threads(1):
                detector.fit(train)
                first, again, second = (
                    np.asarray(copy.deepcopy(detector).score(rows))[: ROWS // 2]
                    for rows in (test, test, changed)
                )
            _looks_ahead[key] = np.allclose(first, again, rtol=1e-4) and not np.allclose(
                first, second, rtol=1e-4
            )
        except Exception:  # it may need more rows, or other ones; a real fault shows again on the real rows
            _looks_ahead[key] = False
    return _looks_ahead[key]
