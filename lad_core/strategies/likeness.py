"""Whether two sets of rows are of one concept, and where in a stream the concept changes."""

import numpy as np

from lad_core.strategies.scaling import standardised

COMPARED_ROWS = 128
NEIGHBOURS = 3
SHORTEST_CONCEPT = 12  # rows
ALIKE = 0.75  # the mixing above which two sets of rows are one concept
SEARCHED = 0.05  # lower still for the least of many cuts
NOISE = 3.5  # standard errors; few rows make for a noisy mixing, so the bar is lower for them


def mixing(first: np.ndarray, second: np.ndarray) -> float:
    """How often near neighbours come from the other sample: about 1 for one concept, 0 for two apart."""
    count = min(len(first), len(second), COMPARED_ROWS)
    return float(_mixing_by_cut(np.concatenate([first[:count], second[:count]]))[count])


def alike_above(first: int, second: int) -> float:
    """The mixing above which samples of these sizes are of one concept."""
    return min(ALIKE, 1 - NOISE * np.sqrt((first + second) / (NEIGHBOURS * first * second)))


def is_known(mixed: float, compared: int) -> bool:
    """Whether this mixing of two samples, each of `compared` rows, makes them one concept."""
    return mixed > max(alike_above(compared, compared), 0.5)


def find_boundary(rows: np.ndarray, earliest: int) -> int | None:
    """Where, from `earliest` on, one concept ends and another begins (after Chen and Zhang 2015)."""
    cuts = np.arange(max(earliest, SHORTEST_CONCEPT), len(rows) - SHORTEST_CONCEPT + 1)
    if not len(cuts):
        return None
    mixed = _mixing_by_cut(rows)[cuts]
    best = int(cuts[np.argmin(mixed)])
    return best if mixed.min() < alike_above(best, len(rows) - best) - SEARCHED else None


def _mixing_by_cut(rows: np.ndarray) -> np.ndarray:
    """For each cut, the neighbour links that cross it, over the number expected of shuffled rows."""
    count = len(rows)
    # Ties must not favour either side, so neighbours are looked up in a shuffled order.
    order = np.random.default_rng(0).permutation(count)
    centred = standardised(rows)[order]
    distances = (centred**2).sum(axis=1) - 2 * centred @ centred.T
    np.fill_diagonal(distances, np.inf)
    links = []
    for _ in range(min(NEIGHBOURS, count - 1)):
        nearest = distances.argmin(axis=1)
        distances[np.arange(count), nearest] = np.inf
        links.append(np.sort([order, order[nearest]], axis=0))
    starts, ends = np.concatenate(links, axis=1)
    crossing = np.cumsum(
        np.bincount(starts + 1, minlength=count) - np.bincount(ends + 1, minlength=count + 1)[:-1]
    )
    cuts = np.arange(count)
    return crossing / np.maximum(len(starts) * 2 * cuts * (count - cuts) / (count * (count - 1)), 1e-9)
