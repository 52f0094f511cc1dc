"""The protocols that a spec can ask for, and its `[backtest]` table."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from lad_core.data.lengths import seconds_in
from lad_core.errors import LadError
from lad_core.params import Params

Protocol = Literal["lifelong", "backtest"]


def _checked_length(value: Any) -> Any:
    if isinstance(value, str) and value.strip().isdecimal():
        return int(value)
    if isinstance(value, str) and not seconds_in(value):
        raise LadError(f"[backtest]: '{value}' is no time at all; give a longer one.")
    return value


Length = Annotated[Annotated[int, Field(ge=1)] | str, BeforeValidator(_checked_length)]  # rows, or a time
Count = Annotated[int, Field(ge=1, le=1000)]


class BacktestSpec(Params):
    history: Length | None = Field(
        None, title="History", description="Learned before anything is judged: rows, or a length such as 30d."
    )
    period: Length | None = Field(
        None, title="Period", description="Judged first and then learned: rows, or a length such as 1d."
    )
    feedback: bool = Field(
        False,
        title="Feedback",
        description="Once a period is judged, its labels say which of its rows are learned.",
    )
    rule: tuple[Count, Count] = Field(
        (1, 1), title="Alarm rule", description="An alarm takes this many odd rows, of that many last ones."
    )

    @model_validator(mode="after")
    def _rule_can_be_met(self) -> Self:
        if self.rule[0] > self.rule[1]:
            raise LadError(
                f"[backtest]: {self.rule[0]} of the last {self.rule[1]} rows can never be; swap them."
            )
        return self
