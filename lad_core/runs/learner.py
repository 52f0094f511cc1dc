"""A run's learner, rebuilt from the stored scenario and seed: a run stores no model files."""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import cpu_count

from lad_core.errors import LadError
from lad_core.evaluation import Feed
from lad_core.parallel import using_threads
from lad_core.phrases import count
from lad_core.reading.options import Kind, ReadOptions
from lad_core.reading.table import read_table, table_from_frame
from lad_core.runs.job import Job
from lad_core.runs.plan import Task
from lad_core.runs.results import Results
from lad_core.scenarios.scenario import EncodedScenario, Scenario
from lad_core.strategies.base import Batch, Scores, Strategy
from lad_core.strategies.costs import Meter


@dataclass
class Learner:
    results: Results
    task: Task

    @classmethod
    def of(cls, results: Results, detector: str, strategy: str, seed: int | None = None) -> "Learner":
        if tasks := results.select(detector, strategy, seed):
            return cls(results, tasks[0])
        with_seed = "" if seed is None else f" and seed {seed}"
        raise LadError(
            f"The run has no result for '{detector}' with '{strategy}'{with_seed}; its detectors are "
            f"{results.detectors}, its strategies {results.strategies} and its seeds {results.seeds}."
        )

    @cached_property
    def scenario(self) -> Scenario:
        return self.results.run.scenario(self.task.scenario_key)

    @cached_property
    def _encoded(self) -> EncodedScenario:
        return self.scenario.encoded()

    def _after(self, step: int) -> tuple[Strategy, Feed]:
        [(strategy, feed)] = Job.of([self.task], self.results.run.experiment).learners(self._encoded)
        for batches in islice(feed.training(), step + 1):
            for batch in batches:
                strategy.learn(batch)
        return strategy, feed

    def test_scores(self, step: int, concept: int) -> Scores | None:
        """The scores behind one cell of R."""
        with using_threads(1):
            strategy, feed = self._after(step)
            return feed.score_one(strategy, concept)

    @cached_property
    def _trained(self) -> Strategy:
        return self._after(len(self.scenario.sequence) - 1)[0]

    def score_file(self, path: Path) -> tuple[pd.DataFrame, list[str]]:
        """The scores, and what the user should know about how the file was read.

        Columns are read as the kind they had in training, whatever this file alone would suggest.
        """
        table, kinds = read_table([path]), dict[str, Kind]()
        named = self._match(list(table.frame))
        for code in self.scenario.encoder.codes:
            name = named.get(code.column)
            if name and pd.api.types.is_numeric_dtype(table.frame[name]) != (code.levels is None):
                kinds[name] = "number" if code.levels is None else "category"
        table = read_table([path], ReadOptions(kinds=kinds)) if kinds else table
        scored, notes = self._score(table.frame), list(table.notes)
        if rows := np.count_nonzero(scored["unknown"]):
            notes.append(
                f"In {count(int(rows), 'row')} a value is unknown: a missing number gets the training "
                "median, and a category that was rare or absent in training counts as 'other'."
            )
        return scored, notes

    def score(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Each `row`'s `score`, `flag`, recognised `concept` and count of `unknown` values."""
        return self._score(table_from_frame(frame).frame)

    def _match(self, columns: list[str]) -> dict[str, str]:
        """The file's name for each feature that it has, in any letter case."""
        folded = {name.casefold(): name for name in columns}
        wanted = [code.column for code in self.scenario.encoder.codes]
        return {w: w if w in columns else folded[w.casefold()] for w in wanted if w.casefold() in folded}

    def _score(self, frame: pd.DataFrame) -> pd.DataFrame:
        features = pd.DataFrame({wanted: frame[name] for wanted, name in self._match(list(frame)).items()})
        batch = Batch(self.scenario.encoder.transform(features))
        with using_threads(cpu_count()):
            scores = self._trained.score(batch)
            concepts = self._concepts(batch, scores)
            if scores is None:  # it needs to be told the concept, and is told the recognised one
                scores = Scores(*np.zeros((2, len(frame))))
                for concept in np.unique(concepts).tolist():
                    rows = concepts == concept
                    if part := self._trained.score(Batch(batch.rows[rows], concept, bounded=True)):
                        scores.values[rows], scores.thresholds[rows] = part.values, part.thresholds
        return pd.DataFrame(
            {
                "row": np.arange(1, len(frame) + 1),
                "score": scores.values,
                "flag": scores.flags.astype(int),
                "concept": pd.Categorical.from_codes(concepts, self.scenario.names),
                "unknown": self.scenario.encoder.unknown(features),
            }
        )

    def _concepts(self, batch: Batch, scores: Scores | None) -> np.ndarray:
        from lad_core.strategies.routing import route
        from lad_core.strategies.sketch import Sketch

        rng = np.random.default_rng(self.task.seed)
        if scores and scores.experts is not None:
            # An expert stands for the concept most of whose training rows it takes.
            taken = np.zeros((len(self._encoded.concepts), scores.experts.max() + 1))
            for concept, row in zip(self._encoded.concepts, taken, strict=True):
                own = self._trained.score(Batch(concept.train[:500]))
                if own and own.experts is not None:
                    row += np.bincount(own.experts, minlength=len(row))[: len(row)] / len(own.experts)
            return taken.argmax(axis=0)[scores.experts]
        return route([Sketch(concept.train, rng) for concept in self._encoded.concepts], batch, None, Meter())
