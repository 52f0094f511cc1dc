"""A detector as a spec names it: its own parameters, and the `lookback` that any detector takes."""

from pydantic import Field

from lad_core import limits
from lad_core.params import Params
from lad_core.registry import Choice, Component


class Lookback(Params):
    lookback: int = Field(
        0,
        ge=0,
        le=limits.MAX_LOOKBACK,
        title="Lookback",
        description="How many earlier rows are shown together with each row.",
    )


def takes_lookback(component: Component) -> bool:
    """Those that look back by themselves do not."""
    return not ({"averages", "events"} & set(component.traits) or "lookback" in component.params.model_fields)


def split_lookback(choice: Choice, component: Component) -> tuple[Choice, int]:
    """The choice with the detector's own parameters alone, and the rows that it is shown before each row."""
    params = choice.params
    if "windows" in component.traits:
        return choice, params.get("lookback", component.params.model_fields["lookback"].default)
    if not takes_lookback(component):
        return choice, 0
    given = Lookback.parse({"lookback": params.pop("lookback", 0)}, choice.name)
    return Choice(name=choice.name, **params), given.lookback


def looks_back(choice: Choice, component: Component) -> bool:
    return "averages" in component.traits or split_lookback(choice, component)[1] > 0


def check_foreign(choice: Choice, component: Component) -> None:
    """Only pyod knows the parameters of its classes, so it is loaded where a spec gives one any."""
    if "pyod" in component.traits and choice.params:
        from lad_core.detectors.from_pyod import check_params

        check_params(choice.name.removeprefix("pyod:"), choice.params)
