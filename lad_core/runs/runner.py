"""Computing what a run still lacks."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from itertools import groupby

from joblib import cpu_count

from lad_core.data.dataset import fingerprint, forget_table
from lad_core.data.series import Series
from lad_core.errors import LadError
from lad_core.export import csv_bytes
from lad_core.files import write_bytes, write_json
from lad_core.runs import estimate
from lad_core.runs.job import Job
from lad_core.runs.outcome import Computed, Failed, Outcome
from lad_core.runs.plan import Task
from lad_core.runs.pools import run_locally, run_on_dask
from lad_core.runs.progress import save_progress
from lad_core.runs.results import Results
from lad_core.runs.reuse import CodeHere
from lad_core.runs.store import Run, holding
from lad_core.runs.verdict import judge
from lad_core.scenarios.maker import Maker
from lad_core.scenarios.scenario import Scenario

CRASHED = Failed(error="Its process was ended, perhaps for lack of memory.")
WORTH_A_POOL = 4.0  # seconds of work; below this, starting processes costs more than it saves


def execute(
    run: Run,
    jobs: int | None = None,
    scheduler: str | None = None,
    maker: Maker | None = None,
    on_progress: Callable[[int, int], None] = lambda finished, total: None,
) -> Results:
    """Compute what is missing, damaged, failed or outdated. `on_progress` is given (finished, to do)."""
    with holding(run.folder):
        try:
            run.set_status("running", message="Preparing the data")
            _compute(run, jobs or cpu_count(), scheduler, maker, on_progress)
            results = Results(run)
            write_summaries(results)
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


def write_summaries(results: Results) -> None:
    """The files that follow from the others."""
    folder = results.run.folder
    write_bytes(folder / "summary.csv", csv_bytes(results.summary))
    write_bytes(folder / "matrices.csv", csv_bytes(results.matrices))
    write_bytes(folder / "spec.toml", results.run.spec_toml().encode())
    write_json(folder / "verdict.json", judge(results).to_json())


def _compute(
    run: Run, cores: int, scheduler: str | None, maker: Maker | None, on_progress: Callable[[int, int], None]
) -> None:
    code = CodeHere(run)
    sizes, in_memory = _ready_inputs(run, code, maker)
    missing = _still_to_do(run, code)

    @lru_cache(maxsize=3)
    def stored(key: str) -> Scenario | Series:
        return in_memory.pop(key, None) or run.input(key)

    def seconds(tasks: list[Task]) -> float:
        choices = [task.strategy_choice for task in tasks]
        return estimate.seconds(sizes[tasks[0].inputs[0]], tasks[0].detector_choice, choices)

    groups = [list(tasks) for _, tasks in groupby(missing, lambda t: (t.seed, t.protocol, t.detector))]
    groups.sort(key=lambda tasks: (tasks[0].seed, -seconds(tasks)))
    weights = {task.key: seconds(tasks) / len(tasks) for tasks in groups for task in tasks}
    run.set_status("running", weights=weights)

    processes = min(cores, len(groups)) if sum(weights.values()) > WORTH_A_POOL else 1
    threads, report = (1, None) if scheduler else (cores // processes, partial(save_progress, run.folder))

    def prepare(job: int) -> Callable[[], tuple[str, dict[str, Outcome]]]:
        tasks = groups[job]
        return partial(
            Job.of(run.manifest.spec, tasks, [stored(key) for key in tasks[0].inputs]).run, threads, report
        )

    jobs, finished = range(len(groups)), 0
    on_progress(finished, len(missing))
    if scheduler:
        pool = run_on_dask(jobs, prepare, scheduler)
    else:
        pool = run_locally(jobs, prepare, processes, code.of_all(run.manifest.tasks))
    for job, answer in pool:
        workers_core, outcomes = answer or (None, {task.key: CRASHED for task in groups[job]})
        for task in groups[job]:
            _save(run, task, outcomes[task.key], code.of(task) if workers_core == code.core else None)
        finished += len(groups[job])
        on_progress(finished, len(missing))


def _still_to_do(run: Run, code: CodeHere) -> list[Task]:
    """Whatever these tasks left behind is removed."""
    _, outcomes = run.contents()
    missing = []
    for task in {task.key: task for task in run.manifest.tasks}.values():
        outcome = outcomes.get(task.key)
        if not isinstance(outcome, Computed) or code.supersedes(task, outcome):
            run.outcome_path(task.key).unlink(missing_ok=True)
            missing.append(task)
    return missing


def _save(run: Run, task: Task, outcome: Outcome, stamp: str | None) -> None:
    if isinstance(outcome, Computed):
        outcome = outcome.model_copy(update={"code": stamp})
    else:
        with run.log.open("a", encoding="utf-8") as log:
            log.write(
                f"{task.detector} with {task.strategy}, seed {task.seed}: {outcome.error}\n"
                f"{outcome.traceback}\n"
            )
    run.save_outcome(task, outcome)


def _ready_inputs(
    run: Run, code: CodeHere, maker: Maker | None
) -> tuple[dict[str, estimate.Size], dict[str, Scenario | Series]]:
    """All are built before anything is fitted, so that a faulty one is found at once. Two stay in memory."""
    sizes: dict[str, estimate.Size] = {}
    kept: dict[str, Scenario | Series] = {}
    for key, seed in {key: task.seed for task in run.manifest.tasks for key in task.inputs}.items():
        made, stamp = None, code.of_input(run, key)
        with suppress(LadError):
            if stamp in (None, run.outline(key).code):
                made = run.input(key)
        if made is None:
            spec = run.spec
            if maker is None and fingerprint(spec.data) != run.manifest.checksum:
                raise LadError("The data has changed since this run began; start a new run.")
            maker = maker or Maker(spec.data)
            if key != run.series_key:
                made = maker.scenario(spec.scenario, seed, placebo=True)
            elif spec.scenario.as_series:
                made = maker.laid_out(spec.scenario, spec.experiment.seeds[0], spec.experiment.use)
            else:
                made = maker.series(spec.experiment.use)
            run.save_input(key, made, stamp)
        if isinstance(made, Scenario):
            sizes[key] = estimate.Size.of(made)
        elif "backtest" in run.experiment.protocols:
            sizes[key] = estimate.Size.of_series(made, run.backtest)
        if len(kept) < 2:
            kept[key] = made
    forget_table()
    return sizes, kept
