"""The lifelong protocol: learn a concept, score every concept, repeat. Each round is a row of R."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from lad_core.arrays import read_only
from lad_core.learner import Learner
from lad_core.metrics import cell_metrics
from lad_core.scenarios.scenario import EncodedScenario
from lad_core.strategies import Setting
from lad_core.strategies.batch import Batch, Scores


@dataclass(frozen=True)
class Step:
    """One row of R. A concept that the learner cannot score has None."""

    scores: list[Scores | None]
    cells: list[dict[str, float] | None]


def evaluate(learner: Learner, feed: "Feed") -> Iterator[Step]:
    for batches in feed.training():
        for batch in batches:
            learner.learn(batch)
        scores = feed.score(learner)
        cells = [
            cell_metrics(each.values, each.flags, concept.anomalous) if each else None
            for each, concept in zip(scores, feed.scenario.concepts, strict=True)
        ]
        yield Step(scores, cells)


@dataclass(frozen=True)
class Feed:
    """A scenario's rows as a setting delivers them."""

    scenario: EncodedScenario
    setting: Setting
    batch_size: int = 256

    def training(self) -> Iterator[list[Batch]]:
        """The batches of each step. None holds rows of the next step, whose concept must stay unseen."""
        for step, concept in enumerate(self.scenario.sequence):
            rows = self.scenario.training_rows(step)
            if self.setting == "concept-agnostic":
                # A few rows left over join the last batch, as they are too few to learn from.
                cuts = range(self.batch_size, len(rows) - self.batch_size // 2, self.batch_size)
                yield [self._batch(part) for part in np.split(rows, cuts)]
            else:
                yield [self._batch(rows, concept)]

    def score(self, learner: Learner) -> list[Scores | None]:
        """The learner's scores of each concept's test rows."""
        if self.setting != "concept-agnostic":
            return [self.score_one(learner, concept) for concept in range(len(self.scenario.concepts))]
        stream = learner.score(self._stream)
        edges = np.cumsum([0, *(len(concept.test) for concept in self.scenario.concepts)])
        return [stream[start:end] if stream else None for start, end in pairwise(edges)]

    def score_one(self, learner: Learner, concept: int) -> Scores | None:
        if self.setting == "concept-agnostic":
            return self.score(learner)[concept]
        return learner.score(self._batch(self.scenario.concepts[concept].test, concept))

    @cached_property
    def _stream(self) -> Batch:
        return self._batch(np.concatenate([concept.test for concept in self.scenario.concepts]))

    def _batch(self, rows: np.ndarray, concept: int | None = None) -> Batch:
        told = concept if self.setting == "concept-aware" else None
        return Batch(read_only(rows), told, bounded=concept is not None)
