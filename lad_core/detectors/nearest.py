"""Exact nearest neighbours at the price of a float32 matrix product."""

from collections.abc import Callable

import numpy as np
from numba import njit

from lad_core.parallel import map_blocks

LANES = 64


class NeighbourIndex:
    """The product only shortlists. Distances are exact, and ties go to the earlier row."""

    def __init__(self, rows: np.ndarray) -> None:
        self.rows = np.array(rows, dtype=np.float64, order="C")
        self._centre = np.median(rows, axis=0)
        # A constant column adds the same to every distance.
        self._varying = np.flatnonzero(np.ptp(rows, axis=0))
        centred = (rows - self._centre)[:, self._varying]
        self._unit = np.abs(centred).max(initial=0) or 1.0
        centred /= self._unit
        # With a 1 appended to a query, the product is its squared distance less its own squared length.
        self._product = np.vstack([-2 * centred.T, (centred**2).sum(axis=1)]).astype(np.float32, order="C")

    def search(
        self, queries: np.ndarray, k: int, reduce: Callable[[np.ndarray, np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """`reduce(distances, positions)` of each query's `k` nearest rows, nearest first."""

        def search_block(block: np.ndarray) -> np.ndarray:
            centred = np.ones((len(block), len(self._product)), np.float32)
            with np.errstate(over="ignore", invalid="ignore"):
                centred[:, :-1] = (block - self._centre)[:, self._varying] / self._unit
                rough = centred @ self._product
            return reduce(*_pick(rough, centred, np.array(block, np.float64, order="C"), self.rows, k))

        return map_blocks(search_block, queries, int(np.clip(2**20 // len(self.rows), 16, 512)))


@njit("f8(f8[::1], f8[::1])", cache=True, fastmath={"reassoc", "contract"}, inline="never")
def _squared_distance(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for column in range(len(a)):
        total += (a[column] - b[column]) ** 2
    return total


@njit("f4(f4[::1], i8)", cache=True)
def _kth_smallest(values: np.ndarray, k: int) -> float:
    """By counting, which vectorises and beats sorting on so few values."""
    best = np.float32(np.inf)
    for value in values:
        at_most = np.int32(0)
        for other in range(len(values)):
            at_most = np.int32(at_most + (values[other] <= value))
        best = min(best, value if at_most >= k else best)
    return best  # type: ignore[return-value]


@njit(
    "Tuple((f8[:, ::1], i8[:, ::1]))(f4[:, ::1], f4[:, ::1], f8[:, ::1], f8[:, ::1], i8)",
    cache=True,
    nogil=True,
)
def _pick(
    rough: np.ndarray, centred: np.ndarray, queries: np.ndarray, rows: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray]:
    count = len(rows)
    lanes = min(count, max(LANES, 2 * k))
    rounding = (centred.shape[1] + 4) * 2.0**-23
    distances = np.empty((len(queries), k))
    positions = np.empty((len(queries), k), np.int64)
    lowest = np.empty(lanes, np.float32)
    shortlist = np.empty(count + 1, np.int64)
    exact = np.empty(count)
    for query in range(len(queries)):
        # Deal the rows into lanes. The k-th lowest lane minimum is at least the k-th lowest of all.
        values = rough[query]
        lowest[:] = np.inf
        for start in range(0, count, lanes):
            part = values[start : start + lanes]
            for lane in range(len(part)):
                lowest[lane] = part[lane] if part[lane] < lowest[lane] else lowest[lane]
        bound = np.float64(_kth_smallest(lowest, k))
        # Widen it by the most that rounding can have moved a row that near.
        length = 0.0
        for column in range(centred.shape[1] - 1):
            length += np.float64(centred[query, column]) ** 2
        reach = np.sqrt(length) + np.sqrt(max(bound + length, 0.0))
        bound += 2 * rounding * reach * (reach + 2 * np.sqrt(length)) + 1e-30

        listed = 0
        for lane in range(lanes):
            if not lowest[lane] > bound:  # also true of an overflow, which then costs time but not truth
                for row in range(lane, count, lanes):
                    shortlist[listed] = row
                    listed += not values[row] > bound
        for entry in range(listed):
            exact[entry] = _squared_distance(queries[query], rows[shortlist[entry]])
        for entry in range(listed):
            distance, row, rank = exact[entry], shortlist[entry], 0
            for other in range(listed):
                rank += (exact[other] < distance) | ((exact[other] == distance) & (shortlist[other] < row))
            if rank < k:
                distances[query, rank], positions[query, rank] = np.sqrt(distance), row
    return distances, positions
