"""Which columns are features. One is left out only if it cannot be a measurement, and the reason is kept."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lad_core import limits
from lad_core.data.labels import words_in
from lad_core.errors import LadError
from lad_core.phrases import quote
from lad_core.reading.kinds import kind_of
from lad_core.reading.table import Table

IGNORED = "you chose to ignore it"
READY_COLUMNS = ("label", "concept_id", "concept_name", "split")

READY_EXTRAS = ("step", "source_file", "source_row")
_ID_WORDS = {"id", "uid", "uuid", "guid", "index", "idx", "row", "unnamed", "serial", "key"}
_DATE_NAMES = {"date", "datetime", "timestamp", "datum"}
_CLOCK_WORDS = _DATE_NAMES | {"time", "t", "ts", "epoch", "day", "year", "seconds", "elapsed"}
_LABEL_NAMES = {"label", "anomaly", "isanomaly", "outlier", "isoutlier", "changepoint", "attackcat"}


def is_ready_table(table: Table) -> bool:
    return set(READY_COLUMNS) <= set(table.frame.columns)


def pick_features(
    table: Table,
    label: str | None = None,
    ignore: Sequence[int | str] = (),
    keep: Sequence[int | str] = (),
    anomalous: np.ndarray | None = None,
) -> tuple[list[str], dict[str, str]]:
    """The features, and why each other column but the label is not one."""
    ignored = {table.column(key, "to ignore") for key in ignore}
    kept = {table.column(key, "to keep") for key in keep}
    ready = is_ready_table(table)
    left_out = {}
    for name, column in table.frame.items():
        if name == label:
            continue
        if name in ignored:
            reason = IGNORED
        elif name in kept:
            if reason := _unusable(column):
                raise LadError(
                    f"{quote(name)} cannot be a feature, as {reason}; change its kind or leave it out."
                )
        elif ready:
            reason = (
                "it describes the ready scenario"
                if name in READY_COLUMNS + READY_EXTRAS
                else _unusable(column)
            )
        else:
            reason = table.not_features.get(name) or _unusable(column) or _unsuitable(column, anomalous)
        if reason:
            left_out[name] = reason
    return [name for name in table.frame if name != label and name not in left_out], left_out


def _unusable(column: pd.Series) -> str:
    if kind_of(column) == "time":
        return "it is a time"
    if not column.count():
        return "it is empty"
    if kind_of(column) == "category" and len(column.cat.categories) > limits.MAX_CATEGORIES:
        return f"it has more than {limits.MAX_CATEGORIES:,} different texts"
    return ""


def _unsuitable(column: pd.Series, anomalous: np.ndarray | None) -> str:
    words = words_in(str(column.name))
    if kind_of(column) == "number" and _is_clock(column, words):
        return "it is a time"
    if _identifies_rows(column, words):
        return "it is an identifier"
    if anomalous is not None and _restates_label(column, anomalous):
        return "it gives the label away"
    if "".join(words) in _LABEL_NAMES and column.nunique() <= 100:
        return "it looks like another label"
    return ""


def _is_clock(column: pd.Series, words: list[str]) -> bool:
    """A "time" that rises and falls is a duration, and so a measurement."""
    if not _CLOCK_WORDS.intersection(words):
        return False
    if "".join(words) in _DATE_NAMES or 9e8 < column.min() <= column.max() < 2 * column.min():
        return True
    if {"date", "day"}.intersection(words) and 30_000 < column.min() <= column.max() < 60_000:
        return True  # a spreadsheet's day numbers
    steps = np.diff(column.dropna().to_numpy())
    return len(steps) >= 10 and (steps > 0).any() and (steps < 0).sum() <= 0.02 * (steps > 0).sum()


def _identifies_rows(column: pd.Series, words: list[str]) -> bool:
    rows = column.count()
    named = bool(words) and bool(_ID_WORDS & {words[0], words[-1]})
    if kind_of(column) == "category":
        different = len(column.cat.categories)
        return different > 0.5 * rows and (named or different > 32 or different == rows >= 10)
    head = column.iloc[:1000].dropna().to_numpy()
    if (head % 1).any():
        return False
    if words[-1:] == ["id"] or (named and column.nunique() > 0.9 * rows):
        return True
    if words[:1] == ["column"] and rows >= 30 and (np.diff(column.to_numpy()) > 0).all():
        return True  # a nameless column that only rises, such as the index of a filtered DataFrame
    if len(head) < 10 or len(np.unique(head)) < 0.1 * len(head):
        return False
    # Row numbers: in order, perhaps starting again in each file, or shuffled.
    counts_up = (np.diff(column.to_numpy()) == 1).mean() > 0.9
    return bool(counts_up or (column.max() - column.min() + 1 == rows and column.is_unique))


def _restates_label(column: pd.Series, anomalous: np.ndarray) -> bool:
    """One value for all normal rows and a few other codes for the anomalies, or the reverse for a flag.

    A measurement that separates the classes varies within them, and so is never caught.
    """
    anomalies = int(anomalous.sum())
    slack = min(anomalies, len(column) - anomalies) // 100
    if not 1 < anomalies < len(column):
        return False
    early = column.iloc[:2000][~anomalous[:2000]].value_counts(dropna=False)
    if len(early) and early.sum() - early.max() > slack:  # settles nearly every column at no cost
        return False
    codes, values = pd.factorize(column, use_na_sentinel=False)
    usual = np.bincount(codes[~anomalous]).argmax()
    if ((codes != usual) != anomalous).sum() > slack:
        return False
    if kind_of(column) == "category" or len(values) == 2:
        return True
    return len(values) <= min(32, 1 + anomalies / 3) and not (values.dropna() % 1).any()
