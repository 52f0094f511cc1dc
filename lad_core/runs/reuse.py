"""Which of a run's stored work may be used again: what is undamaged, and was made by the code now here."""

import shutil
from collections.abc import Iterable
from contextlib import suppress

from lad_core.detectors import DETECTORS
from lad_core.files import digest, write_bytes
from lad_core.registry import Component
from lad_core.runs.outcome import Done
from lad_core.runs.plan import Task
from lad_core.runs.stamps import core_stamp, stamp
from lad_core.runs.store import Run
from lad_core.scenarios import GAMMAS, LAMBDAS, PHIS
from lad_core.strategies import STRATEGIES

PREVIOUS = "previous"


class CodeHere:
    """The stamps that a run's scenarios and results would get now; None for what is not installed."""

    def __init__(self, run: Run) -> None:
        self.core = core_stamp()
        chosen = run.manifest.spec["scenario"]
        registries = {"phi": PHIS, "gamma": GAMMAS, "lambda": LAMBDAS}
        self.scenario = _stamp(self.core, [r.get(chosen[key]["name"]) for key, r in registries.items()])
        self._of_learners: dict[tuple[str, str], str | None] = {}

    def of(self, task: Task) -> str | None:
        detector, strategy = names = task.detector_choice.name, task.strategy_choice.name
        if names not in self._of_learners:
            components = [DETECTORS.get(detector), STRATEGIES.get(strategy)]
            self._of_learners[names] = self.scenario and _stamp(self.scenario, components)
        return self._of_learners[names]

    def of_all(self, tasks: Iterable[Task]) -> str:
        return digest(sorted({self.of(task) or "" for task in tasks}))

    def supersedes(self, task: Task, outcome: Done) -> bool:
        """A result that cannot be computed here is left as it is."""
        return self.of(task) not in (None, outcome.code)


def _stamp(base: str, components: list[Component | None]) -> str | None:
    return stamp(base, filter(None, components)) if all(components) else None


def outdated(run: Run) -> list[Task]:
    """The tasks whose results were made by other code or libraries."""
    code = CodeHere(run)
    outcomes = ((task, run.outcome(task)) for task in run.manifest.tasks)
    return [task for task, done in outcomes if isinstance(done, Done) and code.supersedes(task, done)]


def set_aside(run: Run, tasks: Iterable[Task]) -> None:
    """Remove these tasks' results, once the whole run has been copied to a folder inside it."""
    shutil.rmtree(run.folder / PREVIOUS, ignore_errors=True)
    shutil.copytree(
        run.folder, run.folder / PREVIOUS, ignore=shutil.ignore_patterns(PREVIOUS, "lock", "status.json")
    )
    for path in (run.folder / "summary.csv", run.folder / "matrices.csv"):
        path.unlink(missing_ok=True)
    for task in tasks:
        run.outcome_path(task.key).unlink(missing_ok=True)


def adopt(run: Run, others: Iterable[Run]) -> None:
    """Copy the scenarios and results that other runs already have."""
    code, wanted = CodeHere(run), {task.key: task for task in run.manifest.tasks}
    scenarios = set(run.scenario_keys)
    for other in others:
        if not set(other.scenario_keys) & set(run.scenario_keys):
            continue
        outlines, outcomes = other.contents()
        with suppress(OSError):  # it may be deleted at any moment
            for key in scenarios & outlines.keys():
                if outlines[key].code == code.scenario and other.has_rows(key):
                    for source, target in zip(
                        other.scenario_paths(key), run.scenario_paths(key), strict=True
                    ):
                        write_bytes(target, source.read_bytes())
                    scenarios.remove(key)
        for key in wanted.keys() & outcomes.keys():
            if isinstance(done := outcomes[key], Done) and done.code == code.of(wanted[key]):
                run.save_outcome(wanted.pop(key), done)
