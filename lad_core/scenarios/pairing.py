"""λ: which group of anomalies goes with each group of normal rows."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from lad_core.params import Params


def closest(normal: np.ndarray, anomalous: np.ndarray, params: Params, seed: int) -> list[int]:
    distances = cdist(normal, anomalous)
    taken: list[int] = []
    for row in distances:
        row[taken] = np.inf
        taken.append(int(row.argmin()))
    return taken


def best_matching(normal: np.ndarray, anomalous: np.ndarray, params: Params, seed: int) -> list[int]:
    return linear_sum_assignment(cdist(normal, anomalous))[1].tolist()


def at_random(normal: np.ndarray, anomalous: np.ndarray, params: Params, seed: int) -> list[int]:
    return np.random.default_rng(seed).permutation(len(anomalous))[: len(normal)].tolist()


def in_order(normal: np.ndarray, anomalous: np.ndarray, params: Params, seed: int) -> list[int]:
    return list(range(len(normal)))
