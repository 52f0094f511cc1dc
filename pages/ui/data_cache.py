"""Tables and data sets, read and checked once. They are shared between tabs, so never change one."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import streamlit as st

from lad_core.data.spec import DataSpec
from lad_core.errors import LadError
from lad_core.reading.options import ReadOptions

if TYPE_CHECKING:
    from lad_core.data.dataset import Dataset
    from lad_core.reading.table import Table

_READING = {"files", "dataset", "scenario", *ReadOptions.model_fields}


def cached_table(spec: DataSpec) -> "Table":
    from lad_core.data.dataset import fingerprint, open_table

    key = fingerprint(spec), spec.model_dump_json(include=_READING)
    return _raising(_table(key, lambda: open_table(spec)))


def cached_dataset(spec: DataSpec) -> "Dataset":
    from lad_core.data.dataset import fingerprint, make_dataset

    key = fingerprint(spec), spec.model_dump_json()
    return _raising(_dataset(key, lambda: make_dataset(cached_table(spec), spec)))


@st.cache_resource(max_entries=4, show_spinner="Reading the data…")
def _table(key: tuple[str, str], _make: Callable[[], "Table"]) -> "Table | str":
    return _or_refusal(_make)


@st.cache_resource(max_entries=4, show_spinner="Checking the data…")
def _dataset(key: tuple[str, str], _make: Callable[[], "Dataset"]) -> "Dataset | str":
    return _or_refusal(_make)


def _or_refusal(make: Callable[[], Any]) -> Any:
    """A refusal is cached too, as it may have taken a whole file to arrive at."""
    try:
        return make()
    except LadError as error:
        return str(error)


def _raising(result: Any) -> Any:
    if isinstance(result, str):
        raise LadError(result)
    return result
