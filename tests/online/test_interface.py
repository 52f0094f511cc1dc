"""What every detector of feature vectors has in common, on a stream and in a lifelong experiment."""

import copy
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

from lad_core.detectors import DETECTORS
from lad_core.detectors.online import row_by_row
from lad_core.errors import LadError
from lad_core.online.base import ALARMS
from lad_core.online.principal_direction import PrincipalDirection
from lad_core.online.ranks import RecentScores
from lad_core.online.settings import OspcaParams

NAMES = ["ilof", "kead", "ospca"]
each_detector = pytest.mark.parametrize("name", NAMES)
each_adapter = pytest.mark.parametrize("component", [DETECTORS[name] for name in NAMES], ids=NAMES)


def build(name, **settings):
    return row_by_row(DETECTORS[name])(DETECTORS[name].params.parse(settings))


def fitted(component, rows):
    detector = component.load()(component.params(), 0)
    detector.fit(rows)
    return detector


def normal_rows(count, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(count, 3)) + rng.normal(size=(count, 1))


def scores(detector, rows):
    return np.array([detector.step(row).score for row in rows])


@each_detector
def test_scoring_and_refused_rows_leave_no_trace(name):
    rows, disturbed, seen = normal_rows(1100), build(name), []
    for number, row in enumerate(rows):
        if number % 100 == 1:
            disturbed.score(row + 5)
            for bad in ([1, np.nan, 1], [np.inf, 1, 1], [1, 1], [[1, 1, 1]], ["a", 1, 1], []):
                with pytest.raises(LadError):
                    disturbed.step(bad)
        seen.append(disturbed.step(row).score)
    np.testing.assert_array_equal(seen, scores(build(name), rows))
    np.testing.assert_array_equal(rows, normal_rows(1100))


@each_detector
def test_units_and_a_constant_column_change_nothing(name):
    rows = normal_rows(1100)
    other = np.column_stack([rows * [1000, 1, 1e-3] + 50, np.full(len(rows), 0.1)])
    np.testing.assert_allclose(scores(build(name), other), scores(build(name), rows), atol=1e-7)


@each_detector
@pytest.mark.parametrize("size", [12, 1e308])
def test_a_far_row_raises_an_alarm_and_does_no_lasting_harm(name, size):
    rows = normal_rows(1400)
    rows[1200] = [size, size / 2, -size / 4]
    detector = build(name)
    steps = [detector.step(row) for row in rows]
    assert steps[1200].status in ALARMS
    assert np.isfinite([step.score for step in steps[1000:]]).all()
    assert sum(step.status in ALARMS for step in steps[1201:]) < 10


@each_detector
def test_the_neighbours_of_a_stuck_sensor_are_not_the_top_alarms(name):
    rows = normal_rows(2000)
    rows[1100:1400] = 0.1
    rows[1400:1410] = 0.1 + 0.05 * normal_rows(10)
    found = scores(build(name), rows)
    assert found[1400:1410].max() < np.nanquantile(found, 0.9)


@each_detector
def test_memory_is_bounded(name):
    detector = build(name)
    scores(detector, normal_rows(2200))
    early = detector.nbytes
    scores(detector, normal_rows(3000, seed=1))
    assert detector.nbytes == early > 0


@given(st.lists(st.integers(0, 9), min_size=25, max_size=80), st.integers(4, 20))
def test_the_rank_rule_equals_counting(values, size):
    recent = RecentScores(size, alpha=0.25)
    for number, value in enumerate(map(float, values)):
        earlier = values[:number][-size:]
        threshold, p_value = recent.judge(value)
        if len(earlier) >= 3:
            assert p_value == (1 + sum(other >= value for other in earlier)) / (len(earlier) + 1)
        assert (value > threshold) == (p_value <= 0.25)
        recent.add(value)


