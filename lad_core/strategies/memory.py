"""Concept memory: an expert per concept, chosen without being told the concept."""

from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np

from lad_core.strategies.base import Strategy
from lad_core.strategies.batch import Batch, Scores
from lad_core.strategies.buffers import pick_at_random
from lad_core.strategies.likeness import COMPARED_ROWS, find_boundary, is_known, mixing
from lad_core.strategies.models import Model, Models
from lad_core.strategies.routing import Route, Router
from lad_core.strategies.scaling import standardised
from lad_core.strategies.stays import Stays

SAMPLE_ROWS = 512
SHARPNESS = 1.5  # how much more a blend goes by the expert that finds the row most normal
LOOK_BACK = 256  # rows searched for a boundary, before the newest ones
STRIDE = 64  # newest rows per search
LONGEST_SEGMENT = 20_000  # rows; bounds the memory on an endless concept


@dataclass(eq=False)
class Expert:
    number: int
    model: Model
    sample: np.ndarray
    rows_learned: int
    likeness: dict[int, float] = field(default_factory=dict)  # to each older expert, by its number


class ConceptMemory(Strategy):
    def __init__(self, params: Any, models: Models) -> None:
        super().__init__(params, models)
        self._experts: list[Expert] = []
        self._next_number = 0
        # Without boundaries: the rows since the last change found, and the experts as if they ended now.
        self._segment = np.empty((0, 0))
        self._rows_before = 0
        self._in_use: list[Expert] = []
        self._router = Router([], [])
        self._series = Stays(models, params.max_experts, self.rng)

    def learn(self, batch: Batch) -> None:
        if batch.in_time:
            self._series.learn(batch)
            return
        if batch.bounded:
            self._commit(batch.rows)
        else:
            for start in range(0, len(batch.rows), STRIDE):
                self._extend_segment(batch.rows[start : start + STRIDE])
        in_use = self._with_rows(self._segment) if len(self._segment) else self._experts
        if in_use != self._in_use:
            self._in_use = in_use
            self._router = Router([each.sample for each in in_use], [each.rows_learned for each in in_use])

    def score(self, batch: Batch) -> Scores | None:
        if models := self._series.experts:
            nearest = self._series.nearest(batch.rows)
            return Scores(*_blend(models, Route(np.eye(len(models))[nearest], nearest), batch), nearest)
        if not self._in_use:
            return None
        route = self._router.route(batch, self.params.context)
        numbers = np.array([expert.number for expert in self._in_use])
        return Scores(*_blend([expert.model for expert in self._in_use], route, batch), numbers[route.chosen])

    @property
    def experts_in_time(self) -> int:
        return len(self._series.experts)

    @property
    def rows_kept(self) -> int:
        samples = sum(len(expert.sample) for expert in self._experts)
        return len(self._segment) + samples + self._series.rows_kept

    def _extend_segment(self, rows: np.ndarray) -> None:
        self._segment = np.concatenate([self._segment, rows]) if len(self._segment) else rows
        recent = self._segment[-LOOK_BACK - STRIDE :]
        if cut := find_boundary(recent, len(recent) - 3 * STRIDE):
            self._close_segment(len(self._segment) - len(recent) + cut)
            self.boundaries.append(self._rows_before)
        elif len(self._segment) > LONGEST_SEGMENT:
            self._close_segment(len(self._segment) - LOOK_BACK)

    def _close_segment(self, length: int) -> None:
        self._commit(self._segment[:length])
        self._segment = self._segment[length:]
        self._rows_before += length

    def _commit(self, rows: np.ndarray) -> None:
        self._experts = self._with_rows(rows)
        self._next_number = max(expert.number for expert in self._experts) + 1

    def _with_rows(self, rows: np.ndarray) -> list[Expert]:
        """The experts once `rows`, all of one concept, are learned. It changes no state."""
        rng = np.random.default_rng([self.models.seed, self._next_number])
        sample = pick_at_random(rows, COMPARED_ROWS, rng)
        likeness = _likeness(sample, self._experts)
        known = max(self._experts, key=lambda expert: likeness[expert.number], default=None)
        compared = min(len(sample), len(known.sample)) if known else 0
        if known and is_known(likeness[known.number], compared):
            # An expert that has only had a glimpse of its concept is replaced; any other is reused.
            if len(rows) < 4 * known.rows_learned:
                return self._experts
            better = self._expert(known.number, rows, known.likeness, rng)
            return [better if expert is known else expert for expert in self._experts]
        experts = [*self._experts, self._expert(self._next_number, rows, likeness, rng)]
        return experts if len(experts) <= self.params.max_experts else self._merge_most_alike(experts, rng)

    def _merge_most_alike(self, experts: list[Expert], rng: np.random.Generator) -> list[Expert]:
        samples = [expert.sample for expert in experts]
        points = np.split(standardised(np.concatenate(samples)), np.cumsum(list(map(len, samples)))[:-1])
        centres = {expert: own.mean(axis=0) for expert, own in zip(experts, points, strict=True)}

        def closeness(pair: tuple[Expert, Expert]) -> tuple[float, float]:
            older, newer = pair
            gap = np.linalg.norm(centres[older] - centres[newer])
            return newer.likeness.get(older.number, 0), -float(gap)

        pair = max(combinations(experts, 2), key=closeness)
        others = [expert for expert in experts if expert not in pair]
        rows = np.concatenate([expert.sample for expert in pair])
        likeness = _likeness(pick_at_random(rows, COMPARED_ROWS, rng), others)
        return [*others, self._expert(pair[0].number, rows, likeness, rng)]

    def _expert(
        self, number: int, rows: np.ndarray, likeness: dict[int, float], rng: np.random.Generator
    ) -> Expert:
        return Expert(
            number, self.models.fit(rows), pick_at_random(rows, SAMPLE_ROWS, rng), len(rows), likeness
        )


def _likeness(sample: np.ndarray, experts: list[Expert]) -> dict[int, float]:
    return {expert.number: mixing(sample, expert.sample) for expert in experts}


def _blend(models: list[Model], route: Route, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
    """Scores and thresholds. A row is flagged if its chosen expert flags it, which keeps the budget."""
    normality, excess = np.zeros((2, len(batch.rows)))
    for position in np.flatnonzero(route.weights.any(axis=0)):
        model, rows = models[position], np.flatnonzero(route.weights[:, position])
        # The typical normal row comes to 0 and the 95th percentile to 1, so that experts are comparable.
        median, high = np.quantile(model.held_out, [0.5, 0.95])
        unit = high - median or np.ptp(model.held_out) or 1.0
        scores = model.score(batch, rows).values
        compressed = np.arcsinh((scores - median) / unit).clip(-400, 400)
        normality[rows] += route.weights[rows, position] * np.exp(-SHARPNESS * compressed)
        own = route.chosen[rows] == position
        excess[rows[own]] = (scores[own] - model.threshold) / unit
    values = np.sinh(-np.log(normality) / SHARPNESS)
    return values, values - excess
