"""New rows, taken as the backtest's next periods. Only so does its false-alarm rate hold for them."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd

from lad_core.data.clock import time_order, time_values
from lad_core.encoding import Encoder
from lad_core.learner import Period
from lad_core.phrases import quote
from lad_core.protocols.backtest import Walk, judge_periods
from lad_core.protocols.schedule import after_gaps, period_edges
from lad_core.reading.kinds import as_category, kind_of
from lad_core.reading.table import Table
from lad_core.runs.rebuilt import Rebuilt

SAMPLE_ROWS = 200


def follow_on(rebuilt: Rebuilt, table: Table, features: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """A row for each of the table's, in its order. Nothing that is learned on the way is stored."""
    times = _times(rebuilt, table)
    if times is None:
        notes.append("The rows have no time, and are taken to follow the run's data in their order.")
    parts = []
    for walk, rows in _by_series(rebuilt, table, features, notes):
        own_times = _continued(walk, len(rows)) if times is None else times[rows]
        order, own_times = time_order(own_times)
        rows, learner = rows[order], rebuilt.in_time(walk)
        periods = _periods(walk, features.iloc[rows], own_times[order])
        judged = pd.concat(map(pd.DataFrame, judge_periods(learner, periods))).set_axis(rows)
        parts.append(judged.assign(unknown=learner.encoder.unknown(features.iloc[rows])))
    scored = pd.concat(parts).sort_index()
    concept = "Concept " + scored["concept"].astype(str) if "concept" in scored else ""
    columns = {"score": scored["score"], "flag": scored["flag"].astype(int), "concept": concept}
    return pd.DataFrame({"row": scored.index + 1, **columns, "unknown": scored["unknown"]})


def _column(table: Table, name: str | None) -> pd.Series | None:
    found = [column for column in table.frame if name and column.casefold() == name.casefold()]
    return table.frame[found[0]] if found else None


def _times(rebuilt: Rebuilt, table: Table) -> np.ndarray | None:
    column = _column(table, rebuilt.job.walks[0].series.time_column)
    if column is None or kind_of(column) == "category" or not column.count():
        return None
    return time_values(column)


def _continued(walk: Walk, rows: int) -> np.ndarray:
    """Times that go on at the series' usual pace."""
    times = walk.series.roles["time"].to_numpy()[
        walk.schedule.judged_rows.start - 1 : walk.schedule.judged[-1]
    ]
    return times[-1] + np.median(np.diff(times)) * np.arange(1, rows + 1)


def _by_series(
    rebuilt: Rebuilt, table: Table, features: pd.DataFrame, notes: list[str]
) -> Iterator[tuple[Walk, np.ndarray]]:
    walks = {walk.schedule.name: walk for walk in rebuilt.job.walks}
    column = _column(table, rebuilt.job.walks[0].series.series_column)
    names = pd.Series(table.sources[0].name, features.index) if column is None else as_category(column)
    for name, rows in features.groupby(names.astype("str").fillna("").to_numpy()).indices.items():
        walk = walks.get(name) or min(walks.values(), key=lambda walk: _unlikeness(walk, features.iloc[rows]))
        if len(walks) > 1 and name not in walks:
            notes.append(
                f"{quote(name)} is no series of the run, and goes on from the one most like it, "
                f"{quote(walk.schedule.name)}."
            )
        yield walk, rows


def _unlikeness(walk: Walk, rows: pd.DataFrame) -> float:
    """How far the first new rows lie from a series' last ones."""
    last = walk.series.values.iloc[walk.schedule.history[0] : walk.schedule.judged[-1]].tail(5 * SAMPLE_ROWS)
    return float(np.abs(Encoder.fit(last, "standard").transform(rows.head(SAMPLE_ROWS))).mean())


def _periods(walk: Walk, rows: pd.DataFrame, times: np.ndarray) -> Iterator[Period]:
    last_time = walk.series.roles["time"].iloc[walk.schedule.judged[-1] - 1]
    after_gap = after_gaps(times, walk.schedule.longest_step, last_time)
    for start, stop in pairwise(period_edges(times, walk.schedule.period)):
        yield Period(rows.iloc[start:stop], after_gap[start:stop], np.zeros(stop - start, bool))
