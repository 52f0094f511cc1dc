"""What a learner's lifelong ROC-AUC must exceed to show skill: a coin toss, and its placebo."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from lad_core.metrics import first_steps
from lad_core.runs.plan import Task
from lad_core.runs.results import Results
from lad_core.runs.verdict.ranking import LEVEL


@dataclass(frozen=True)
class Floor:
    value: float
    by_luck: float  # how high a learner can land with nothing to find


def coin_toss(results: Results, tasks: list[Task], candidates: int) -> Floor:
    """Its luck comes from how few test rows there are. Seeds share those, so more seeds do not lessen it."""
    counts, sequence = results.test_rows(tasks[0]), results.outline(tasks[0]).sequence
    if counts is None:
        return Floor(0.5, 0.5)
    normal, anomalies = counts.T
    cells = len(sequence) - first_steps(sequence, len(counts))
    variance = (cells / cells.sum()) ** 2 @ ((normal + anomalies + 1) / (12 * normal * anomalies))
    luck = NormalDist().inv_cdf(1 - LEVEL / max(candidates, 2)) * np.sqrt(variance)
    return Floor(0.5, min(0.5 + float(luck), 1.0))


def placebo(results: Results, tasks: list[Task], candidates: int) -> Floor | None:
    """With nothing to find, the real labels are one more deal, so the deals' spread is its luck."""
    deals = [results.outcome(task).placebo for task in tasks]
    if not all(deals):
        return None
    from scipy.special import stdtrit  # slow to load, and a ready scenario does without

    angles = np.arcsin(np.sqrt(deals))  # on this scale luck is as wide near 1 as it is near 0.5
    error = np.sqrt(angles.var(axis=1, ddof=1).mean() * (1 + 1 / angles.size))
    luck = stdtrit(angles.size - len(angles), 1 - LEVEL / max(candidates, 2)) * error
    return Floor(float(np.mean(deals)), float(np.sin(min(angles.mean() + luck, np.pi / 2)) ** 2))
