"""A rough, quick k-means for the summaries that strategies keep."""

import warnings

import numpy as np
from scipy.cluster.vq import kmeans2


def cluster(
    rows: np.ndarray, most: int, rounds: int, rng: np.random.Generator | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The centres, and each row's cluster. Without `rng`, the first rows are the starting centres."""
    with warnings.catch_warnings(action="ignore"):  # an empty cluster keeps its starting row
        if rng is None:
            return kmeans2(rows, rows[:most].copy(), iter=rounds, minit="matrix")
        return kmeans2(rows, min(most, len(rows)), iter=rounds, minit="points", rng=rng)
