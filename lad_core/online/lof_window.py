"""The local outlier factor over a window whose points come and go (Pokrajac, Lazarevic and Latecki 2007).

Only the neighbour lists are kept up to date; densities are worked out when a score is asked for. Each list
holds up to 2k points, so a deletion seldom forces a new search and no distance matrix is needed.
"""

from collections import deque
from typing import NamedTuple

import numpy as np
from numba import njit

EMPTY = -1
TINY = 1e-10  # added to each mean reach, as scikit-learn does


class _Lists(NamedTuple):
    """A slot for each point, and a last one in which a query is worked out."""

    points: np.ndarray  # feature by slot, so that the distances to all slots are one vector loop
    arrival: np.ndarray  # breaks ties between equal distances; EMPTY in a free slot
    neighbours: np.ndarray  # slots, nearest first
    distances: np.ndarray
    lengths: np.ndarray
    bounds: np.ndarray  # no point missing from a list is nearer than this


class LofWindow:
    def __init__(self, features: int, k: int, size: int, skip_repeats: bool = False) -> None:
        self.k = k
        self.skip_repeats = skip_repeats
        self._inserted = 0
        self._slots: deque[int] = deque()  # oldest first
        self._free = list(range(size))
        self._lists = _Lists(
            np.zeros((features, size + 1)),
            np.full(size + 1, EMPTY, dtype=np.int64),
            np.zeros((size + 1, 2 * k), dtype=np.int32),
            np.zeros((size + 1, 2 * k)),
            np.zeros(size + 1, dtype=np.int64),
            np.zeros(size + 1),
        )

    def __len__(self) -> int:
        return len(self._slots)

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self._lists)

    @property
    def points(self) -> np.ndarray:
        """Oldest first."""
        return self._lists.points[:, list(self._slots)].T

    def insert(self, point: np.ndarray) -> int:
        """Add the point, in place of the oldest if the window is full. Returns its slot, or its twin's."""
        distances = _distances(self._lists, point)
        if self.skip_repeats and distances[twin := int(distances.argmin())] == 0:
            return twin
        if not self._free:
            distances[self._slots[0]] = np.inf
            self.delete(0)
        slot = self._free.pop()
        _insert(self._lists, slot, self._inserted, point, distances)
        self._slots.append(slot)
        self._inserted += 1
        return slot

    def delete(self, position: int) -> None:
        """Remove a point; position 0 is the oldest."""
        slot = self._slots[position]
        del self._slots[position]
        _delete(self._lists, slot, self.k)
        self._free.append(slot)

    def factor(self, slot: int) -> float:
        return _factor(self._lists, slot, self._usable_k())

    def factors(self) -> np.ndarray:
        """The LOF of each point in the window, oldest first."""
        return np.array([self.factor(slot) for slot in self._slots])

    def score(self, queries: np.ndarray, skip_twin: bool = False) -> np.ndarray:
        """The LOF of points that stay outside the window (scikit-learn's novelty mode).

        With `skip_twin`, a stored point identical to a query does not count as its neighbour.
        """
        return _score(
            self._lists, np.array(queries, dtype=np.float64, order="C"), self._usable_k(), skip_twin
        )

    def _usable_k(self) -> int:
        return max(1, min(self.k, len(self) - 1))


@njit(cache=True)
def _distances(lists: _Lists, point: np.ndarray) -> np.ndarray:
    """From coordinate differences in a fixed order: exact on offset data, and the same in both directions."""
    points, arrival = lists.points, lists.arrival
    result = np.zeros(len(arrival))
    for feature in range(len(point)):
        value = point[feature]
        for slot in range(len(result)):
            result[slot] += (points[feature, slot] - value) ** 2
    for slot in range(len(result)):
        result[slot] = np.inf if arrival[slot] == EMPTY else np.sqrt(result[slot])
    return result


@njit(cache=True)
def _offer(lists: _Lists, slots: np.ndarray, others: np.ndarray, away: np.ndarray, room: int) -> None:
    """Sort each of `others` into the list of its slot, which keeps its `room` nearest."""
    _, arrival, neighbours, distances, lengths, bounds = lists
    for i in range(len(away)):
        slot, other, distance = slots[i], others[i], away[i]
        if distance > bounds[slot] or distance == np.inf or other == slot:
            continue
        place = lengths[slot]
        while place > 0:
            before, neighbour = distances[slot, place - 1], neighbours[slot, place - 1]
            if before < distance or (before == distance and arrival[neighbour] < arrival[other]):
                break
            if place < room:
                neighbours[slot, place], distances[slot, place] = neighbour, before
            place -= 1
        if place < room:
            neighbours[slot, place], distances[slot, place] = other, distance
        lengths[slot] = min(lengths[slot] + 1, room)
        if lengths[slot] == room:
            bounds[slot] = distances[slot, room - 1]


@njit(cache=True)
def _search(lists: _Lists, slot: int, distances: np.ndarray, room: int) -> None:
    lists.lengths[slot], lists.bounds[slot] = 0, np.inf
    _offer(lists, np.full(len(distances), slot), np.arange(len(distances)), distances, room)


@njit(cache=True)
def _insert(lists: _Lists, slot: int, arrival: int, point: np.ndarray, distances: np.ndarray) -> None:
    room, bounds = lists.neighbours.shape[1], lists.bounds
    for feature in range(len(point)):
        lists.points[feature, slot] = point[feature]
    lists.arrival[slot] = arrival
    near = np.flatnonzero(distances < bounds)
    _offer(lists, near, np.full(len(near), slot), distances[near], room)
    _search(lists, slot, distances, room)


@njit(cache=True)
def _delete(lists: _Lists, slot: int, k: int) -> None:
    points, _, neighbours, distances, lengths, bounds = lists
    lists.arrival[slot] = EMPTY
    away = _distances(lists, points[:, slot].copy())
    for other in range(len(away)):
        if away[other] > bounds[other] or away[other] == np.inf:
            continue
        kept = 0
        for place in range(lengths[other]):
            neighbours[other, kept], distances[other, kept] = (
                neighbours[other, place],
                distances[other, place],
            )
            kept += neighbours[other, place] != slot
        lengths[other] = kept
        if kept < k and bounds[other] < np.inf:
            _search(lists, other, _distances(lists, points[:, other].copy()), neighbours.shape[1])


@njit(cache=True)
def _mean_reach(neighbours: np.ndarray, distances: np.ndarray, slot: int, k: int) -> float:
    """The inverse of the local reachability density."""
    total = 0.0
    for place in range(k):
        total += max(distances[slot, place], distances[neighbours[slot, place], k - 1])
    return total / k + TINY


@njit(cache=True)
def _factor(lists: _Lists, slot: int, k: int) -> float:
    neighbours, distances = lists.neighbours, lists.distances
    density = 0.0
    for place in range(k):
        density += 1 / _mean_reach(neighbours, distances, neighbours[slot, place], k)
    return density / k * _mean_reach(neighbours, distances, slot, k)


@njit(cache=True)
def _score(lists: _Lists, queries: np.ndarray, k: int, skip_twin: bool) -> np.ndarray:
    spare = len(lists.arrival) - 1
    scores = np.empty(len(queries))
    for i in range(len(queries)):
        distances = _distances(lists, queries[i])
        if skip_twin and distances.min() == 0:
            distances[distances.argmin()] = np.inf
        _search(lists, spare, distances, k)
        scores[i] = _factor(lists, spare, k)
    return scores
