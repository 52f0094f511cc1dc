import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as some
from sklearn import metrics as sk

from lad_core.metrics import cell_metrics, lifelong_metrics


def test_a_matrix_worked_by_hand():
    assert lifelong_metrics(0.5 + 0.5 * np.eye(3)) == {
        "lifelong": 0.75,
        "bwt": -0.5,
        "fwt": 0.5,
        "forgetting": 0.5,
    }


def test_bwt_is_against_the_diagonal_and_forgetting_against_the_best():
    matrix = np.array([[0.8, 0.1, 0.2], [0.9, 1.0, 0.3], [0.6, 0.7, 0.5]])
    expected = {"lifelong": 4.5 / 6, "bwt": (0.1 - 0.2 - 0.3) / 3, "fwt": 0.2, "forgetting": 0.3}
    assert lifelong_metrics(matrix) == pytest.approx(expected)
    assert lifelong_metrics(1 - matrix, lower_is_better=True)["forgetting"] == pytest.approx(0.3)


def test_recurring_concepts_count_from_where_they_were_first_learned():
    matrix = np.array([[1.0, 0.4], [0.5, 0.9], [0.8, 0.6]])
    expected = {"lifelong": 3.8 / 5, "bwt": (-0.5 - 0.2 - 0.3) / 3, "fwt": 0.4, "forgetting": 0.25}
    assert lifelong_metrics(matrix, [0, 1, 0]) == pytest.approx(expected)


def test_undefined_values_are_missing():
    alone = lifelong_metrics(np.array([[0.9]]))
    assert alone["lifelong"] == 0.9
    assert np.isnan([alone["bwt"], alone["fwt"], alone["forgetting"]]).all()
    assert np.isnan(lifelong_metrics(np.array([[0.9, np.nan], [0.9, 0.8]]))["fwt"])


@given(some.integers(0, 999), some.integers(0, 3))
def test_cell_metrics_equal_scikit_learns(seed, digits):
    rng = np.random.default_rng(seed)
    anomalous = np.append(rng.random(60) < 0.3, [True, False])
    scores = (rng.normal(size=62) + anomalous).round(digits)
    flags = scores > 0.5
    assert cell_metrics(scores, flags, anomalous) == pytest.approx(
        {
            "roc_auc": sk.roc_auc_score(anomalous, scores),
            "average_precision": sk.average_precision_score(anomalous, scores),
            "false_alarm_rate": flags[~anomalous].mean(),
            "recall": sk.recall_score(anomalous, flags),
            "f1": sk.f1_score(anomalous, flags),
        }
    )
