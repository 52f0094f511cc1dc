"""CSV, TSV and other delimited text, read block by block so that numbers are never all held as text."""

import csv
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from lad_core import limits
from lad_core.errors import LadError
from lad_core.phrases import count, quote
from lad_core.reading import layout as layouts
from lad_core.reading import numbers
from lad_core.reading.layout import Layout
from lad_core.reading.options import NewRowOptions, ReadOptions
from lad_core.reading.raw import RawTable, Reading
from lad_core.reading.stacking import tidy
from lad_core.reading.text import ENCODINGS, read_start

_BLOCK_BYTES = 2**22
_SPARE_LINES = 100  # for totals and remarks


def read_delimited(path: Path, options: ReadOptions) -> Iterator[RawTable]:
    """One table, unless the rows are to be scored."""
    encoding, sample = read_start(path, options.encoding)
    sample = sample[:_BLOCK_BYTES]
    separator = options.separator or layouts.find_separator(sample)
    rows = layouts.split_rows(sample, separator, layouts.SAMPLE_ROWS + (options.header_row or 0))
    limits.check_shape(0, max(map(len, rows), default=0))
    if not options.separator and separator == "," and _is_one_column_with_commas(rows):
        yield from read_delimited(path, options.model_copy(update={"separator": ";"}))
        return

    layout = layouts.find_layout(rows, options.header_row, quoted=sample.startswith('"'))
    body = [row for row in rows[layout.skip :] if len(row) == layout.width]
    cells = [pa.array(column, pa.string()) for column in zip(*body, strict=True)]
    decimal = options.decimal or numbers.file_mark(cells, separator)
    shown = separator if layout.width > 1 else None
    reading = Reading("Text", ENCODINGS.get(encoding, encoding), shown, decimal, layout.header_row)
    notes = list(_layout_notes(rows, layout))
    with TemporaryDirectory() as folder:
        blocks = _Blocks(path, encoding, separator, layout, isinstance(options, NewRowOptions))
        above = [cell for row in rows[: layout.skip] for cell in row]
        if separator == " " or f'{separator} "' in sample or any("\n" in cell for cell in above):
            blocks = blocks.rewritten(Path(folder) / "plain.csv")
        parts: Iterable[Iterable[pa.RecordBatch]] = [blocks]
        if isinstance(options, NewRowOptions):
            parts = _grouped(blocks, options.block_rows(layout.width))
        else:
            _check_length(path, rows, layout)
        for batches in parts:
            frame = _read_columns(batches, layout.width, decimal or ".", _text_places(layout, options))
            if remarks := blocks.remarks:
                notes.append(f"Skipped {count(len(remarks), 'line')} of text, such as {quote(remarks[0])}.")
            _check_quotes(frame, separator)
            frame = _without_totals(frame, notes)
            if layout.names:
                frame.columns = layout.names
            yield RawTable(frame, reading, notes, named=bool(layout.names))
            notes, blocks.remarks = [], []


def _text_places(layout: Layout, options: ReadOptions) -> set[int]:
    names = enumerate(layout.names or [])
    if isinstance(options, NewRowOptions):
        return {place for place, name in names if tidy(name).casefold() not in options.numbers}
    return {place for place, name in names if options.kinds.get(name) == "category"}


def _grouped(batches: Iterable[pa.RecordBatch], rows: int) -> Iterator[list[pa.RecordBatch]]:
    group: list[pa.RecordBatch] = []
    for batch in filter(len, batches):
        if sum(map(len, group)) >= rows:
            yield group
            group = []
        group.append(batch)
    yield group


def _check_length(path: Path, rows: list[list[str]], layout: Layout) -> None:
    """Counting lines refuses a long file far sooner than parsing them, where each line is a row."""
    body = rows[layout.skip :]
    if not all(any(row) and len(row) == layout.width and "\n" not in "".join(row) for row in body):
        return
    lines = -layout.skip - _SPARE_LINES
    with path.open("rb") as stream:
        while block := stream.read(_BLOCK_BYTES):
            lines += block.count(b"\n")
            limits.check_shape(lines, layout.width)


def _is_one_column_with_commas(rows: list[list[str]]) -> bool:
    """One name above rows such as 12,5."""
    first, *others = [row for row in rows if any(row)]
    named = len(first) == 1 and not first[0].startswith("#")
    return named and all(re.fullmatch(r"-?[\d.]+(,\d+)?", ",".join(row)) for row in others)


def _layout_notes(rows: list[list[str]], layout: Layout) -> Iterator[str]:
    if skipped := [
        row for i, row in enumerate(rows[: layout.skip], 1) if any(row) and i != layout.header_row
    ]:
        first = quote(" ".join(skipped[0]))
        yield f"Skipped {count(len(skipped), 'row')} above the data, starting with {first}."
    if layout.row_names:
        yield "The header has one name too few, so the first column is read as row names, as in R."
    if layout.names and all(map(layouts.is_value, layout.names)):
        yield "The column names are numbers; if that row is data, set the header row to 0."


