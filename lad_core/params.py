"""Validated settings. Forms, help texts and error messages all come from these models."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from lad_core.errors import BadValue, LadError


class Params(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, values: Mapping[str, Any], where: str = "") -> Self:
        """Validate `values`, turning the first fault into one sentence that starts with `where`."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            fault = error.errors()[0]
            cause = fault.get("ctx", {}).get("error")
            if isinstance(cause, LadError):
                raise cause from None
            key = str(fault["loc"][0]) if fault["loc"] else ""
            if fault["type"] == "extra_forbidden":
                known = ", ".join(field.alias or name for name, field in cls.model_fields.items())
                problem = f"unknown key '{key}'; " + (f"use one of: {known}" if known else "it takes none")
                raise LadError(_sentence(problem, where)) from None
            if fault["type"] == "missing":
                problem, on_form = f"'{key}' is missing; add it", "is empty; fill it in"
            else:
                wanted = _wanted(error)
                problem = f"{key} = {fault['input']!r} does not work; {wanted}"
                on_form = f"cannot be {fault['input']!r}; {wanted}"
            title = (key in cls.model_fields and cls.model_fields[key].title) or key.replace("_", " ")
            raise BadValue(_sentence(problem, where), key, _sentence(f"{title} {on_form}")) from None


def _wanted(error: ValidationError) -> str:
    """A value that may take several forms fails once for each of them."""
    faults = error.errors()
    wishes = [fault["msg"] for fault in faults if fault["loc"][:1] == faults[0]["loc"][:1]]
    wishes = [wish.partition(", unable to parse")[0] for wish in wishes]
    wanted = " or ".join(dict.fromkeys(wish[:1].lower() + wish[1:] for wish in wishes))
    return wanted.replace("or input should be", "or").replace("input should", "it should")


def _sentence(problem: str, where: str = "") -> str:
    return f"{where}: {problem}." if where else f"{problem[0].upper()}{problem[1:]}."
