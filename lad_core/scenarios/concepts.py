"""Algorithm 1: divide the normal rows (φ) and the anomalies (γ), then pair the groups (λ)."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from lad_core import limits
from lad_core.data.dataset import Dataset, require_anomalies
from lad_core.encoding import Encoder
from lad_core.errors import LadError
from lad_core.scenarios import GAMMAS, LAMBDAS, PHIS
from lad_core.scenarios.grouping import Groups, Rows
from lad_core.scenarios.spec import ScenarioSpec

DEFAULT_COUNT = 5
FEWEST_NORMAL, FEWEST_ANOMALIES = 15, 1  # below these a concept is refused
USABLE_NORMAL, USABLE_ANOMALIES = 100, 10  # below these a cluster is filled up, where rows allow
BLOCK = 20_000  # rows
FARTHEST = 4.0  # standard deviations; stops a few extreme rows from becoming clusters of their own


@dataclass(frozen=True)
class Pair:
    """A concept before it is capped and split: positions in the data set."""

    name: str
    normal: np.ndarray
    anomalies: np.ndarray


@dataclass(frozen=True)
class Pairing:
    pairs: list[Pair]
    points: np.ndarray  # of every row in the data set
    notes: list[str]


def cluster_space(
    dataset: Dataset, paper: bool = False, rows: np.ndarray | slice = slice(None)
) -> np.ndarray:
    """Rows as points. This only cuts the data up; no detector ever sees it."""
    features = dataset.frame[dataset.features]
    if paper:
        return Encoder.fit(features, "paper").transform(features, rows, np.float32)
    sample = np.random.default_rng(0).permutation(np.flatnonzero(~dataset.anomalous))[:BLOCK]
    encoder, features = Encoder.fit(features.iloc[sample], "standard"), features.iloc[rows]
    if len(features) * len(encoder.features) > limits.MAX_ENCODED_CELLS:
        raise LadError(
            f"With categories spelled out, the data has {len(features):,} rows × {len(encoder.features):,} "
            f"features, over the limit of {limits.MAX_ENCODED_CELLS:,}; ignore some category columns."
        )
    points = np.empty((len(features), len(encoder.features)), np.float32)
    for start in range(0, len(points), BLOCK):
        points[start : start + BLOCK] = encoder.transform(features.iloc[start : start + BLOCK]).clip(
            -FARTHEST, FARTHEST
        )
    return points


def most_concepts(dataset: Dataset) -> tuple[int, str]:
    """The largest count that this data supports, and what holds it there."""
    normal = np.flatnonzero(~dataset.anomalous)
    anomalies = len(dataset.anomalous) - len(normal)
    for looked_at in (normal[:2000], normal):
        distinct = pd.util.hash_pandas_object(
            dataset.frame[dataset.features].iloc[looked_at], index=False
        ).nunique()
        if distinct >= limits.MAX_CONCEPTS:
            break
    return min(
        (len(normal) // FEWEST_NORMAL, f"has {len(normal):,} normal rows"),
        (anomalies // FEWEST_ANOMALIES, f"has {anomalies:,} anomalies"),
        (distinct, f"has {distinct:,} distinct normal rows"),
    )


def pair_up(dataset: Dataset, spec: ScenarioSpec, seed: int) -> Pairing:
    require_anomalies(dataset)
    phi, pairer = PHIS[spec.phi.name], LAMBDAS[spec.lambda_.name]
    most, reason = most_concepts(dataset)
    count = spec.concepts or max(1, min(DEFAULT_COUNT, most))
    if count > most:
        remedy = (
            f"ask for at most {most}" if most else f"one needs {FEWEST_NORMAL} normal rows and an anomaly"
        )
        raise LadError(f"The data {reason}, too few for {count} concept{'s' * (count > 1)}; {remedy}.")

    points = cluster_space(dataset, spec.scaling == "paper")
    phi_seed, gamma_seed, lambda_seed = np.random.default_rng(seed).integers(2**31, size=3).tolist()
    notes: list[str] = []
    with threadpool_limits(1):  # sums in a fixed order, so that a seed gives the same concepts everywhere
        if "follows-phi" in pairer.traits:
            rows = Rows(dataset, np.arange(len(points)), points)
            members = _members(rows, phi.load()(rows, count, spec.phi.parsed(PHIS), phi_seed))
            pairs = [Pair(name, m[~dataset.anomalous[m]], m[dataset.anomalous[m]]) for name, m in members]
            return Pairing(_usable(pairs, spec.concepts, notes), points, notes)

        normal, anomalies = (
            Rows(dataset, np.flatnonzero(chosen), points[chosen])
            for chosen in (~dataset.anomalous, dataset.anomalous)
        )
        groups = phi.load()(normal, count, spec.phi.parsed(PHIS), phi_seed)
        if "given" not in phi.traits:
            groups = _fill_up(groups, normal.points, count, USABLE_NORMAL, "normal rows", notes)
        elif left_out := np.count_nonzero(groups.of_row < 0):
            notes.append(f"{left_out:,} normal rows have no value to group by and are left out.")
        pairs = [Pair(name, members, anomalies.positions) for name, members in _members(normal, groups)]
        pairs = _usable(pairs, spec.concepts, notes)
        if len(pairs) > len(anomalies.positions):
            raise LadError(f"The data {reason}, too few for {len(pairs)} concepts; ask for at most {most}.")

        kinds = group_anomalies(anomalies, len(pairs), spec, gamma_seed, notes)
    both = [centres(points, part) for part in ([pair.normal for pair in pairs], kinds)]
    chosen = pairer.load()(*both, spec.lambda_.parsed(LAMBDAS), lambda_seed)
    return Pairing(
        [replace(pair, anomalies=kinds[k]) for pair, k in zip(pairs, chosen, strict=True)], points, notes
    )


def group_anomalies(
    rows: Rows, count: int, spec: ScenarioSpec, seed: int, notes: list[str]
) -> list[np.ndarray]:
    """γ: exactly `count` groups, as positions in the data set."""
    gamma = GAMMAS[spec.gamma.name]
    groups = gamma.load()(rows, count, spec.gamma.parsed(GAMMAS), seed)
    if "given" not in gamma.traits:
        groups = _fill_up(groups, rows.points, count, USABLE_ANOMALIES, "anomalies", notes)
    return _one_each([members for _, members in _members(rows, groups)], count, seed, notes)


def _members(rows: Rows, groups: Groups) -> list[tuple[str, np.ndarray]]:
    order = np.argsort(groups.of_row, kind="stable")
    count = len(groups.names) if groups.names is not None else groups.of_row.max() + 1
    parts = np.split(rows.positions[order], np.searchsorted(groups.of_row[order], np.arange(count)))[1:]
    return list(zip(groups.names or [f"C{group + 1}" for group in range(count)], parts, strict=True))


def centres(points: np.ndarray, groups: list[np.ndarray]) -> np.ndarray:
    return np.array([points[members].mean(axis=0, dtype=np.float64) for members in groups])


def _fill_up(
    groups: Groups, points: np.ndarray, count: int, usable: int, what: str, notes: list[str]
) -> Groups:
    """Give each cluster that is too small to measure the nearest rows that others can spare."""
    of_row = np.array(groups.of_row)
    even_share = len(points) // count
    least = min(usable, even_share if usable == USABLE_ANOMALIES else max(even_share // 2, FEWEST_NORMAL))
    small = np.flatnonzero(np.bincount(of_row, minlength=count) < least)
    moved = 0
    for group in small:
        sizes = np.bincount(of_row, minlength=count)
        centre = points[of_row == group].mean(axis=0) if sizes[group] else points[np.argmax(sizes[of_row])]
        for row in np.argsort(np.einsum("ij,ij->i", points, points) - 2 * points @ centre, kind="stable"):
            if sizes[group] == least:
                break
            if sizes[of_row[row]] > least:
                sizes[of_row[row]] -= 1
                sizes[group] += 1
                of_row[row] = group
                moved += 1
    if moved:
        notes.append(
            f"{len(small)} of the {count} groups of {what} had fewer than {least}, too few to measure; "
            f"they were filled up with the {moved:,} nearest rows of other groups."
        )
    return Groups(of_row, groups.names)


def _usable(pairs: list[Pair], count: int | None, notes: list[str]) -> list[Pair]:
    """The groups that can be concepts; the `count` largest, if there are more."""
    usable = [pair for pair in pairs if len(pair.normal) >= FEWEST_NORMAL and len(pair.anomalies)]
    if len(usable) < (count or 1) or (count is None and len(usable) > limits.MAX_CONCEPTS):
        unusable = next((p for p in pairs if len(p.normal) < FEWEST_NORMAL or not len(p.anomalies)), None)
        example = ""
        if unusable:
            lacking = (
                f"only {len(unusable.normal)} normal rows" if len(unusable.anomalies) else "no anomalies"
            )
            example = f" ('{unusable.name}' has {lacking})"
        remedy = f"ask for at most {min(len(usable), limits.MAX_CONCEPTS)} concepts, or " if usable else ""
        raise LadError(
            f"φ gives {len(usable):,} groups with at least {FEWEST_NORMAL} normal rows and an anomaly"
            f"{example}; {remedy}choose another φ or λ."
        )
    largest = {id(pair) for pair in sorted(usable, key=lambda pair: -len(pair.normal))[:count]}
    if dropped := [pair for pair in pairs if id(pair) not in largest]:
        names = ", ".join(f"'{pair.name}'" for pair in dropped[:5]) + (" and more" if dropped[5:] else "")
        notes.append(
            f"Left out, as too small, without anomalies or beyond the concept count: {names} "
            f"({sum(len(pair.normal) for pair in dropped):,} normal rows)."
        )
    return [pair for pair in pairs if id(pair) in largest]


def _one_each(groups: list[np.ndarray], count: int, seed: int, notes: list[str]) -> list[np.ndarray]:
    """Exactly `count` groups of anomalies, from a column that may have more or fewer values."""
    groups = (
        sorted((group for group in groups if len(group)), key=len, reverse=True)
        if len(groups) != count
        else groups
    )
    if sum(map(len, groups)) < count:
        raise LadError(f"Fewer than {count} anomalies have a value in γ's column; choose another column.")
    if len(groups) > count:
        notes.append(f"There are {len(groups):,} kinds of anomaly; the {count} most common are used.")
    elif len(groups) < count:
        notes.append(
            f"There are {len(groups)} kinds of anomaly for {count} concepts; the largest were halved."
        )
    rng = np.random.default_rng(seed)
    while len(groups) < count:
        groups = sorted([*np.array_split(rng.permutation(groups[0]), 2), *groups[1:]], key=len, reverse=True)
    return groups[:count]
