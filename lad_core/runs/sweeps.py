"""A sweep: the same experiment several times, with one thing changed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, get_args

from lad_core.data.dataset import is_ready
from lad_core.detectors import DETECTORS
from lad_core.errors import LadError
from lad_core.scenarios import VARIANTS
from lad_core.scenarios.spec import Order
from lad_core.spec import Spec
from lad_core.strategies import STRATEGIES

MOST_VALUES = 12


@dataclass(frozen=True)
class Axis:
    title: str
    path: tuple[str | int, ...]  # to the value in the spec; empty for the paper's variants
    suggested: tuple[Any, ...]


def axes(spec: Spec) -> list[Axis]:
    """What can be swept in this experiment."""
    found = []
    if "backtest" in spec.experiment.protocols:
        found.append(Axis("Alarm budget", ("experiment", "false_alarm_rate"), (0.002, 0.01, 0.05)))
    if "lifelong" in spec.experiment.protocols and not is_ready(spec.data):
        found += [
            Axis("Variant", (), tuple(VARIANTS)),
            Axis("Concept count", ("scenario", "concepts"), (3, 5, 8)),
            Axis("Contamination", ("scenario", "contamination"), (0, 0.02, 0.05)),
        ]
    if "lifelong" in spec.experiment.protocols:
        found.append(Axis("Concept order", ("scenario", "order"), get_args(Order)))
        found.append(Axis("Rows per regime", ("scenario", "regime_rows"), (1, 5, 20, 100)))
    for key, registry in (("strategies", STRATEGIES), ("detectors", DETECTORS)):
        for place, choice in enumerate(getattr(spec.experiment, key)):
            for name, field in registry[choice.name].params.model_fields.items():
                value = choice.params.get(name)
                if type(value) in (int, float) or field.annotation == int | None:
                    value = value or (20 if value is None else 1)
                    shares = isinstance(value, float) and value < 1  # which must stay below 1
                    scaled = (value * factor for factor in ((0.25, 0.5, 1) if shares else (0.25, 1, 4)))
                    values = tuple(dict.fromkeys(type(value)(each) or value for each in scaled))
                    title = f"{registry.title(choice.name)}: {(field.title or name).lower()}"
                    found.append(Axis(title, ("experiment", key, place, name), values))
    return found


def expand(spec: Spec, axis: Axis, values: Sequence[Any]) -> list[Spec]:
    """Every spec is checked before any is run."""
    if not 2 <= len(values) <= MOST_VALUES:
        raise LadError(f"A sweep takes 2 to {MOST_VALUES} values; this one has {len(values)}.")
    specs = []
    for value in values:
        changed = spec.to_dict()
        if axis.path:
            target: Any = changed
            for step in axis.path[:-1]:
                target = target[step]
            target[axis.path[-1]] = value
        elif str(value).upper() in VARIANTS:
            changed["scenario"] |= dict(zip(("gamma", "lambda"), VARIANTS[str(value).upper()], strict=True))
        else:
            raise LadError(f"There is no variant '{value}'; use {', '.join(VARIANTS)}.")
        specs.append(Spec.from_dict(changed))
    return specs
