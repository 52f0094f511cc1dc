"""A task's learner, taught again from the stored rows and seed: a run stores no models."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice

from lad_core.errors import LadError
from lad_core.learner import Learner
from lad_core.parallel import using_threads
from lad_core.protocols.backtest import Walk, judge_periods, learn_history
from lad_core.protocols.lifelong import Feed
from lad_core.runs.job import Job
from lad_core.runs.outcome import Computed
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
        if isinstance(outcome, Computed) and CodeHere(self.run).supersedes(self.task, outcome):
            return (
                "This run was made with other code or libraries. These scores are computed with the present "
                "ones, and may differ from those behind the run's figures."
            )
        return None

    @cached_property
    def job(self) -> Job:
        if self.run.experiment.use != "experiment":
            raise LadError(
                "A stream's detector judges rows only as they arrive; give new rows to `lad stream`."
            )
        return Job.of(self.run.manifest.spec, [self.task], [self.run.input(key) for key in self.task.inputs])

    @property
    def scenario(self) -> Scenario:
        assert self.job.scenario
        return self.job.scenario

    @cached_property
    def feed(self) -> Feed:
        return self.job.feed(self.task)

    def after(self, step: int) -> Learner:
        learner = self.job.learner(self.task, Fits())
        for batches in islice(self.feed.training(), step + 1):
            for batch in batches:
                learner.learn(batch)
        return learner

    def test_scores(self, step: int, concept: int) -> Scores | None:
        """The scores behind one cell of R."""
        with using_threads(1):
            return self.feed.score(self.after(step), step, [concept])[0]

    def in_time(self, walk: Walk, periods: int) -> Learner:
        """A series' learner after its history and this many periods."""
        learner = self.job.learner(self.task, Fits(), walk)
        for _ in chain(learn_history(learner, walk), judge_periods(learner, islice(walk.periods(), periods))):
            pass
        return learner
