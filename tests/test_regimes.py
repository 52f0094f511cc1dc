"""How test rows arrive: in blocks, as one stream, or in regimes."""

from dataclasses import replace

import numpy as np
import pytest

from lad_core.learner import Learner
from lad_core.protocols.lifelong import Feed, evaluate, stream_order
from lad_core.scenarios.scenario import Concept, EncodedScenario
from lad_core.strategies.batch import Batch, Scores
from lad_core.strategies.routing import RIDGE, Router, _over_covariance


def numbered(sizes, sequence=None):
    """Each test row holds its concept and its position."""
    concepts = [
        Concept(
            str(concept),
            np.zeros((20, 2)),
            np.column_stack([np.full(size, concept), np.arange(size)]).astype(float),
            np.arange(size) % 4 == 0,
        )
        for concept, size in enumerate(sizes)
    ]
    sequence = sequence or list(range(len(sizes)))
    return EncodedScenario(concepts, sequence, [np.arange(20)] * len(sequence))


class Nosy:
    """Its score of a row depends on every row in the batch, and on their order."""

    def __init__(self):
        self.batches = []

    def learn(self, batch):
        pass

    def score(self, batch):
        self.batches.append(batch)
        values = np.sin(np.cumsum(batch.rows.sum(axis=1)) + batch.rows.sum())
        return Scores(values, np.zeros(len(values)))


@pytest.mark.parametrize("length", [1, 5, 20])
def test_runs_are_about_as_long_as_asked_and_hold_every_row_once(length):
    order = stream_order(dict.fromkeys(range(20), 400), length, seed=0)
    assert sorted(order) == list(range(8000))
    runs = np.diff(np.flatnonzero(np.diff(order // 400)))
    assert runs.mean() == pytest.approx(length, rel=0.1)
    assert len(set(runs)) > 2
    assert not np.array_equal(order, stream_order(dict.fromkeys(range(20), 400), length, seed=1))


@pytest.mark.parametrize("setting", ["concept-aware", "concept-incremental", "concept-agnostic"])
def test_regimes_hide_the_boundaries_unless_the_concept_is_told(setting):
    nosy = Nosy()
    Feed(numbered([60, 80, 40]), setting, regime_rows=5).score(Learner(None, nosy), step=2)
    seen = [(len(batch.rows), batch.concept, batch.bounded) for batch in nosy.batches]
    blocks = [(60, 0, True), (80, 1, True), (40, 2, True)]
    assert seen == (blocks if setting == "concept-aware" else [(180, None, False)])


def test_each_score_returns_to_its_own_row():
    class Echo(Nosy):
        def score(self, batch):
            return Scores(batch.rows @ [1000, 1], np.zeros(len(batch.rows)))

    scores = Feed(numbered([60, 80, 40]), "concept-incremental", regime_rows=5).score(
        Learner(None, Echo()), 1
    )
    assert [each.values.tolist() for each in scores] == [
        list(range(60)),
        list(range(1000, 1080)),
        list(range(2000, 2040)),
    ]


@pytest.mark.parametrize("regime_rows", [None, 1, 7])
@pytest.mark.parametrize("sequence", [[0, 1, 2], [2, 1, 2, 0]])
def test_a_later_concept_changes_no_earlier_cell(regime_rows, sequence):
    scenario, last = numbered([60, 80, 40], sequence), sequence[-1]
    concepts = list(scenario.concepts)
    concepts[last] = numbered([33]).concepts[0]

    def earlier_cells(scenario):
        steps = list(evaluate(Learner(None, Nosy()), Feed(scenario, "concept-agnostic", 256, regime_rows)))
        return [[step.cells[c] for c in sequence[: i + 1]] for i, step in enumerate(steps[:-1])]

    assert earlier_cells(scenario) == earlier_cells(replace(scenario, concepts=concepts))


def test_copies_of_rows_do_not_silence_the_vote():
    rng = np.random.default_rng(0)
    samples = [rng.permutation(np.repeat(rng.normal(centre, 1, (25, 3)), 20, axis=0)) for centre in (0, 8)]
    truth = rng.integers(2, size=400)
    route = Router(samples, [500, 500]).route(Batch(rng.normal(8 * truth[:, None], 1, (400, 3))))
    own = route.weights[np.arange(400), truth] / route.weights.sum(axis=1)
    assert (np.array_equal(route.chosen, truth), own.mean() > 0.95) == (True, True)


def test_the_discriminant_of_wide_rows_is_the_plain_one():
    rows, columns = np.split(np.random.default_rng(0).normal(size=(13, 40)), [10])
    covariance = rows.T @ rows / 10 + (RIDGE * np.mean(rows**2) + 1e-6) * np.eye(40)
    assert covariance @ _over_covariance(columns.T, rows) == pytest.approx(columns.T)
