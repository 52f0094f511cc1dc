"""What tasks run on, a scenario or a series, as it is stored: two tables and an outline."""

from typing import Any, Literal

import numpy as np
import pandas as pd

from lad_core.data.roles import Use
from lad_core.data.series import Series
from lad_core.data.spec import Conventions
from lad_core.encoding import Encoder
from lad_core.params import Params
from lad_core.scenarios.scenario import Scenario
from lad_core.strategies.scaling import ModelScaling


class Outline(Params):
    """A stored scenario without its rows."""

    code: str | None = None  # the stamp of what built it, where that is known
    names: list[str]
    sequence: list[int]
    visits: list[tuple[int, int]]  # each step's first position in its concept's training rows, and length
    encoder: list[dict[str, Any]]
    notes: list[str]
    generated: str | None
    model_scaling: ModelScaling | None = None
    conventions: Conventions | None = None

    @property
    def shape(self) -> tuple[int, int]:
        """That of R."""
        return len(self.sequence), len(self.names)

    def restore(self, values: pd.DataFrame, roles: pd.DataFrame) -> Scenario:
        sizes = np.bincount(roles["concept"][roles["train"]])
        visits = [
            (start + np.arange(min(length, sizes[concept]))) % sizes[concept]
            for concept, (start, length) in zip(self.sequence, self.visits, strict=True)
        ]
        encoder = Encoder.from_json(self.encoder)
        about = self.notes, self.generated, self.model_scaling, self.conventions
        return Scenario(self.names, values, roles, encoder, self.sequence, visits, *about)


class SeriesOutline(Params):
    """A stored series without its rows."""

    code: str | None
    columns: list[str]
    time_column: str | None
    series_column: str | None
    clock: Literal["dates", "steps", "rows"]
    zone: str | None
    notes: list[str]
    generated: str | None
    use: Use = "experiment"
    conventions: Conventions | None = None

    def restore(self, values: pd.DataFrame, roles: pd.DataFrame) -> Series:
        return Series(
            values, roles, **{name: value for name, value in self if name not in ("code", "columns")}
        )


def outline_of(made: Scenario | Series, code: str | None) -> Outline | SeriesOutline:
    if isinstance(made, Series):
        about = {
            name: getattr(made, name) for name in SeriesOutline.model_fields.keys() - {"code", "columns"}
        }
        return SeriesOutline(code=code, columns=list(made.values), **about)
    return Outline(
        code=code,
        names=made.names,
        sequence=made.sequence,
        visits=[(int(visit[0]), len(visit)) for visit in made.visits],
        encoder=made.encoder.to_json(),
        notes=made.notes,
        generated=made.generated,
        model_scaling=made.model_scaling,
        conventions=made.conventions,
    )
