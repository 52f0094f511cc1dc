"""Finding the label column, and telling its normal classes from its anomalous ones."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from lad_core.data.spec import ClassValue
from lad_core.errors import LadError
from lad_core.phrases import listing, quote
from lad_core.reading.kinds import as_text, kind_of
from lad_core.reading.table import Table

MAX_CLASSES = 1_000
EMPTY = ""  # the class of a row without a label, for tables that mark only their anomalies

_NORMAL = {"normal", "benign", "inlier", "nominal", "healthy", "ok", "good", "no fault", "no failure"}
_NOTHING = {"0", "no", "n", "none", "-", "negative"}
_GOOD_NEWS = {"normal", "ok", "healthy", "good", "valid", "pass", "passed", "inlier", "benign"}
_LABEL_WORDS = {
    "label",
    "labels",
    "anomaly",
    "anomalous",
    "outlier",
    "fault",
    "faulty",
    "failure",
    "attack",
    "fraud",
}


def words_in(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def class_name(value: object) -> str:
    """One spelling for " Normal" and "normal", and for 0, 0.0 and false."""
    text = " ".join(as_text(value).casefold().split()).strip("'\"")
    if re.fullmatch(r"[+-]?\d+(\.0*)?", text):
        return str(int(text.split(".")[0]))
    return {"false": "0", "true": "1", "na": EMPTY}.get(text, text)


def classes_of(column: pd.Series) -> pd.Series:
    """Each row's class, as a category."""
    codes, values = pd.factorize(column, sort=True)
    if len(values) > MAX_CLASSES:
        raise LadError(
            f"{quote(column.name)} has {len(values):,} different values, too many for a label; "
            "choose another column."
        )
    merged, names = pd.factorize(np.array([*map(class_name, values), EMPTY], dtype=object))
    classes = pd.Series(pd.Categorical.from_codes(merged[codes], names), name=column.name)
    return classes if (codes < 0).any() else classes.cat.remove_unused_categories()


def guess_label(table: Table) -> str | None:
    """The label column, if one stands out by its name or by its values."""
    ranks: dict[str, int] = {}
    for name, column in table.frame.items():
        words = [word for word in words_in(name) if word != "is"]
        named = ["label"], ["anomaly"], ["outlier"], ["class"], ["target"], ["y"]
        if name in table.not_features or kind_of(column) == "time":
            continue
        if words in named:
            values = column.dropna().unique()
            whole = kind_of(column) == "category" or (values % 1 == 0).all()
            if whole and len(values) <= (2 if words == ["y"] else 100):
                ranks[name] = named.index(words)
        elif _LABEL_WORDS.intersection(words) and column.nunique() == 2:
            ranks[name] = len(named) + (len(words) > 1)
        elif kind_of(column) == "category" and len(column.cat.categories) <= 100:
            classes = {class_name(value).rstrip(".") for value in column.cat.categories}
            grades = classes & {"low", "high", "medium"}  # "normal" is then just one of them
            if classes & _NORMAL and not grades:
                ranks[name] = len(named) + 2
    best = [name for name, rank in ranks.items() if rank == min(ranks.values())]
    return best[0] if len(best) == 1 else None


def evident_normal(classes: pd.Series) -> list[str] | None:
    """The normal classes, where names or custom leave no doubt. Both -1 and 1 are in use for "normal"."""
    names = list(classes.cat.categories)
    if worded := [name for name in names if name.rstrip(".") in _NORMAL]:
        return worded + [name for name in names if name == "0"]
    words = set(words_in(str(classes.name)))
    if _GOOD_NEWS & words and not _LABEL_WORDS & words:
        return None  # in a column such as "is_normal", 0 is not the normal class
    return [name for name in names if name in _NOTHING] or None


def normal_classes(
    classes: pd.Series,
    normal: Sequence[ClassValue] | None = None,
    anomalous: Sequence[ClassValue] | None = None,
) -> list[str]:
    names = list(classes.cat.categories)
    given = normal if normal is not None else anomalous
    if given is None:
        if evident := evident_normal(classes):
            return evident
        raise LadError(
            f"It is not clear which of {listing(names)} in {quote(classes.name)} is normal; "
            "choose the normal classes (normal = [...])."
        )
    chosen = list(dict.fromkeys(map(class_name, given)))
    if unknown := [name for name in chosen if name not in names]:
        raise LadError(
            f"{quote(classes.name)} has no class {listing(unknown)}; choose from {listing(names, 12)}."
        )
    return chosen if normal is not None else [name for name in names if name not in (*chosen, EMPTY)]


def anomaly_flags(
    column: pd.Series,
    normal: Sequence[ClassValue] | None = None,
    anomalous: Sequence[ClassValue] | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """For each row: whether it is an anomaly, and whether it has a label at all."""
    classes = classes_of(column)
    is_normal = classes.isin(normal_classes(classes, normal, anomalous)).to_numpy()
    labelled = is_normal | (classes != EMPTY).to_numpy() | (EMPTY in (anomalous or ()))
    return labelled & ~is_normal, labelled


def gaps_in_labels(table: Table, label: str) -> np.ndarray:
    """Where a whole file has no labels, the empty class means its rows. These are the other empty ones."""
    empty = (classes_of(table.frame[label]) == EMPTY).to_numpy()
    sizes = [source.rows for source in table.sources]
    unlabelled = [file.all() for file in np.split(empty, np.cumsum(sizes)[:-1])]
    return empty & ~np.repeat(unlabelled, sizes) & any(unlabelled)
