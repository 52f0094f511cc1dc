"""What becomes of a draft's other choices when its data changes."""

from typing import Any

from lad_core.data.dataset import read_traits
from lad_core.data.spec import DataSpec
from lad_core.demo import DEMO, TIMED_DEMO
from lad_core.drafts import Draft
from lad_core.spec import experiment_with_defaults

SOURCE = ("files", "dataset", "scenario")


def with_data(draft: Draft, data: dict[str, Any]) -> Draft:
    """The draft with this `[data]`, less the choices that were made for data of another kind."""
    before, new = draft.get("data", {}), draft | {"data": data}
    same_source = all(before.get(key) == data.get(key) for key in SOURCE)
    if not same_source:
        new["scenario"] = {}  # its count and its columns
    if not any(draft.get(key) for key in ("experiment", "backtest", "preset")):
        return new
    traits = read_traits(DataSpec.parse(data))
    if same_source and traits == read_traits(DataSpec.parse(before)):
        return new

    new.pop("backtest", None)
    if not traits.labelled:
        new.pop("preset", None)
    chosen = draft.get("experiment", {})
    new["experiment"] = {key: value for key, value in chosen.items() if key != "protocols"}
    if chosen in (DEMO["experiment"], TIMED_DEMO["experiment"]) or _backtested(new) != _backtested(draft):
        new["experiment"] = {}
    return new


def _backtested(draft: Draft) -> bool:
    return "backtest" in experiment_with_defaults(draft)["protocols"]
