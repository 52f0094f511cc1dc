"""Where the table lies in the first rows of a text file or sheet: separator, header, first row of data."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, pairwise

from lad_core.errors import LadError
from lad_core.phrases import count
from lad_core.reading import numbers
from lad_core.reading.times import TIME

Row = list[str]

SAMPLE_ROWS = 200
TOTAL = re.compile(r"(?i)\s*((grand |sub)?totals?|sum|summe|gesamt|average|mean):?\s*")
_VALUE = re.compile(
    rf"(?i)[$€£¥]?[+−-]?[.,]?\d[\d.,'\s]*(e[+-]?\d+)?\s?[%$€]?|[+-]?inf|true|false|{TIME[4:]}"
)
_UNIT = re.compile(r"(?i).{0,3}|[\[(].*[\])]|.*[/%°].*|units?|m?bar|deg.?|[mk]wh|count|text|date|y+-m+-d+.*")


@dataclass(frozen=True)
class Layout:
    names: Row | None
    width: int
    header_row: int  # from 1; 0 for none
    skip: int  # rows before the data
    row_names: bool = False  # the header lacks a name for the first column


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number or a time."""
    return bool(_VALUE.fullmatch(cell))


def parse_lines(lines: Iterable[str], separator: str) -> Iterator[Row]:
    # Columns that are lined up with spaces also have spaces around them.
    lines = map(str.strip, lines) if separator == " " else lines
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def split_rows(text: str, separator: str, most: int = SAMPLE_ROWS) -> list[Row]:
    rows = islice(parse_lines(io.StringIO(text, newline=None), separator), most)
    return [[cell.strip() for cell in row] for row in rows]


def find_separator(text: str) -> str:
    """The candidate that gives most rows the same width. Commas come late, as they also occur in numbers."""
    if declared := re.match(r'"?sep=(.)"?\s*[\r\n]', text):
        return declared[1]
    agreement: dict[str, int] = {}
    for separator in "\t;|, ":
        try:
            rows = [row for row in split_rows(text, separator) if any(row) and not row[0].startswith("#")]
        except csv.Error:  # under the wrong separator, a wide row is one overlong cell
            continue
        if not rows or (width := _usual_width(rows)) < 2:
            continue
        fits = len(rows[0]) == width or _has_row_names(rows[0], rows[1:], text.startswith('"'))
        if separator == " " and (agreement or not fits or not any(map(is_value, rows[-1]))):
            continue
        agreement[separator] = sum(len(row) == width for row in rows)
    # A title or a header may be split by one candidate only, so near ties count as ties.
    best = max(agreement.values(), default=0)
    return next((separator for separator, rows in agreement.items() if rows >= 0.8 * best), ";")


def find_layout(rows: list[Row], header_row: int | None, quoted: bool) -> Layout:
    filled = [row for row in rows if any(row)]
    if not filled:
        raise LadError("The file is empty; choose one that holds a table.")
    if header_row and not any(rows[header_row - 1 : header_row] and rows[header_row - 1]):
        raise LadError(f"Row {header_row} is empty, so it cannot be the header; choose another header row.")
    width = _usual_width([row for row in rows[header_row or 0 :] if any(row)] or filled[-1:])
    cells = _Cells(filled, width)
    start = next((i for i, row in enumerate(rows) if cells.is_data(row)), len(rows))
    if header_row == 0:  # as the user says so, only what is not even a row is skipped
        return Layout(None, width, 0, next(i for i, row in enumerate(rows) if len(row) == width))
    if header_row is None:
        if _stands_above_names(rows, start, cells):
            start = next((i for i in range(start + 2, len(rows)) if cells.is_data(rows[i])), len(rows))
        header_row = _find_header(rows, start, cells)
    if not header_row:
        first = (
            i for i, row in enumerate(rows) if i >= start or (len(row) == width and cells.has_figures(row))
        )
        return Layout(None, width, 0, next(first, 0))

    names = rows[header_row - 1]
    skip = header_row
    for below in range(header_row, start if start < len(rows) else 0):
        if cells.is_units(rows[below]):  # or a second line of names
            skip = below + 1
        elif any(rows[below]):
            break
    if _has_row_names(names, [row for row in rows[skip:] if len(row) == width], quoted):
        return Layout(["row name", *names], width, header_row, skip, row_names=True)
    if any(names[width:]) or any(any(row[len(names) :]) for row in rows[skip:] if len(row) == width):
        raise LadError(
            f"The header in row {header_row} names {count(len(names), 'column')} but the rows below have "
            f"{width} "
            "values; "
            "correct the file, or set the separator and the header row."
        )
    names = [names[0].removeprefix("# "), *names[1:]]  # as NumPy writes a header
    return Layout((names + [""] * width)[:width], width, header_row, skip)


def _has_row_names(names: Row, body: list[Row], quoted: bool) -> bool:
    """R names every column but the first. A number that was split at its comma must not pass for that."""
    if not any(row[-1] for row in body) or any(len(row) != len(names) + 1 for row in body):
        return False
    firsts = [row[0] for row in body]
    counts_up = len(firsts) > 1 and firsts == [str(number + 1) for number in range(len(firsts))]
    return len(set(firsts)) == len(firsts) and (quoted or counts_up or not any(map(is_value, firsts)))


