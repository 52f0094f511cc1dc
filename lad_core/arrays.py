"""Small functions of arrays that several layers need."""

import numpy as np


def spread(rows: np.ndarray) -> np.ndarray:
    """Each column's standard deviation, and exactly 0 where only rounding makes it vary."""
    deviation = rows.std(axis=0)
    return np.where(deviation > 1e-12 * np.abs(rows).max(axis=0), deviation, 0.0)


def runs_of(flags: np.ndarray) -> np.ndarray:
    """The start and the stop of each run of true values."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def is_read_only(rows: np.ndarray) -> bool:
    return rows.base is None and not rows.flags.writeable


def read_only(rows: np.ndarray) -> np.ndarray:
    """Rows that cannot change, and that are no view, which would lead back to the rest of the data."""
    if not is_read_only(rows):
        rows = np.array(rows, order="C")
        rows.flags.writeable = False
    return rows
