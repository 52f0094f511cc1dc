"""The running threshold, `temporal` and concept memory, on generated series whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from samples import detector, strategy
from scipy.signal import lfilter
from sklearn.metrics import adjusted_rand_score, roc_auc_score

from lad_core.alarms import Alarms, threshold_in_time
from lad_core.data.pump_station import pump_station
from lad_core.detectors.temporal import Temporal
from lad_core.errors import LadError
from lad_core.strategies.batch import Batch
from lad_core.strategies.stays import STORED_ROWS, Store


@pytest.mark.parametrize("count", [200, 50_000])
def test_a_threshold_from_few_scores_is_exceeded_as_often_as_asked(count):
    rng = np.random.default_rng(0)
    thresholds = [threshold_in_time(rng.exponential(size=count), 0.01) for _ in range(100)]
    assert np.mean(np.exp(-np.array(thresholds))) == pytest.approx(0.01, rel=0.25)


def test_neither_a_wild_score_nor_a_concept_that_was_new_blinds_the_first_threshold():
    periods = np.random.default_rng(0).normal(size=(8, 300))
    periods[1, 7] = 1e9
    periods[5, 100:] += 50
    alarms = Alarms(0.01)
    alarms.begin(list(periods))
    assert alarms.threshold == pytest.approx(2.33, abs=0.3)


def temporal_scores(rows, learned):
    features, model = Temporal.context.extend(rows)[0], detector("temporal")
    model.fit(features[:learned])
    return model.score(features[learned:])


def test_temporal_sees_a_small_shift_beside_a_drifting_column():
    rng = np.random.default_rng(0)
    rows, faulty = rng.normal(size=(1200, 4)), np.arange(400, 1200) // 200 == 3
    rows[:, 0] = lfilter([0.1], [1, -1], 0.1 + rng.normal(size=1200))
    rows[400:, 1] += 2 * faulty
    assert roc_auc_score(faulty, temporal_scores(rows, 400)) > 0.95


def test_temporal_sees_a_usual_value_at_the_wrong_moment():
    rng = np.random.default_rng(0)
    rows = np.sin(np.arange(3000) / 30)[:, None] + rng.normal(0, 0.03, (3000, 1))
    rows[2500:2510] *= -1
    assert temporal_scores(rows, 2000).argmax() in range(500, 512)


def test_a_column_of_spikes_raises_an_alarm_only_far_beyond_them():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(3000, 6))
    rows[::97, 0] += 10
    rows[2400:2420, 1:4] += 5
    rows[2800, 0] += 300
    scores = temporal_scores(rows, 2000)
    assert scores[:400].max() < min(scores[405:420].min(), scores[800])


def test_the_averages_start_anew_after_most_columns_leap():
    rows = np.random.default_rng(0).normal(size=(300, 4))
    switched, faulty = rows.copy(), rows.copy()
    switched[200:] += 50
    faulty[200:, 0] += 50
    slow = [Temporal.context.extend(each)[0][210, 0] for each in (switched, faulty)]
    assert slow == pytest.approx([50, 6], abs=1)
    first, context = Temporal.context.extend(switched[:201])
    whole = Temporal.context.extend(switched)[0]
    assert np.array_equal(np.vstack([first, context.extend(switched[201:])[0]]), whole)


def test_temporal_refuses_too_many_features():
    with pytest.raises(LadError, match="at most 500"):
        detector("temporal").fit(np.zeros((5, 4 * 501)))


def test_concept_memory_finds_the_regimes_of_a_series_and_not_the_times_of_day():
    frame = pump_station(np.random.default_rng(1))
    sensors = frame.select_dtypes(float)
    rows, memory = ((sensors - sensors.mean()) / sensors.std()).to_numpy(), strategy("concept-memory", "pca")
    for start in range(0, 3200, 144):
        memory.learn(Batch(rows[start : start + 144], in_time=True))
    experts = memory.score(Batch(rows[3400:], in_time=True)).experts
    assert adjusted_rand_score(frame["regime"][3400:], experts) > 0.95


def test_a_store_is_bounded_and_in_order_and_keeps_something_of_every_age():
    store, rng = Store(np.empty((0, 1))), np.random.default_rng(0)
    for period in np.split(np.arange(100_000.0), 100):
        store = store.with_rows(period[:, None], rng)
    kept = pd.Series(store.rows[:, 0])
    assert (len(kept), kept.is_monotonic_increasing) == (STORED_ROWS, True)
    tenths = (kept // 10_000).value_counts().sort_index().to_numpy()
    by_age = np.add.reduceat(1 / np.arange(100, 0, -1), range(0, 100, 10))
    assert tenths == pytest.approx(STORED_ROWS * by_age / by_age.sum(), rel=0.3)
