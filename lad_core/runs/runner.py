"""Computing what a run still lacks."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from itertools import groupby

from joblib import cpu_count

from lad_core.data.dataset import fingerprint
from lad_core.errors import LadError
from lad_core.files import write_json
from lad_core.runs import estimate
from lad_core.runs.job import Job, Outcome
from lad_core.runs.plan import Task
from lad_core.runs.pools import run_locally, run_on_dask
from lad_core.runs.progress import save_progress
from lad_core.runs.results import Results
from lad_core.runs.store import Run, holding
from lad_core.scenarios.maker import ScenarioMaker, scenario_maker
from lad_core.scenarios.scenario import EncodedScenario, Scenario

CRASHED = {"error": "Its process was ended, perhaps for lack of memory."}
WORTH_A_POOL = 4.0  # seconds of work; below this, starting processes costs more than it saves


def execute(
    run: Run,
    jobs: int | None = None,
    scheduler: str | None = None,
    source: ScenarioMaker | None = None,
    on_progress: Callable[[int, int], None] = lambda finished, total: None,
) -> Results:
    """Run the unfinished and the failed tasks. `on_progress` is given (tasks finished, tasks to do)."""
    with holding(run.folder):
        try:
            run.set_status("running", message="Building the scenarios")
            _compute(run, jobs or cpu_count(), scheduler, source, on_progress)
            results = Results(run)
            results.save()
        except BaseException as error:
            # With a full disk the freed lock alone tells that the run was interrupted.
            with suppress(OSError):
                cause = (error.strerror or "") if isinstance(error, OSError) else str(error)
                run.set_status("failed" if isinstance(error, LadError) else "interrupted", message=cause)
            raise
        finally:
            shutil.rmtree(run.folder / "progress", ignore_errors=True)
        run.set_status("done")
    return results


def _compute(
    run: Run,
    cores: int,
    scheduler: str | None,
    source: ScenarioMaker | None,
    on_progress: Callable[[int, int], None],
) -> None:
    experiment = run.experiment
    missing = list({t.key: t for t in run.manifest.tasks if "costs" not in (run.outcome(t) or {})}.values())
    for task in missing:
        run.outcome_path(task.key).unlink(missing_ok=True)
    sizes, in_memory = _build_scenarios(run, missing, source)

    @lru_cache(maxsize=2)
    def encoded(key: str) -> EncodedScenario:
        return (in_memory.pop(key, None) or run.scenario(key)).encoded()

    def seconds(tasks: list[Task]) -> float:
        choices = [task.strategy_choice for task in tasks]
        return estimate.seconds(sizes[tasks[0].scenario_key], tasks[0].detector_choice, choices)

    groups = [list(tasks) for _, tasks in groupby(missing, lambda task: (task.seed, task.detector))]
    groups.sort(key=lambda tasks: (tasks[0].seed, -seconds(tasks)))
    weights = {task.key: seconds(tasks) / len(tasks) for tasks in groups for task in tasks}
    run.set_status("running", weights=weights)

    processes = min(cores, len(groups)) if sum(weights.values()) > WORTH_A_POOL else 1
    threads, report = (1, None) if scheduler else (cores // processes, partial(save_progress, run.folder))

    def prepare(job: int) -> Callable[[], dict[str, Outcome]]:
        tasks = groups[job]
        return partial(Job.of(tasks, experiment).run, encoded(tasks[0].scenario_key), threads, report)

    jobs, finished = range(len(groups)), 0
    on_progress(finished, len(missing))
    pool = run_on_dask(jobs, prepare, scheduler) if scheduler else run_locally(jobs, prepare, processes)
    for job, outcomes in pool:
        for task in groups[job]:
            write_json(run.outcome_path(task.key), outcomes[task.key] if outcomes else CRASHED)
        finished += len(groups[job])
        on_progress(finished, len(missing))


def _build_scenarios(
    run: Run, tasks: list[Task], source: ScenarioMaker | None
) -> tuple[dict[str, estimate.Size], dict[str, Scenario]]:
    """All are built before anything is fitted, so that a faulty one is found at once. One stays in memory."""
    sizes: dict[str, estimate.Size] = {}
    first: dict[str, Scenario] = {}
    for key, seed in {task.scenario_key: task.seed for task in tasks}.items():
        try:
            scenario = run.scenario(key)
        except LadError:
            spec = run.spec
            if source is None and fingerprint(spec.data) != run.manifest.checksum:
                raise LadError("The data has changed since this run began; start a new run.") from None
            source = source or scenario_maker(spec.data)
            scenario = source(spec.scenario, seed)
            run.save_scenario(key, scenario)
        sizes[key] = estimate.Size.of(scenario)
        first = first or {key: scenario}
    return sizes, first
