"""The little that is drawn of many rows in time. `at` is each row's place on the axis, in order."""

import numpy as np
import pandas as pd

from lad_core.arrays import runs_of

BUCKETS = 450  # about one for every two pixels


def peaks(at: np.ndarray, values: np.ndarray, width: float) -> np.ndarray:
    """The row with the highest value in each stretch of this `width`. NaN is left out."""
    known = np.flatnonzero(~np.isnan(values))
    if not len(known):
        return known
    buckets = ((at[known] - at[0]) / width).astype(np.int64)
    starts = np.flatnonzero(np.diff(buckets, prepend=-1))
    highest = np.repeat(np.maximum.reduceat(values[known], starts), np.diff(starts, append=len(known)))
    found = np.flatnonzero(values[known] == highest)
    return known[found[np.diff(buckets[found], prepend=-1) > 0]]


def line(at: np.ndarray, values: np.ndarray, after_gap: np.ndarray, width: float) -> pd.DataFrame:
    """Every peak and trough, with a number for each `stretch` between the gaps wide enough to see."""
    gaps = np.flatnonzero(after_gap & (np.diff(at, prepend=at[:1]) > width))
    ends = np.concatenate([gaps - 1, gaps, np.flatnonzero(~np.isnan(values))[-1:]])
    rows = np.unique(np.concatenate([peaks(at, values, width), peaks(at, -values, width), ends]))
    stretch = np.searchsorted(gaps, rows, side="right")
    return pd.DataFrame({"at": at[rows], "y": values[rows], "stretch": stretch}).dropna()


def spans(at: np.ndarray, flags: np.ndarray, after_gap: np.ndarray, width: float) -> pd.DataFrame:
    """Where the runs of true values lie. Those too close to tell apart are joined."""
    starts, stops = runs_of(flags, after_gap).T
    apart = at[starts[1:]] - at[stops[:-1] - 1] > width
    if len(starts):
        starts, stops = starts[np.append(True, apart)], stops[np.append(apart, True)]
    return pd.DataFrame({"at": at[starts], "stop": at[stops - 1]})


def bands(at: np.ndarray, codes: np.ndarray, after_gap: np.ndarray, width: float) -> pd.DataFrame:
    """Where each `code` holds. Of codes that change faster than can be seen, a sample is shown."""
    if not len(at):
        return pd.DataFrame({"at": at, "stop": at, "code": codes})
    gap = after_gap & (np.diff(at, prepend=at[:1]) > width)
    rows = np.flatnonzero(gap | (np.diff((at - at[0]) // width, prepend=-1) > 0))
    starts = rows[gap[rows] | np.append(True, codes[rows][1:] != codes[rows][:-1])]
    stops = np.append(starts[1:] - gap[starts[1:]], len(at) - 1)
    return pd.DataFrame({"at": at[starts], "stop": at[stops], "code": codes[starts]})
