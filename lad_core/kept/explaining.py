"""The columns behind a kept learner's alarms, in words."""

from collections.abc import Callable

import numpy as np

from lad_core.arrays import runs_of
from lad_core.causes import shares_of_columns
from lad_core.encoding import Encoder
from lad_core.protocols.backtest import Judged

MOST_EXPLAINED = 200  # episodes in one block, the strongest
WORTH_NAMING = 0.1  # a column's share of the score


def causes(
    judged: Judged,
    rows: np.ndarray,
    usual: np.ndarray,
    score: Callable[[np.ndarray], np.ndarray],
    encoder: Encoder,
    unit: np.ndarray | float = 1.0,
) -> np.ndarray:
    """At each episode's highest row, which is set against the most similar of the `usual` ones."""
    scores, texts = judged["score"], np.full(len(rows), "", object)
    peaks = [start + scores[start:stop].argmax() for start, stop in runs_of(judged["flag"])]
    for peak in sorted(peaks, key=lambda peak: -scores[peak])[:MOST_EXPLAINED]:
        nearest = np.nansum(np.abs(usual - rows[peak]) / unit, axis=1).argmin()
        shares = shares_of_columns(score, encoder, rows[peak], usual[nearest])
        first, *others = np.argsort(-shares, kind="stable")[:3]
        named = [first, *(column for column in others if shares[column] >= WORTH_NAMING)]
        parts = [f"{encoder.codes[column].column} ({shares[column]:.0%})" for column in named]
        texts[peak] = ", ".join(parts) if shares[first] > 0 else "no single column"
    return texts
