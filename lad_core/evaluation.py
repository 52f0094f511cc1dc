"""The one evaluation loop: learn a concept, score every concept, repeat."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from lad_core.metrics import cell_metrics
from lad_core.scenarios.scenario import EncodedScenario
from lad_core.strategies import Setting
from lad_core.strategies.base import Batch, Scores, Strategy


class Feed:
    """A scenario's rows as a setting delivers them. Strategies that share a feed share their scores."""

    def __init__(self, scenario: EncodedScenario, setting: Setting, batch_size: int = 256) -> None:
        self.scenario = scenario
        self._setting = setting
        self._batch_size = batch_size

    def with_ids(self) -> "Feed":
        """The concept-aware feed of the same rows, for a strategy that is always told the concept."""
        return self if self._setting == "concept-aware" else Feed(self.scenario, "concept-aware")

    def training(self) -> Iterator[list[Batch]]:
        """For each step, the batches that arrive until its last row has."""
        scenario = self.scenario
        if self._setting != "concept-agnostic":
            for step, concept in enumerate(scenario.sequence):
                yield [self._batch(scenario.training_rows(step), concept)]
            return
        stream = np.concatenate([scenario.training_rows(step) for step in range(len(scenario.sequence))])
        # A few rows left over join the last batch, as they are too few to learn from.
        cuts = range(self._batch_size, len(stream) - self._batch_size // 2, self._batch_size)
        waiting, delivered = iter(np.split(stream, cuts)), 0
        for end in scenario.step_ends:
            batches = []
            while delivered < end:
                batches.append(self._batch(next(waiting)))
                delivered += len(batches[-1].rows)
            yield batches

    def score(self, strategy: Strategy) -> list[Scores | None]:
        """The strategy's scores of each concept's test rows."""
        scores = [strategy.score(batch) for batch in self._tests]
        if self._setting != "concept-agnostic":
            return scores
        edges = np.cumsum([0, *(len(concept.test) for concept in self.scenario.concepts)])
        return [scores[0] and scores[0][start:end] for start, end in pairwise(edges)]

    def score_one(self, strategy: Strategy, concept: int) -> Scores | None:
        if self._setting == "concept-agnostic":
            return self.score(strategy)[concept]
        return strategy.score(self._tests[concept])

    @cached_property
    def _tests(self) -> list[Batch]:
        tests = [concept.test for concept in self.scenario.concepts]
        if self._setting == "concept-agnostic":
            return [self._batch(np.concatenate(tests))]
        return [self._batch(rows, concept) for concept, rows in enumerate(tests)]

    def _batch(self, rows: np.ndarray, concept: int | None = None) -> Batch:
        rows = np.array(rows, order="C")  # a copy: a view would lead back to the rest of the data
        rows.flags.writeable = False
        return Batch(rows, concept if self._setting == "concept-aware" else None, concept is not None)


@dataclass(frozen=True)
class Step:
    """One row of R. A concept that the strategy cannot score has None."""

    scores: list[Scores | None]
    cells: list[dict[str, float] | None]
    score_seconds: float


def evaluate(strategy: Strategy, feed: Feed) -> Iterator[Step]:
    meter = strategy.models.meter
    for batches in feed.training():
        with meter.timing("fit"):
            for batch in batches:
                strategy.learn(batch)
        before = meter.seconds("score")
        with meter.timing("score"):
            scores = feed.score(strategy)
        cells = [
            cell_metrics(each.values, each.flags, concept.anomalous) if each else None
            for each, concept in zip(scores, feed.scenario.concepts, strict=True)
        ]
        yield Step(scores, cells, meter.seconds("score") - before)
