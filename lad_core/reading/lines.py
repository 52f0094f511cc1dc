"""Delimited text that arrives line by line, as on standard input. No line is read before it is asked for.

The first rows are gathered and given to the reader of files, which settles each column's name and kind.
From then on every row is typed as it arrives.
"""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from queue import Queue
from tempfile import TemporaryDirectory
from threading import Thread

import pandas as pd
import pyarrow as pa

from lad_core.errors import LadError
from lad_core.phrases import count, quote
from lad_core.reading import layout, numbers, times
from lad_core.reading.kinds import as_category, kind_of
from lad_core.reading.layout import Row
from lad_core.reading.options import ReadOptions
from lad_core.reading.raw import RawTable, Reading
from lad_core.reading.table import Table, read_table

NAME = "standard input"
Value = float | str | None  # a number or a time in seconds since 1970 (NaN if missing), or a category


class Lines:
    """Call `gather` for each of the first rows, then `table`, and then `typed` for all rows."""

    def __init__(self, lines: Iterable[str], options: ReadOptions) -> None:
        filled = (line for line in lines if line.strip())
        line = next((line for line in filled if not line.startswith("#")), "")
        self._separator = options.separator or layout.find_separator(line)
        self._options = options
        if line.lstrip('"').startswith("sep="):  # as Excel declares its separator
            line = next(filled, "")
        self._header: Row | None = None
        # As in a file, a line that starts with # is a remark only if it is too short for a row.
        cuts = max(line.count(self._separator), 1)
        rest = (each for each in filled if not each.startswith("#") or each.count(self._separator) >= cuts)
        self._rows = self._data_rows(chain([line], rest) if line else ())
        self.gathered: list[Row] = []

    def gather(self) -> bool:
        """Wait for one more of the first rows. False if the input has ended."""
        row = next(self._rows, None)
        if row is not None:
            self.gathered.append(row)
        return row is not None

    def table(self) -> Table:
        """The gathered rows, read as a file of them would be."""
        if not self.gathered:
            raise LadError("Standard input has no rows of data; send CSV text, one row to a line.")
        # Every column has a name, so that the reader drops none and positions stay as they are.
        names = [name or f"column {i}" for i, name in enumerate(self._header or [""] * len(self.gathered[0]))]
        known = {"separator": self._separator, "header_row": 1, "encoding": None}
        with TemporaryDirectory() as folder:
            path = Path(folder) / NAME
            with path.open("w", encoding="utf-8-sig", newline="") as out:
                csv.writer(out, delimiter=self._separator).writerows([names, *self.gathered])
            table = read_table([path], self._options.model_copy(update=known))
        if len(table.frame) < sum(map(any, self.gathered)):  # a title was skipped, so the names may be wrong
            raise LadError(
                "Standard input has text above its data; send only the header and the rows, or a file."
            )
        return table

    def typed(self, table: Table, columns: Sequence[str]) -> Iterator[list[Value]]:
        """These columns of every row, the gathered ones first, as the kinds that they have in `table`."""
        places = [list(table.frame).index(name) for name in columns]
        parsers = [self._parser(table, name) for name in columns]
        starts_with_a_value = kind_of(table.frame.iloc[:, 0]) != "category"
        for number, row in enumerate(chain(self.gathered, self._rows), 1):
            if starts_with_a_value and layout.TOTAL.fullmatch(row[0]):
                row = [""] * len(row)  # totals are no measurement, but the sender may wait for an answer
            try:
                values = [parse(row[place]) for place, parse in zip(places, parsers, strict=True)]
            except LadError as error:
                raise LadError(f"Row {number:,}: {error}") from None
            yield values

    def blocks(self, most: int) -> Iterator[RawTable]:
        """In place of the calls above: each time, the rows that have come since, so that none waits."""
        waiting: Queue[Row | Exception | None] = Queue(most)

        def read() -> None:
            try:
                starts_with_a_value = False
                for row in self._rows:
                    starts_with_a_value |= layout.is_value(row[0])
                    waiting.put(
                        [""] * len(row) if starts_with_a_value and layout.TOTAL.fullmatch(row[0]) else row
                    )
                waiting.put(None)
            except Exception as error:
                waiting.put(error)

        Thread(target=read, daemon=True).start()
        while True:
            arrived = [waiting.get(), *(waiting.get() for _ in range(waiting.qsize()))]
            if rows := [row for row in arrived if isinstance(row, list)]:
                yield self._raw(rows)
            if isinstance(arrived[-1], Exception):
                raise arrived[-1]
            if arrived[-1] is None:
                return

    def _raw(self, rows: list[Row]) -> RawTable:
        frame = pd.DataFrame(rows, columns=self._header, dtype="str")
        return RawTable(
            frame, Reading("Text", decimal="." if self._separator == "," else None), named=bool(self._header)
        )

    def _parser(self, table: Table, name: str) -> Callable[[str], Value]:
        number = partial(numbers.parse_number, decimal=table.sources[0].reading.decimal)
        kind, place = kind_of(table.frame[name]), list(table.frame).index(name)
        if kind == "number":
            return number
        if kind == "category":
            return partial(_category, markers=set(numbers.ALSO_NAMES) - set(table.frame[name]))
        if any(times.is_time_text(row[place]) for row in self.gathered):
            return partial(times.parse_time, day_first=self._options.day_first)
        return lambda cell: times.as_seconds(times.times_from_numbers(pd.Series([number(cell)]))).item()

    def _data_rows(self, lines: Iterable[str]) -> Iterator[Row]:
        """The first line is the header unless it holds a value. Repeats of the header are left out."""
        width = None
        try:
            for cells in layout.parse_lines(lines, self._separator):
                row = [cell.strip().removeprefix("\ufeff") for cell in cells]
                if width is None:
                    width, bare = len(row), numbers.bare(pa.array(row, pa.string())).to_pylist()
                    if self._options.header_row != 0 and not any(map(layout.is_value, bare)):
                        self._header = row
                if len(row) != width:
                    raise LadError(
                        f"The line {quote(self._separator.join(row))} has {count(len(row), 'value')} where "
                        f"the first has {width}; start with the header, or set the separator."
                    )
                if row != self._header:
                    yield row
        except csv.Error as error:
            raise LadError(f"Standard input is not CSV ({error}); send one row to a line.") from None


def _category(cell: str, markers: set[str]) -> str | None:
    value = as_category(pd.Series([cell], dtype="str")).iloc[0]
    return None if pd.isna(value) or value in markers else value
