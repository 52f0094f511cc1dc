"""A kernel density over the last rows, held as a few dictionary rows and coefficients (after Ahmed 2009).

The kernel matrix is kept as its Cholesky factor U (K = U'U), because an updated inverse diverges at small nu.
"""

import numpy as np

from lad_core.online.settings import KeadParams
from lad_core.online.vectors import copy_into, dot, kernel, span

BANDWIDTH_ROWS = 1_000


def median_bandwidth(rows: np.ndarray) -> float:
    """Half the median distance between different rows."""
    rows = rows[:BANDWIDTH_ROWS]  # without scipy's pdist, whose import would delay every stream
    distances = np.concatenate([np.linalg.norm(rows[:i] - row, axis=1) for i, row in enumerate(rows)])
    distances = distances[distances > 0]
    return 0.5 * float(np.median(distances)) if len(distances) else 1.0


class KernelDictionary:
    def __init__(self, first_rows: np.ndarray, params: KeadParams) -> None:
        """`first_rows` give the number of features and the default bandwidth; they are not learned."""
        self.params = params
        self.bandwidth = params.bandwidth or median_bandwidth(first_rows)
        self.size = self.learned = 0
        room = params.dictionary + 1
        self._gamma = 0.5 / self.bandwidth**2
        self._elements = np.zeros((room, first_rows.shape[1]))
        self._factor = np.zeros((room, room))
        self._inverse_diagonal = np.zeros(room)
        self._coefficients = np.zeros((room, params.window))  # a column for each row of the window, as a ring
        self._totals = np.zeros(room)  # of each element's coefficients
        self._squares = np.zeros(room)  # the totals of their squares

    @property
    def elements(self) -> np.ndarray:
        return self._elements[: self.size]

    @property
    def nbytes(self) -> int:
        return sum(value.nbytes for value in vars(self).values() if isinstance(value, np.ndarray))

    def similarities(self, row: np.ndarray) -> np.ndarray:
        return _similarities(self._elements, self.size, row, self._gamma)

    def density(self, similarities: np.ndarray) -> float:
        """tau: close to the mean kernel value between a row and the rows of the window."""
        return dot(self._totals, similarities) / min(self.learned, self.params.window)

    def densities(self, rows: np.ndarray) -> np.ndarray:
        rows = np.array(rows, dtype=np.float64, order="C")
        totals = _weighted_similarities(self._elements, self.size, rows, self._gamma, self._totals)
        return totals / min(self.learned, self.params.window)

    def density_without_itself(self, row: np.ndarray, number: int) -> float:
        """tau of the row that was learned as the `number`-th and is still in the window."""
        others = self._totals - self._coefficients[:, number % self.params.window]
        return dot(others, self.similarities(row)) / max(min(self.learned, self.params.window) - 1, 1)

    def learn(self, row: np.ndarray, similarities: np.ndarray | None = None) -> float:
        """Returns delta, the squared error of the dictionary's best representation of the row."""
        params = self.params
        if similarities is None:
            similarities = self.similarities(row)
        sums = (self._totals, self._squares)
        state = (self._elements, self._factor, self._inverse_diagonal, self._coefficients, *sums)
        error = _append(*state, row, similarities, self.learned % params.window, params.nu)
        self.size += error > params.nu
        self.learned += 1
        if self.size > params.dictionary:
            self.size -= _remove_cheapest(*state, self.size, np.inf)
        if self.learned % params.window == 0:
            # Rounding errors in the running sums must not add up for ever.
            self._coefficients.sum(axis=1, out=self._totals)
            np.einsum("ij,ij->i", self._coefficients, self._coefficients, out=self._squares)
            _refresh_inverse_diagonal(self._factor, self._inverse_diagonal, self.size)
            while self.size > 1 and _remove_cheapest(*state, self.size, params.nu):
                self.size -= 1
        return error


@kernel
def _similarities(elements: np.ndarray, size: int, row: np.ndarray, gamma: float) -> np.ndarray:
    result = np.empty(size)
    for j in range(size):
        squared = 0.0
        for feature in range(len(row)):
            squared += (elements[j, feature] - row[feature]) ** 2
        result[j] = np.exp(-gamma * squared)
    return result


@kernel
def _weighted_similarities(
    elements: np.ndarray, size: int, rows: np.ndarray, gamma: float, weights: np.ndarray
) -> np.ndarray:
    result = np.empty(len(rows))
    for i in range(len(rows)):
        result[i] = dot(weights, _similarities(elements, size, rows[i], gamma))
    return result


