"""Weka's ARFF, split into words as Weka does it. Python's readers each refuse much that Weka takes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from lad_core import limits
from lad_core.errors import LadError
from lad_core.phrases import count, quote
from lad_core.reading.options import ReadOptions
from lad_core.reading.raw import RawTable, Reading
from lad_core.reading.text import read_start

Words = list[str]

_WORD = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[{}]|%.*|[^\s,{}%]+""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_NUMBERS = ("numeric", "real", "integer")
_JAVA_DATES = {
    "yyyy": "%Y",
    "yy": "%y",
    "MMMM": "%B",
    "MMM": "%b",
    "MM": "%m",
    "M": "%m",
    "dd": "%d",
    "d": "%d",
}
_JAVA_DATES |= {"HH": "%H", "H": "%H", "hh": "%I", "mm": "%M", "ss": "%S", "SSS": "%f", "a": "%p", "Z": "%z"}


@dataclass(frozen=True)
class _Attribute:
    name: str
    kind: str  # "{" for a list of values
    details: Words  # those values, or the form of a date

    @property
    def zero(self) -> str:
        """What a sparse row leaves out."""
        return self.details[0] if self.kind == "{" else "0" if self.kind in _NUMBERS else "?"

    def column(self, words: Words) -> pd.Series:
        column = pd.Series([None if word == "?" else _unquoted(word) for word in words], dtype="str")
        try:
            if self.kind == "date" and self.details:
                java = _unquoted(self.details[0])
                form = re.sub(r"'(.*?)'|([a-zA-Z])\2*", lambda part: part[1] or _JAVA_DATES[part[0]], java)
                return pd.to_datetime(column, format=form, utc="%z" in form)
            return column.astype(float) if self.kind in _NUMBERS else column
        except (KeyError, ValueError):  # the rules for any text then say what cannot be read
            return column


def read_arff(path: Path, options: ReadOptions) -> RawTable:
    with path.open(encoding=read_start(path, options.encoding)[0]) as file:
        split = (_words(line.removeprefix("\ufeff")) for line in file)
        lines = ((number, words) for number, words in enumerate(split, 1) if words)
        attributes, rows = _attributes(lines), []
        for number, words in lines:
            rows.append(_row(words, attributes, number))
            limits.check_shape(len(rows), len(attributes))
    columns = {place: each.column([row[place] for row in rows]) for place, each in enumerate(attributes)}
    frame = pd.DataFrame(columns).set_axis([each.name for each in attributes], axis=1)
    return RawTable(frame, Reading("ARFF"))


def _words(line: str) -> Words:
    words = _WORD.findall(line)
    return words[:-1] if words and words[-1].startswith("%") else words


def _unquoted(word: str) -> str:
    if word[0] not in "'\"":
        return word
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), word[1:-1])


def _attributes(lines: Iterator[tuple[int, Words]]) -> list[_Attribute]:
    attributes: list[_Attribute] = []
    for number, (keyword, *words) in lines:
        if keyword.lower() == "@data" and attributes:
            return attributes
        if keyword.lower() == "@attribute":
            kind = words[1].lower() if words[1:] else ""
            if kind not in (*_NUMBERS, "{", "string", "date"):
                raise LadError(
                    f"The attribute in line {number} has the type {quote(kind)}, which is no column of a "
                    "table; make it numeric, nominal, string or date."
                )
            attributes.append(_Attribute(_unquoted(words[0]), kind, words[2:]))
    raise LadError("This is not ARFF, as it lacks @attribute or @data; give the file its real extension.")


def _row(words: Words, attributes: list[_Attribute], number: int) -> Words:
    if words[-3:-2] == ["{"] and words[-1] == "}":  # the row's weight
        words = words[:-3]
    if words[:1] == ["{"]:
        places, values = words[1:-1:2], words[2:-1:2]
        known = all(place.isdecimal() and int(place) < len(attributes) for place in places)
        if not known or len(places) != len(values) or words[-1] != "}":
            raise LadError(f"Line {number:,} does not pair attributes' positions with values; correct it.")
        given = dict(zip(map(int, places), values, strict=True))
        return [given.get(place) or each.zero for place, each in enumerate(attributes)]
    if len(words) != len(attributes):
        raise LadError(
            f"Line {number:,} has {count(len(words), 'value')} for {count(len(attributes), 'attribute')}; "
            "correct it, or put quotes around a value with spaces."
        )
    return words
