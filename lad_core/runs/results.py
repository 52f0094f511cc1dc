"""A run's finished tasks as tables."""

import warnings
from functools import cached_property

import numpy as np
import pandas as pd
import tomli_w

from lad_core.errors import LadError
from lad_core.export import csv_bytes
from lad_core.files import write_bytes
from lad_core.metrics import CELL_METRICS, LOWER_IS_BETTER, lifelong_metrics
from lad_core.runs.outcome import Costs, Done, Failed
from lad_core.runs.plan import Task
from lad_core.runs.rebuilt import Rebuilt
from lad_core.runs.scoring import score_frame
from lad_core.runs.store import Outline, Run

COSTS = list(Costs.model_fields)
IDENTITY = ["detector", "strategy", "seed"]


class Results:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.version = run.version()
        self._outlines, outcomes = run.contents()
        self._done = {key: outcome for key, outcome in outcomes.items() if isinstance(outcome, Done)}
        errors = {key: outcome.error for key, outcome in outcomes.items() if isinstance(outcome, Failed)}
        self.tasks = [task for task in run.manifest.tasks if task.key in self._done]
        self.failures = [(task, errors[task.key]) for task in run.manifest.tasks if task.key in errors]
        self._matrices = {
            (key, metric): np.array(done.matrices[metric], dtype=float)
            for key, done in self._done.items()
            for metric in CELL_METRICS
        }
        self._figures = {(t.key, m): self._summarise(t, m) for t in self.tasks for m in CELL_METRICS}

    @property
    def detectors(self) -> list[str]:
        return list(dict.fromkeys(task.detector for task in self.tasks))

    @property
    def strategies(self) -> list[str]:
        return list(dict.fromkeys(task.strategy for task in self.tasks))

    @property
    def seeds(self) -> list[int]:
        return list(dict.fromkeys(task.seed for task in self.tasks))

    def select(
        self, detector: str | None = None, strategy: str | None = None, seed: int | None = None
    ) -> list[Task]:
        return [
            task
            for task in self.tasks
            if detector in (None, task.detector)
            and strategy in (None, task.strategy)
            and seed in (None, task.seed)
        ]

    def find(self, detector: str, strategy: str, seed: int | None = None) -> Task:
        if tasks := self.select(detector, strategy, seed):
            return tasks[0]
        with_seed = "" if seed is None else f" and seed {seed}"
        raise LadError(
            f"The run has no result for '{detector}' with '{strategy}'{with_seed}; its detectors are "
            f"{self.detectors}, its strategies {self.strategies} and its seeds {self.seeds}."
        )

    def outline(self, task: Task | None = None) -> Outline:
        """That of a task's scenario; by default the first one's."""
        return self._outlines[(task or self.tasks[0]).scenario_key]

    def outcome(self, task: Task) -> Done:
        return self._done[task.key]

    def matrix(self, task: Task, metric: str = "roc_auc") -> np.ndarray:
        """R: a row per step, a column per concept, NaN where undefined."""
        return self._matrices[task.key, metric]

    def figures(self, task: Task, metric: str = "roc_auc") -> dict[str, float]:
        """`lifelong`, `bwt`, `fwt` and `forgetting` of one per-cell metric."""
        return self._figures[task.key, metric]

    def lifelong(self, metric: str = "roc_auc") -> pd.DataFrame:
        """Each task's figures and costs."""
        rows = [
            {key: getattr(task, key) for key in IDENTITY}
            | self.figures(task, metric)
            | self.outcome(task).costs.model_dump()
            for task in self.tasks
        ]
        return pd.DataFrame(rows, columns=[*IDENTITY, "lifelong", "bwt", "fwt", "forgetting", *COSTS])

    @cached_property
    def summary(self) -> pd.DataFrame:
        """One row per detector, strategy and seed."""
        table = self.lifelong().rename(columns={"lifelong": "lifelong_roc_auc"})
        others = {f"lifelong_{m}": self.lifelong(m)["lifelong"] for m in CELL_METRICS if m != "roc_auc"}
        generated = [bool(self.outline(task).generated) for task in self.tasks]
        return pd.concat([table.drop(columns=COSTS), pd.DataFrame(others), table[COSTS]], axis=1).assign(
            generated=generated
        )

    @cached_property
    def matrices(self) -> pd.DataFrame:
        """One row per cell of R."""
        parts = []
        for task in self.tasks:
            trained, evaluated = np.indices(self.matrix(task).shape).reshape(2, -1)
            names, sequence = np.array(self.outline(task).names), np.array(self.outline(task).sequence)
            cells = {"trained": trained, "evaluated": evaluated}
            cells |= {metric: self.matrix(task, metric).ravel() for metric in CELL_METRICS}
            cells |= {"trained_concept": names[sequence[trained]], "evaluated_concept": names[evaluated]}
            parts.append(pd.DataFrame({key: getattr(task, key) for key in IDENTITY} | cells))
        empty = pd.DataFrame(columns=[*IDENTITY, "trained", "evaluated", *CELL_METRICS])
        return pd.concat(parts, ignore_index=True) if parts else empty

    def score(
        self, rows: pd.DataFrame, detector: str, strategy: str, seed: int | None = None
    ) -> pd.DataFrame:
        """Score new rows with one of this run's learners."""
        rebuilt = Rebuilt(self.run, self.find(detector, strategy, seed))
        if rebuilt.caveat:
            warnings.warn(rebuilt.caveat, stacklevel=2)
        return score_frame(rebuilt, rows)

    def save(self) -> None:
        """Write the files that follow from the others."""
        for name, table in (("summary.csv", self.summary), ("matrices.csv", self.matrices)):
            write_bytes(self.run.folder / name, csv_bytes(table))
        write_bytes(self.run.folder / "spec.toml", tomli_w.dumps(self.run.manifest.spec).encode())

    def _summarise(self, task: Task, metric: str) -> dict[str, float]:
        return lifelong_metrics(
            self.matrix(task, metric), self.outline(task).sequence, metric in LOWER_IS_BETTER
        )
