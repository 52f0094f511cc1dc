"""A task's learner, taught again from the stored scenario and seed: a run stores no models."""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from lad_core.learner import Learner
from lad_core.parallel import using_threads
from lad_core.protocols.lifelong import Feed
from lad_core.runs.job import Job
from lad_core.runs.outcome import Done
from lad_core.runs.plan import Task
from lad_core.runs.reuse import CodeHere
from lad_core.runs.sharing import Fits
from lad_core.runs.store import Run
from lad_core.scenarios.scenario import Scenario
from lad_core.strategies.batch import Scores


@dataclass
class Rebuilt:
    run: Run
    task: Task

    @property
    def caveat(self) -> str | None:
        """To be shown with whatever this learner computes."""
        outcome = self.run.outcome(self.task)
        if isinstance(outcome, Done) and CodeHere(self.run).supersedes(self.task, outcome):
            return (
                "This run was made with other code or libraries. These scores are computed with the present "
                "ones, and may differ from those behind the run's figures."
            )
        return None

    @cached_property
    def scenario(self) -> Scenario:
        return self.run.scenario(self.task.scenario_key)

    @cached_property
    def feed(self) -> Feed:
        return self._job.feed(self.task, self.scenario.encoded())

    @cached_property
    def final(self) -> Learner:
        return self.after(len(self.scenario.sequence) - 1)

    def after(self, step: int) -> Learner:
        learner = self._job.learner(self.task, self.scenario.encoder, Fits())
        for batches in islice(self.feed.training(), step + 1):
            for batch in batches:
                learner.learn(batch)
        return learner

    def test_scores(self, step: int, concept: int) -> Scores | None:
        """The scores behind one cell of R."""
        with using_threads(1):
            return self.feed.score_one(self.after(step), concept)

    @cached_property
    def _job(self) -> Job:
        return Job.of([self.task], self.run.experiment)
