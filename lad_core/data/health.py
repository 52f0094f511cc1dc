"""The health check: what was found in the data, and what is done about it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lad_core.data.roles import IGNORED
from lad_core.phrases import count, listing
from lad_core.reading.kinds import kind_of

ENCODED_CATEGORIES = 128


@dataclass(frozen=True)
class Finding:
    text: str
    warning: bool = False  # the user should look, as the default may not be what they want


def check_health(features: pd.DataFrame, anomalous: np.ndarray, left_out: dict[str, str]) -> list[Finding]:
    return [
        *_balance(anomalous),
        *left_out_findings(left_out),
        *_separating(features, anomalous),
        *value_findings(features),
        *_repeats(features, anomalous),
    ]


def _balance(anomalous: np.ndarray) -> Iterator[Finding]:
    anomalies, share = int(anomalous.sum()), anomalous.mean()
    if not anomalies:
        yield Finding(
            "No row is labelled as an anomaly. A backtest still shows the alarms, "
            "but cannot say how many faults are caught."
        )
    elif anomalies < 50 or share < 0.001:
        yield Finding(
            f"Anomalies are rare ({count(anomalies, 'row')}, {share:.2%}), "
            "so results will vary from seed to seed; "
            "all of them stay available for testing.",
            warning=True,
        )
    if share > 0.5:
        yield Finding(
            f"Most rows ({share:.0%}) count as anomalies; check that the normal classes are the right ones.",
            warning=True,
        )


def left_out_findings(left_out: dict[str, str]) -> Iterator[Finding]:
    by_reason = defaultdict(list)
    for name, reason in left_out.items():
        if reason != IGNORED:
            by_reason[reason].append(name)
    for reason, names in by_reason.items():
        if len(names) == 1:
            yield Finding(f"{listing(names)} is not a feature, as {reason}.")
        else:
            yield Finding(f"{listing(names)} are not features, as each{reason.removeprefix('it')}.")


def _separating(features: pd.DataFrame, anomalous: np.ndarray) -> Iterator[Finding]:
    def separates(column: pd.Series) -> bool:
        normal, other = column[~anomalous], column[anomalous]
        if kind_of(column) == "category":
            return set(normal.unique()).isdisjoint(other.unique())
        return bool(normal.max() < other.min() or other.max() < normal.min())

    if anomalous.any() and (names := [name for name, column in features.items() if separates(column)]):
        yield Finding(
            f"Normal rows and anomalies never overlap in {listing(names)}: kept as measured, "
            "but ignore any column that was derived from the label.",
            warning=True,
        )


def value_findings(features: pd.DataFrame) -> Iterator[Finding]:
    missing: dict[str, dict[str, int]] = {"number": {}, "category": {}}
    constant, many = [], []
    for name, column in features.items():
        if gaps := len(column) - column.count():
            missing[kind_of(column)][name] = int(gaps)
        different = column.nunique() if kind_of(column) == "category" else 1 + (column.min() < column.max())
        if different == 1:
            constant.append(name)
        elif different > ENCODED_CATEGORIES:
            many.append(name)
    if found := missing["number"]:
        yield Finding(
            f"{count(sum(found.values()), 'missing value')} in {listing(found)} will be filled from the most "
            "similar training rows, or in a backtest from the row before."
        )
    if found := missing["category"]:
        yield Finding(
            f"{count(sum(found.values()), 'missing text')} in {listing(found)} will be filled "
            "like a missing number."
        )
    if constant:
        yield Finding(f"The value never changes in {listing(constant)}: kept, though it tells nothing.")
    if many:
        yield Finding(
            f"There are more than {ENCODED_CATEGORIES} categories in {listing(many)}; "
            f"the {ENCODED_CATEGORIES} first and most common in the training rows are told apart."
        )


def _repeats(features: pd.DataFrame, anomalous: np.ndarray) -> Iterator[Finding]:
    rows = pd.util.hash_pandas_object(features, index=False)
    if repeated := int(rows.duplicated().sum()):
        yield Finding(
            f"Found {count(repeated, 'repeated row')}: kept, "
            "and a random split into training and test rows puts identical ones on the same side."
        )
        if clashes := int(rows[anomalous].isin(rows[~anomalous]).sum()):
            yield Finding(
                f"Found {count(clashes, 'anomalous row')} with the same features as a normal row: kept, "
                "though no detector can tell them apart."
            )
