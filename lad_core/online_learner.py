"""The learner of a stream: each row is filled in, judged and learned before the next is looked at.

A backtest drives it as it does a `Learner`. It has no encoder, models or running threshold, since an online
detector brings its own warm-up and threshold, and judges and learns in one step.
"""

from typing import Any, cast

import numpy as np
import pandas as pd

from lad_core.data.clock import clock_of
from lad_core.data.series import Series
from lad_core.detectors.online import row_by_row
from lad_core.detectors.online_rows import carry_forward, with_rolling_features
from lad_core.learner import Period
from lad_core.online.base import ALARMS, Judgement, OnlineDetector, Status
from lad_core.online.scan import Scan
from lad_core.online.settings import ScanParams
from lad_core.phrases import count
from lad_core.reading.times import as_seconds
from lad_core.registry import Component
from lad_core.strategies.batch import Scores
from lad_core.strategies.online import OnlineParams

BURST_LEVEL = 0.01  # the chance of a false burst in 100 windows
JUDGED = (Status.NORMAL, *ALARMS)

Answer = tuple[Any, ...]  # a row's values for the learner's `columns`; None or NaN for what is not known


class OnlineLearner:
    """It keeps nothing that grows with the stream."""

    def __init__(
        self, params: OnlineParams, detector: Component, settings: Any, stream: Series | None
    ) -> None:
        """Only the number and kind of the `stream`'s columns are used. Without them it cannot step yet."""
        width = stream.values.shape[1] if stream else 0
        self.detector: OnlineDetector
        if stream and stream.use == "events":
            unit = clock_of(stream.values.iloc[:, 0]).unit
            self.detector = row_by_row(detector)(settings.in_units(unit), binned=width == 2, unit=unit)
        else:
            self.detector = row_by_row(detector)(settings)
        self._on_events, self._late = "events" in detector.traits, "late-verdicts" in detector.traits
        self._watch = None
        if params.bursts:
            self._watch = Scan(ScanParams(window=params.bursts, rate=settings.alpha, alpha=BURST_LEVEL))
        self.rows = self._judged = self._episodes = self._filled = self._skipped = self._rolled = 0
        self._alarms = self._cleared = 0
        self._in_episode = False
        self._latest = np.full(width, np.nan)  # each column's last known value
        self._recent = np.zeros((params.rolling, width))  # a ring of the rows to look back on
        self._orange: dict[int, int] = {}  # the detector's number of each pending row: ours, from 1

    @property
    def columns(self) -> list[str]:
        names = ["score", "status", "threshold", "p_value", "episode"]
        if self._on_events:
            names += ["count", "critical_count"]
        if self._watch:
            names.append("burst")
        return [*names, "settled_row", "settled_status"] if self._late else names

    @property
    def nbytes(self) -> int:
        return self.detector.nbytes + self._recent.nbytes + (self._watch.nbytes if self._watch else 0)

    def follow(self, period: Period) -> tuple[Scores, int]:
        """Row by row, however many come together. A row that gets no verdict has no threshold."""
        rows = np.column_stack([as_seconds(column) for _, column in pd.DataFrame(period.rows).items()])
        answers = zip(self.columns, zip(*map(self.step, rows), strict=True), strict=True)
        details = {name: np.array(values, object if "status" in name else float) for name, values in answers}
        return Scores(details.pop("score"), details.pop("threshold"), details=details), len(rows)

    def step(self, values: np.ndarray) -> Answer:
        """`values` are features, or an event's time and count, with NaN for what is missing."""
        _, status, score, threshold, p_value, settled = self._judge(values)
        alarm, judged = status in ALARMS, status in JUDGED
        self.rows += 1
        self._alarms += alarm
        self._judged += judged
        self._episodes += alarm and not self._in_episode
        self._in_episode = alarm if judged else self._in_episode
        answer: Answer = score, status, threshold, p_value, self._episodes if alarm else None
        if self._on_events:
            scan = cast(Scan, self.detector)
            answer += (scan.count, scan.critical_count) if judged else (None, None)
        if self._watch:
            answer += (int(alarm and self._watch.step(self._judged).status == Status.RED),)
        if settled:
            self._cleared += settled[1] == Status.NORMAL
            return *answer, self._orange.pop(settled[0]), settled[1]
        return (*answer, None, None) if self._late else answer

    def notes(self) -> list[str]:
        notes = list(self.detector.notes.values())
        if self._filled:
            notes.append(f"{count(self._filled, 'missing value')} took the last known value of the column.")
        if self._skipped:
            notes.append(
                f"Skipped {count(self._skipped, 'row')} with missing values that could not be filled."
            )
        if self._cleared:
            notes.append(
                f"{self._cleared:,} of {count(self._alarms, 'alarm')} ended as normal, as similar rows "
                "followed. The figures count each alarm as it was raised."
            )
        if not self._judged:
            rows, needs = count(self.rows, "row"), self.detector.needs
            notes.insert(0, f"No row got a verdict: the stream has {rows}, and the warm-up needs {needs}.")
        elif warming := self.rows - self._judged - self._skipped:
            notes.insert(
                0, f"The warm-up took {warming:,} of {count(self.rows, 'row')}, which were not judged."
            )
        return notes

    def _judge(self, values: np.ndarray) -> Judgement:
        if self._on_events:
            row, filled = values, 0 if np.isfinite(values).all() else -1
        else:
            row, filled = self._latest, carry_forward(values, self._latest)
        if filled < 0:
            self._skipped += 1
            return Judgement(self.rows, Status.SKIPPED)
        self._filled += filled
        if len(self._recent):
            row = with_rolling_features(row, self._recent, self._rolled)
            self._rolled += 1
            if self._rolled <= len(self._recent):
                return Judgement(self.rows, Status.WARMING_UP)
        judgement = self.detector.step(row)
        if judgement.status == Status.ORANGE:
            self._orange[judgement.row] = self.rows + 1
        return judgement
