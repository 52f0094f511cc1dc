"""From a spec's data to what the protocols run on: a scenario for any seed, and the rows in time order."""

from functools import cached_property

from lad_core.data.dataset import Dataset, is_ready, make_dataset, open_table
from lad_core.data.roles import Use
from lad_core.data.series import Series, make_series
from lad_core.data.spec import DataSpec
from lad_core.data.stream import make_stream
from lad_core.errors import LadError
from lad_core.reading.table import Table
from lad_core.scenarios.build import build_scenario
from lad_core.scenarios.layout import lay_out
from lad_core.scenarios.ready import arranged, from_table
from lad_core.scenarios.scenario import Scenario
from lad_core.scenarios.spec import ScenarioSpec


class Maker:
    """`table` stands for data that the spec does not name."""

    def __init__(self, data: DataSpec, table: Table | None = None) -> None:
        if table is None and not (data.files or data.dataset or data.scenario):
            raise LadError("The spec names no data; give files, dataset or scenario under [data].")
        self._data = data
        self._table = table or open_table(data)

    def scenario(self, spec: ScenarioSpec, seed: int, placebo: bool = False) -> Scenario:
        if is_ready(self._data):
            return arranged(from_table(self._table.frame), spec, seed)
        return build_scenario(self._dataset, spec, seed, placebo=placebo)

    def series(self, use: Use = "experiment") -> Series:
        if use != "experiment":
            return make_stream(self._table, self._data, use)
        if is_ready(self._data):
            raise LadError(
                "A ready scenario has no order in time, which a backtest and a detector that looks back "
                "need; give the original table, or leave those out."
            )
        return make_series(self._dataset)

    def laid_out(self, spec: ScenarioSpec, seed: int, use: Use) -> Series:
        return lay_out(self.scenario(spec, seed), use)

    @cached_property
    def _dataset(self) -> Dataset:
        return make_dataset(self._table, self._data)
