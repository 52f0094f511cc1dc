"""A stream's rows on their way to an online detector: gaps are filled, and rolling features added."""

import numpy as np
from numba import njit

from lad_core.online.base import LARGEST


@njit(cache=True)
def carry_forward(values: np.ndarray, latest: np.ndarray) -> int:
    """Update `latest`. Returns how many values were missing, or -1 if that leaves nothing to judge."""
    missing, unknown = 0, False
    for i in range(len(values)):
        if np.isfinite(values[i]):
            latest[i] = min(max(values[i], -LARGEST), LARGEST)
        else:
            missing += 1
            unknown |= np.isnan(latest[i])
    return -1 if unknown or missing == len(values) else missing


@njit(cache=True)
def with_rolling_features(row: np.ndarray, recent: np.ndarray, number: int) -> np.ndarray:
    """The row, its distance from the mean of the rows before it, and their spread."""
    length, width = recent.shape
    result = np.empty(3 * width)
    for i in range(width):
        mean = squares = 0.0
        for earlier in range(length):
            mean += recent[earlier, i] - row[i]  # relative to the row, so that a flat stretch gives exactly 0
        mean /= length
        for earlier in range(length):
            squares += (recent[earlier, i] - row[i] - mean) ** 2
        result[i], result[width + i], result[2 * width + i] = row[i], -mean, np.sqrt(squares / length)
        recent[number % length, i] = row[i]
    return result
