"""Why a column cannot be a measurement, judged by its name and values. Each reason starts with "it"."""

import numpy as np
import pandas as pd

from lad_core import limits
from lad_core.data.clock import in_order, is_time
from lad_core.data.labels import words_in
from lad_core.reading.kinds import kind_of

IS_TIME = "it is a time"
_ID_WORDS = {"id", "uid", "uuid", "guid", "index", "idx", "row", "unnamed", "serial", "key"}
_STEP_WORDS = {"step", "timestep", "tick", "cycle", "second", "minute", "hour"}
_LABEL_NAMES = {"label", "anomaly", "isanomaly", "outlier", "isoutlier", "changepoint", "attackcat"}


def unusable(column: pd.Series) -> str:
    if kind_of(column) == "time":
        return IS_TIME
    if not column.count():
        return "it is empty"
    if kind_of(column) == "category" and len(column.cat.categories) > limits.MAX_CATEGORIES:
        return f"it has more than {limits.MAX_CATEGORIES:,} different texts"
    return ""


def unsuitable(column: pd.Series, anomalous: np.ndarray | None) -> str:
    words = words_in(str(column.name))
    if tells_time(column):
        return IS_TIME
    if _identifies_rows(column, words):
        return "it is an identifier"
    if anomalous is not None and _restates_label(column, anomalous):
        return "it gives the label away"
    if kind_of(column) == "category" and _names_splits(column):
        return "it divides the rows into training and test rows"
    if "".join(words) in _LABEL_NAMES and column.nunique() <= 100:
        return "it looks like another label"
    return ""


def _names_splits(column: pd.Series) -> bool:
    names = set(column.cat.categories[:10].str.lower().str.removesuffix("ing"))
    return {"train", "test"} <= names <= {"train", "test", "val", "valid", "validation", "dev"}


def tells_time(column: pd.Series) -> bool:
    """Row numbers are a time only under a name such as "step": a plain index says nothing of order."""
    words = words_in(str(column.name))
    if kind_of(column) == "number" and _STEP_WORDS.intersection(words) and _identifies_rows(column, words):
        return in_order(column) or is_time(column)
    return is_time(column)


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


def cause_flags(frame: pd.DataFrame, rows: slice | np.ndarray, anomalous: np.ndarray) -> list[str]:
    """Flags that are never raised in normal rows, and that between them mark nearly every anomaly."""
    if not 1 < anomalous.sum() < len(anomalous):
        return []
    flags = {}
    for name in frame:
        column = frame[name].iloc[rows]
        raised = _raised(column, anomalous)
        if raised is not None and not _restates_label(column, anomalous):
            flags[name] = raised
    together = len(flags) > 1 and np.any(list(flags.values()), axis=0).mean() >= 0.9
    return list(flags) if together else []


def _raised(column: pd.Series, anomalous: np.ndarray) -> np.ndarray | None:
    """The anomalies in which a column of two values leaves the one that it has in normal rows."""
    if column.iloc[:2000].nunique() > 2 or not 1 <= (different := column.nunique()) <= 2:
        return None
    codes, _ = pd.factorize(column, use_na_sentinel=different == 2)  # beside one value, a blank is the other
    usual = np.bincount(codes[~anomalous] + 1, minlength=3)[1:].argmax()
    raised = (codes >= 0) & (codes != usual)
    return raised[anomalous] if raised[~anomalous].sum() < raised.sum() / 20 else None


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
