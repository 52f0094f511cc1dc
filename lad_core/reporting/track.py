"""One series of a backtest, with what each learner made of it: all that a Timeline shows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from lad_core.arrays import runs_of
from lad_core.data.series import Series
from lad_core.names import detector_title, learner_title
from lad_core.protocols.schedule import after_gaps, longest_step
from lad_core.runs.plan import Task
from lad_core.runs.results import Results
from lad_core.runs.verdict.ranking import Verdict

ON_FAULT, FALSE_ALARM, ALARM = "Alarm on a fault", "False alarm", "Alarm"
Span = tuple[float, float]  # on the time axis
MOST_LANES = 6
LEAD_IN = 0.2  # how much of the history is shown at first, as a share of the judged time
_COMPARED = 10  # the longest faults or alarms, to choose the signal by
_SAMPLE, _ROWS_BEFORE = 5000, 50


@dataclass(frozen=True)
class Lane:
    task: Task | None  # a kept learner has none
    judged: pd.DataFrame  # the series' part of `Results.timeline`
    zone: str | None
    name: str = ""  # in place of the learner's own
    concepts: tuple[str, ...] = ()  # their names, where they have any

    @property
    def title(self) -> str:
        return self.name or (lane_title(self.task) if self.task else "")

    @cached_property
    def episodes(self) -> np.ndarray:
        """The start and the stop of each run of alarms, as rows of `judged`."""
        breaks = self.judged["after_gap"].to_numpy() if "after_gap" in self.judged else None
        return runs_of(self.judged["flag"].to_numpy() == 1, breaks)

    @cached_property
    def labels(self) -> np.ndarray:
        """1 for a row of a fault, 0 for a normal one, and NaN without a label."""
        unlabelled = pd.Series(np.nan, self.judged.index)
        return self.judged.get("anomaly", unlabelled).to_numpy(float, na_value=np.nan)

    @cached_property
    def kinds(self) -> pd.Series:
        """What each flagged row turned out to be."""
        codes = np.select([self.judged["flag"] != 1, self.labels == 1, self.labels == 0], [-1, 0, 1], 2)
        return pd.Series(pd.Categorical.from_codes(codes, [ON_FAULT, FALSE_ALARM, ALARM]), self.judged.index)

    @cached_property
    def peaks(self) -> np.ndarray:
        """Each episode's row with the highest score."""
        flagged = np.flatnonzero(self.judged["flag"].to_numpy() == 1)
        lengths = np.diff(self.episodes)[:, 0]
        episode = np.repeat(np.arange(len(lengths)), lengths)
        by_score = np.lexsort((-self.judged["score"].to_numpy()[flagged], episode))
        return flagged[by_score[np.cumsum(lengths) - lengths]]

    def episode_at(self, position: int) -> int:
        """That of a flagged row, by its position in the `Series`."""
        return int(np.searchsorted(self.judged.index[self.episodes[:, 0]], position, side="right")) - 1

    def episode_table(self) -> pd.DataFrame:
        """A row for each episode, indexed by the position of its peak. It is false if it touches no fault."""
        starts, stops = self.episodes.T
        times, peaks = self.judged["time"].to_numpy(), self.judged.iloc[self.peaks]
        faulty, normal = (
            np.diff(np.append(0, np.cumsum(self.labels == label))[self.episodes])[:, 0] for label in (1, 0)
        )
        zone = f" ({self.zone})" if self.zone else ""
        table = {
            f"Start{zone}": times[starts],
            f"End{zone}": times[stops - 1],
            "Rows": stops - starts,
            "Highest score": peaks["score"],
            "Outcome": np.select([faulty > 0, normal > 0], [ON_FAULT, FALSE_ALARM], "No label"),
            "Rows in a fault": faulty,
            "File": peaks["file"],
            "Row in file": peaks["row"],
        }
        unknown = [] if "anomaly" in self.judged else ["Outcome", "Rows in a fault"]
        return pd.DataFrame(table, index=peaks.index).drop(columns=unknown)


