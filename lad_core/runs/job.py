"""The unit of parallel work: one detector and seed, with all their strategies. It needs no disk."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from lad_core.detectors import DETECTORS
from lad_core.errors import LadError
from lad_core.evaluation import Feed, Step, evaluate
from lad_core.metrics import CELL_METRICS
from lad_core.parallel import using_threads
from lad_core.registry import Component
from lad_core.runs.plan import Task
from lad_core.scenarios.scenario import EncodedScenario
from lad_core.spec import ExperimentSpec
from lad_core.strategies import STRATEGIES
from lad_core.strategies.base import Strategy
from lad_core.strategies.costs import bytes_held
from lad_core.strategies.models import Models

Outcome = dict[str, Any]  # a task's result file, or {"error": message}
ROUTING_BINS = 60


@dataclass(frozen=True)
class Job:
    tasks: list[Task]
    experiment: ExperimentSpec
    # The components themselves travel along, as a worker may not know those added from Python.
    detector: Component
    strategies: list[Component]

    @classmethod
    def of(cls, tasks: list[Task], experiment: ExperimentSpec) -> "Job":
        strategies = [STRATEGIES[task.strategy_choice.name] for task in tasks]
        return cls(tasks, experiment, DETECTORS[tasks[0].detector_choice.name], strategies)

    def learners(self, scenario: EncodedScenario) -> list[tuple[Strategy, Feed]]:
        """An untrained strategy for each task, and the feed that it is evaluated on."""
        choice, experiment = self.tasks[0].detector_choice, self.experiment
        params = self.detector.params.parse(choice.params, choice.name)
        models = Models(self.detector, params, self.tasks[0].seed, experiment.false_alarm_rate)
        feed = Feed(scenario, experiment.setting, experiment.batch_size)
        return [
            (
                component.load()(component.params.parse(task.strategy_choice.params), models.share()),
                feed.with_ids() if "needs-id" in component.traits else feed,
            )
            for task, component in zip(self.tasks, self.strategies, strict=True)
        ]

    def run(
        self,
        scenario: EncodedScenario,
        threads: int = 1,
        report: Callable[[str, list[Any]], None] | None = None,
    ) -> dict[str, Outcome]:
        """Each task's outcome, by key. `report` is given a task's key and its ROC-AUC rows so far."""
        try:
            learners = self.learners(scenario)
        except Exception as error:
            return {task.key: _failure(error) for task in self.tasks}
        outcomes: dict[str, Outcome] = {}
        running = {task.key: _record(*learner) for task, learner in zip(self.tasks, learners, strict=True)}
        reported = time.monotonic()
        with using_threads(threads):
            # In lockstep, so that a fit is still at hand when the next strategy asks for it.
            for _ in range(len(scenario.sequence) + 1):
                for key, steps in list(running.items()):
                    try:
                        outcomes[key] = next(steps)
                    except Exception as error:
                        outcomes[key] = _failure(error)
                        del running[key]
                if report and time.monotonic() - reported > 0.4:
                    reported = time.monotonic()
                    for key in running:
                        report(key, outcomes[key]["matrices"]["roc_auc"])
        return outcomes


def _failure(error: Exception) -> Outcome:
    return {"error": str(error) if isinstance(error, LadError) else f"{type(error).__name__}: {error}"}


def _record(strategy: Strategy, feed: Feed) -> Iterator[Outcome]:
    """The outcome so far after each step, and then the whole of it."""
    matrices: dict[str, list[Any]] = {metric: [] for metric in CELL_METRICS}
    for step in evaluate(strategy, feed):
        for metric, rows in matrices.items():
            rows.append([cell and cell[metric] for cell in step.cells])
        yield {"matrices": matrices}
    meter = strategy.models.meter
    costs = {
        "fit_seconds": meter.seconds("fit"),
        "score_seconds": step.score_seconds,
        "model_updates": meter.updates,
        "rows_kept": strategy.rows_kept,
        "memory_bytes": bytes_held(strategy),
    }
    yield {"matrices": matrices, "costs": costs, "routing": _routing(step), "boundaries": strategy.boundaries}


def _routing(step: Step) -> list[list[int]]:
    """[concept, stretch of its test rows, expert, rows] wherever an expert scored rows."""
    entries = []
    for concept, scores in enumerate(step.scores):
        if scores and scores.experts is not None:
            stretch = np.arange(len(scores.experts)) * ROUTING_BINS // len(scores.experts)
            pairs, counts = np.unique(scores.experts * ROUTING_BINS + stretch, return_counts=True)
            entries += np.column_stack(
                [np.full(len(pairs), concept), pairs % ROUTING_BINS, pairs // ROUTING_BINS, counts]
            ).tolist()
    return entries
