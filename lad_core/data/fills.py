"""Values such as -9999, which loggers write where they have no measurement."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from lad_core.data.health import Finding
from lad_core.phrases import count, quote

MOST_NAMED = 5  # columns
# How far a value lies beyond the others, in widths of their range, before it is named.
FAR, FAR_IF_CUSTOMARY = 100, 2
_CUSTOMARY = [
    *(10**digits - less for digits in range(2, 10) for less in (1, 0.1, 0.01)),
    *(2**bits - less for bits in (15, 16, 31, 32) for less in (0, 1)),
]


def fill_findings(features: pd.DataFrame, origin: Callable[[np.ndarray], pd.DataFrame]) -> Iterator[Finding]:
    """`origin` gives the file and row of rows by their positions."""
    found = {
        name: rows
        for name, column in features.select_dtypes("number").items()
        if len(rows := _far_rows(column.to_numpy(np.float64)))
    }
    for name, rows in list(found.items())[:MOST_NAMED]:
        file, row = origin(rows[:1]).iloc[0]
        others = f" (like {count(len(rows) - 1, 'more cell')})" if len(rows) > 1 else ""
        yield Finding(
            f"{quote(name)} is {features[name].iloc[rows[0]]:.10g} in row {row:,} of {quote(file)}, "
            f"far from its other values{others}: kept, but empty the cell if it stands for a missing value.",
            warning=True,
        )
    if len(found) > MOST_NAMED:
        yield Finding(f"There are such far values in {count(len(found) - MOST_NAMED, 'more column')}.")


def _far_rows(column: np.ndarray) -> np.ndarray:
    values = np.unique(column[~np.isnan(column)])
    if len(values) < 8:  # too few to show a range
        return np.array([], int)
    spared = min(3, len(values) // 4)  # a column may have several fill values, on either side
    low, high = values[spared], values[-spared - 1]
    ends = np.concatenate([values[:spared], values[-spared:]])
    widths = np.where(np.isin(np.abs(ends), _CUSTOMARY), FAR_IF_CUSTOMARY, FAR)
    far = np.maximum(low - ends, ends - high) / widths > high - low
    return np.flatnonzero(np.isin(column, ends[far])) if far.any() else np.array([], int)
