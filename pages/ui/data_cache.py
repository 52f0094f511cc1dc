"""Tables and data sets, read and checked once."""

from lad_core.data.dataset import Dataset, make_dataset, open_table
from lad_core.data.series import Series, make_series
from lad_core.data.spec import DataSpec
from lad_core.reading.table import Table
from pages.ui.cache import cached

_opened = cached(4, "Reading the data…")(open_table)


def cached_table(spec: DataSpec) -> Table:
    return _opened(spec.without_roles())


@cached(4, "Checking the data…")
def cached_dataset(spec: DataSpec) -> Dataset:
    return make_dataset(cached_table(spec), spec)


@cached(2, "Putting the rows in time order…")
def cached_series(spec: DataSpec) -> Series:
    return make_series(cached_dataset(spec))
