"""What each file format hands to the table reader."""

from dataclasses import dataclass, field

import pandas as pd


@dataclass
class Reading:
    """How a file was read. What does not apply to its format is None."""

    format: str
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    sheets: list[str] = field(default_factory=list)

    def describe(self) -> str:
        separators = {",": "commas", ";": "semicolons", "\t": "tabs", " ": "spaces", "|": "bars"}
        parts = [
            self.format,
            self.sheet and f"sheet '{self.sheet}'",
            self.encoding,
            self.separator and f"separated by {separators.get(self.separator, repr(self.separator))}",
            self.decimal and f"decimal {'comma' if self.decimal == ',' else 'point'}",
            {None: None, 0: "no header"}.get(self.header_row, f"header in row {self.header_row}"),
        ]
        return ", ".join(filter(None, parts))


@dataclass
class RawTable:
    """Columns as the file has them: names may be empty or repeated, and numbers may still be text."""

    frame: pd.DataFrame
    reading: Reading
    notes: list[str] = field(default_factory=list)
    named: bool = True
    index: list[str] = field(default_factory=list)  # the columns that pandas stored its index in
