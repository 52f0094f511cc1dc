"""Numbers as people write them: decimal commas, thousands marks, units and markers for missing values."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lad_core.errors import LadError
from lad_core.phrases import quote

MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "?", "\\n"}
ALSO_NAMES = ["NA", "Na", "Nan", "Nat"]  # a region, an element, a province: the whole column decides
# Among categories these can be real values: a fault of "None", a service of "-".
NO_NUMBER = MISSING | {"none", "-", "--", "–", ".", "missing", "#div/0!", "#value!", "#num!", "#ref!"}
INFINITE = r"(?i)^[+-]?(inf|infinity|∞)$"

_NO_NUMBER = pa.array(sorted({form for word in NO_NUMBER for form in (word, word.upper(), word.title())}))
_UNIT = (
    r"^(?P<before>[$€£¥]?) ?(?P<number>[+-]?[\d., ']*\d)"
    r"(?P<after>| ?[%$€£¥]| ?°[CF]?| [a-zA-Zμ][a-zA-Z/23]{0,5})$"
)


def other_mark(decimal: str) -> str:
    return "," if decimal == "." else "."


def pattern(decimal: str) -> str:
    """A regular expression for a whole cell that is a number with this decimal mark."""
    grouped = rf"[1-9]\d{{0,2}}([{other_mark(decimal)} ']\d{{3}})+"
    return rf"^[+-]?(({grouped}|\d+)([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)?$"


def matches(text: pa.Array, expression: str) -> np.ndarray:
    return pc.match_substring_regex(text, expression).fill_null(False).to_numpy(zero_copy_only=False)


def plain_numbers(text: pa.Array, decimal: str) -> pa.Array | None:
    """The fast way, for cells that need no interpretation; None if any cell does."""
    if len(text) and text[0].as_py() in ALSO_NAMES and len(pc.unique(text)) == 1:
        return None
    if len(text) > 1000 and _cast(text[:100], decimal) is None:  # a failing cast is slow
        return None
    return _cast(text, decimal)


def _cast(text: pa.Array, decimal: str) -> pa.Array | None:
    if decimal == ",":
        if pc.any(pc.match_substring(text, ".")).as_py():
            return None
        text = pc.replace_substring(text, ",", ".")
    try:
        return text.cast(pa.float64())
    except pa.ArrowInvalid:
        text = pc.utf8_trim_whitespace(text)
    try:
        return pc.if_else(pc.is_in(text, _NO_NUMBER), None, text).cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def bare(text: pa.Array) -> pa.Array:
    """Cells with ordinary digits, spaces and signs, and without a unit that all of them share."""
    text = pc.utf8_trim_whitespace(pc.utf8_normalize(text, "NFKC"))
    text = pc.replace_substring(pc.replace_substring(text, "−", "-"), "’", "'")
    # Accounting exports write a negative as (0.31) or 0.31-.
    text = pc.replace_substring_regex(text, r"^\((\d[\d., ']*)\)$|^(\d[\d., ']*)-$", r"-\1\2")
    parts = pc.extract_regex(text, _UNIT)
    units = pc.utf8_trim_whitespace(
        pc.binary_join_element_wise(pc.struct_field(parts, "before"), pc.struct_field(parts, "after"), "")
    )
    named = set(pc.unique(units).to_pylist()) - {"", None}
    return pc.coalesce(pc.struct_field(parts, "number"), text) if len(named) == 1 else text


def evident_mark(text: pa.Array) -> str | None:
    """The decimal mark under which more cells are numbers, if there is one."""
    text = text.filter(~matches(text, r"^\d+(\.\d+){3}$"))  # an IP address is not a number with thousands
    point, comma = (int(matches(text, pattern(mark)).sum()) for mark in ".,")
    return None if point == comma else "." if point > comma else ","


def file_mark(columns: list[pa.Array], separator: str) -> str | None:
    """A file's decimal mark, from a sample of its cells. None where nothing shows it."""
    if not columns:
        return None
    if mark := evident_mark(bare(pc.unique(pa.concat_arrays(columns)))):
        return mark
    if separator != ";":
        return None
    # Semicolons go with decimal commas, so 987 beside 1.234 may well be thousands.
    for column in columns:
        dotted = matches(column, r"^-?\d+\.\d{3}$")
        if dotted.any() and matches(column, r"^-?\d{1,3}$").any():
            raise ambiguous(column[int(dotted.argmax())].as_py())
    return "," if any(matches(column, r"^-?\d+,\d+$").any() for column in columns) else None


def ambiguous(cell: str) -> LadError:
    return LadError(
        f"The value {quote(cell)} may hold a decimal mark or a thousands mark; "
        'set the decimal mark (decimal = "." or ",").'
    )


def parse_numbers(text: pa.Array, decimal: str) -> np.ndarray:
    """The value of each of these `bare` cells, NaN where it is not a number."""
    digits = pc.replace_substring_regex(text, f"[{other_mark(decimal)} ']", "")
    digits = pc.replace_substring(digits, ",", ".")
    values = pc.if_else(matches(text, pattern(decimal)), digits, None).cast(pa.float64())
    return np.where(matches(text, INFINITE), np.inf, values.to_numpy(zero_copy_only=False))


def parse_number(cell: str, decimal: str | None) -> float:
    """One cell, for rows that arrive singly. A plain one skips the slower rules for whole columns."""
    if decimal != "," or "." not in cell:
        try:  # `suppress` would take longer than the parsing
            return float(cell.replace(",", ".") if decimal == "," else cell)
        except ValueError:
            pass
    if cell.lower() in ("true", "false"):
        return float(cell.lower() == "true")
    text = bare(pa.array([cell]))
    decimal = decimal or evident_mark(text)
    if decimal is None and "," in cell and matches(text, pattern(",")).any():
        raise ambiguous(cell)
    return parse_numbers(text, decimal or ".").item()
