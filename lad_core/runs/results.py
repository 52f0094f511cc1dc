"""A run's finished tasks as tables."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lad_core.export import csv_bytes
from lad_core.files import write_bytes
from lad_core.metrics import CELL_METRICS, LOWER_IS_BETTER, lifelong_metrics
from lad_core.runs.plan import Task
from lad_core.runs.store import Run, reading

COSTS = ["fit_seconds", "score_seconds", "model_updates", "rows_kept", "memory_bytes"]
IDENTITY = ["detector", "strategy", "seed"]


class Results:
    def __init__(self, run: Run) -> None:
        self.run = run
        outcomes = [(task, run.outcome(task) or {}) for task in run.manifest.tasks]
        self.failures = [(task, str(outcome["error"])) for task, outcome in outcomes if "error" in outcome]
        self.tasks = [task for task, outcome in outcomes if "costs" in outcome]
        self._outcomes = {task.key: outcome for task, outcome in outcomes}
        self._scenarios = {
            key: run.scenario_details(key) for key in dict.fromkeys(t.scenario_key for t in self.tasks)
        }
        with reading(run.folder):
            self._matrices = {
                (task.key, metric): np.array(self._outcomes[task.key]["matrices"][metric], dtype=float)
                for task in self.tasks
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

    def scenario(self, task: Task | None = None) -> dict[str, Any]:
        """The `names`, `sequence`, `visits`, `notes` and `generated` of a task's scenario."""
        return self._scenarios[(task or self.tasks[0]).scenario_key]

    def outcome(self, task: Task) -> dict[str, Any]:
        return self._outcomes[task.key]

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
            | self.outcome(task)["costs"]
            for task in self.tasks
        ]
        return pd.DataFrame(rows, columns=[*IDENTITY, "lifelong", "bwt", "fwt", "forgetting", *COSTS])

    @cached_property
    def summary(self) -> pd.DataFrame:
        """One row per detector, strategy and seed."""
        table = self.lifelong().rename(columns={"lifelong": "lifelong_roc_auc"})
        others = {f"lifelong_{m}": self.lifelong(m)["lifelong"] for m in CELL_METRICS if m != "roc_auc"}
        generated = [bool(self.scenario(task)["generated"]) for task in self.tasks]
        return pd.concat([table.drop(columns=COSTS), pd.DataFrame(others), table[COSTS]], axis=1).assign(
            generated=generated
        )

    @cached_property
    def matrices(self) -> pd.DataFrame:
        """One row per cell of R."""
        parts = []
        for task in self.tasks:
            trained, evaluated = np.indices(self.matrix(task).shape).reshape(2, -1)
            names, sequence = (np.array(self.scenario(task)[key]) for key in ("names", "sequence"))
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
        from lad_core.runs.learner import Learner

        return Learner.of(self, detector, strategy, seed).score(rows)

    def save(self) -> None:
        for name, table in (("summary.csv", self.summary), ("matrices.csv", self.matrices)):
            write_bytes(self.run.folder / name, csv_bytes(table))

    def _summarise(self, task: Task, metric: str) -> dict[str, float]:
        return lifelong_metrics(
            self.matrix(task, metric), self.scenario(task)["sequence"], metric in LOWER_IS_BETTER
        )
