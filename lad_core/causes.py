"""Which columns made a learner score a row as it did."""

from collections.abc import Callable

import numpy as np

from lad_core.encoding import Encoder


def shares_of_columns(
    score: Callable[[np.ndarray], np.ndarray], encoder: Encoder, row: np.ndarray, usual: np.ndarray
) -> np.ndarray:
    """A column's part is how much the score changes when the row and a `usual` one swap that column."""
    columns = np.arange(len(encoder.codes))
    column_of = np.tile(np.repeat(columns, encoder.widths), len(row) // sum(encoder.widths))
    swapped = column_of == columns[:, None]
    scores = score(np.vstack([row, usual, np.where(swapped, usual, row), np.where(swapped, row, usual)]))
    mended, spoiled = np.split(scores[2:], 2)
    parts = np.maximum((scores[0] - mended) + (spoiled - scores[1]), 0)
    return parts / (parts.sum() or 1.0)