def _usual_width(rows: list[Row]) -> int:
    """The commonest length; the later rows decide a tie, as titles come first."""
    return Counter(len(row) for row in reversed(rows[len(rows) // 4 :])).most_common(1)[0][0]


class _Cells:
    """What the rows of data look like, judged from the later rows of the sample."""

    def __init__(self, rows: list[Row], width: int) -> None:
        self.width = width
        self.body = [row for row in rows[len(rows) // 2 :][-30:] if len(row) == width]
        self.filled = min((sum(map(bool, row)) for row in self.body), default=width)
        self.valued = []
        for place in range(width):
            present = [row[place] for row in self.body if row[place].lower() not in numbers.NO_NUMBER]
            if 2 * sum(map(is_value, present)) > len(present):
                self.valued.append(place)

    def words_and_values(self, row: Row) -> tuple[int, int]:
        """Counted over the columns that hold numbers or times."""
        present = [row[i] for i in self.valued if i < len(row) and row[i].lower() not in numbers.NO_NUMBER]
        values = sum(map(is_value, present))
        return len(present) - values, values

    def repeats(self, row: Row) -> bool:
        """Whether a text in this row also occurs further down its column, as names do not."""
        others = [other for other in self.body if other != row]
        places = set(range(min(len(row), self.width))) - set(self.valued)
        return any(row[i] and row[i] == other[i] for i in places for other in others)

    def is_data(self, row: Row) -> bool:
        if len(row) != self.width or 2 * sum(map(bool, row)) <= self.filled:
            return False
        words, values = self.words_and_values(row)
        if self.repeats(row):  # a column named "fault" may well hold that word
            return values > 0 or words == 0
        if values > words > 0:  # a measurement with a stray word, or names such as 1, 2, label
            return any(re.fullmatch(r"-?\d+[.,]\d+", row[i]) for i in self.valued)
        return values > 0 and words == 0

    def is_words(self, row: Row) -> bool:
        words, values = self.words_and_values(row)
        return words > 0 and values == 0

    def is_units(self, row: Row) -> bool:
        dashes = set(row) - {""} == {"-"}
        return dashes or (self.is_words(row) and not self.has_figures(row) and not self.repeats(row))

    def has_figures(self, row: Row) -> bool:
        return any(re.search(r"\d[.,]?\d", row[i]) for i in self.valued if i < len(row))


def _stands_above_names(rows: list[Row], start: int, cells: _Cells) -> bool:
    """Whether the first row of numbers, such as those of the channels, has the names below it."""
    if start + 2 >= len(rows) or any(len(row) == cells.width and all(row) for row in rows[:start]):
        return False
    below = rows[start + 1]
    named = len(set(below) - {""}) == cells.width and cells.words_and_values(below) == (len(cells.valued), 0)
    return named and bool(cells.valued) and not cells.repeats(below) and not all(map(_UNIT.fullmatch, below))


def _find_header(rows: list[Row], start: int, cells: _Cells) -> int:
    def could_be_names(row: Row) -> bool:
        if not any(row) or row[0].startswith(("sep=", "```")):
            return False
        if row[0].startswith("#") and len(row) != cells.width:
            return False
        if cells.has_figures(row) and not cells.words_and_values(row)[0]:  # data with many gaps
            return False
        return 2 * sum(map(bool, row)) >= cells.width and len(row) >= cells.width - 1

    wide = [i for i in range(start) if could_be_names(rows[i])]
    if not wide:
        above = rows[start - 1] if start else []
        if len(above) > 1 and all(above) and not any(map(is_value, above)) and above[0][0] != "#":
            return start  # too few names, which is refused: the values may have been split at their commas
        return start + 1 if start < len(rows) and _numbers_columns(rows[start], cells) else 0

    def merit(i: int) -> tuple[int, ...]:
        """Names fill the row and all differ. Units come below them; titles and group names above."""
        names = [cell for cell in rows[i] if cell]
        complete = len(names) >= cells.filled - 1 and len(set(names)) > 1
        unlike_data = i == wide[0] or not (cells.has_figures(rows[i]) or cells.repeats(rows[i]))
        # In a narrow table, lines such as "Operator,Jo" are as wide as the header below them.
        narrow = cells.width <= 2 and bool(cells.valued)
        may_follow = narrow and not all(map(_UNIT.fullmatch, names))
        stands_apart = any(not any(row) for row in rows[i : wide[-1]]) and bool(cells.valued)
        fit = complete, cells.is_words(rows[i]), unlike_data, not stands_apart, len(set(names))
        return *fit, i if may_follow else -i

    return max(wide, key=merit) + 1


def _numbers_columns(row: Row, cells: _Cells) -> bool:
    """Whether a row is a header of numbers: 0, 1, 2 as pandas writes it, or a run of years or wavelengths."""

    def counts_up(row: Row) -> bool:
        values = [float(cell) for cell in row if re.fullmatch(r"\d+", cell)]
        steps = {after - before for before, after in pairwise(values)}
        if len(values) < max(2, len(row) - 2) or len(steps) != 1:
            return False
        from_one = values[0] == 1 and any("." in cell for other in cells.body for cell in other)
        if steps == {1} and (values[0] == 0 or from_one or 1900 < values[0] < 2100):
            return True
        return len(values) >= 5 and min(steps) > 0

    return counts_up(row) and not any(counts_up(other) for other in cells.body if other is not row)
