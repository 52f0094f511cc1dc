"""Validated settings. Forms, help texts and error messages all come from these models."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from lad_core.errors import LadError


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
            elif fault["type"] == "missing":
                problem = f"'{key}' is missing; add it"
            else:
                # A value that may take several forms fails once for each of them.
                wishes = [e["msg"] for e in error.errors() if e["loc"][:1] == fault["loc"][:1]]
                wanted = " or ".join(dict.fromkeys(w[:1].lower() + w[1:] for w in wishes))
                wanted = wanted.replace("or input should be", "or").replace("input should", "it should")
                problem = f"{key} = {fault['input']!r} does not work; {wanted}"
            raise LadError(
                f"{where}: {problem}." if where else f"{problem[0].upper()}{problem[1:]}."
            ) from None
