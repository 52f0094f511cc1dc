"""Concept memory: an expert per concept, chosen without being told the concept."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from lad_core.strategies.base import Strategy
from lad_core.strategies.batch import Batch, Scores
from lad_core.strategies.buffers import pick_at_random
from lad_core.strategies.models import Model, Models
from lad_core.strategies.routing import route
from lad_core.strategies.sketch import ALIKE, COMPARED_ROWS, Sketch, find_boundary, mixing
from lad_core.strategies.stays import SHORTEST_STAY, Store, place

LOOK_BACK = 256  # rows searched for a boundary, before the newest ones
STRIDE = 64  # newest rows per search
LONGEST_SEGMENT = 20_000  # rows; bounds the memory on an endless concept


@dataclass(eq=False)
class Expert:
    number: int
    model: Model
    sketch: Sketch
    rows_learned: int
    likeness: dict[int, float] = field(default_factory=dict)  # to each older expert, by its number
    store: Store | None = None  # in a series, what it is refreshed from

    @cached_property
    def calibration(self) -> tuple[float, float]:
        """Puts the typical normal row at 0 and the 95th percentile at 1, so that experts are comparable."""
        median, high = np.quantile(self.model.held_out, [0.5, 0.95])
        return median, high - median or np.ptp(self.model.held_out) or 1.0


class ConceptMemory(Strategy):
    def __init__(self, params: Any, models: Models) -> None:
        super().__init__(params, models)
        self._experts: list[Expert] = []
        self._next_number = 0
        # Without boundaries: the rows since the last change found, and the experts as if they ended now.
        self._segment = np.empty((0, 0))
        self._rows_before = 0
        self._in_use: list[Expert] = []

    def learn(self, batch: Batch) -> None:
        if batch.in_time:
            self._learn_period(batch)
            self._in_use = self._experts
            return
        if batch.bounded:
            self._commit(batch.rows)
        else:
            for start in range(0, len(batch.rows), STRIDE):
                self._extend_segment(batch.rows[start : start + STRIDE])
        self._in_use = self._with_rows(self._segment) if len(self._segment) else self._experts

    def score(self, batch: Batch) -> Scores | None:
        experts = self._in_use
        if not experts:
            return None
        chosen = route([expert.sketch for expert in experts], batch, self.params.context, self.models)
        values, thresholds = np.empty((2, len(chosen)))
        for position in np.flatnonzero(np.bincount(chosen)):
            rows, expert = np.flatnonzero(chosen == position), experts[position]
            scores, (median, unit) = expert.model.score(batch, rows), expert.calibration
            values[rows] = (scores.values - median) / unit
            thresholds[rows] = (scores.thresholds - median) / unit
        return Scores(values, thresholds, np.array([expert.number for expert in experts])[chosen])

    @property
    def rows_kept(self) -> int:
        stored = sum(len(expert.store.rows) for expert in self._experts if expert.store)
        return len(self._segment) + stored + sum(len(expert.sketch.sample) for expert in self._experts)

    def _learn_period(self, batch: Batch) -> None:
        """A long stay far from every concept founds a new one. Other rows refresh their nearest expert."""
        rows = np.concatenate([self._segment, batch.rows]) if len(self._segment) else batch.rows
        self._segment, shortest = rows[:0], max(SHORTEST_STAY, len(batch.rows) // 8)
        if not self._experts:
            first, rows = np.split(rows, [max(shortest, len(rows) // 2)])
            self._refresh(0, first, batch)
        while len(rows):
            nearest, stays = place(rows, [expert.sketch for expert in self._experts])
            stays = stays if len(self._experts) < self.params.max_experts else []
            if long := next((stay for stay in stays if stay.stop - stay.start >= shortest), None):
                self._refresh(len(self._experts), rows[long], batch)
                rows = np.delete(rows, long, axis=0)
                continue
            if stays and stays[-1].stop == len(rows):  # it may yet become a long one
                rows, self._segment = np.split(rows, [stays[-1].start])
            nearest = nearest[: len(rows)]
            for number in np.unique(nearest).tolist():
                self._refresh(number, rows[nearest == number], batch)
            return

    def _refresh(self, number: int, rows: np.ndarray, batch: Batch) -> None:
        """Fit an expert again with these rows added to its store. The next free number founds one."""
        known = self._experts[number].store if number < len(self._experts) else None
        store = (known or Store(rows[:0])).with_rows(rows, self.rng)
        sketch = Sketch(store.rows, self.rng, batch.context_columns)
        expert = Expert(number, self.models.fit(store.rows), sketch, len(store.rows), store=store)
        self._experts[number : number + 1] = [expert]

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
        if known and likeness[known.number] > ALIKE:
            # An expert that has only had a glimpse of its concept is replaced; any other is reused.
            if len(rows) < 4 * known.rows_learned:
                return self._experts
            better = self._expert(known.number, rows, known.likeness, rng)
            return [better if expert is known else expert for expert in self._experts]
        experts = [*self._experts, self._expert(self._next_number, rows, likeness, rng)]
        return experts if len(experts) <= self.params.max_experts else self._merge_most_alike(experts, rng)

    def _merge_most_alike(self, experts: list[Expert], rng: np.random.Generator) -> list[Expert]:
        def closeness(pair: tuple[Expert, Expert]) -> tuple[float, float]:
            older, newer = pair
            gap = np.linalg.norm(older.sketch.sample.mean(axis=0) - newer.sketch.sample.mean(axis=0))
            return newer.likeness.get(older.number, 0), -float(gap)

        pair = max(combinations(experts, 2), key=closeness)
        others = [expert for expert in experts if expert not in pair]
        rows = np.concatenate([expert.sketch.sample for expert in pair])
        likeness = _likeness(pick_at_random(rows, COMPARED_ROWS, rng), others)
        return [*others, self._expert(pair[0].number, rows, likeness, rng)]

    def _expert(
        self, number: int, rows: np.ndarray, likeness: dict[int, float], rng: np.random.Generator
    ) -> Expert:
        return Expert(number, self.models.fit(rows), Sketch(rows, rng), len(rows), likeness)


def _likeness(sample: np.ndarray, experts: list[Expert]) -> dict[int, float]:
    return {expert.number: mixing(sample, expert.sketch.sample) for expert in experts}
