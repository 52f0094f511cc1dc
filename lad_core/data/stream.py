"""A table as a stream: which columns an online detector sees, and in which order the rows arrive."""

from typing import Literal

import numpy as np
import pandas as pd

from lad_core.data.clock import clock_of, time_order, time_values
from lad_core.data.mark import what_is_generated
from lad_core.data.roles import IGNORED, Roles, Use, resolve_roles
from lad_core.data.series import Series
from lad_core.data.spec import DataSpec
from lad_core.errors import LadError
from lad_core.phrases import count, listing, quote
from lad_core.reading.kinds import as_category, kind_of
from lad_core.reading.table import Table


def make_stream(table: Table, spec: DataSpec, use: Use = "stream") -> Series:
    """One series, whose `roles` also have each row's `input_row`: its number in the stacked files.

    The `values` of events are their time as the source has it, and their count if they are binned.
    """
    if spec.inject or spec.series not in (None, False):
        raise LadError("A stream is one series, taken as it is; remove series and inject from [data].")
    frame, roles = table.frame, resolve_roles(table, spec, use)
    time, notes = roles.time, [*table.notes, *roles.notes]
    columns = _event_columns(frame, roles, notes) if use == "events" else _feature_columns(roles, notes)

    clock: Literal["dates", "steps", "rows"] = "rows"
    order, times, zone = np.arange(len(frame)), np.arange(1.0, len(frame) + 1), None
    in_order = time is None or frame[time].dropna().is_monotonic_increasing
    if time and (in_order or use == "events" or spec.time is not None):
        meaning = clock_of(frame[time])
        by_time, times = time_order(time_values(frame[time]))
        clock, zone = (
            "dates" if meaning.dates else "steps",
            "UTC" if meaning.unix or time in table.utc else None,
        )
        if not in_order:
            order = by_time
            notes.append(f"The rows were not in order of {quote(time)}, and are judged in that order.")
    elif time:
        notes.append(
            f"{quote(time)} is not in order and the rows are judged as they come; "
            "name it as the time column to sort by it."
        )

    about = _origins(table).assign(series=pd.Categorical([""] * len(frame)), time=times)
    about["anomaly"] = np.nan if roles.anomaly is None else roles.anomaly
    if roles.regime:
        about["regime"] = as_category(frame[roles.regime]).array
    values, about = (part.take(order).reset_index(drop=True) for part in (frame[columns], about))
    generated = " ".join(what_is_generated(frame, spec)) or None
    return Series(values, about, clock, zone, notes, generated, time, use=use)


def _origins(table: Table) -> pd.DataFrame:
    sizes = [source.rows for source in table.sources]
    files = pd.Categorical([source.name for source in table.sources]).repeat(sizes)
    rows = np.concatenate([np.arange(1, size + 1) for size in sizes])
    return pd.DataFrame({"file": files, "row": rows, "input_row": np.arange(1, len(rows) + 1)})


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
