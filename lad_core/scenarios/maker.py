"""From a spec's data to its scenario for any seed, whether that is built here or comes ready."""

from collections.abc import Callable
from functools import partial

from lad_core.data.dataset import is_ready, load_dataset, open_table
from lad_core.data.spec import DataSpec
from lad_core.errors import LadError
from lad_core.scenarios.build import build_scenario
from lad_core.scenarios.ready import from_table
from lad_core.scenarios.scenario import Scenario
from lad_core.scenarios.spec import ScenarioSpec

ScenarioMaker = Callable[[ScenarioSpec, int], Scenario]


def scenario_maker(data: DataSpec) -> ScenarioMaker:
    if not (data.files or data.dataset or data.scenario):
        raise LadError("The spec names no data; give files, dataset or scenario under [data].")
    if is_ready(data):
        built = from_table(open_table(data).frame)
        return lambda spec, seed: built
    return partial(build_scenario, load_dataset(data))
