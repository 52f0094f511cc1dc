"""A run is a folder of JSON and Parquet files, each written whole or not at all. See docs/runs.md."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout
from pyarrow import parquet

from lad_core.encoding import Encoder
from lad_core.errors import LadError
from lad_core.files import atomic, digest, read_json, write_json
from lad_core.params import Params
from lad_core.runs.outcome import Done, Outcome, parse_outcome
from lad_core.runs.plan import Task
from lad_core.scenarios.scenario import Scenario
from lad_core.spec import ExperimentSpec, Spec

FORMAT = 2
LAUNCH_SECONDS = 20  # how long a worker may take to pick a run up
State = Literal["queued", "running", "done", "failed", "cancelled", "interrupted", "damaged"]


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


class Outline(Params):
    """A stored scenario without its rows."""

    code: str | None = None  # the stamp of what built it, where that is known
    names: list[str]
    sequence: list[int]
    visits: list[tuple[int, int]]  # each step's first position in its concept's training rows, and length
    encoder: list[dict[str, Any]]
    notes: list[str]
    generated: str | None

    @property
    def shape(self) -> tuple[int, int]:
        """That of R."""
        return len(self.sequence), len(self.names)


class Status(Params):
    state: State
    since: float
    message: str = ""
    launching: bool = False
    weights: dict[str, float] = {}  # noqa: RUF012  # the expected seconds of each task being computed

    @property
    def active(self) -> bool:
        return self.state in ("queued", "running")


class Damaged(LadError):
    """A file of a run cannot be read."""


@contextmanager
def reading(folder: Path) -> Iterator[None]:
    """Turns whatever a damaged file raises into a message."""
    try:
        yield
    except LadError:
        raise
    except (OSError, ValueError, KeyError, TypeError, IndexError, AttributeError) as error:
        raise Damaged(f"The run '{folder.name}' is damaged; run it again to mend it.") from error


class Run:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).absolute()
        if not (self.folder / "run.json").exists():
            raise LadError(f"'{self.folder.name}' is not a run folder: it has no run.json.")
        with reading(self.folder):
            self.manifest = _manifest(self.folder.name, (self.folder / "run.json").read_bytes())

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def log(self) -> Path:
        return self.folder / "run.log"

    def version(self) -> str:
        """Changes whenever the manifest, a result or a scenario does."""
        files = []
        for folder in (self.folder, self.folder / "scenarios", self.folder / "tasks"):
            with suppress(OSError):
                entries = [e for e in os.scandir(folder) if folder != self.folder or e.name == "run.json"]
                files += [(entry.name, entry.stat().st_size, entry.stat().st_mtime_ns) for entry in entries]
        return digest([str(self.folder), sorted(files)])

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
        status = self._last_status()
        if status is None:  # as in an exported run
            return Status(state="done" if self.is_whole() else "damaged", since=self.manifest.created)
        if status.state == "done" and not self.is_whole():
            return status.model_copy(update={"state": "damaged"})
        return status

    def is_active(self) -> bool:
        status = self._last_status()
        return status is not None and status.active

    def _last_status(self) -> Status | None:
        try:
            alive = self._held()
            status = Status.model_validate(read_json(self.folder / "status.json"))
        except (OSError, ValueError):
            return None
        expected = status.launching and time.time() - status.since < LAUNCH_SECONDS
        if status.active and not (alive or expected or self._held()):
            return status.model_copy(update={"state": "interrupted"})
        return status

    def is_whole(self) -> bool:
        """Whether every task has an outcome, and every scenario its files."""
        return _is_whole(self.folder, self.version())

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

    def outcome(self, task: Task) -> Outcome | None:
        """None for a task that is not finished. An unreadable result counts as that, so resuming mends it."""
        with suppress(OSError, ValueError, TypeError):
            return parse_outcome(read_json(self.outcome_path(task.key)))
        return None

    def save_outcome(self, task: Task, outcome: Outcome) -> None:
        write_json(self.outcome_path(task.key), outcome.model_dump())

    def contents(self) -> tuple[dict[str, Outline], dict[str, Outcome]]:
        """By key, the outlines that can be read, and the outcomes that can be read with them."""
        outlines, outcomes = {}, {}
        for key in self.scenario_keys:
            with suppress(LadError):
                outlines[key] = self.outline(key)
        for task in self.manifest.tasks:
            outcome, outline = self.outcome(task), outlines.get(task.scenario_key)
            fits = outline and isinstance(outcome, Done) and outcome.has_shape(*outline.shape)
            if outcome and (fits or outcome.state == "failed"):
                outcomes[task.key] = outcome
        return outlines, outcomes

    @property
    def scenario_keys(self) -> list[str]:
        return list(dict.fromkeys(task.scenario_key for task in self.manifest.tasks))

    def has_rows(self, key: str) -> bool:
        """Whether the scenario's tables are there to their end, which is quicker than reading them."""
        try:
            return all(parquet.read_metadata(path).num_rows for path in self.scenario_paths(key)[:2])
        except (OSError, ValueError):
            return False

    def scenario_paths(self, key: str) -> list[Path]:
        """The file written last comes last."""
        return [
            self.folder / "scenarios" / f"{key}.{end}" for end in ("values.parquet", "roles.parquet", "json")
        ]

    def save_scenario(self, key: str, scenario: Scenario, code: str | None) -> None:
        values, roles, outline = self.scenario_paths(key)
        outline.unlink(missing_ok=True)  # or a crash could leave it beside other rows
        for path, table in ((values, scenario.values), (roles, scenario.roles)):
            with atomic(path) as temporary:
                table.to_parquet(temporary, index=False)
        described = Outline(
            code=code,
            names=scenario.names,
            sequence=scenario.sequence,
            visits=[(int(visit[0]), len(visit)) for visit in scenario.visits],
            encoder=scenario.encoder.to_json(),
            notes=scenario.notes,
            generated=scenario.generated,
        )
        write_json(outline, described.model_dump())

    def outline(self, key: str) -> Outline:
        with reading(self.folder):
            return Outline.model_validate(read_json(self.scenario_paths(key)[-1]))

    def scenario(self, key: str) -> Scenario:
        outline = self.outline(key)
        with reading(self.folder):
            values, roles = (pd.read_parquet(path) for path in self.scenario_paths(key)[:2])
            sizes = np.bincount(roles["concept"][roles["train"]])
            visits = [
                (start + np.arange(min(length, sizes[concept]))) % sizes[concept]
                for concept, (start, length) in zip(outline.sequence, outline.visits, strict=True)
            ]
            encoder = Encoder.from_json(outline.encoder)
            about = outline.notes, outline.generated
            return Scenario(outline.names, values, roles, encoder, outline.sequence, visits, *about)


@lru_cache(maxsize=256)  # a page lists every run at every click
def _manifest(name: str, content: bytes) -> Manifest:
    stored = json.loads(content)
    if stored["format"] > FORMAT:
        raise LadError(f"The run '{name}' is from a newer LAD Lab; upgrade to open it.")
    return Manifest.model_validate(stored)


@lru_cache(maxsize=256)
def _is_whole(folder: Path, version: str) -> bool:
    run = Run(folder)
    _, outcomes = run.contents()
    return all(task.key in outcomes for task in run.manifest.tasks) and all(
        map(run.has_rows, run.scenario_keys)
    )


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
