"""Compiled helpers for short vectors, where a call into BLAS would cost more than the work."""

import numpy as np
from numba import njit

# Sums may be reordered, so that they run on vector units, and divisions go unchecked.
kernel = njit(cache=True, fastmath={"reassoc", "contract"}, error_model="numpy")


@kernel
def dot(first: np.ndarray, second: np.ndarray) -> float:
    """Over the length of `second`; `first` may be longer."""
    total = 0.0
    for i in range(len(second)):
        total += first[i] * second[i]
    return total


@njit(inline="always")
def span(start: int, stop: int) -> range:
    """A range of unsigned indices: they need no test for counting from the end, so the loop is vectorised."""
    return range(np.uint64(start), np.uint64(stop))


@kernel
def copy_into(target: np.ndarray, vector: np.ndarray) -> None:
    for i in range(len(target)):
        target[i] = vector[i]
