"""From a run's task to a learner that can go on without the run."""

import time
from dataclasses import replace

import numpy as np
from joblib import cpu_count

from lad_core.compact import joined, picked
from lad_core.detectors.choice import split_lookback
from lad_core.kept.about import About, Columns, Promise
from lad_core.kept.answering import MOST_CHUNK_ROWS, Watcher
from lad_core.kept.arrivals import NO_ROWS, Rows
from lad_core.kept.in_batches import InBatches, router_of
from lad_core.kept.in_time import InTime
from lad_core.kept.learner import KeptLearner
from lad_core.kept.models import KeptModels
from lad_core.names import learner_title
from lad_core.parallel import using_threads
from lad_core.protocols.backtest import Walk, learn_history
from lad_core.protocols.lifelong import Feed
from lad_core.runs.rebuilt import Rebuilt
from lad_core.strategies.stays import Store


def keep(
    rebuilt: Rebuilt, promise: Promise, generated: str | None, test_rows_too: bool = True
) -> KeptLearner:
    """Without `test_rows_too`, a scenario's learner is as it was after the run's last step."""
    job, task, run = rebuilt.job, rebuilt.task, rebuilt.run
    backtested, data = task.protocol == "backtest", run.manifest.spec["data"]
    columns = {key: data.get(key) for key in ("label", "normal", "anomalous")}
    if backtested and (series := job.series):
        columns |= {"time": series.time_column, "series": series.series_column}
        columns |= {"clock": series.clock, "zone": series.zone}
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
        columns=Columns(**columns),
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


def _in_time(rebuilt: Rebuilt, models: KeptModels, walk: Walk) -> InTime:
    learner, schedule = rebuilt.job.plain_learner(rebuilt.task, models, walk), walk.schedule
    ahead = learner.for_judging()
    for _ in learn_history(learner, walk):
        pass
    times, anomaly = (walk.series.roles[name].to_numpy() for name in ("time", "anomaly"))
    first, stop = schedule.judged[0], schedule.judged[-1]
    step = float(np.median(np.diff(times[first - 1 : stop])))
    last = float(times[first - 1])
    usual = Store(np.empty((0, sum(learner.encoder.widths) * models.blocks)))
    watcher = InTime(
        learner,
        schedule.period,
        float(times[first]),
        step,
        schedule.longest_step,
        last,
        NO_ROWS,
        last,
        [],
        usual,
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
    router = router_of(rows, list(map(len, rows)))
    watcher = InBatches(learner, feed.setting == "concept-aware", list(rebuilt.scenario.names), router)
    watcher.name_experts()
    return watcher


def _with_every_normal_row(rebuilt: Rebuilt) -> Feed:
    """Each concept once, in the order of its last visit, with its test rows and without any anomaly."""
    feed, stored = rebuilt.feed, rebuilt.scenario
    anomalous, concepts = stored.roles["anomalous"].to_numpy(), []
    for number, concept in enumerate(feed.scenario.concepts):
        train = picked(concept.train, np.flatnonzero(~anomalous[stored.positions(number, train=True)]))
        test = picked(concept.test, np.flatnonzero(~concept.anomalous))
        concepts.append(replace(concept, train=joined([train, test])))
    sequence = list(dict.fromkeys([*reversed(feed.scenario.sequence), *range(len(concepts))]))[::-1]
    visits = [np.arange(len(concepts[number].train)) for number in sequence]
    return replace(feed, scenario=replace(feed.scenario, concepts=concepts, sequence=sequence, visits=visits))
