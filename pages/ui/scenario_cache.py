"""The draft's scenario, built once. These are shared between tabs, so never change one."""

import streamlit as st

from lad_core.data import catalogue, download
from lad_core.data.dataset import fingerprint, is_ready
from lad_core.data.spec import DataSpec
from lad_core.errors import LadError
from lad_core.runs.plan import scenario_key
from lad_core.scenarios.build import build_scenario
from lad_core.scenarios.concepts import Pairing, pair_up
from lad_core.scenarios.insight import Insight, suggest_count
from lad_core.scenarios.ready import from_table
from lad_core.scenarios.scenario import Scenario
from lad_core.spec import Spec
from pages.ui import session
from pages.ui.data_cache import cached_dataset, cached_table
from pages.ui.layout import needs
from pages.ui.text import plain


def required_data() -> DataSpec:
    """The draft's data; the page ends here if it is not settled."""
    data = DataSpec.parse(session.table("data"), "[data]")
    if not (
        data.files or data.scenario or (data.dataset and download.is_available(catalogue.entry(data.dataset)))
    ):
        needs("First choose the data to work with.", "data", "Go to Data")
    try:
        cached_table(data) if is_ready(data) else cached_dataset(data)
    except LadError as error:
        needs(f"The data is not ready. {plain(error)}", "data", "Go to Data")
    return data


def seeds() -> list[int]:
    return session.table("experiment").get("seeds", [0, 1, 2])


def scenario_spec() -> Spec:
    """The draft without its detectors and strategies, so that a fault in those does not block it."""
    return Spec.from_dict(session.draft() | {"experiment": {"seeds": seeds()[:1]}})


def identity(spec: Spec) -> str:
    """The same for the same scenario, but not for a renamed file, whose name the scenario holds."""
    return scenario_key(spec, fingerprint(spec.data), spec.experiment.seeds[0]) + str(spec.data.files)


def cached_scenario(spec: Spec) -> Scenario:
    return _scenario(identity(spec), spec)


def cached_insight(spec: Spec) -> Insight:
    return _insight(identity(spec), spec)


def suggested_count(data: DataSpec) -> int:
    entry = catalogue.entry_for(data)
    return entry.concepts if entry else _suggestion(fingerprint(data) + data.model_dump_json(), data)


@st.cache_resource(max_entries=12, show_spinner="Building the concepts…")
def _scenario(key: str, _spec: Spec) -> Scenario:
    if is_ready(_spec.data):
        return from_table(cached_table(_spec.data).frame)
    seed, grouping = _spec.experiment.seeds[0], {"concepts", "phi", "gamma", "lambda_", "scaling"}
    same_groups = (
        fingerprint(_spec.data),
        _spec.data.model_dump_json(),
        _spec.scenario.model_dump_json(include=grouping),
    )
    return build_scenario(
        cached_dataset(_spec.data), _spec.scenario, seed, _pairing(same_groups, seed, _spec)
    )


@st.cache_resource(max_entries=2, show_spinner=False)
def _pairing(key: tuple[str, ...], seed: int, _spec: Spec) -> Pairing:
    return pair_up(cached_dataset(_spec.data), _spec.scenario, seed)


@st.cache_resource(max_entries=3, show_spinner=False)
def _insight(key: str, _spec: Spec) -> Insight:
    return Insight.of(cached_scenario(_spec))


@st.cache_resource(max_entries=32, show_spinner="Looking for a good concept count…")
def _suggestion(key: str, _data: DataSpec) -> int:
    return suggest_count(cached_dataset(_data))
