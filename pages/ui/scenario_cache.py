"""The draft's scenario, built once."""

import pandas as pd

from lad_core.data import catalogue, download
from lad_core.data.dataset import is_ready
from lad_core.data.spec import DataSpec
from lad_core.errors import LadError
from lad_core.scenarios.build import build_scenario
from lad_core.scenarios.concepts import Pairing, pair_up
from lad_core.scenarios.insight import Insight, concepts_in_time, suggest_count
from lad_core.scenarios.ready import arranged, from_table
from lad_core.scenarios.scenario import Scenario
from lad_core.scenarios.spec import ScenarioSpec
from lad_core.spec import ExperimentSpec, Spec
from pages.ui import session
from pages.ui.cache import cached
from pages.ui.data_cache import cached_dataset, cached_series, cached_table
from pages.ui.layout import needs, worded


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
        needs(f"The data is not ready. {worded(error)}", "data", "Go to Data")
    return data


def seeds() -> list[int]:
    return session.table("experiment").get("seeds", ExperimentSpec().seeds)


def scenario_spec() -> Spec:
    """The draft without its learners and its backtest, so that a fault in those does not block it."""
    experiment = {"protocols": ["lifelong"], "seeds": seeds()[:1]}
    scenario = session.table("scenario") | {"regime_rows": None}  # it changes no row
    return Spec.from_dict(session.draft() | {"scenario": scenario, "backtest": {}, "experiment": experiment})


@cached(12, "Building the concepts…")
def cached_scenario(spec: Spec) -> Scenario:
    if is_ready(spec.data):
        return arranged(from_table(cached_table(spec.data).frame), spec.scenario, spec.experiment.seeds[0])
    return _built(spec, placebo=False)


@cached(2, "Dealing out the placebo…")
def scenario_to_run(spec: Spec) -> Scenario:
    """With its placebo, which only a run needs."""
    return cached_scenario(spec) if is_ready(spec.data) else _built(spec, placebo=True)


def _built(spec: Spec, placebo: bool) -> Scenario:
    seed = spec.experiment.seeds[0]
    pairing = _pairing(spec.data, spec.scenario.grouping(), seed)
    return build_scenario(cached_dataset(spec.data), spec.scenario, seed, pairing, placebo)


@cached(2)
def _pairing(data: DataSpec, grouping: ScenarioSpec, seed: int) -> Pairing:
    return pair_up(cached_dataset(data), grouping, seed)


@cached(3)
def cached_insight(spec: Spec) -> Insight:
    return Insight.of(cached_scenario(spec))


@cached(3)
def cached_in_time(spec: Spec) -> pd.DataFrame:
    return concepts_in_time(cached_scenario(spec), cached_series(spec.data))


@cached(32, "Looking for a good concept count…")
def suggested_count(data: DataSpec) -> int:
    entry = catalogue.entry_for(data)
    return entry.concepts if entry else suggest_count(cached_dataset(data))
