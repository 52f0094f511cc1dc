"""φ and γ: ways to divide rows into groups."""

import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from lad_core.compact import CompactRows
from lad_core.data.dataset import Dataset
from lad_core.errors import LadError
from lad_core.params import Params
from lad_core.scenarios import BlockParams, ColumnParams, KMeansParams


@dataclass(frozen=True)
class Rows:
    """Rows of a data set: their `positions` in it, and where they lie in a `space` of fair distances."""

    dataset: Dataset
    positions: np.ndarray
    space: CompactRows

    @cached_property
    def points(self) -> np.ndarray:
        """All at once. With many categories, `sample` and `space.map` take far less memory."""
        return self.space[:]

    def column(self, name: str) -> pd.Series:
        if name not in self.dataset.frame:
            raise LadError(f"The data has no column '{name}' to group by; choose one of its columns.")
        return self.dataset.frame[name].iloc[self.positions]

    def sample(self, count: int, seed: int) -> np.ndarray:
        """A copy, which the caller may change."""
        if len(self.space) <= count:
            return self.space[np.arange(len(self.space))]
        return self.space[np.random.default_rng(seed).choice(len(self.space), count, replace=False)]


@dataclass(frozen=True)
class Groups:
    of_row: np.ndarray  # -1 for a row in no group
    names: list[str] | None = None


def kmeans(rows: Rows, count: int, params: KMeansParams, seed: int) -> Groups:
    from sklearn.cluster import KMeans

    with warnings.catch_warnings(action="ignore"):  # groups that come out empty are filled afterwards
        model = KMeans(count, n_init=params.starts, random_state=seed, copy_x=False)
        model.fit(rows.sample(max(params.sample, count), seed))
    return Groups(rows.space.map(model.predict))


def gaussian_mixture(rows: Rows, count: int, params: Params, seed: int) -> Groups:
    from sklearn.mixture import GaussianMixture

    shape = "full" if rows.space.width <= 20 else "diag"
    with warnings.catch_warnings(action="ignore"):
        model = GaussianMixture(count, covariance_type=shape, reg_covar=1e-2, random_state=seed)
        model.fit(rows.sample(10_000, seed).astype(np.float64))
    return Groups(rows.space.map(model.predict))


def agglomerative(rows: Rows, count: int, params: Params, seed: int) -> Groups:
    """Ward's method on a sample, as it needs memory for every pair; other rows follow their nearest."""
    from sklearn.cluster import AgglomerativeClustering
    from sklearn.metrics import pairwise_distances_argmin

    sample = rows.sample(2000, seed)
    nearest = rows.space.map(lambda points: pairwise_distances_argmin(points, sample))
    return Groups(AgglomerativeClustering(count).fit_predict(sample)[nearest])


def by_column(rows: Rows, count: int, params: ColumnParams, seed: int) -> Groups:
    of_row, values = pd.factorize(rows.column(params.column))
    return Groups(of_row, [f"{value:.15g}" if isinstance(value, float) else str(value) for value in values])


def blocks(rows: Rows, count: int, params: BlockParams, seed: int) -> Groups:
    column = params.column or rows.dataset.time  # dates, Unix times and step numbers all rank as they are
    rank = (
        rows.column(column).rank(method="first").to_numpy() - 1 if column else np.arange(len(rows.positions))
    )
    of_row = np.nan_to_num(rank * count // np.isfinite(rank).sum(), nan=-1).astype(int)
    return Groups(of_row, [f"Block {block + 1}" for block in range(count)])


def at_random(rows: Rows, count: int, params: Params, seed: int) -> Groups:
    return Groups(np.random.default_rng(seed).permutation(len(rows.positions)) % count)


def grouping_columns(dataset: Dataset, anomalies: bool = False) -> list[str]:
    """The columns with a handful of values among the normal rows, or the anomalies; likeliest first."""
    rows = np.flatnonzero(dataset.anomalous == anomalies)
    counts = dataset.frame.iloc[rows[:: len(rows) // 5000 + 1]].nunique()
    return sorted(
        counts.index[counts.between(2, 50)],
        key=lambda name: (dataset.frame[name].dtype != "category", name in dataset.features),
    )
