"""Algorithm 1: divide the normal rows (φ) and the anomalies (γ), then pair the groups (λ)."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from lad_core import limits
from lad_core.compact import CompactRows
from lad_core.data.dataset import Dataset, require_anomalies
from lad_core.errors import LadError
from lad_core.phrases import count, listing, quote
from lad_core.registry import Choice
from lad_core.scenarios import GAMMAS, LAMBDAS, PHIS
from lad_core.scenarios.grouping import Groups, Rows
from lad_core.scenarios.space import cluster_space, without_grouping_columns
from lad_core.scenarios.spec import ScenarioSpec

DEFAULT_COUNT = 5
FEWEST_NORMAL, FEWEST_ANOMALIES = 15, 1  # below these a concept is refused
USABLE_NORMAL, USABLE_ANOMALIES = 100, 10  # below these a cluster is filled up, where rows allow


@dataclass(frozen=True)
class Pair:
    """A concept before it is capped and split: positions in the data set."""

    name: str
    normal: np.ndarray
    anomalies: np.ndarray


@dataclass(frozen=True)
class Pairing:
    dataset: Dataset  # with the features of the scenario
    lambda_: Choice  # the one that was used
    pairs: list[Pair]
    points: CompactRows  # of every row in the data set
    notes: list[str]  # they count every row that is in no pair


class _Seeds(NamedTuple):
    phi: int
    gamma: int
    lambda_: int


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
    dataset = without_grouping_columns(dataset, spec)
    most, reason = most_concepts(dataset)
    wanted = spec.concepts or max(1, min(DEFAULT_COUNT, most))
    if wanted > most:
        remedy = (
            f"ask for at most {most}" if most else f"one needs {FEWEST_NORMAL} normal rows and an anomaly"
        )
        raise LadError(f"The data {reason}, too few for {count(wanted, 'concept')}; {remedy}.")

    everything = Rows(dataset, np.arange(len(dataset.frame)), cluster_space(dataset, spec.scaling == "paper"))
    seeds = _Seeds(*np.random.default_rng(seed).integers(2**31, size=3).tolist())
    notes: list[str] = []
    with threadpool_limits(1):  # sums in a fixed order, so that a seed gives the same concepts everywhere
        pairs = None
        if "follows-phi" in LAMBDAS[spec.lambda_.name].traits:
            pairs = _with_own_anomalies(everything, spec, wanted, seeds, notes)
            if pairs is None:
                spec = spec.model_copy(update={"lambda_": Choice(name="closest")})
        pairs = pairs or _paired(everything, spec, wanted, seeds, notes)
    return Pairing(dataset, spec.lambda_, pairs, everything.space, notes)


def _with_own_anomalies(
    rows: Rows, spec: ScenarioSpec, wanted: int, seeds: _Seeds, notes: list[str]
) -> list[Pair] | None:
    """None where that leaves too few concepts, and the spec lets another λ take over."""
    groups = PHIS[spec.phi.name].load()(rows, wanted, spec.phi.parsed(PHIS), seeds.phi)
    anomalous = rows.dataset.anomalous
    pairs = [Pair(name, m[~anomalous[m]], m[anomalous[m]]) for name, m in _members(rows, groups)]
    large = [pair for pair in pairs if len(pair.normal) >= FEWEST_NORMAL]
    lacking = [pair.name for pair in large if not len(pair.anomalies)]
    if spec.or_closest and lacking and len(large) - len(lacking) < (spec.concepts or 2):
        notes.append(
            f"There are no anomalies in {listing(lacking)}, so concepts cannot keep their own: "
            "γ divides all the anomalies, and each concept takes the closest group."
        )
        return None
    _note_ungrouped(groups, "row", spec.phi, notes)
    return _usable(pairs, spec.concepts, notes, own_anomalies=True)


def _paired(rows: Rows, spec: ScenarioSpec, wanted: int, seeds: _Seeds, notes: list[str]) -> list[Pair]:
    phi, pairer = PHIS[spec.phi.name], LAMBDAS[spec.lambda_.name]
    normal, anomalies = (
        Rows(rows.dataset, np.flatnonzero(chosen), rows.space.of(chosen))
        for chosen in (~rows.dataset.anomalous, rows.dataset.anomalous)
    )
    groups = phi.load()(normal, wanted, spec.phi.parsed(PHIS), seeds.phi)
    if "given" not in phi.traits:
        groups = _fill_up(groups, normal.space, wanted, USABLE_NORMAL, "normal rows", notes)
    _note_ungrouped(groups, "normal row", spec.phi, notes)
    pairs = [Pair(name, members, anomalies.positions) for name, members in _members(normal, groups)]
    pairs = _usable(pairs, spec.concepts, notes, own_anomalies=False)
    if len(pairs) > (most := len(anomalies.positions)):
        raise LadError(
            f"The data has {count(most, 'anomalous row')}, too few for {len(pairs)} concepts; "
            f"ask for at most {most}."
        )

    kinds = group_anomalies(anomalies, len(pairs), spec, seeds.gamma, notes)
    both = [centres(rows.space, part) for part in ([pair.normal for pair in pairs], kinds)]
    chosen = pairer.load()(*both, spec.lambda_.parsed(LAMBDAS), seeds.lambda_)
    return [replace(pair, anomalies=kinds[k]) for pair, k in zip(pairs, chosen, strict=True)]


def group_anomalies(
    rows: Rows, wanted: int, spec: ScenarioSpec, seed: int, notes: list[str]
) -> list[np.ndarray]:
    """γ: exactly `wanted` groups, as positions in the data set."""
    gamma = GAMMAS[spec.gamma.name]
    groups = gamma.load()(rows, wanted, spec.gamma.parsed(GAMMAS), seed)
    if "given" not in gamma.traits:
        groups = _fill_up(groups, rows.space, wanted, USABLE_ANOMALIES, "anomalies", notes)
    _note_ungrouped(groups, "anomalous row", spec.gamma, notes)
    return _one_each([members for _, members in _members(rows, groups)], wanted, seed, notes)


def _note_ungrouped(groups: Groups, noun: str, choice: Choice, notes: list[str]) -> None:
    if rows := int(np.count_nonzero(groups.of_row < 0)):
        column = choice.params.get("column")
        lacking = f"a value in {quote(column)}" if column else "a time"
        notes.append(f"Left out {count(rows, noun)} without {lacking}.")


def _members(rows: Rows, groups: Groups) -> list[tuple[str, np.ndarray]]:
    order = np.argsort(groups.of_row, kind="stable")
    numbers = np.arange(len(groups.names) if groups.names is not None else groups.of_row.max() + 1)
    parts = np.split(rows.positions[order], np.searchsorted(groups.of_row[order], numbers))[1:]
    return list(zip(groups.names or [f"C{group + 1}" for group in numbers], parts, strict=True))


def centres(points: CompactRows, groups: list[np.ndarray]) -> np.ndarray:
    return np.array([points.of(members).mean(np.float64) for members in groups])


def _fill_up(
    groups: Groups, points: CompactRows, wanted: int, usable: int, what: str, notes: list[str]
) -> Groups:
    """Give each cluster that is too small to measure the nearest rows that others can spare."""
    of_row = np.array(groups.of_row)
    even_share = len(points) // wanted
    least = min(usable, even_share if usable == USABLE_ANOMALIES else max(even_share // 2, FEWEST_NORMAL))
    small = np.flatnonzero(np.bincount(of_row, minlength=wanted) < least)
    moved = 0
    for group in small:
        sizes = np.bincount(of_row, minlength=wanted)
        members = np.flatnonzero(of_row == group) if sizes[group] else np.array([np.argmax(sizes[of_row])])
        for row in _nearest_first(points, points.of(members).mean()):
            if sizes[group] == least:
                break
            if sizes[of_row[row]] > least:
                sizes[of_row[row]] -= 1
                sizes[group] += 1
                of_row[row] = group
                moved += 1
    if moved:
        notes.append(
            f"{len(small)} of the {wanted} groups of {what} had fewer than {least}, too few to measure; "
            f"they were filled up with the {moved:,} nearest rows of other groups."
        )
    return Groups(of_row, groups.names)


def _nearest_first(points: CompactRows, centre: np.ndarray) -> np.ndarray:
    return np.argsort(points.map(lambda p: np.einsum("ij,ij->i", p, p) - 2 * p @ centre), kind="stable")


def _usable(pairs: list[Pair], wanted: int | None, notes: list[str], own_anomalies: bool) -> list[Pair]:
    """The groups that can be concepts; the `wanted` largest, if there are more."""
    usable = [pair for pair in pairs if len(pair.normal) >= FEWEST_NORMAL and len(pair.anomalies)]
    if len(usable) < (wanted or 1) or (wanted is None and len(usable) > limits.MAX_CONCEPTS):
        unfit = [pair for pair in pairs if len(pair.normal) < FEWEST_NORMAL or not len(pair.anomalies)]
        unusable = max(unfit, key=lambda pair: len(pair.normal), default=None)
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
    largest = {id(pair) for pair in sorted(usable, key=lambda pair: -len(pair.normal))[:wanted]}
    if dropped := [pair for pair in pairs if id(pair) not in largest]:
        rows = sum(len(pair.normal) + own_anomalies * len(pair.anomalies) for pair in dropped)
        notes.append(
            f"Left out {count(rows, 'row')} of {listing(pair.name for pair in dropped)}: "
            "too small, without anomalies or beyond the concept count."
        )
    return [pair for pair in pairs if id(pair) in largest]


def _one_each(groups: list[np.ndarray], wanted: int, seed: int, notes: list[str]) -> list[np.ndarray]:
    """Exactly `wanted` groups of anomalies, from a column that may have more or fewer values."""
    groups = (
        sorted((group for group in groups if len(group)), key=len, reverse=True)
        if len(groups) != wanted
        else groups
    )
    if sum(map(len, groups)) < wanted:
        raise LadError(f"Fewer than {wanted} anomalies have a value in γ's column; choose another column.")
    if len(groups) > wanted:
        notes.append(
            f"Left out {count(sum(map(len, groups[wanted:])), 'anomalous row')}: "
            f"of {len(groups):,} kinds of anomaly, only the {wanted} most common are used."
        )
    elif len(groups) < wanted:
        notes.append(
            f"There are {len(groups)} kinds of anomaly for {wanted} concepts; the largest were halved."
        )
    rng = np.random.default_rng(seed)
    while len(groups) < wanted:
        groups = sorted([*np.array_split(rng.permutation(groups[0]), 2), *groups[1:]], key=len, reverse=True)
    return groups[:wanted]
