"""Computing what a run still lacks."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from itertools import groupby

from joblib import cpu_count

from lad_core.data.dataset import fingerprint
from lad_core.errors import LadError
from lad_core.runs import estimate
from lad_core.runs.job import Job, run_job
from lad_core.runs.outcome import Done, Failed, Outcome
from lad_core.runs.plan import Task
from lad_core.runs.pools import run_locally, run_on_dask
from lad_core.runs.progress import save_progress
from lad_core.runs.results import Results
from lad_core.runs.reuse import CodeHere
from lad_core.runs.store import Run, holding
from lad_core.scenarios.maker import ScenarioMaker, scenario_maker
from lad_core.scenarios.scenario import Scenario

CRASHED = Failed(error="Its process was ended, perhaps for lack of memory.")
WORTH_A_POOL = 4.0  # seconds of work; below this, starting processes costs more than it saves


def execute(
    run: Run,
    jobs: int | None = None,
    scheduler: str | None = None,
    maker: ScenarioMaker | None = None,
    on_progress: Callable[[int, int], None] = lambda finished, total: None,
) -> Results:
    """Compute what is missing, damaged, failed or outdated. `on_progress` is given (finished, to do)."""
    with holding(run.folder):
        try:
            run.set_status("running", message="Building the scenarios")
            _compute(run, jobs or cpu_count(), scheduler, maker, on_progress)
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
    maker: ScenarioMaker | None,
    on_progress: Callable[[int, int], None],
) -> None:
    experiment, code = run.experiment, CodeHere(run)
    sizes, in_memory = _ready_scenarios(run, code, maker)
    _, outcomes = run.contents()
    missing = []
    for task in {task.key: task for task in run.manifest.tasks}.values():
        outcome = outcomes.get(task.key)
        if not isinstance(outcome, Done) or code.supersedes(task, outcome):
            run.outcome_path(task.key).unlink(missing_ok=True)
            missing.append(task)

    @lru_cache(maxsize=2)
    def scenario(key: str) -> Scenario:
        return in_memory.pop(key, None) or run.scenario(key)

    def seconds(tasks: list[Task]) -> float:
        choices = [task.strategy_choice for task in tasks]
        return estimate.seconds(sizes[tasks[0].scenario_key], tasks[0].detector_choice, choices)

    groups = [list(tasks) for _, tasks in groupby(missing, lambda task: (task.seed, task.detector))]
    groups.sort(key=lambda tasks: (tasks[0].seed, -seconds(tasks)))
    weights = {task.key: seconds(tasks) / len(tasks) for tasks in groups for task in tasks}
    run.set_status("running", weights=weights)

    processes = min(cores, len(groups)) if sum(weights.values()) > WORTH_A_POOL else 1
    threads, report = (1, None) if scheduler else (cores // processes, partial(save_progress, run.folder))

    def prepare(job: int) -> Callable[[], tuple[str, dict[str, Outcome]]]:
        tasks = groups[job]
        return partial(run_job, Job.of(tasks, experiment), scenario(tasks[0].scenario_key), threads, report)

    jobs, finished = range(len(groups)), 0
    on_progress(finished, len(missing))
    if scheduler:
        pool = run_on_dask(jobs, prepare, scheduler)
    else:
        pool = run_locally(jobs, prepare, processes, code.of_all(run.manifest.tasks))
    for job, answer in pool:
        workers_core, computed = answer or (None, {task.key: CRASHED for task in groups[job]})
        for task in groups[job]:
            _save(
                run,
                task,
                computed[task.key],
                code.of(task) if workers_core == code.core else None,
            )
        finished += len(groups[job])
        on_progress(finished, len(missing))


def _save(run: Run, task: Task, outcome: Outcome, stamp: str | None) -> None:
    if isinstance(outcome, Done):
        outcome = outcome.model_copy(update={"code": stamp})
    else:
        with run.log.open("a", encoding="utf-8") as log:
            log.write(
                f"{task.detector} with {task.strategy}, seed {task.seed}: {outcome.error}\n"
                f"{outcome.traceback}\n"
            )
    run.save_outcome(task, outcome)


def _ready_scenarios(
    run: Run, code: CodeHere, maker: ScenarioMaker | None
) -> tuple[dict[str, estimate.Size], dict[str, Scenario]]:
    """All are built before anything is fitted, so that a faulty one is found at once. One stays in memory."""
    sizes: dict[str, estimate.Size] = {}
    first: dict[str, Scenario] = {}
    for key, seed in {task.scenario_key: task.seed for task in run.manifest.tasks}.items():
        scenario = None
        with suppress(LadError):
            if code.scenario in (None, run.outline(key).code):
                scenario = run.scenario(key)
        if scenario is None:
            spec = run.spec
            if maker is None and fingerprint(spec.data) != run.manifest.checksum:
                raise LadError("The data has changed since this run began; start a new run.")
            maker = maker or scenario_maker(spec.data)
            scenario = maker(spec.scenario, seed)
            run.save_scenario(key, scenario, code.scenario)
        sizes[key] = estimate.Size.of(scenario)
        first = first or {key: scenario}
    return sizes, first