@each_adapter
def test_frozen_scores_ignore_order_and_batching(component):
    detector, queries = fitted(component, normal_rows(300)), 2 * normal_rows(40, seed=1)
    together = detector.score(queries)
    np.testing.assert_array_equal(detector.score(queries[::-1])[::-1], together)
    np.testing.assert_array_equal([detector.score(query[None])[0] for query in queries], together)


@each_adapter
def test_an_update_adds_to_what_a_copy_knows_and_spares_the_original(component):
    first, second = normal_rows(200), normal_rows(200, seed=1) + np.array([6, 0, 3])
    original = fitted(component, first)
    before = original.score(second)
    updated = copy.deepcopy(original)
    updated.update(second)
    np.testing.assert_array_equal(original.score(second), before)
    assert updated.score(second).mean() < before.mean()
    assert updated.score(first).mean() < fitted(component, second).score(first).mean()


@each_adapter
@pytest.mark.parametrize("count", [400, 3000])
def test_held_out_scores_give_the_false_alarm_rate_asked_for(component, count):
    rows = normal_rows(count)
    detector = fitted(component, rows)
    threshold = np.quantile(detector.held_out_scores(rows), 0.95)
    assert np.mean(detector.score(normal_rows(4000, seed=1)) > threshold) == pytest.approx(0.05, abs=0.025)


@each_adapter
@pytest.mark.parametrize("rows", [np.ones((30, 3)), normal_rows(2), normal_rows(5)])
def test_few_different_rows_are_enough(component, rows):
    detector = fitted(component, rows)
    assert np.isfinite([*detector.score(normal_rows(5, seed=1)), *detector.held_out_scores(rows)]).all()


@pytest.mark.parametrize(
    ("name", "own"),
    [("ilof", "k window"), ("kead", "window bandwidth nu dictionary"), ("ospca", "form ratio clean")],
)
def test_an_experiment_is_shown_only_the_settings_that_it_uses(name, own):
    params = DETECTORS[name].params
    fields = params.model_json_schema()["properties"]
    assert [key for key in fields if not fields[key].get("stream")] == own.split() == [*params().model_dump()]
    assert params(alpha=0.02).model_dump()["alpha"] == 0.02


def test_listing_the_detectors_imports_no_heavy_library():
    heavy = {"numba", "scipy", "pandas", "sklearn"}
    code = f"import sys, lad_core.detectors; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("file", "agreement", "exact", "online", "stream", "kead"),
    [
        ("28_pendigits", (0.639, 0.933), 0.860, 0.958, 0.94, 0.93),
        ("32_shuttle", (0.955, 0.991), 0.854, 0.955, 0.99, 0.99),
        ("6_cardio", (0.868, 0.974), 0.905, 0.952, 0.93, 0.94),
        ("31_satimage-2", (0.975, 0.991), 0.909, 0.643, 0.68, 0.997),
    ],
)
def test_reference_figures_on_public_data(shared, file, agreement, exact, online, stream, kead):
    data = np.load(shared / "data" / "adbench" / f"{file}.npz")
    rows, labels = (data["X"] - data["X"].mean(axis=0)) / data["X"].std(axis=0), data["y"]
    for ratio, expected in zip((0.1, 0.01), agreement, strict=True):
        both = [
            PrincipalDirection(rows, OspcaParams(form=form, ratio=ratio, clean=0)).scores(rows)
            for form in ("exact", "online")
        ]
        assert spearmanr(*both).statistic == pytest.approx(expected, abs=1e-3)
        if ratio == 0.1:
            assert [roc_auc_score(labels, s) for s in both] == pytest.approx([exact, online], abs=1e-3)
    order = np.random.default_rng(0).permutation(len(rows))[:3000]
    for detector, expected in ((build("ospca", alpha=0.05), stream), (build("kead"), kead)):
        found = roc_auc_score(labels[order][500:], scores(detector, rows[order])[500:])
        assert found == pytest.approx(expected, abs=0.08)
