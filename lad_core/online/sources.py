"""From a table to a stream: which columns the detector sees, and in which order the rows arrive."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from lad_core.data.clock import clock_of, time_order
from lad_core.data.roles import IGNORED, Roles, resolve_roles
from lad_core.data.spec import DataSpec
from lad_core.errors import LadError
from lad_core.phrases import count, listing, quote
from lad_core.reading.kinds import kind_of
from lad_core.reading.table import Table
from lad_core.reading.times import as_seconds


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
    time_unit: float | None = None  # the seconds in one unit of its times; None for step numbers


def stream_from_table(table: Table, spec: DataSpec, events: bool = False) -> Stream:
    frame, roles = table.frame, resolve_roles(table, spec, "events" if events else "stream")
    time, notes = roles.time, [*table.notes, *roles.notes]
    columns = _event_columns(frame, roles, notes) if events else _feature_columns(roles, notes)
    order = np.arange(len(frame))
    if time and not frame[time].dropna().is_monotonic_increasing:
        if events or spec.time is not None:
            order, _ = time_order(as_seconds(frame[time]))
            notes.append(f"The rows were not in order of {quote(time)}, and are judged in that order.")
        else:
            notes.append(
                f"{quote(time)} is not in order and the rows are judged as they come; "
                "name it as the time column to sort by it."
            )
    return Stream(
        columns,
        np.column_stack([as_seconds(frame[name]) for name in columns])[order],
        order,
        frame[time].to_numpy()[order] if time else None,
        None if roles.anomaly is None else roles.anomaly[order],
        frame[roles.regime].astype(object).fillna("").astype(str).to_numpy()[order] if roles.regime else None,
        notes,
        clock_of(frame[time]).unit if time else None,
    )


def _feature_columns(roles: Roles, notes: list[str]) -> list[str]:
    features = [name for name in roles.features if name != roles.time]
    reasons: dict[str, list[str]] = {}
    for name, reason in (roles.left_out | ({roles.label: "it is the label"} if roles.label else {})).items():
        reasons.setdefault(reason, []).append(name)
    why = "; ".join(f"{listing(names)} ({reason})" for reason, names in reasons.items())
    if not features:
        raise LadError(
            f"No number column is left as a feature{f', with {why} left out' if why else ''}; "
            "keep one of them, or use the SCAN statistic if the rows are events."
        )
    unasked = f" Left out: {why}." if set(reasons) - {IGNORED} else ""
    notes.append(f"{count(len(features), 'feature')}: {listing(features, 12)}.{unasked}")
    return features


def _event_columns(frame: pd.DataFrame, roles: Roles, notes: list[str]) -> list[str]:
    time, counts = roles.time, roles.count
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
