"""A stream's backtest, gathered into an outcome, for a run and for `lad stream` alike."""

from collections.abc import Generator
from typing import TYPE_CHECKING

import pandas as pd

from lad_core.data.series import Series
from lad_core.detectors import DETECTORS
from lad_core.errors import LadError
from lad_core.protocols.backtest import Judged, Walk, judge_periods
from lad_core.protocols.schedule import plan_schedules
from lad_core.protocols.spec import BacktestSpec
from lad_core.runs.costs import Meter
from lad_core.runs.outcome import Backtested, Costs
from lad_core.runs.recording import SoFar, backtested
from lad_core.spec import ExperimentSpec
from lad_core.strategies import STRATEGIES

if TYPE_CHECKING:  # it brings numba, which other runs need not load
    from lad_core.online_learner import OnlineLearner

WHOLE_NUMBERS = ("episode", "count", "critical_count", "burst")


def online_learner(experiment: ExperimentSpec, stream: Series | None) -> "OnlineLearner":
    [detector], [strategy] = experiment.detectors, experiment.strategies
    build = STRATEGIES[strategy.name].load()
    return build(strategy.parsed(STRATEGIES), DETECTORS[detector.name], detector.parsed(DETECTORS), stream)


def backtest_stream(stream: Series, experiment: ExperimentSpec) -> Backtested:
    """All at once, and with no run folder."""
    steps = record_stream(stream, experiment)
    while True:
        try:
            next(steps)
        except StopIteration as end:
            return end.value


def record_stream(stream: Series, experiment: ExperimentSpec) -> Generator[SoFar, None, Backtested]:
    learner, meter = online_learner(experiment, stream), Meter()
    walk = Walk(stream, plan_schedules(stream, BacktestSpec())[0])
    periods: list[Judged] = []
    steps = judge_periods(learner, walk.periods())
    while learner.rows < len(stream.roles):
        try:
            with meter.timing("fit"):
                periods.append(next(steps))
        except LadError as error:
            raise LadError(f"Row {stream.roles['input_row'][learner.rows]:,}: {error}") from None
        yield SoFar(learner.rows / len(stream.roles), [])
    costs = Costs(
        fit_seconds=meter.seconds("fit"),  # judging and learning are one step
        score_seconds=0,
        model_updates=learner.detector.seen,
        rows_kept=0,
        memory_bytes=learner.nbytes,
    )
    outcome = backtested([walk], periods, costs, learner.notes())
    return outcome.model_copy(update={"timeline": _settled(outcome.timeline)})


def _settled(timeline: pd.DataFrame) -> pd.DataFrame:
    """Late verdicts go to the `status` of their rows. A `flag` stays as it was raised, and is what counts."""
    timeline = timeline.drop(columns="learned")  # it has no updates to mark: it learns with each row
    timeline["status"] = timeline["status"].astype("str")
    if "settled_row" in timeline:
        rows, verdicts = timeline.pop("settled_row").dropna(), timeline.pop("settled_status").dropna()
        timeline.insert(list(timeline).index("status") + 1, "first_status", timeline["status"].copy())
        timeline.loc[rows.astype(int) - 1, "status"] = list(map(str, verdicts))
    return timeline.astype({name: "Int64" for name in WHOLE_NUMBERS if name in timeline})
