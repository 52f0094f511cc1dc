"""A run is a folder of JSON and Parquet files, each written whole or not at all. See docs/runs.md."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from filelock import FileLock, Timeout

from lad_core.errors import LadError
from lad_core.files import atomic, read_json, write_json
from lad_core.params import Params
from lad_core.runs.plan import Task
from lad_core.spec import ExperimentSpec, Spec

if TYPE_CHECKING:
    from lad_core.scenarios.scenario import Scenario

FORMAT = 1
LAUNCH_SECONDS = 20  # how long a worker may take to pick a run up
State = Literal["queued", "running", "done", "failed", "cancelled", "interrupted"]


class Sweep(Params):
    id: str
    axis: str
    value: str
    position: int


class Manifest(Params):
    format: int = FORMAT
    name: str
    created: float
    spec: dict[str, Any]  # with bare file names
    checksum: str
    versions: dict[str, str]
    tasks: list[Task]
    sweep: Sweep | None = None
    table1: str | None = None  # the paper's name for this data


class Status(Params):
    state: State
    since: float
    message: str = ""
    launching: bool = False
    weights: dict[str, float] = {}  # noqa: RUF012  # the expected seconds of each task being computed

    @property
    def active(self) -> bool:
        return self.state in ("queued", "running")


@contextmanager
def reading(folder: Path) -> Iterator[None]:
    """Turns whatever a damaged file raises into a message."""
    try:
        yield
    except LadError:
        raise
    except (OSError, ValueError, KeyError, TypeError, IndexError, AttributeError) as error:
        raise LadError(
            f"The run '{folder.name}' is damaged ({type(error).__name__}); run it again."
        ) from error


class Run:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).absolute()
        if not (self.folder / "run.json").exists():
            raise LadError(f"'{self.folder.name}' is not a run folder: it has no run.json.")
        with reading(self.folder):
            stored = read_json(self.folder / "run.json")
            if stored["format"] > FORMAT:
                raise LadError(f"The run '{self.folder.name}' is from a newer LAD Lab; upgrade to open it.")
            self.manifest = Manifest.model_validate(stored)

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def spec(self) -> Spec:
        """With the data's whereabouts, which only the machine that made the run knows."""
        sources = self.folder / "sources.json"
        with reading(self.folder):
            if sources.exists():
                return Spec.from_dict(self.manifest.spec | {"data": read_json(sources)})
            return Spec.from_dict(self.manifest.spec).with_paths(
                lambda name: str(self.folder / Path(name).name)
            )

    @property
    def experiment(self) -> ExperimentSpec:
        """Also where some of its components are not installed."""
        return ExperimentSpec.parse(self.manifest.spec.get("experiment", {}))

    def status(self) -> Status:
        try:
            alive = self._held()
            status = Status.model_validate(read_json(self.folder / "status.json"))
        except (OSError, ValueError):
            whole = all(self.outcome(task) for task in self.manifest.tasks)
            return Status(state="done" if whole else "interrupted", since=self.manifest.created)
        expected = status.launching and time.time() - status.since < LAUNCH_SECONDS
        if status.active and not (alive or expected or self._held()):
            return status.model_copy(update={"state": "interrupted"})
        return status

    def set_status(self, state: State, **details: Any) -> None:
        write_json(
            self.folder / "status.json", Status(state=state, since=time.time(), **details).model_dump()
        )

    def _held(self) -> bool:
        """The system frees the lock when its holder ends, however that happens."""
        try:
            with FileLock(self.folder / "lock", timeout=0):
                return False
        except Timeout:
            return True

    def outcome_path(self, key: str) -> Path:
        return self.folder / "tasks" / f"{key}.json"

    def outcome(self, task: Task) -> dict[str, Any] | None:
        """None for a task that is not finished. An unreadable result counts as that, so resuming mends it."""
        with suppress(OSError, ValueError):
            outcome = read_json(self.outcome_path(task.key))
            if isinstance(outcome, dict) and ("error" in outcome or "costs" in outcome):
                return outcome
        return None

    def scenario_paths(self, key: str) -> list[Path]:
        """The file written last comes last."""
        return [
            self.folder / "scenarios" / f"{key}.{end}" for end in ("values.parquet", "roles.parquet", "json")
        ]

    def save_scenario(self, key: str, scenario: "Scenario") -> None:
        values, roles, details = self.scenario_paths(key)
        for path, table in ((values, scenario.values), (roles, scenario.roles)):
            with atomic(path) as temporary:
                table.to_parquet(temporary, index=False)
        described = {
            "names": scenario.names,
            "sequence": scenario.sequence,
            "visits": [[int(visit[0]), len(visit)] for visit in scenario.visits],
            "encoder": scenario.encoder.to_json(),
            "notes": scenario.notes,
            "generated": scenario.generated,
        }
        write_json(details, described)

    def scenario_details(self, key: str) -> dict[str, Any]:
        with reading(self.folder):
            return read_json(self.scenario_paths(key)[-1])

    def scenario(self, key: str) -> "Scenario":
        import numpy as np
        import pandas as pd

        from lad_core.encoding import Encoder
        from lad_core.scenarios.scenario import Scenario

        details = self.scenario_details(key)
        with reading(self.folder):
            values, roles = (pd.read_parquet(path) for path in self.scenario_paths(key)[:2])
            sizes = np.bincount(roles["concept"][roles["train"]])
            visits = [
                (start + np.arange(min(length, sizes[concept]))) % sizes[concept]
                for concept, (start, length) in zip(details["sequence"], details["visits"], strict=True)
            ]
            encoder = Encoder.from_json(details["encoder"])
            about = details["notes"], details["generated"]
            return Scenario(details["names"], values, roles, encoder, details["sequence"], visits, *about)


@contextmanager
def holding(folder: Path) -> Iterator[None]:
    """Be the one process that writes a run. Taking it again in the same thread is fine."""
    lock = FileLock(folder / "lock", timeout=3, is_singleton=True)
    try:
        lock.acquire()
    except Timeout:
        raise LadError(f"'{folder.name}' is being run by another process; wait for it, or end it.") from None
    try:
        yield
    finally:
        lock.release()
