"""Starting a run folder, or checking that an existing one is the same experiment."""

import platform
import time
from collections.abc import Iterable
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from lad_core.data.catalogue import table1_name
from lad_core.data.dataset import fingerprint, source_name
from lad_core.errors import LadError
from lad_core.files import write_bytes, write_json
from lad_core.runs.plan import plan
from lad_core.runs.store import Manifest, Run, Sweep, holding
from lad_core.spec import Spec


@cache
def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for package in ("lad-lab", "numpy", "scipy", "pandas", "scikit-learn", "pyod", "torch", "numba"):
        try:
            found[package] = version(package)
        except PackageNotFoundError:
            found[package] = "not installed"
    return found


def create_run(folder: Path, spec: Spec, sweep: Sweep | None = None, checksum: str | None = None) -> Run:
    """An existing run is taken up only if `spec` asks for all that it holds, and perhaps more.

    `checksum` stands for data that is given in memory instead of named in the spec.
    """
    in_memory = checksum is not None
    checksum = checksum or fingerprint(spec.data)
    tasks = plan(spec, checksum)
    existing = (folder / "run.json").exists()
    if (
        not existing
        and folder.exists()
        and any(p.name[0] != "." and p.name != "lock" for p in folder.iterdir())
    ):
        raise LadError(f"'{folder}' holds other files and is not a run; give a new or empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    with holding(folder):
        earlier = Run(folder) if (folder / "run.json").exists() else None
        if earlier:
            _check_same(earlier, checksum, {task.key for task in tasks})
        manifest = Manifest(
            name="DataFrame" if in_memory else source_name(spec.data),
            created=earlier.manifest.created if earlier else time.time(),
            spec=spec.with_paths(lambda name: Path(name).name).to_dict(),
            checksum=checksum,
            versions=earlier.manifest.versions if earlier else versions(),
            tasks=tasks,
            sweep=sweep,
            table1=None if in_memory else table1_name(spec.data),
        )
        write_json(folder / "run.json", manifest.model_dump(mode="json"))
        write_json(folder / "sources.json", spec.to_dict()["data"])
        write_bytes(folder / "spec.toml", spec.to_toml().encode())
    return Run(folder)


def _check_same(earlier: Run, checksum: str, keys: set[str]) -> None:
    results = ((task, earlier.outcome(task)) for task in earlier.manifest.tasks)
    finished = {task.key for task, outcome in results if outcome and "error" not in outcome}
    if finished and earlier.manifest.checksum != checksum:
        raise LadError(
            f"'{earlier.folder}' holds results for other data, or the data has changed; give a new folder."
        )
    if not finished <= keys:
        raise LadError(
            f"'{earlier.folder}' holds results of a different spec; give a new folder. "
            "Only adding detectors, strategies or seeds continues a run."
        )


def adopt(run: Run, others: Iterable[Run]) -> None:
    """Copy the scenarios and results that other runs already have."""
    wanted = {task.key for task in run.manifest.tasks}
    scenarios = {task.scenario_key for task in run.manifest.tasks}
    for other in others:
        if other.folder == run.folder or other.manifest.versions != run.manifest.versions:
            continue
        for key in scenarios & {task.scenario_key for task in other.manifest.tasks}:
            if all(path.exists() for path in other.scenario_paths(key)):
                scenarios.remove(key)
                for source, target in zip(other.scenario_paths(key), run.scenario_paths(key), strict=True):
                    write_bytes(target, source.read_bytes())
        for task in other.manifest.tasks:
            if task.key in wanted and "costs" in (other.outcome(task) or {}):
                wanted.remove(task.key)
                write_bytes(run.outcome_path(task.key), other.outcome_path(task.key).read_bytes())
