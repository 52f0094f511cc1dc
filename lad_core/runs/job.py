"""The unit of parallel work: one detector and seed, with all their strategies. It needs no disk."""

import time
from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from lad_core.arrays import read_only
from lad_core.detectors import DETECTORS
from lad_core.encoding import Encoder
from lad_core.metrics import CELL_METRICS
from lad_core.parallel import using_threads
from lad_core.protocols.lifelong import Feed, Step, evaluate
from lad_core.registry import Component
from lad_core.runs.costs import Meter, MeteredLearner, bytes_held
from lad_core.runs.outcome import Costs, Done, Failed, Matrix, Outcome
from lad_core.runs.plan import Task
from lad_core.runs.sharing import Fits, SharedModels
from lad_core.runs.stamps import core_stamp
from lad_core.scenarios.scenario import EncodedScenario, Scenario
from lad_core.spec import ExperimentSpec
from lad_core.strategies import STRATEGIES
from lad_core.strategies.models import Models

ROUTING_BINS = 60
REHEARSAL_ROWS = 64
REPORT_SECONDS = 0.4

Report = Callable[[str, Matrix], None]  # is given a task's key, and its ROC-AUC rows so far
_rehearsed: set[str] = set()


@dataclass(frozen=True)
class Job:
    tasks: list[Task]
    experiment: ExperimentSpec
    # The components themselves travel along, as a worker may not know those added from Python.
    detector: Component
    strategies: dict[str, Component]

    @classmethod
    def of(cls, tasks: list[Task], experiment: ExperimentSpec) -> "Job":
        strategies = {task.key: STRATEGIES[task.strategy_choice.name] for task in tasks}
        return cls(tasks, experiment, DETECTORS[tasks[0].detector_choice.name], strategies)

    def learner(self, task: Task, encoder: Encoder, fits: Fits) -> MeteredLearner:
        """An untrained learner, which shares `fits` with any other that is given them."""
        component, meter = self.strategies[task.key], Meter()
        params = component.params.parse(task.strategy_choice.params)
        strategy = component.load()(params, SharedModels(self._models(), fits, meter))
        return MeteredLearner(encoder, strategy, meter)

    def feed(self, task: Task, scenario: EncodedScenario) -> Feed:
        always_told = "needs-id" in self.strategies[task.key].traits
        return Feed(
            scenario, "concept-aware" if always_told else self.experiment.setting, self.experiment.batch_size
        )

    def run(self, scenario: Scenario, threads: int = 1, report: Report | None = None) -> dict[str, Outcome]:
        """Each task's outcome, by key."""
        encoded, fits = scenario.encoded(), Fits()
        self._rehearse(encoded.training_rows(0)[:REHEARSAL_ROWS])
        outcomes: dict[str, Outcome] = {}
        running = {}
        for task in self.tasks:
            try:
                running[task.key] = _record(
                    self.learner(task, scenario.encoder, fits), self.feed(task, encoded)
                )
            except Exception as error:
                outcomes[task.key] = Failed.of(error)
        reported = time.monotonic()
        with using_threads(threads):
            while running:  # in lockstep, so that a fit is still at hand when the next strategy asks for it
                so_far = {}
                for key, steps in list(running.items()):
                    try:
                        so_far[key] = next(steps)
                    except StopIteration as end:
                        outcomes[key] = end.value
                    except Exception as error:
                        outcomes[key] = Failed.of(error)
                running = {key: running[key] for key in so_far}
                if report and time.monotonic() - reported > REPORT_SECONDS:
                    reported = time.monotonic()
                    for key, rows in so_far.items():
                        report(key, rows)
        return outcomes

    def _models(self) -> Models:
        choice = self.tasks[0].detector_choice
        params = self.detector.params.parse(choice.params, choice.name)
        return Models(self.detector, params, self.tasks[0].seed, self.experiment.false_alarm_rate)

    def _rehearse(self, rows: np.ndarray) -> None:
        """A detector's first use in a process imports and compiles, so it is made on a few rows, untimed."""
        choice = self.tasks[0].detector_choice.model_dump_json()
        if choice in _rehearsed:
            return
        _rehearsed.add(choice)
        with suppress(Exception):  # a real fault shows again on the real rows
            detector = self.detector.load()(self._models().params, self.tasks[0].seed)
            with using_threads(1):
                detector.fit(read_only(rows))
                detector.score(read_only(rows))


def run_job(
    job: Job, scenario: Scenario, threads: int, report: Report | None
) -> tuple[str, dict[str, Outcome]]:
    """With the stamp of the process that did the work, which on a cluster may differ from the client's."""
    return core_stamp(), job.run(scenario, threads, report)


def _record(learner: MeteredLearner, feed: Feed) -> Generator[Matrix, None, Done]:
    """Yields the ROC-AUC rows so far after each step."""
    matrices: dict[str, Matrix] = {metric: [] for metric in CELL_METRICS}
    meter, scoring = learner.meter, [0.0]
    for step in evaluate(learner, feed):
        for metric, rows in matrices.items():
            rows.append([cell[metric] if cell else None for cell in step.cells])
        scoring.append(meter.seconds("score"))
        yield matrices["roc_auc"]
    costs = Costs(
        fit_seconds=meter.seconds("fit"),
        score_seconds=scoring[-1] - scoring[-2],
        model_updates=meter.updates,
        rows_kept=learner.strategy.rows_kept,
        memory_bytes=bytes_held(learner.strategy),
    )
    return Done(
        costs=costs, matrices=matrices, routing=_routing(step), boundaries=learner.strategy.boundaries
    )


def _routing(step: Step) -> list[list[int]]:
    entries = []
    for concept, scores in enumerate(step.scores):
        if scores and scores.experts is not None:
            stretch = np.arange(len(scores.experts)) * ROUTING_BINS // len(scores.experts)
            pairs, counts = np.unique(scores.experts * ROUTING_BINS + stretch, return_counts=True)
            entries += np.column_stack(
                [np.full(len(pairs), concept), pairs % ROUTING_BINS, pairs // ROUTING_BINS, counts]
            ).tolist()
    return entries
