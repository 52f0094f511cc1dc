"""The `[data]` table of a spec. Listing or validating it imports no pandas."""

import re
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from lad_core.errors import LadError
from lad_core.params import Params

Kind = Literal["number", "category", "time"]
ClassValue = bool | int | float | str


class ReadOptions(Params):
    """How to read a file. Whatever is left out is worked out from the file."""

    separator: str | None = Field(None, description="The character between values.")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark.")
    header_row: int | None = Field(None, ge=0, description="The row with the names, from 1; 0 for none.")
    sheet: str | int | None = Field(None, description="A sheet's name or zero-based position.")
    encoding: str | None = Field(None, description="A text encoding other than Unicode or Windows-1252.")
    day_first: bool | None = Field(None, description="Whether 01/02/2024 is the first of February.")
    kinds: dict[str, Kind] = Field({}, description="Columns to read as a number, a category or a time.")

    @field_validator("separator")
    @classmethod
    def _one_character(cls, separator: str | None) -> str | None:
        separator = "\t" if separator in ("tab", r"\t") else separator
        if separator is not None and not re.fullmatch(r"[ \t!#-~]", separator):
            raise LadError(
                f"The separator {separator!r} does not work; use one character, such as ';' or 'tab'."
            )
        return separator


class DataSpec(ReadOptions):
    """Where the data comes from, and what its columns are for."""

    files: list[str] = Field([], description="Tables with the same columns, stacked in this order.")
    dataset: str | None = Field(None, description="A data set from the catalogue.")
    scenario: str | None = Field(None, description="A ready scenario.")
    label: int | str | None = Field(None, description="The label column's name or zero-based position.")
    normal: list[ClassValue] | None = Field(None, description="The classes that are normal.")
    anomalous: list[ClassValue] | None = Field(None, description="The classes that are anomalies.")
    ignore: list[int | str] = Field([], description="Columns that are not features.")
    keep: list[int | str] = Field([], description="Columns that are features although they look unsuitable.")
    inject: float | None = Field(None, gt=0, le=0.5, description="Anomalies to generate, per normal row.")

    @field_validator("files", "normal", "anomalous", "ignore", "keep", mode="before")
    @classmethod
    def _as_list(cls, value: object) -> object:
        return [value] if isinstance(value, str | int | float) else value

    @model_validator(mode="after")
    def _choose_one(self) -> Self:
        if sum(map(bool, (self.files, self.dataset, self.scenario))) > 1:
            raise LadError("[data] takes one of files, dataset and scenario; remove the others.")
        if self.normal is not None and self.anomalous is not None:
            raise LadError("[data] takes either normal or anomalous; remove one of them.")
        return self
