"""From a run's task to a learner that can go on without the run."""

import time
from dataclasses import replace
from typing import Any

import numpy as np
from joblib import cpu_count

from lad_core.compact import joined, picked
from lad_core.data.labels import class_name
from lad_core.data.spec import DataSpec
from lad_core.detectors.choice import split_lookback
from lad_core.kept.about import About, Columns, Promise
from lad_core.kept.answering import MOST_CHUNK_ROWS
from lad_core.kept.arrivals import Rows
from lad_core.kept.end import End
from lad_core.kept.in_batches import InBatches, router_of
from lad_core.kept.in_time import InTime
from lad_core.kept.learner import KeptLearner
from lad_core.kept.models import KeptModels
from lad_core.kept.sorting import Watcher
from lad_core.names import learner_title
from lad_core.parallel import using_threads
from lad_core.protocols.backtest import Walk, learn_history
from lad_core.protocols.lifelong import Feed
from lad_core.protocols.looking_back import anomaly_in_window
from lad_core.runs.rebuilt import Rebuilt
from lad_core.strategies.stays import Store


def keep(
    rebuilt: Rebuilt, promise: Promise, generated: str | None, test_rows_too: bool = True
) -> KeptLearner:
    """Without `test_rows_too`, a scenario's learner is as it was after the run's last step."""
    job, task, run = rebuilt.job, rebuilt.task, rebuilt.run
    backtested = task.protocol == "backtest"
    about = About(
        name=f"{run.manifest.title or run.manifest.name}, {learner_title(task.detector, task.strategy)}",
        created=time.time(),
        data=run.manifest.name,
        generated=generated,
        detector=split_lookback(task.detector_choice, job.detector)[0],
        strategy=task.strategy_choice,
        seed=task.seed,
        budget=job.models.false_alarm_rate,
        scaling=job.models.scaling,
        blocks=job.models.blocks,
        backtested=backtested,
        uses_labels=job.backtest.feedback or not backtested,
        columns=_columns(rebuilt),
        promise=promise,
    )
    models = KeptModels(**vars(job.models))
    job.detector.load()  # first, so that its libraries keep to the thread limit too
    watchers: dict[str, Watcher] = {}
    with using_threads(cpu_count()):
        if backtested:
            watchers |= {walk.schedule.name: _in_time(rebuilt, models, walk) for walk in job.walks}
        else:
            watchers[""] = _in_batches(rebuilt, models, test_rows_too)
    return KeptLearner(about, models, watchers)


def _columns(rebuilt: Rebuilt) -> Columns:
    """A ready scenario, or a run of format 1, has no conventions stored, and so goes by its spec."""
    data, series = DataSpec.parse(rebuilt.run.manifest.spec["data"]), rebuilt.job.series
    in_time = series if rebuilt.task.protocol == "backtest" else None
    found: dict[str, Any] = {"label": data.label if isinstance(data.label, str) else "label"}
    for side, classes in (("normal", data.normal), ("anomalous", data.anomalous)):
        found[side] = classes and list(map(class_name, classes))
    if known := (in_time or rebuilt.scenario).conventions:
        found |= known.model_dump() | {"normal": known.normal + (found["normal"] or [])}
    if in_time:
        found |= {"time": in_time.time_column, "series": in_time.series_column}
        found |= {"clock": in_time.clock, "zone": in_time.zone}
    return Columns(**found)


def _in_time(rebuilt: Rebuilt, models: KeptModels, walk: Walk) -> InTime:
    learner, schedule = rebuilt.job.plain_learner(rebuilt.task, models, walk), walk.schedule
    ahead = learner.for_judging()
    for _ in learn_history(learner, walk):
        pass
    times, anomaly = (walk.series.roles[name].to_numpy() for name in ("time", "anomaly"))
    first, stop = schedule.judged[0], schedule.judged[-1]
    watcher = InTime(
        learner,
        schedule.period,
        origin=float(times[first]),
        step=float(np.median(np.diff(times[first - 1 : stop]))),
        longest_step=schedule.longest_step,
        before=float(times[first - 1]),
        end=End(float(times[first - 1])),
        usual=Store(np.empty((0, sum(learner.encoder.widths) * models.blocks))),
    )
    for period in walk.history():
        watcher.remember(ahead.advance(period).rows[~period.keep_out])
    for start in range(first, stop, MOST_CHUNK_ROWS):
        rows = slice(start, min(start + MOST_CHUNK_ROWS, stop))
        marks = anomaly[rows] if walk.feedback else np.full(len(times[rows]), np.nan)
        list(
            watcher.learn(
                Rows(learner.encoder.transform(walk.series.values.iloc[rows], gaps=True), times[rows], marks)
            )
        )
    return watcher


def _in_batches(rebuilt: Rebuilt, models: KeptModels, test_rows_too: bool) -> InBatches:
    learner = rebuilt.job.plain_learner(rebuilt.task, models)
    feed = _with_every_normal_row(rebuilt) if test_rows_too else rebuilt.feed
    for batches in feed.training():
        for batch in batches:
            learner.learn(batch)
    rows = [concept.train for concept in feed.scenario.concepts]
    router = router_of(learner, rows, list(map(len, rows)))
    watcher = InBatches(learner, feed.setting == "concept-aware", list(rebuilt.scenario.names), router)
    watcher.name_experts()
    return watcher


def _with_every_normal_row(rebuilt: Rebuilt) -> Feed:
    """Each concept once, in the order of its last visit, with its test rows and without any anomaly."""
    feed, stored = rebuilt.feed, rebuilt.scenario
    unfit, concepts = stored.roles["anomalous"].to_numpy(), []
    if series := rebuilt.job.series:
        unfit = unfit | anomaly_in_window(stored, series, rebuilt.job.models.blocks)
    for number, concept in enumerate(feed.scenario.concepts):
        train = picked(concept.train, np.flatnonzero(~unfit[stored.positions(number, train=True)]))
        test = picked(concept.test, np.flatnonzero(~unfit[stored.positions(number, train=False)]))
        if len(train) + len(test) < len(concept.train) / 2:  # anomalies lie too thick to keep clear of
            train = concept.train
        concepts.append(replace(concept, train=joined([train, test])))
    sequence = list(dict.fromkeys([*reversed(feed.scenario.sequence), *range(len(concepts))]))[::-1]
    visits = [np.arange(len(concepts[number].train)) for number in sequence]
    return replace(feed, scenario=replace(feed.scenario, concepts=concepts, sequence=sequence, visits=visits))
