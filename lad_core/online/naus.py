"""Naus's (1982) approximation of the scan statistic of a Poisson process."""

import math
from bisect import bisect_left
from functools import lru_cache

import numpy as np
from numba import njit

SMALLEST = 1e-300


@lru_cache(maxsize=4_096)
def burst_probability(count: int, mean: float, windows: float) -> float:
    """The chance that some window holds `count` events or more.

    `mean` events are expected in a window, and the horizon is `windows` (2 or more) windows long.
    """
    if count <= mean:
        return 1.0
    in_two, in_three = _chance_in_two_and_three_windows(count, float(mean))
    if max(in_two, in_three) >= 1:
        return 1.0
    # By logarithms of the complements, since 1 − Q2 (Q3 / Q2)^(L − 2) cancels to 0 near 1e-15.
    log_two, log_three = math.log1p(-in_two), math.log1p(-in_three)
    return max(-math.expm1(log_two + (windows - 2) * (log_three - log_two)), SMALLEST)


@lru_cache(maxsize=1_024)
def critical_count(mean: float, windows: float, alpha: float) -> int:
    """The smallest count whose probability is at most alpha."""
    lowest, span = int(mean) + 1, int(math.sqrt(mean)) + 1
    while burst_probability(lowest + span, mean, windows) > alpha:
        span *= 2
    counts = range(lowest, lowest + span + 1)
    return counts[bisect_left(counts, True, key=lambda k: burst_probability(k, mean, windows) <= alpha)]


@njit(cache=True)
def _chance_in_two_and_three_windows(k: int, mu: float) -> tuple[float, float]:
    # Masses further than this from k are too small to change any sum.
    reach = int(10 * math.sqrt(mu)) + 50
    p_k = math.exp(k * math.log(mu) - mu - math.lgamma(k + 1.0))
    if p_k < SMALLEST / 1e6:
        return 0.0, 0.0
    above, below, f = np.zeros(reach + 4), np.zeros(reach + 4), np.zeros(reach + 4)
    above[0] = below[0] = tail = p_k
    for i in range(1, reach + 4):
        above[i] = above[i - 1] * mu / (k + i)  # p(k + i)
        below[i] = below[i - 1] * max(k - i + 1, 0) / mu  # p(k − i)
        tail += above[i]
    f[1] = 1 - tail  # f[i] is F(k − i)
    for i in range(2, min(k + 1, reach + 4)):
        f[i] = f[i - 1] - below[i - 1]

    a1 = 2 * p_k * f[1] * ((k - 1) * f[2] - mu * f[3])
    a2 = 0.5 * p_k**2 * ((k - 1.0) * (k - 2) * f[3] - 2 * (k - 2) * mu * f[4] + mu**2 * f[5])
    a3 = a4 = 0.0
    for i in range(1, min(k, reach)):  # r = k − i
        a3 += above[i] * f[i + 1] ** 2
        a4 += above[i] * below[i] * ((k - i - 1) * f[i + 2] - mu * f[i + 3])
    in_two = tail * (2 - tail) + (k - 1) * p_k * below[2] + (k - 1 - mu) * p_k * f[3]
    in_three = tail * (3 - 3 * tail + tail**2) + a1 - a2 - a3 + a4
    return in_two, in_three