class _Blocks:
    """The rows of data, as batches of text. Blank rows, remarks and repeats of the header are left out."""

    def __init__(self, path: Path, encoding: str, separator: str, layout: Layout, keep_empty: bool) -> None:
        self.path, self.encoding, self.separator, self.layout = path, encoding, separator, layout
        self.keep_empty = keep_empty
        self.remarks: list[str] = []
        self._uneven: LadError | None = None

    def rewritten(self, target: Path) -> "_Blocks":
        """The same rows in plain CSV, for the forms that Arrow's parser does not know."""
        with (
            self.path.open(encoding=self.encoding) as lines,
            target.open("w", encoding="utf-8", newline="") as out,
        ):
            rows = layouts.parse_lines(lines, self.separator)
            csv.writer(out).writerows(row if i >= self.layout.skip else [] for i, row in enumerate(rows))
        return _Blocks(target, "utf-8", ",", self.layout, self.keep_empty)

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        self.remarks = []
        names = [str(i) for i in range(self.layout.width)]
        read = arrow_csv.ReadOptions(
            column_names=names,
            skip_rows=self.layout.skip,
            encoding=self.encoding.removesuffix("-sig"),  # Arrow skips the mark itself
            block_size=_BLOCK_BYTES * (1 + len(names) // 500),
            use_threads=False,
        )
        parse = arrow_csv.ParseOptions(
            delimiter=self.separator, newlines_in_values=True, invalid_row_handler=self._judge
        )
        convert = arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
        try:
            with arrow_csv.open_csv(pa.OSFile(str(self.path)), read, parse, convert) as batches:
                yield from map(self._data_rows, batches)
        except pa.ArrowInvalid as error:
            if "UTF8" in str(error):
                raise LadError("The text is not UTF-8 throughout; save it so, or set its encoding.") from None
            if self._uneven or not re.search("Empty CSV|Could not skip", str(error)):
                raise self._uneven or error from None

    def _judge(self, row: arrow_csv.InvalidRow) -> str:
        text = row.text.strip(f' \t\0\x1a"{self.separator}')
        if text.startswith("#") or (row.actual_columns == 1 and not re.search(r"\d", text)) or not text:
            self.remarks += [text] if text else []
            return "skip"
        self._uneven = LadError(
            f"Row {row.number} ({quote(row.text)}) has {count(row.actual_columns, 'value')} where the "
            "table has "
            f"{row.expected_columns}; correct that row, or set the separator."
        )
        return "error"

    def _data_rows(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        blank = None if self.keep_empty else [""] * batch.num_columns
        for unwanted in filter(None, (blank, self.layout.names)):
            same = np.ones(len(batch), bool)
            for column, cell in zip(batch.columns, unwanted, strict=True):
                same &= pc.equal(pc.utf8_trim(column, " \t\ufeff"), cell).to_numpy(zero_copy_only=False)
                if not same.any():
                    break
            else:
                if unwanted == [""]:  # a lone empty cell is a missing value; a line of spaces is not
                    same &= numbers.matches(batch.column(0), ".")
                batch = batch.filter(~same)
        return batch


def _read_columns(
    blocks: Iterable[pa.RecordBatch], width: int, decimal: str, as_text: set[int]
) -> pd.DataFrame:
    places = range(width)
    texts: dict[int, list[pa.Array]] = {place: [] for place in as_text}
    # These grow in place, where joining blocks at the end would hold every number twice.
    floats = {place: bytearray() for place in places if place not in texts}
    rows, late = 0, False
    for batch in blocks:
        limits.check_shape(rows + len(batch), len(places))
        for place, text in enumerate(batch.columns):
            if place in floats and (values := numbers.plain_numbers(text, decimal)) is not None:
                floats[place] += values.to_numpy(zero_copy_only=False).data
                continue
            if floats.pop(place, None):
                late = True
            texts.setdefault(place, []).append(text)
        rows += len(batch)
    if late:  # a column turned out to hold text, and its earlier cells are needed as they were written
        as_text = set(texts)
        del floats, texts
        return _read_columns(blocks, width, decimal, as_text)
    columns = {
        place: np.frombuffer(floats[place])
        if place in floats
        else pd.Series(pa.chunked_array(texts.pop(place), pa.string()), dtype="str")
        for place in places
    }
    return pd.DataFrame(columns, copy=False)


def _check_quotes(frame: pd.DataFrame, separator: str) -> None:
    """A quote that is never closed turns the following rows into one cell, and the parser accepts that."""
    for _, column in frame.select_dtypes("str").items():
        for cell in column[column.str.contains("\n", regex=False)]:
            lines = [line.split(separator) for line in cell.splitlines()[1:]]
            if any(len(cells) == frame.shape[1] and any(map(layouts.is_value, cells)) for cells in lines):
                raise LadError(
                    f"The quote before {quote(cell)} is not closed in its row; close or remove it."
                )


def _without_totals(frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    while len(frame) > 1 and _ends_in_totals(frame):
        notes.append("Skipped a row of totals below the data.")
        frame = frame.iloc[:-1]
    return frame


def _ends_in_totals(frame: pd.DataFrame) -> bool:
    """The last row says so, or it has gaps and holds the sums of its columns."""
    sums, gaps = [], False
    for _, column in frame.items():
        last = column.iloc[-1]
        if isinstance(last, str) and layouts.TOTAL.fullmatch(last) and (column == last).sum() == 1:
            return True
        if pd.isna(last) or last == "":
            gaps = True
        elif not isinstance(last, str):
            sums.append(column)
    return (
        gaps
        and any(np.count_nonzero(column) > 5 for column in sums)
        and all(np.isclose(column.iloc[:-1].sum(), column.iloc[-1], rtol=1e-6) for column in sums)
    )
