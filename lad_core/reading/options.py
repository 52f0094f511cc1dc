"""What the user can say about how a file is read. Validating it imports no pandas."""

import re
from typing import Literal

from pydantic import Field, field_validator

from lad_core.errors import LadError
from lad_core.params import Params

Kind = Literal["number", "category", "time"]
BLOCK_CELLS, MOST_BLOCK_ROWS = 8_000_000, 1_000_000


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


class NewRowOptions(ReadOptions):
    """For rows to be scored: a long file comes in blocks, and rows of empty cells keep their places."""

    numbers: frozenset[str] = frozenset()  # the columns that are parsed, casefolded; others stay as written

    def block_rows(self, columns: int) -> int:
        return min(BLOCK_CELLS // columns, MOST_BLOCK_ROWS)
