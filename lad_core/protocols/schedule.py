"""Where a series' history ends, where its periods do, and where its time has gaps."""

from dataclasses import dataclass

import numpy as np

from lad_core import limits
from lad_core.data.lengths import SECONDS, seconds_in
from lad_core.data.series import Series
from lad_core.errors import LadError
from lad_core.phrases import count, listing, quote
from lad_core.protocols.spec import BacktestSpec

FEWEST_IN_HISTORY = 10  # normal rows
HISTORY_SHARE = 0.4
PERIODS_IN_HISTORY = 8  # unless a day is the period
FEWEST_PERIODS = 4  # a history with fewer is cut finer, so that its later part can set the threshold
CALENDAR_PERIODS = (SECONDS["d"], SECONDS["w"])
USUAL_PERIOD_ROWS = (48, 5000)
STREAM_CHUNK = 2000  # rows that are handed over together, for speed; the learner takes them one by one


@dataclass(frozen=True)
class Schedule:
    """One series' way through a backtest. Positions are rows of the whole `Series`."""

    name: str
    history: list[int]  # the edges of its periods; the last is the first row that is judged
    judged: list[int]  # likewise, from there to the series' end
    period: int | str
    longest_step: float  # a longer step in time is a gap

    @property
    def judged_rows(self) -> slice:
        return slice(self.judged[0], self.judged[-1])


def plan_schedules(series: Series, spec: BacktestSpec) -> list[Schedule]:
    """A schedule for each series that is long enough."""
    if series.use != "experiment":  # a stream has no history, and its period is one row
        return [Schedule("", [0], [*range(0, len(series.roles), STREAM_CHUNK), len(series.roles)], 1, np.inf)]
    for length in (spec.history, spec.period):
        if isinstance(length, str) and series.clock != "dates":
            raise LadError(
                f"The data has no dates, so {quote(length)} has no meaning; give a number of rows."
            )
    every_time, anomaly = series.roles["time"].to_numpy(), series.roles["anomaly"].to_numpy()
    schedules = []
    for name, rows in series.parts():
        times = every_time[rows]
        history = _rows_within(times, spec.history or int(HISTORY_SHARE * len(times)))
        if history >= len(times) or np.count_nonzero(anomaly[rows][:history] != 1) < FEWEST_IN_HISTORY:
            continue
        period = spec.period or _usual_period(times[:history], series.clock == "dates")
        # The history is cut from its end, so that the periods nearest the judged ones are whole.
        before = history - period_edges(-times[:history][::-1], period)[::-1]
        if len(before) <= FEWEST_PERIODS:
            before = np.unique(np.linspace(0, history, PERIODS_IN_HISTORY + 1).astype(int))
        after = history + period_edges(times[history:], period)
        edges = (rows.start + before).tolist(), (rows.start + after).tolist()
        schedules.append(Schedule(name, *edges, period, longest_step(times[:history])))
    if not schedules:
        raise LadError(
            f"A backtest needs a history with {FEWEST_IN_HISTORY} normal rows, and rows after it to judge; "
            "change the history, or leave the backtest out."
        )
    return schedules


def describe_schedules(series: Series, schedules: list[Schedule]) -> list[str]:
    first = schedules[0]
    period = count(first.period, "row") if isinstance(first.period, int) else first.period
    history = first.judged[0] - first.history[0]
    whose = f"Each of the {len(schedules):,} series has its own learner. That of {quote(first.name)}"
    notes = [
        f"{whose if schedules[1:] else 'The backtest'} learns a history of {history:,} "
        f"rows, and then judges {count(len(first.judged) - 1, 'period')} of {period}."
    ]
    if short := sorted({name for name, _ in series.parts()} - {schedule.name for schedule in schedules}):
        notes.append(f"The backtest leaves out {listing(short)}: too short for the history.")
    return notes


def period_edges(times: np.ndarray, period: int | str, origin: float | None = None) -> np.ndarray:
    """From 0 to the number of rows. No period is empty. Lengths of time are counted from `origin`."""
    origin = times[0] if origin is None else origin
    numbers = (
        np.arange(len(times)) // period if isinstance(period, int) else (times - origin) // seconds_in(period)
    )
    edges = np.append(np.flatnonzero(np.diff(numbers, prepend=-np.inf)), len(times))
    if len(edges) > limits.MAX_PERIODS + 1:
        raise LadError(
            f"A series has at most {limits.MAX_PERIODS:,} periods, and this makes {len(edges) - 1:,}; "
            "give a longer period."
        )
    return edges


def longest_step(times: np.ndarray) -> float:
    steps = np.diff(times)
    steps = steps[steps > 0]
    return max(5 * np.median(steps), 2 * np.quantile(steps, 0.95, method="lower")) if len(steps) else np.inf


def after_gaps(times: np.ndarray, longest: float, before: float = -np.inf) -> np.ndarray:
    """Whether each row begins a stretch. `before` is the time of the row ahead of the first."""
    steps = np.diff(times, prepend=before)
    return (steps > longest) | (steps < 0) | np.isinf(steps)


def _rows_within(times: np.ndarray, length: int | str) -> int:
    return length if isinstance(length, int) else int(np.searchsorted(times, times[0] + seconds_in(length)))


def _usual_period(history: np.ndarray, dates: bool) -> int:
    """A day's or a week's rows where that suits the history, and else a fixed share of it."""
    fewest, most = USUAL_PERIOD_ROWS
    step = np.median(np.diff(history))
    for length in CALENDAR_PERIODS if dates and step > 0 else ():
        if fewest <= (rows := round(length / step)) <= min(most, len(history) // FEWEST_PERIODS):
            return rows
    return int(np.clip(len(history) // PERIODS_IN_HISTORY, FEWEST_IN_HISTORY, most))
