"""What a spec needs to know of the `online` strategy, which makes its experiment a stream."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import Field

from lad_core.detectors import DETECTORS
from lad_core.errors import LadError
from lad_core.params import Params
from lad_core.registry import Choice

ONLINE = "online"


class OnlineParams(Params):
    rolling: int = Field(
        0,
        ge=0,
        le=100_000,
        title="Rolling features",
        description="Adds each column's distance from its mean over this many earlier rows, and its spread "
        "over them, so that a value can be odd for its moment. 0: none.",
    )
    bursts: int = Field(
        0,
        ge=0,
        le=1_000_000,
        title="Watch alarms for bursts",
        description="Marks more alarms within this many rows than chance explains (SCAN). 0: off.",
    )


def is_stream(strategies: Any) -> bool:
    """Of a spec's strategies, whether or not they have been validated."""
    return isinstance(strategies, list | tuple) and any(
        (entry.get("name") if isinstance(entry, Mapping) else getattr(entry, "name", entry)) == ONLINE
        for entry in strategies
    )


def stream_experiment(
    detector: str, settings: Mapping[str, Any], around: Mapping[str, Any]
) -> dict[str, Any]:
    """A spec's `[experiment]`, from the detector's own settings and those of the strategy around it."""
    stream_level(detector, settings)
    return {"detectors": [{"name": detector, **settings}], "strategies": [{"name": ONLINE, **around}]}


def stream_level(detector: str, settings: Mapping[str, Any]) -> float:
    """The false-alarm level, once the detector and its settings have been found fit for a stream."""
    names = [component.name for component in DETECTORS if "online" in component.traits]
    if detector not in names:
        raise LadError(f"There is no online detector '{detector}'; use one of: {', '.join(names)}.")
    params: Any = DETECTORS[detector].params.parse(settings, detector)
    return params.alpha


def check_stream(detectors: Sequence[Choice], strategies: Sequence[Choice], protocols: Sequence[str]) -> None:
    # Each detector has its own warm-up, so two would be compared on different rows.
    if len(detectors) > 1 or len(strategies) > 1 or set(protocols) != {"backtest"}:
        raise LadError(
            f"The strategy '{ONLINE}' makes a stream, which is a backtest of one detector; "
            "give it a spec of its own."
        )
    around = OnlineParams.parse(strategies[0].params, ONLINE)
    if "events" in DETECTORS[detectors[0].name].traits and (around.rolling or around.bursts):
        raise LadError("Rolling features and the burst watch do not apply to events; turn them off.")