@dataclass(frozen=True)
class Track:
    series: Series
    rows: slice  # of `series`
    lanes: list[Lane]

    @classmethod
    def of(cls, results: Results, tasks: list[Task], name: str) -> "Track":
        series = results.series
        rows = dict(series.parts())[name]
        lanes = [
            Lane(task, results.timeline(task).loc[rows.start : rows.stop - 1].copy(), series.zone)
            for task in tasks
        ]
        if series.use == "events":  # their own column is just the time
            series = replace(series, values=lanes[0].judged["count"].to_frame("Events in the window"))
        return cls(series, rows, lanes)

    @cached_property
    def at(self) -> np.ndarray:
        """Each row's place on the time axis, where dates are in milliseconds."""
        times = self.series.roles["time"].to_numpy(float)[self.rows]
        return times * 1000 if self.series.clock == "dates" else times

    @property
    def whole(self) -> Span:
        return float(self.at[0]), float(self.at[-1] if self.at[-1] > self.at[0] else self.at[0] + 1)

    @property
    def judged_from(self) -> float:
        return float(self.at[min(self.history, len(self.at) - 1)])

    @property
    def opening(self) -> Span:
        """What is shown at first: the judged rows, and the end of the history."""
        last = self.whole[1]
        return self.within(self.judged_from - LEAD_IN * (last - self.judged_from), last)

    @property
    def history(self) -> int:
        """How many rows come before the first that was judged."""
        firsts = (int(lane.judged.index[0]) for lane in self.lanes if len(lane.judged))
        return min(firsts, default=self.rows.stop) - self.rows.start

    @cached_property
    def after_gap(self) -> np.ndarray:
        quiet = self.series.use == "events"  # a time without events is no gap
        return after_gaps(self.at, np.inf if quiet else longest_step(self.at[: self.history or None]))

    @cached_property
    def faulty(self) -> np.ndarray:
        return self.series.roles["anomaly"].to_numpy()[self.rows] == 1

    @cached_property
    def signals(self) -> list[str]:
        """The columns that can be drawn; first that which moves most when a fault or an alarm begins."""
        numbers = self.series.values.iloc[self.rows].select_dtypes(["number", "bool"])
        events = runs_of(self.faulty)
        if not len(events) and self.lanes:
            events = self.lanes[0].episodes + self.history
        spread = numbers.iloc[:: len(numbers) // _SAMPLE + 1].astype(float).std()
        moves = pd.Series(0.0, numbers.columns)
        for start, stop in sorted(events, key=lambda event: event[0] - event[1])[:_COMPARED]:
            during = numbers.iloc[start : min(stop, start + _SAMPLE)].astype(float).mean()
            before = numbers.iloc[max(start - _ROWS_BEFORE, 0) : start].astype(float).mean()
            # Capped, or a column that is nearly always still would win by one spike.
            moves += ((during - before).abs() / spread).clip(upper=3).fillna(0)
        return list(moves.sort_values(ascending=False, kind="stable").index)

    def within(self, low: float, high: float) -> Span:
        """A span as wide, moved to lie inside the series, and no narrower than a few rows."""
        first, last = self.whole
        width = min(
            max(high - low, 10 * float(np.median(np.diff(self.at[:1000], append=last))), 1e-6), last - first
        )
        low = min(max((low + high - width) / 2, first), last - width)
        return self.whole if width == last - first else (low, low + width)

    def around(self, lane: Lane, episode: int) -> Span:
        """An episode, with enough on either side to see what was usual."""
        start, stop = lane.judged.index[lane.episodes[episode] - [0, 1]] - self.rows.start
        margin = max(100, 2 * (stop - start))
        return self.within(self.at[max(start - margin, 0)], self.at[min(stop + margin, len(self.at) - 1)])


def lane_title(task: Task) -> str:
    online = task.strategy == "online"
    return detector_title(task.detector) if online else learner_title(task.detector, task.strategy)


def first_lanes(results: Results, verdict: Verdict) -> list[Task]:
    """The verdict's learner, and then the other strategies with its detector."""
    assert verdict.pick
    pick = results.find(*verdict.pick)
    others = results.select(pick.detector, seed=pick.seed, protocol="backtest")
    return [pick, *(task for task in others if task != pick)][:MOST_LANES]


def judged_series(results: Results, task: Task) -> list[str]:
    """The names of the series that were long enough to be judged."""
    parts = results.series.parts()
    return [name for name, _ in parts] if len(parts) == 1 else list(results.timeline(task)["series"].unique())
