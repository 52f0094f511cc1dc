"""Small functions of arrays that several layers need."""

import numpy as np


def spread(rows: np.ndarray) -> np.ndarray:
    """Each column's standard deviation, and exactly 0 where only rounding makes it vary."""
    deviation = rows.std(axis=0)
    return np.where(deviation > 1e-12 * np.abs(rows).max(axis=0), deviation, 0.0)


def runs_of(flags: np.ndarray, breaks: np.ndarray | None = None) -> np.ndarray:
    """The start and the stop of each run of true values. A new run begins wherever `breaks` is true."""
    joined = flags[1:] & flags[:-1]
    if breaks is not None:
        joined &= ~breaks[1:]
    starts, stops = flags & ~np.append(False, joined), flags & ~np.append(joined, False)
    return np.column_stack([np.flatnonzero(starts), np.flatnonzero(stops) + 1])


def evenly(rows: np.ndarray, most: int) -> np.ndarray:
    """At most this many of the rows, evenly spaced and in their order."""
    return rows if len(rows) <= most else rows[np.linspace(0, len(rows) - 1, most).astype(int)]


def as_bytes(rows: np.ndarray) -> np.ndarray:
    """Each row of float64 as one value, so that `np.unique` finds its copies quickly."""
    return np.ascontiguousarray(rows + 0.0).view(f"V{8 * rows.shape[1]}").ravel()  # + 0.0 mends -0.0


def is_read_only(rows: np.ndarray) -> bool:
    return rows.base is None and not rows.flags.writeable


def read_only(rows: np.ndarray) -> np.ndarray:
    """Rows that cannot change, and that are no view, which would lead back to the rest of the data."""
    if not is_read_only(rows):
        rows = np.array(rows, order="C")
        rows.flags.writeable = False
    return rows
