import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from lad_core.errors import LadError
from lad_core.online.base import Status
from lad_core.online.kead import Kead
from lad_core.online.kernel_dictionary import KernelDictionary, median_bandwidth
from lad_core.online.settings import KeadParams


def trace(rows, **settings):
    """tau before learning, delta and the dictionary afterwards, for each row."""
    rows = np.array(rows, dtype=float).reshape(len(rows), -1)
    model = KernelDictionary(rows, KeadParams(bandwidth=1, **settings))
    steps = [
        (model.densities(row[None])[0] if model.learned else np.nan, model.learn(row), model.elements.copy())
        for row in rows
    ]
    return [list(column) for column in zip(*steps, strict=True)]


def kernel(first, second):
    return np.exp(-cdist(first, second, "sqeuclidean") / 2)


def by_the_definition(rows, window, nu, dictionary):
    """tau for each row, solving every system afresh."""
    elements, coefficients, taus = rows[:1], np.ones((1, 1)), [np.nan]
    for count, row in enumerate(rows[1:, None], 2):
        near = kernel(elements, row)[:, 0]
        taus.append(coefficients.mean(axis=0) @ near)
        best = np.linalg.solve(kernel(elements, elements), near)
        if 1 - near @ best > nu:
            elements, coefficients = np.vstack([elements, row]), np.pad(coefficients, ((0, 0), (0, 1)))
            best = np.eye(len(elements))[-1]
        coefficients = np.vstack([coefficients, best])[-window:]
        while len(elements) > 1:
            costs = (coefficients**2).sum(axis=0) / np.linalg.inv(kernel(elements, elements)).diagonal()
            j = costs.argmin()
            if len(elements) <= dictionary and (count % window or costs[j] >= nu):
                break
            leaving, elements = elements[[j]], np.delete(elements, j, axis=0)
            shares = np.linalg.solve(kernel(elements, elements), kernel(elements, leaving))
            coefficients = np.delete(coefficients, j, axis=1) + coefficients[:, [j]] * shares.T
    return taus


def test_check_values():
    taus, deltas, elements = trace([0, 1, 0.5, 4, 0.2], nu=0.1, window=3)
    assert taus[1:] == pytest.approx([0.606531, 0.882497, 0.005910, 0.554736], abs=1e-6)
    assert deltas == pytest.approx([1, 0.632121, 0.030456, 0.999812, 0.011798], abs=1e-6)
    assert [e.ravel().tolist() for e in elements] == [[0], [0, 1], [0, 1], [0, 1, 4], [0, 1, 4]]


def test_check_values_with_room_for_two():
    taus, deltas, elements = trace([0, 1, 0.5, 4, 0.2], nu=0.1, window=3, dictionary=2)
    assert (taus[-1], deltas[-1]) == pytest.approx((0.455910, 0.472654), abs=1e-6)
    assert [e.ravel().tolist() for e in elements[-2:]] == [[1, 4], [4, 0.2]]


def test_the_score_is_minus_tau():
    detector = Kead(KeadParams(scale="none", bandwidth=1, nu=0.1, window=3))
    scores = [detector.step([x]).score for x in (0, 1, 0.5, 4, 0.2)]
    assert scores[1:] == pytest.approx([-0.606531, -0.882497, -0.005910, -0.554736], abs=1e-6)


@pytest.mark.parametrize(("features", "dictionary"), [(2, 100), (2, 12), (5, 20)])
def test_updates_and_pruning_equal_solving_afresh(features, dictionary):
    rows = np.random.default_rng(0).normal(size=(600, features)) + np.linspace(0, 6, 600)[:, None]
    settings = {"window": 60, "nu": 0.01, "dictionary": dictionary}
    assert trace(rows, **settings)[0][1:] == pytest.approx(by_the_definition(rows, **settings)[1:], abs=1e-8)


@pytest.mark.parametrize(
    ("nu", "about"), [(1e-1, 2e-2), (1e-2, 3e-3), (1e-4, 1e-4), (1e-6, 2e-6), (1e-8, 3e-7)]
)
def test_the_error_shrinks_with_nu(nu, about):
    rows = np.random.default_rng(0).normal(size=(1500, 2))
    exact = [kernel(rows[max(i - 200, 0) : i], rows[[i]]).mean() for i in range(1, len(rows))]
    taus = trace(rows, nu=nu, window=200, dictionary=1000)[0][1:]
    assert np.abs(np.subtract(taus, exact)).max() < min(4 * about, nu**0.5)


@pytest.mark.parametrize("features", [2, 10])
@pytest.mark.parametrize("alpha", [0.01, 0.05])
def test_a_steady_stream_keeps_the_false_alarm_level(features, alpha):
    detector = Kead(KeadParams(alpha=alpha))
    steps = [detector.step(row) for row in np.random.default_rng(0).normal(size=(20_000, features))]
    judged = 20_000 - (200 + round(1 / alpha) - 1)
    assert [step.status == Status.WARMING_UP for step in steps] == [True] * (20_000 - judged) + [
        False
    ] * judged
    orange = sum(step.status == Status.ORANGE for step in steps) / judged
    red = sum(step.settled[1] == Status.RED for step in steps if step.settled) / judged
    assert 0.85 * alpha < red <= orange < 1.15 * alpha
    assert all((step.p_value <= alpha) == (step.status == Status.ORANGE) for step in steps)


def test_the_level_is_kept_while_the_window_is_still_filling():
    alarms = []
    for seed in range(30):
        detector = Kead(KeadParams(alpha=0.05))
        steps = [detector.step(row) for row in np.random.default_rng(seed).normal(size=(500, 4))]
        alarms += [step.status == Status.ORANGE for step in steps[220:]]
    assert np.mean(alarms) == pytest.approx(0.05, rel=0.2)


def test_the_bandwidth_is_half_the_median_distance_between_different_rows():
    rows = np.random.default_rng(0).integers(4, size=(80, 2)).astype(float)
    distances = pdist(rows)
    assert median_bandwidth(rows) == pytest.approx(np.median(distances[distances > 0]) / 2)


def test_a_lasting_jump_is_flagged_then_accepted():
    rows = np.random.default_rng(0).normal(size=(3500, 2))
    rows[2000:] += 10
    detector = Kead()
    steps = [detector.step(row) for row in rows]
    orange = [step.row for step in steps[2000:2100] if step.status == Status.ORANGE]
    verdicts = [steps[row + 20].settled for row in orange]
    assert orange[0] == 2000
    assert 3 <= len(orange) <= 12
    assert [row for row, _ in verdicts] == orange
    assert Status.NORMAL in [verdict for _, verdict in verdicts]
    assert detector.dictionary.elements.min() > 4  # the old regime has been pruned


def test_a_lone_outlier_turns_red():
    rows = np.random.default_rng(0).normal(size=(1200, 2))
    rows[1100] = 9
    detector = Kead()
    steps = [detector.step(row) for row in rows]
    assert (steps[1100].status, steps[1120].settled) == (Status.ORANGE, (1100, Status.RED))


def test_a_level_too_small_for_the_calibration_is_refused():
    with pytest.raises(LadError, match="raise calibration to 1000"):
        KeadParams.parse({"alpha": 0.001})
