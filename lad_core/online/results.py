"""Running a whole stream, and what can be said about the run afterwards."""

from dataclasses import dataclass
from functools import cached_property
from time import thread_time

import numpy as np
import pandas as pd

from lad_core.arrays import runs_of
from lad_core.errors import LadError
from lad_core.metrics import cell_metrics
from lad_core.online.base import ALARMS, Status
from lad_core.online.monitor import Monitor, StreamSettings
from lad_core.online.sources import Stream
from lad_core.phrases import count

CHUNK = 50


@dataclass(frozen=True)
class Quality:
    """Against the labels, over the rows that got a verdict. What is undefined is NaN."""

    roc_auc: float
    false_alarms: int
    false_alarm_rate: float
    anomalies: int  # runs of anomalous rows
    found: int  # those with an alarm in them
    delay: float  # the median of the rows from a found run's start to its first alarm


@dataclass(eq=False)
class StreamRun:
    stream: Stream
    settings: StreamSettings
    table: pd.DataFrame  # one row for each of the stream's, in the order of arrival
    rows_per_second: float
    nbytes: int
    notes: list[str]  # the detector's; the stream has its own

    @cached_property
    def alarms(self) -> np.ndarray:
        return self.table["status"].isin(ALARMS).to_numpy()

    @cached_property
    def judged(self) -> np.ndarray:
        return self.alarms | (self.table["status"] == Status.NORMAL).to_numpy()

    @cached_property
    def quality(self) -> Quality | None:
        labels = self.stream.anomalous
        if labels is None or not (used := self.judged & ~np.isnan(labels)).any():
            return None
        anomalous, alarms = labels[used] == 1, self.alarms[used]
        scores = self.table["score"].to_numpy()[used]
        both = anomalous.any() and not anomalous.all()
        false_alarms, normal = int((alarms & ~anomalous).sum()), int((~anomalous).sum())
        stretches = [alarms[start:stop] for start, stop in runs_of(anomalous)]
        delays = [stretch.argmax() for stretch in stretches if stretch.any()]
        return Quality(
            cell_metrics(scores, alarms, anomalous)["roc_auc"] if both else np.nan,
            false_alarms,
            false_alarms / normal if normal else np.nan,
            len(stretches),
            len(delays),
            float(np.median(delays)) if delays else np.nan,
        )

    @cached_property
    def episodes(self) -> pd.DataFrame:
        """One row for each run of consecutive alarms."""
        columns = {"first_row": ("row", "first"), "last_row": ("row", "last")}
        if "time" in self.table:
            columns |= {"start": ("time", "first"), "end": ("time", "last")}
        columns |= {"alarms": ("row", "size"), "peak_score": ("score", "max")}
        columns |= {name: (name, "max") for name in ("count", "burst", "anomaly") if name in self.table}
        episodes = self.table[self.alarms].groupby("episode").agg(**columns).reset_index()
        return episodes.rename(columns={"count": "peak_count"})

    def in_source_order(self) -> pd.DataFrame:
        return self.table.sort_values("row", ignore_index=True)

    def summary(self) -> list[str]:
        lines = [
            f"{count(len(self.table), 'row')}, {self.judged.sum():,} judged: "
            f"{count(int(self.alarms.sum()), 'alarm')} in {count(len(self.episodes), 'episode')}. "
            f"{self.rows_per_second:,.0f} rows per second; the detector holds {size_text(self.nbytes)}."
        ]
        if quality := self.quality:
            auc = "" if np.isnan(quality.roc_auc) else f"ROC-AUC {quality.roc_auc:.3f}; "
            rate = f" ({quality.false_alarm_rate:.1%})" if quality.false_alarms else ""
            delay = f", after a median of {quality.delay:g} rows" if quality.found else ""
            lines.append(
                f"Against the labels: {auc}{count(quality.false_alarms, 'false alarm')}{rate}; "
                f"found {quality.found:,} of {count(quality.anomalies, 'anomalous run')}{delay}."
            )
        return lines


def size_text(nbytes: int) -> str:
    if nbytes < 10_000:
        return f"{nbytes:,} bytes"
    return f"{nbytes / 1e3:.0f} kB" if nbytes < 1e6 else f"{nbytes / 1e6:,.1f} MB"


def run_stream(stream: Stream, settings: StreamSettings) -> StreamRun:
    """Judge each row, then learn it."""
    monitor = Monitor.of(stream, settings)
    names = ["score", "threshold", "p_value", *monitor.extra_columns]
    numbers = np.empty((len(stream.values), len(names)))
    first: list[Status] = []
    settled: dict[int, Status] = {}
    speeds = []
    for start in range(0, len(numbers), CHUNK):
        began = thread_time()
        try:
            answers = [monitor.step(values) for values in stream.values[start : start + CHUNK]]
        except LadError as error:
            raise LadError(f"Row {stream.positions[monitor.rows] + 1:,}: {error}") from None
        speeds.append((monitor.judged > 0, len(answers) / max(thread_time() - began, 1e-6)))
        numbers[start : start + CHUNK] = [(s.score, s.threshold, s.p_value, *more) for s, more in answers]
        first += [step.status for step, _ in answers]
        settled.update(step.settled for step, _ in answers if step.settled)

    table = pd.DataFrame(numbers, columns=names).astype(dict.fromkeys(monitor.extra_columns, "Int64"))
    statuses = [status.value for status in Status]
    table.insert(1, "status", pd.Categorical([settled.get(*each) for each in enumerate(first)], statuses))
    if settings.has_late_verdicts:
        table.insert(2, "first_status", pd.Categorical(first, statuses))
    table.insert(0, "row", stream.positions + 1)
    if stream.times is not None:
        table.insert(1, "time", stream.times)
    if stream.anomalous is not None:
        table["anomaly"] = pd.array(stream.anomalous, "Int64")
    # The median leaves out the one-off loading of compiled code; the idle warm-up is left out too.
    speed = np.median([speed for working, speed in speeds if working or not monitor.judged])
    return StreamRun(stream, settings, table, float(speed), monitor.nbytes, monitor.notes())
