"""Lines of CSV that arrive one at a time, each answered before the next is read.

The first rows are warm-up whatever they hold. So they are answered at once, collected, and given to the
ordinary file reader, which then tells labels, times and identifiers from features as it does in a file.
"""

import csv
import math
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from lad_core.data.spec import DataSpec
from lad_core.errors import LadError
from lad_core.online.base import Judgement, Status
from lad_core.online.monitor import Monitor, StreamSettings
from lad_core.online.sources import stream_from_table
from lad_core.phrases import count, quote
from lad_core.reading import layout, numbers
from lad_core.reading.kinds import kind_of
from lad_core.reading.options import ReadOptions
from lad_core.reading.table import Table, read_table
from lad_core.reading.times import TIME, parse_times

MOST_FIRST_ROWS = 200
NAME = "standard input"


def answer_lines(
    lines: Iterable[str],
    settings: StreamSettings,
    options: DataSpec,
    tell: Callable[[str], None],
) -> Iterator[list[Any]]:
    """Yield the output's header, then one row for each row read. `tell` gets the notes."""
    monitor = Monitor(settings)
    late = ["settled_row", "settled_status"] if settings.has_late_verdicts else []
    yield ["row", "score", "status", "threshold", "p_value", *monitor.extra_columns, *late]

    def cells(step: Judgement, extras: tuple[Any, ...]) -> list[Any]:
        score, *rest = (None if math.isnan(v) else v for v in (step.score, step.threshold, step.p_value))
        settled = (step.settled[0] + 1, step.settled[1]) if step.settled else (None,) * len(late)
        return [step.row + 1, score, step.status, *rest, *extras, *settled]

    header, separator, rows = _split(lines, options)
    first: list[list[str]] = []
    answered = 0
    for row in rows:
        first.append(row)
        if len(first) >= min(monitor.detector.unjudged, MOST_FIRST_ROWS):
            break
        yield cells(Judgement(answered, Status.WARMING_UP), (None,) * len(monitor.extra_columns))
        answered += 1
    if not first:
        raise LadError("Standard input has no rows of data; send CSV text, one row to a line.")

    table = _read_first_rows(header, first, options.model_copy(update={"separator": separator}))
    if len(table.frame) < sum(map(any, first)):  # the reader skipped a title, so the names may be wrong
        raise LadError(
            "Standard input has text above its data; send only the header and the rows, or a file."
        )
    # Labels only have to be kept from the detector here, so their classes do not matter.
    stream = stream_from_table(table, options.model_copy(update={"normal": []}), settings.on_events)
    if (np.diff(stream.positions) < 0).any():
        raise LadError("Standard input is not in order of time and cannot be sorted; pass it as a file.")
    for note in stream.notes:
        tell(note)
    parse = _Parser(table, stream.columns, options)
    monitor, told = Monitor.of(stream, settings), 0
    for row in chain(first, rows):
        try:
            answer = monitor.step(parse(row))
        except LadError as error:
            raise LadError(f"Row {monitor.rows + 1:,}: {error}") from None
        if monitor.rows > answered:
            yield cells(*answer)
        while told < len(monitor.detector.notes):  # at once, since the stream may never end
            tell(list(monitor.detector.notes.values())[told])
            told += 1
    for note in monitor.notes():
        if note not in monitor.detector.notes.values():
            tell(note)


def _split(lines: Iterable[str], options: ReadOptions) -> tuple[list[str] | None, str, Iterator[list[str]]]:
    """The header if the first line is one, the separator, and the rows of data."""
    filled = (line for line in lines if line.strip() and not line.startswith("#"))
    line = next(filled, "")
    separator = options.separator or layout.find_separator(line)
    reader = layout.parse_lines(chain([line], filled), separator)

    def checked() -> Iterator[list[str]]:
        try:
            for row in reader:
                if len(row) != len(top):
                    raise LadError(
                        f"The line {quote(separator.join(row))} has {count(len(row), 'value')} where the "
                        f"first has {len(top)}; start with the header, or set the separator."
                    )
                if (row := [cell.strip() for cell in row]) != top or not is_header:
                    yield row
        except csv.Error as error:
            raise LadError(f"Standard input is not CSV ({error}); send one row to a line.") from None

    top = [cell.strip() for cell in next(reader, [])]
    is_header = options.header_row != 0 and not _holds_a_value(top)
    return (top, separator, checked()) if is_header else (None, separator, chain([top], checked()))


def _holds_a_value(row: list[str]) -> bool:
    cells = numbers.bare(pa.array(row, pa.string()))
    return any(
        numbers.matches(cells, form).any() for form in (numbers.pattern("."), numbers.pattern(","), TIME)
    )


def _read_first_rows(header: list[str] | None, rows: list[list[str]], options: ReadOptions) -> Table:
    with TemporaryDirectory() as folder:
        path = Path(folder) / NAME
        with path.open("w", encoding="utf-8-sig", newline="") as out:
            # Every column has a name, so that the reader drops none and positions stay as they are.
            names = [name or f"column {i}" for i, name in enumerate(header or [""] * len(rows[0]))]
            csv.writer(out, delimiter=options.separator or ",").writerows([names, *rows])
        return read_table([path], options.model_copy(update={"header_row": 1, "encoding": None}))


class _Parser:
    """A row's cells as the detector's numbers. Plain cells skip the file reader's slower parsers."""

    def __init__(self, table: Table, columns: list[str], options: ReadOptions) -> None:
        self._decimal, self._day_first = table.sources[0].reading.decimal, options.day_first
        self._cells = [
            (
                list(table.frame).index(name),
                self._time if kind_of(table.frame[name]) == "time" else self._number,
            )
            for name in columns
        ]

    def __call__(self, row: list[str]) -> np.ndarray:
        return np.array([parse(row[place]) for place, parse in self._cells])

    def _number(self, cell: str) -> float:
        if self._decimal != "," or "." not in cell:
            try:
                return float(cell.replace(",", ".") if self._decimal == "," else cell)
            except ValueError:
                pass
        if cell.lower() in ("true", "false"):
            return float(cell.lower() == "true")
        text = numbers.bare(pa.array([cell]))
        decimal = self._decimal or numbers.evident_mark(text)
        if decimal is None and numbers.matches(text, numbers.pattern(",")).any() and "," in cell:
            raise numbers.ambiguous(cell)
        return numbers.parse_numbers(text, decimal or ".").item()

    def _time(self, cell: str) -> float:
        try:
            time = datetime.fromisoformat(cell)
            return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()
        except ValueError:
            times, guess = parse_times(pd.Series([cell], dtype="str"), self._day_first)
        if guess is not None:
            raise LadError(
                f"{quote(cell)} may put the day or the month first; add --day-first or --month-first."
            )
        return float((times - pd.Timestamp(0)).dt.total_seconds().iloc[0])
