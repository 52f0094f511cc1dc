"""From a table to a stream: which columns the detector sees, and in which order the rows arrive."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from lad_core.data.labels import anomaly_flags, guess_label
from lad_core.data.roles import IGNORED, pick_features
from lad_core.errors import LadError
from lad_core.online.settings import ColumnChoices
from lad_core.phrases import count, listing, quote
from lad_core.reading.kinds import kind_of
from lad_core.reading.table import Table

IS_TIME = "it is a time"
CLOCK_NAMES = {"t", "ts", "time"}
COUNT_NAMES = {"count", "counts", "events"}
REGIME_NAMES = ("regime", "concept_name")


@dataclass(eq=False)
class Stream:
    """Every array is in the order of arrival. The detector gets `values` and nothing else."""

    columns: list[str]  # features; for events the time, and the count if they are binned
    values: np.ndarray
    positions: np.ndarray  # of each row in its source
    times: np.ndarray | None = None
    anomalous: np.ndarray | None = None  # 1, 0, or NaN for a row without a label
    regimes: np.ndarray | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def in_seconds(self) -> bool:
        """Whether the times are dates or Unix times, as opposed to numbers in a unit of their own."""
        times = pd.Series(self.times)
        return times.dtype.kind == "M" or bool(9e8 < times.min() <= times.max() < 4e9)


def stream_from_table(table: Table, choices: ColumnChoices, events: bool = False) -> Stream:
    frame, notes = table.frame, list(table.notes)
    label, anomalous = _labels(table, choices, notes)
    features, left_out = suitable_columns(table, choices, label, anomalous)
    time = time_column(table, choices, left_out)
    if events:
        columns = _event_columns(table, choices, time, notes)
        time = columns[0]
    else:
        columns = [name for name in features if name != time]
        _explain_features(columns, left_out, notes)

    order = np.arange(len(frame))
    if time and not frame[time].dropna().is_monotonic_increasing:
        if events or choices.time:
            # A row without a time stays behind the row above it.
            order = np.argsort(_numbers(frame[time].ffill().bfill()), kind="stable")
            notes.append(f"The rows were not in order of {quote(time)}, and are judged in that order.")
        else:
            notes.append(
                f"{quote(time)} is not in order and the rows are judged as they come; "
                "name it as the time column to sort by it."
            )
    regime = next((name for name in REGIME_NAMES if name in frame and name not in columns), None)
    return Stream(
        columns,
        np.column_stack([_numbers(frame[name]) for name in columns])[order],
        order,
        frame[time].to_numpy()[order] if time else None,
        None if anomalous is None else anomalous[order],
        frame[regime].astype(object).fillna("").astype(str).to_numpy()[order] if regime else None,
        notes,
    )


def suitable_columns(
    table: Table, choices: ColumnChoices, label: str | None, anomalous: np.ndarray | None = None
) -> tuple[list[str], dict[str, str]]:
    """The number columns that are measurements, and why each other column is not used."""
    frame = table.frame
    keep = [0] if frame.shape[1] == 1 and kind_of(frame.iloc[:, 0]) == "number" else choices.keep
    flags = None if anomalous is None else anomalous == 1
    features, left_out = pick_features(table, label, choices.ignore, keep, flags)
    kept = {table.column(key) for key in keep}
    for name in features:
        if kind_of(frame[name]) != "number":
            left_out[name] = "it is text"
        elif name.lower() in CLOCK_NAMES and name not in kept and frame[name].is_monotonic_increasing:
            left_out[name] = IS_TIME  # the first rows of a live stream are too few for the general test
    if label:
        left_out[label] = "it is the label"
    return [name for name in features if name not in left_out], left_out


def time_column(table: Table, choices: ColumnChoices, left_out: dict[str, str]) -> str | None:
    if choices.time is None:
        return next((name for name in table.frame if left_out.get(name) == IS_TIME), None)
    name = table.column(choices.time, "for the time")
    if kind_of(table.frame[name]) == "category":
        raise LadError(f"{quote(name)} holds neither times nor numbers; choose another time column.")
    return name


def _labels(table: Table, choices: ColumnChoices, notes: list[str]) -> tuple[str | None, np.ndarray | None]:
    if choices.label is not None:
        label: str | None = table.column(choices.label, "for the label")
    else:
        label = guess_label(table) if table.frame.shape[1] > 1 else None
        if label in {table.column(key) for key in (*choices.ignore, *choices.keep)}:
            label = None
    if label is None:
        return None, None
    try:
        anomalous, labelled = anomaly_flags(table.frame[label], choices.normal, choices.anomalous)
    except LadError as error:
        if choices.normal is not None:
            raise
        notes.append(f"The labels are not used. {error}")  # detection needs none
        return label, None
    return label, np.where(labelled, anomalous, np.nan)


def _explain_features(features: list[str], left_out: dict[str, str], notes: list[str]) -> None:
    reasons: dict[str, list[str]] = {}
    for name, reason in left_out.items():
        reasons.setdefault(reason, []).append(name)
    why = "; ".join(f"{listing(names)} ({reason})" for reason, names in reasons.items())
    if not features:
        raise LadError(
            f"No number column is left as a feature{f', with {why} left out' if why else ''}; "
            "keep one of them, or use the SCAN statistic if the rows are events."
        )
    unasked = f" Left out: {why}." if set(reasons) - {IGNORED} else ""
    notes.append(f"{count(len(features), 'feature')}: {listing(features, 12)}.{unasked}")


def _event_columns(table: Table, choices: ColumnChoices, time: str | None, notes: list[str]) -> list[str]:
    frame = table.frame
    ignored = {table.column(key) for key in choices.ignore}
    numbers = [name for name in frame if kind_of(frame[name]) == "number" and name not in ignored]
    counts = next((name for name in numbers if name.lower() in COUNT_NAMES and name != time), None)
    if choices.count is not None:
        counts = table.column(choices.count, "for the counts")
        if kind_of(frame[counts]) != "number":
            raise LadError(f"{quote(counts)} does not hold numbers; choose another column for the counts.")
    others = [name for name in frame if name != counts and name not in ignored]
    if time is None and len(others) == 1 and others[0] in numbers:
        time = others[0]
    if time is None:
        raise LadError(
            f"The SCAN statistic needs each event's time; name one of {listing(frame, 8)} as the time."
        )
    unit = "seconds" if kind_of(frame[time]) == "time" else "its unit"
    what = f"{quote(counts)} counts the events of each bin" if counts else "Each row is one event"
    notes.append(f"{what}, timed by {quote(time)}; lengths of time are in {unit}.")
    if not counts and len(frame) > 10 and frame[time].diff().nunique() == 1:
        notes.append(
            "The times are evenly spaced, so no burst can show; name the column that holds the counts."
        )
    return [time, counts] if counts else [time]


def _numbers(column: pd.Series) -> np.ndarray:
    if kind_of(column) == "time":
        column = (column - pd.Timestamp(0)).dt.total_seconds()
    return column.to_numpy(np.float64, na_value=np.nan)
