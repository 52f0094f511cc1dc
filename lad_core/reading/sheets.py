"""Workbooks. A sheet is read as a text file is, so that titles, units and totals are treated alike."""

import csv
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
from python_calamine import CalamineWorkbook

from lad_core import limits
from lad_core.errors import LadError
from lad_core.phrases import listing, quote
from lad_core.reading import numbers
from lad_core.reading.delimited import read_delimited
from lad_core.reading.options import ReadOptions
from lad_core.reading.packed import check_unpacked_size
from lad_core.reading.raw import RawTable, Reading


def read_sheet(path: Path, options: ReadOptions) -> Iterator[RawTable]:
    check_unpacked_size(path)
    with CalamineWorkbook.from_path(path) as book:
        names = book.sheet_names
        load = partial(book.get_sheet_by_name, load_merged_cells=False)
        if options.sheet is None:  # a cover or a sheet of notes often comes first
            sheets = [load(name) for name in names]
            most = max(sheet.height for sheet in sheets)
            sheet = next(sheet for sheet in sheets if 5 * sheet.height >= most)
        else:
            known = {str(place): name for place, name in enumerate(names)} | {name: name for name in names}
            if str(options.sheet) not in known:
                raise LadError(f"There is no sheet {quote(options.sheet)}; choose from {listing(names, 10)}.")
            sheet = load(known[str(options.sheet)])
        limits.check_shape(sheet.height, sheet.width)
        rows = _sheet_as_text(sheet.to_python(skip_empty_area=False), options)
    with TemporaryDirectory() as folder:
        copy = Path(folder) / "sheet.csv"
        with copy.open("w", encoding="utf-8-sig", newline="") as out:
            csv.writer(out).writerows(rows)
        for raw in read_delimited(copy, options.model_copy(update={"separator": ",", "encoding": "utf-8"})):
            found = raw.reading
            raw.reading = Reading(
                "Excel", decimal=found.decimal, header_row=found.header_row, sheet=sheet.name, sheets=names
            )
            if options.sheet is None and len(names) > 1:
                raw.notes.append(f"Of the sheets {listing(names)}, only {quote(sheet.name)} is read.")
            yield raw


def _sheet_as_text(rows: list[list[Any]], options: ReadOptions) -> Iterator[list[str]]:
    """Stored numbers say nothing of how those typed as text are written, and take the latter's mark."""
    texts = [
        numbers.bare(pa.array([cell for cell in column if isinstance(cell, str)], pa.string()))
        for column in zip(*rows, strict=True)
    ]
    of_sheet = numbers.evident_mark(pa.concat_arrays(texts)) if texts else None
    marks = [options.decimal or numbers.evident_mark(text) or of_sheet for text in texts]
    for text, mark in zip(texts, marks, strict=True):
        doubtful = text.filter(numbers.matches(text, r"^[+-]?[1-9]\d{0,2},\d{3}$"))
        if mark is None and len(doubtful):
            raise numbers.ambiguous(doubtful[0].as_py())
    return ([_cell(value, mark or ".") for value, mark in zip(row, marks, strict=True)] for row in rows)


def _cell(value: object, decimal: str) -> str:
    if not isinstance(value, float):
        return str(value)
    # The added zero keeps a stored 1.234 from being taken for a number with a thousands mark.
    text = str(int(value)) if value.is_integer() else repr(value)
    return (text + "0" if text[-4:-3] == "." and "e" not in text else text).replace(".", decimal)
