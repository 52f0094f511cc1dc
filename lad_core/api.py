"""LAD Lab from Python. See docs/python.md."""

import hashlib
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import cloudpickle
import pandas as pd

from lad_core.data.dataset import frame_checksum, make_dataset
from lad_core.detectors import DETECTORS
from lad_core.errors import LadError
from lad_core.params import Params
from lad_core.reading.table import table_from_frame
from lad_core.registry import Component
from lad_core.runs.create import create_run
from lad_core.runs.results import Results
from lad_core.runs.runner import execute
from lad_core.runs.store import Run
from lad_core.scenarios.build import build_scenario
from lad_core.scenarios.maker import ScenarioMaker, scenario_maker
from lad_core.scenarios.ready import to_table
from lad_core.spec import Spec
from lad_core.workspace import Workspace

SpecLike = Spec | Mapping[str, Any] | str | Path


def run(
    spec: SpecLike,
    data: pd.DataFrame | None = None,
    *,
    out: str | Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    fresh: bool = False,
) -> Results:
    """Run an experiment. Without `out` it goes into the workspace, where the dashboard lists it."""
    spec = _as_spec(spec)
    maker, checksum = (None, None) if data is None else _in_memory(spec, data)
    folder = Path(out) if out else Workspace.local().new_run_folder()
    return execute(create_run(folder, spec, checksum=checksum, fresh=fresh), jobs, scheduler, maker)


def scenario(spec: SpecLike, data: pd.DataFrame | None = None) -> pd.DataFrame:
    """The first seed's scenario as a ready-scenario table, with each row's place in the source."""
    spec = _as_spec(spec)
    maker = scenario_maker(spec.data) if data is None else _in_memory(spec, data)[0]
    return to_table(maker(spec.scenario, spec.experiment.seeds[0]), with_source=True)


def open_run(folder: str | Path) -> Results:
    return Results(Run(folder))


def _in_memory(spec: Spec, data: pd.DataFrame) -> tuple[ScenarioMaker, str]:
    if spec.data.files or spec.data.dataset or spec.data.scenario:
        raise LadError("Both a DataFrame and the spec name the data; give only one.")
    table = table_from_frame(data)
    return partial(build_scenario, make_dataset(table, spec.data)), frame_checksum(table.frame)


def _as_spec(spec: SpecLike) -> Spec:
    if isinstance(spec, Spec):
        return spec
    if not isinstance(spec, Mapping):
        return Spec.load(spec)
    experiment = dict(spec.get("experiment", {}))
    if isinstance(experiment.get("detectors"), list | tuple):
        names: list[str] = []
        experiment["detectors"] = [_registered(entry, names) for entry in experiment["detectors"]]
    return Spec.from_dict({**spec, "experiment": experiment}).with_paths(
        lambda name: str(Path(name).absolute())
    )


class _OwnParams(Params):
    fingerprint: str  # keeps a folder's results apart from those of a changed estimator


def _registered(entry: Any, names: list[str]) -> Any:
    """An estimator object as a spec entry; any other entry as it is."""
    if not hasattr(entry, "fit"):
        return entry
    from lad_core.detectors.adapters import copies_of

    names.append(type(entry).__name__)
    name = names[-1] if names.count(names[-1]) == 1 else f"{names[-1]} {names.count(names[-1])}"
    DETECTORS.add(
        Component(name, name, "An estimator given from Python.", partial(copies_of, entry), _OwnParams)
    )
    return {"name": name, "fingerprint": hashlib.sha256(cloudpickle.dumps(entry)).hexdigest()[:16]}