@kernel
def _solve_forward(factor: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """U' result = vector"""
    result, size = vector.copy(), len(vector)
    for i in range(size):
        if result[i] != 0:
            result[i] = solved = result[i] / factor[i, i]
            for later in span(i + 1, size):
                result[later] -= solved * factor[i, later]
    return result


@kernel
def _solve_backward(factor: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """U result = vector"""
    result = vector.copy()
    for i in range(len(vector) - 1, -1, -1):
        result[i] = solved = result[i] / factor[i, i]
        for earlier in span(0, i):
            result[earlier] -= solved * factor[earlier, i]
    return result


@kernel
def _solve_unit(factor: np.ndarray, size: int, j: int) -> np.ndarray:
    unit = np.zeros(size)
    unit[j] = 1.0
    return _solve_forward(factor, unit)


@kernel
def _refresh_inverse_diagonal(factor: np.ndarray, inverse_diagonal: np.ndarray, size: int) -> None:
    for j in range(size):
        half = _solve_unit(factor, size, j)
        inverse_diagonal[j] = dot(half, half)


@kernel
def _append(
    elements: np.ndarray,
    factor: np.ndarray,
    inverse_diagonal: np.ndarray,
    coefficients: np.ndarray,
    totals: np.ndarray,
    squares: np.ndarray,
    row: np.ndarray,
    similarities: np.ndarray,
    column: int,
    nu: float,
) -> float:
    size = len(similarities)
    half = _solve_forward(factor, similarities)
    best = _solve_backward(factor, half)
    error = max(1 - dot(half, half), 0.0)
    for j in range(size):
        coefficient = 0.0 if error > nu else best[j]
        totals[j] += coefficient - coefficients[j, column]
        squares[j] += coefficient**2 - coefficients[j, column] ** 2
        coefficients[j, column] = coefficient
    if error > nu:
        for j in range(size):
            factor[j, size] = half[j]
            inverse_diagonal[j] += best[j] ** 2 / error
        copy_into(elements[size], row)
        factor[size, size], inverse_diagonal[size] = np.sqrt(error), 1 / error
        coefficients[size] = 0.0
        coefficients[size, column] = totals[size] = squares[size] = 1.0
    return error


@kernel
def _remove_cheapest(
    elements: np.ndarray,
    factor: np.ndarray,
    inverse_diagonal: np.ndarray,
    coefficients: np.ndarray,
    totals: np.ndarray,
    squares: np.ndarray,
    size: int,
    below: float,
) -> bool:
    """Hand the share of the element that is missed least to the others, if its cost is under `below`."""
    j, lowest = -1, below
    for i in range(size):
        cost = squares[i] / inverse_diagonal[i]
        if cost < lowest:
            j, lowest = i, cost
    if j < 0:
        return False
    inverse = _solve_backward(factor, _solve_unit(factor, size, j))  # column j of the inverse of K
    # Mostly a young element leaves, which few rows of the window use.
    start, stop = 0, coefficients.shape[1]
    while start < stop and coefficients[j, start] == 0:
        start += 1
    while start < stop and coefficients[j, stop - 1] == 0:
        stop -= 1
    leaving, cancelled = coefficients[j].copy(), False
    for i in range(size):
        if i != j:
            share, overlap = -inverse[i] / inverse[j], 0.0
            for column in span(start, stop):
                overlap += coefficients[i, column] * leaving[column]
                coefficients[i, column] += share * leaving[column]
            squares[i] += share * (2 * overlap + share * squares[j])
            totals[i] += share * totals[j]
            cancelled |= -share * inverse[i] > 0.999 * inverse_diagonal[i]
            inverse_diagonal[i] += share * inverse[i]
    for i in range(j, size - 1):
        totals[i], squares[i], inverse_diagonal[i] = totals[i + 1], squares[i + 1], inverse_diagonal[i + 1]
        copy_into(elements[i], elements[i + 1])
        copy_into(coefficients[i], coefficients[i + 1])
    _drop_from_factor(factor, size, j)
    if cancelled:
        _refresh_inverse_diagonal(factor, inverse_diagonal, size - 1)
    return True


@kernel
def _drop_from_factor(factor: np.ndarray, size: int, j: int) -> None:
    """Delete column j, and rotate pairs of rows until the factor is triangular again."""
    for i in range(size):
        for column in range(max(j, i - 1), size - 1):
            factor[i, column] = factor[i, column + 1]
    for i in range(j, size - 1):
        upper, lower = factor[i], factor[i + 1]
        length = np.sqrt(upper[i] ** 2 + lower[i] ** 2)
        cos, sin = upper[i] / length, lower[i] / length
        for place in span(i, size - 1):
            above, under = upper[place], lower[place]
            upper[place], lower[place] = cos * above + sin * under, cos * under - sin * above
