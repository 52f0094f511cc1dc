import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import LocalOutlierFactor

from lad_core.online.base import Status
from lad_core.online.ilof import IncrementalLof
from lad_core.online.lof_window import LofWindow
from lad_core.online.settings import IlofParams


def window_of(points, k=2, size=100):
    points = np.array(points, dtype=float).reshape(len(points), -1)
    window = LofWindow(points.shape[1], k, size)
    for point in points:
        window.insert(point)
    return window


def batch_lof(points, k):
    """The definition, with ties going to the earlier point."""
    distances = np.sqrt(((points[:, None] - points) ** 2).sum(axis=2))
    np.fill_diagonal(distances, np.inf)
    near = distances.argsort(axis=1, kind="stable")[:, :k]
    to_near = np.take_along_axis(distances, near, axis=1)
    density = 1 / (np.maximum(to_near, to_near[:, -1][near]).mean(axis=1) + 1e-10)
    return density[near].mean(axis=1) / density


def test_insertion_and_deletion():
    four = [0.916667, 1.2, 0.916667, 1.833333]
    window = window_of([0, 1, 3, 7])
    assert window.factors() == pytest.approx(four, abs=1e-6)
    window.insert(np.array([4.5]))
    assert window.factors() == pytest.approx([1.055556, 1.055556, 0.825, 1.263889, 1.128205], abs=1e-6)
    window.delete(-1)
    assert window.factors() == pytest.approx(four, abs=1e-6)


def test_a_full_window_drops_its_oldest():
    assert window_of([0, 1, 3, 7, 20], size=4).factors() == pytest.approx(
        [0.916667, 1.2, 0.916667, 2.75], abs=1e-6
    )


def test_frozen_scores():
    window = window_of([0, 1, 3, 7])
    assert window.score(np.array([[4.5], [20], [3]])) == pytest.approx([1.35, 4.5, 0.916667], abs=1e-6)


def test_plain_lof_keeps_the_huge_score_beside_duplicates_and_warns():
    assert window_of([0, 0, 0, 1]).factors() == pytest.approx([1, 1, 1, 1e10], rel=1e-6)
    detector = IncrementalLof(IlofParams(k=2, scale="none"))
    assert [detector.step([x]).score for x in (0, 0, 0, 1)][2:] == pytest.approx([1, 1e10], rel=1e-6)
    assert "repeats" in detector.notes


@pytest.mark.parametrize("offset", [0, 1e6])
def test_a_sliding_window_equals_scikit_learn(offset):
    rng = np.random.default_rng(0)
    drifting = rng.normal(size=(900, 5)) + np.linspace(0, 10, 900)[:, None] + offset
    window, queries = window_of(drifting, k=20, size=200), drifting[::50] + 0.1
    batch = LocalOutlierFactor(n_neighbors=20, algorithm="kd_tree", novelty=True).fit(drifting[-200:])
    assert window.factors() == pytest.approx(-batch.negative_outlier_factor_, rel=1e-12)
    assert window.score(queries) == pytest.approx(-batch.score_samples(queries), rel=1e-12)


@given(st.integers(0, 999), st.integers(1, 5), st.integers(1, 25), st.integers(2, 6))
def test_every_step_equals_batch_lof_on_a_grid_full_of_ties(seed, k, spare, side):
    points = np.random.default_rng(seed).integers(side, size=(90, 2)).astype(float)
    window = LofWindow(2, k, k + spare)
    for count, point in enumerate(points, 1):
        window.insert(point)
        if count > k:
            assert np.allclose(window.factors(), batch_lof(points[:count][-k - spare :], k), rtol=1e-12)


@pytest.mark.parametrize("features", [1, 3])
@pytest.mark.parametrize("stuck_from", [0, 600])
def test_a_stuck_sensor_does_not_make_its_neighbours_the_top_alarms(features, stuck_from):
    rows = np.random.default_rng(0).normal(size=(2000, features))
    rows[stuck_from : stuck_from + 600] = 0.1
    rows[1500] = 8
    detector = IncrementalLof()
    steps = [detector.step(row) for row in rows]
    assert np.nanargmax([step.score for step in steps]) == 1500
    assert np.mean([step.status == Status.RED for step in steps[1200:]]) < 0.025


def test_an_anomaly_repeated_about_k_times_becomes_normal():
    rng = np.random.default_rng(0)
    detector = IncrementalLof()
    for row in rng.normal(size=(600, 2)):
        detector.learn(row)
    scores = [detector.step(row).score for row in rng.normal(20, 0.1, size=(40, 2))]
    assert scores[0] > 10
    assert np.median(scores[25:]) < 1.2


def test_a_change_of_regime_does_not_hide_the_anomalies_after_it():
    rows = np.random.default_rng(0).normal(size=(1200, 3))
    rows[800:] += 40
    rows[1100, 0] += 8
    detector = IncrementalLof()
    alarms = [step.row for step in map(detector.step, rows) if step.status == Status.RED]
    assert {800, 1100} <= set(alarms)
    assert sum(row > 850 for row in alarms) < 10


def test_a_sensor_with_few_different_values_still_gets_verdicts():
    rows = np.random.default_rng(0).normal(50, 6, size=(800, 1)).round()
    rows[700] = 150
    detector = IncrementalLof()
    assert [detector.step(row).status for row in rows][700] == Status.RED
