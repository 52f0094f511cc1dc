"""Ways to look at concepts: where they lie, how far apart, and what sets them apart."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lad_core.compact import CompactRows
from lad_core.data.dataset import Dataset
from lad_core.data.series import Series
from lad_core.scenarios.concepts import USABLE_ANOMALIES, USABLE_NORMAL, most_concepts
from lad_core.scenarios.scenario import Scenario
from lad_core.scenarios.space import FARTHEST, cluster_space

POINTS_DRAWN = 2400
PARTS = ["Training", "Test, normal", "Test, anomalies"]


def suggest_count(dataset: Dataset) -> int:
    """The count from 3 to 12 whose k-means groups have the best silhouette, where the rows allow it."""
    from sklearn.cluster import KMeans
    from sklearn.metrics import pairwise_distances, silhouette_score

    normal = np.flatnonzero(~dataset.anomalous)
    roomy = min(len(normal) // USABLE_NORMAL, int(dataset.anomalous.sum()) // USABLE_ANOMALIES)
    most = min(12, most_concepts(dataset)[0], max(roomy, 2))
    points = cluster_space(dataset, rows=np.random.default_rng(0).permutation(normal)[:1500])[:]
    most = min(most, len(np.unique(points, axis=0)))
    if most <= 3:
        return max(most, 1)
    distances = pairwise_distances(points)

    def separation(count: int) -> float:
        with warnings.catch_warnings(action="ignore"):
            groups = KMeans(count, n_init=2, random_state=0).fit_predict(points)
        return silhouette_score(distances, groups, metric="precomputed")

    return max(range(3, most + 1), key=separation)


def parts_of(roles: pd.DataFrame) -> np.ndarray:
    training, normal, anomalies = PARTS
    return np.select([roles["train"], roles["anomalous"]], [training, anomalies], normal)


def concepts_in_time(scenario: Scenario, series: Series) -> pd.DataFrame:
    """The scenario's `roles` with each row's `series` and `time`, indexed by its place in time order."""
    places = series.roles[["file", "row", "series", "time"]].reset_index(names="place")
    roles = scenario.roles_in_use.astype({"file": "str"})
    found = places.astype({"file": "str"}).merge(roles, on=["file", "row"])
    return found.set_index("place").sort_index()


def usual_stay(in_time: pd.DataFrame) -> float | None:
    """For how many rows a concept lasts, going by the normal rows that are neighbours in time."""
    normal = in_time[~in_time["anomalous"]]
    neighbours = (np.diff(normal.index) == 1) & (np.diff(normal["series"].cat.codes) == 0)
    changes = np.count_nonzero(np.diff(normal["concept"])[neighbours])
    return neighbours.sum() / changes if changes else None


@dataclass(frozen=True)
class Insight:
    """A scenario's rows, encoded once for all the views."""

    scenario: Scenario
    rows: CompactRows
    points: np.ndarray  # the same, with extremes pulled in so that they do not decide the picture

    @classmethod
    def of(cls, scenario: Scenario) -> "Insight":
        rows = scenario.encoder.compact(scenario.values)
        normal = rows.of(np.flatnonzero(~scenario.roles["anomalous"]))
        centre, reach = normal.mean(), FARTHEST * np.sqrt(normal.variance())
        return cls(
            scenario, rows, rows.map(lambda block: (block - centre).clip(-reach, reach).astype(np.float32))
        )

    def _members(self, concept: int, anomalous: bool = False) -> np.ndarray:
        roles = self.scenario.roles
        return np.flatnonzero((roles["concept"] == concept) & (roles["anomalous"] == anomalous))

    def projection(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """A sample of rows on the two main axes, and each concept's centre with that of its anomalies."""
        rng, names = np.random.default_rng(0), self.scenario.names
        each = max(POINTS_DRAWN // len(names), 8)
        drawn = [
            (
                name,
                anomalous,
                rng.permutation(self._members(concept, anomalous))[: each // 4 if anomalous else each],
            )
            for concept, name in enumerate(names)
            for anomalous in (False, True)
        ]
        sample = self.points[np.concatenate([rows for _, _, rows in drawn])]
        axes = np.zeros((2, sample.shape[1]))
        main = np.linalg.svd(sample - sample.mean(axis=0), full_matrices=False)[2][:2]
        axes[: len(main)] = main
        points = pd.concat(
            pd.DataFrame(self.points[rows] @ axes.T, columns=["x", "y"]).assign(
                concept=name, kind="Anomaly" if anomalous else "Normal"
            )
            for name, anomalous, rows in drawn
        )
        normal, anomalies = (
            points[points["kind"] == kind].groupby("concept")[["x", "y"]].mean()
            for kind in ("Normal", "Anomaly")
        )
        return points.round(3), normal.join(anomalies.add_suffix("2")).reset_index()

    def sizes(self) -> pd.DataFrame:
        roles = self.scenario.roles_in_use
        names = np.array(self.scenario.names)[roles["concept"]]
        return (
            pd.DataFrame({"concept": names, "part": parts_of(roles)}).value_counts().reset_index(name="rows")
        )

    def distances(self) -> np.ndarray:
        """Between the centres of the concepts' normal rows."""
        centres = np.array(
            [self.points[self._members(c)].mean(axis=0) for c in range(len(self.scenario.names))]
        )
        return np.array([np.linalg.norm(centres - centre, axis=1) for centre in centres])

    def contrast(self, concept: int, other: int | None = None, top: int = 8) -> pd.DataFrame:
        """The features whose means differ most from another concept's, or from all the others'."""
        here = self._members(concept)
        normal = np.flatnonzero(~self.scenario.roles["anomalous"])
        there = self._members(other) if other is not None else np.setdiff1d(normal, here)
        there = there if len(there) else here
        first, second = self.rows.of(here), self.rows.of(there)
        gap = first.mean() - second.mean()
        # In standard deviations within the two; up to 100, as each may be constant.
        spread = np.maximum(np.sqrt((first.variance() + second.variance()) / 2), np.abs(gap) / 100)
        encoder = self.scenario.encoder
        table = pd.DataFrame(
            {
                "feature": encoder.features,
                "difference": np.divide(gap, spread, out=np.zeros(len(gap)), where=np.abs(gap) > 1e-12),
                "here": encoder.original(first.mean()),
                "there": encoder.original(second.mean()),
            }
        )
        return table.sort_values("difference", key=abs, ascending=False, kind="stable").head(top)
