"""One row's way through a stream: fill its gaps, add rolling features, judge it, watch the alarms."""

from typing import Any, Self

import numpy as np
from numba import njit
from pydantic import Field, model_validator

from lad_core.data.lengths import is_length, seconds_in
from lad_core.detectors import DETECTORS
from lad_core.detectors.online import row_by_row
from lad_core.errors import LadError
from lad_core.online.base import ALARMS, LARGEST, Judgement, OnlineDetector, Status
from lad_core.online.scan import Scan
from lad_core.online.settings import ScanParams
from lad_core.online.sources import Stream
from lad_core.params import Params
from lad_core.phrases import count, quote

BURST_LEVEL = 0.01  # the chance of a false burst in 100 windows


class StreamSettings(Params):
    """A detector, and what happens to the rows before and after it."""

    detector: str = "ilof"
    params: dict[str, Any] = Field({}, description="The detector's own settings.")
    rolling: int = Field(
        0,
        ge=0,
        le=100_000,
        title="Rolling features",
        description="Adds each column's distance from its mean over this many earlier rows, and its spread "
        "over them, so that a value can be odd for its moment. 0: none.",
    )
    bursts: int = Field(
        0,
        ge=0,
        le=1_000_000,
        title="Watch alarms for bursts",
        description="Marks more alarms within this many rows than chance explains (SCAN). 0: off.",
    )

    @property
    def on_events(self) -> bool:
        return "events" in DETECTORS[self.detector].traits

    @property
    def has_late_verdicts(self) -> bool:
        return "late-verdicts" in DETECTORS[self.detector].traits

    def detector_params(self) -> Any:
        return DETECTORS[self.detector].params.parse(self.params, self.detector)

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        names = [component.name for component in DETECTORS if "online" in component.traits]
        if self.detector not in names:
            raise LadError(f"There is no online detector '{self.detector}'; use one of: {', '.join(names)}.")
        self.detector_params()
        if self.on_events and (self.rolling or self.bursts):
            raise LadError("Rolling features and the burst watch do not apply to events; turn them off.")
        return self


class Monitor:
    """Files, standard input and the dashboard all feed this. It keeps nothing that grows with the stream."""

    def __init__(self, settings: StreamSettings, binned: bool = False) -> None:
        self.settings = settings
        params, build = settings.detector_params(), row_by_row(DETECTORS[settings.detector])
        self._on_events = settings.on_events
        self.detector: OnlineDetector = build(params, binned) if self._on_events else build(params)
        self._watch = (
            Scan(ScanParams(window=settings.bursts, rate=params.alpha, alpha=BURST_LEVEL))
            if settings.bursts
            else None
        )
        self.rows = self.judged = self.alarms = self._episodes = 0
        self._filled = self._skipped = self._rolled = 0
        self._in_episode = False
        self._latest = np.empty(0)  # each column's last known value
        self._recent = np.empty((0, 0))  # a ring of the rows that the rolling features look back on
        self._orange: dict[int, int] = {}  # the detector's number of each pending row: ours

    @classmethod
    def of(cls, stream: Stream, settings: StreamSettings) -> "Monitor":
        params = dict(settings.params)
        for key, length in settings.params.items():
            if is_length(length):
                if stream.time_unit is None:
                    raise LadError(
                        f"{quote(stream.columns[0])} holds plain numbers, so {quote(length)} has no meaning; "
                        "give a number in that column's own unit."
                    )
                params[key] = seconds_in(length) / stream.time_unit
        settings = settings.model_copy(update={"params": params})
        return cls(settings, binned=len(stream.columns) == 2)

    @property
    def extra_columns(self) -> list[str]:
        """What `step` gives beside the judgement."""
        own = ["count", "critical_count"] if self._on_events else ["burst"] if self._watch else []
        return ["episode", *own]

    @property
    def nbytes(self) -> int:
        return self.detector.nbytes + self._recent.nbytes + (self._watch.nbytes if self._watch else 0)

    def step(self, values: np.ndarray) -> tuple[Judgement, tuple[Any, ...]]:
        """`values` are features, or an event's time and count, with NaN for what is missing."""
        step = self._judge(values)
        alarm, judged = step.status in ALARMS, step.status in (Status.NORMAL, *ALARMS)
        self.rows += 1
        self.judged += judged
        self.alarms += alarm
        self._episodes += alarm and not self._in_episode
        self._in_episode = alarm if judged else self._in_episode
        episode = self._episodes if alarm else None
        if isinstance(self.detector, Scan):
            counts = (self.detector.count, self.detector.critical_count) if judged else (None, None)
            return step, (episode, *counts)
        if self._watch:
            return step, (episode, int(alarm and self._watch.step(self.judged).status == Status.RED))
        return step, (episode,)

    def notes(self) -> list[str]:
        notes = list(self.detector.notes.values())
        if self._filled:
            notes.append(f"{count(self._filled, 'missing value')} took the last known value of the column.")
        if self._skipped:
            notes.append(
                f"Skipped {count(self._skipped, 'row')} with missing values that could not be filled."
            )
        if not self.judged:
            rows, needs = count(self.rows, "row"), self.detector.needs
            notes.insert(0, f"No row got a verdict: the stream has {rows}, and the warm-up needs {needs}.")
        return notes

    def _judge(self, values: np.ndarray) -> Judgement:
        if not self.rows:
            self._latest = np.full(len(values), np.nan)
            self._recent = np.zeros((self.settings.rolling, len(values)))
        if self._on_events:
            row, filled = values, 0 if np.isfinite(values).all() else -1
        else:
            row, filled = self._latest, _carry_forward(values, self._latest)
        if filled < 0:
            self._skipped += 1
            return Judgement(self.rows, Status.SKIPPED)
        self._filled += filled
        if len(self._recent):
            row = _with_rolling_features(row, self._recent, self._rolled)
            self._rolled += 1
            if self._rolled <= len(self._recent):
                return Judgement(self.rows, Status.WARMING_UP)
        number, status, score, threshold, p_value, settled = self.detector.step(row)
        if status == Status.ORANGE:
            self._orange[number] = self.rows
        if settled:
            settled = self._orange.pop(settled[0]), settled[1]
        return Judgement(self.rows, status, score, threshold, p_value, settled)


@njit(cache=True)
def _carry_forward(values: np.ndarray, latest: np.ndarray) -> int:
    """Update `latest`. Returns how many values were missing, or -1 if that leaves nothing to judge."""
    missing, unknown = 0, False
    for i in range(len(values)):
        if np.isfinite(values[i]):
            latest[i] = min(max(values[i], -LARGEST), LARGEST)
        else:
            missing += 1
            unknown |= np.isnan(latest[i])
    return -1 if unknown or missing == len(values) else missing


@njit(cache=True)
def _with_rolling_features(row: np.ndarray, recent: np.ndarray, number: int) -> np.ndarray:
    """The row, its distance from the mean of the rows before it, and their spread."""
    length, width = recent.shape
    result = np.empty(3 * width)
    for i in range(width):
        mean = squares = 0.0
        for earlier in range(length):
            mean += recent[earlier, i] - row[i]  # relative to the row, so that a flat stretch gives exactly 0
        mean /= length
        for earlier in range(length):
            squares += (recent[earlier, i] - row[i] - mean) ** 2
        result[i], result[width + i], result[2 * width + i] = row[i], -mean, np.sqrt(squares / length)
        recent[number % length, i] = row[i]
    return result
