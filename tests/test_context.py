import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as some
from samples import readings

from lad_core.data.spec import DataSpec
from lad_core.detectors.context import Averages, Window
from lad_core.protocols.looking_back import with_context
from lad_core.reading.table import table_from_frame
from lad_core.scenarios.maker import Maker
from lad_core.scenarios.spec import parse_scenario

ROWS = np.random.default_rng(0).normal(size=(60, 2))


def test_contexts_equal_pandas():
    frame = pd.DataFrame(ROWS)
    assert np.array_equal(
        Window(2).extend(ROWS)[0], np.hstack([frame.shift(lag).bfill() for lag in (2, 1, 0)])
    )
    expected = np.hstack([frame.ewm(alpha=1 / 20).mean(), frame.ewm(alpha=1 / 3).mean(), frame])
    assert Averages((20, 3)).extend(ROWS)[0] == pytest.approx(expected)


@given(some.sampled_from([Window(0), Window(7), Averages((20, 3))]), some.sets(some.integers(1, 59)))
def test_pieces_change_nothing_and_a_gap_starts_anew(start, cuts):
    after_gap, context, pieces = np.arange(60) == 25, start, []
    for rows in np.split(np.arange(60), sorted(cuts)):
        features, context = context.extend(ROWS[rows], after_gap[rows])
        pieces.append(features)
    assert np.array_equal(
        np.vstack(pieces), np.vstack([start.extend(ROWS[:25])[0], start.extend(ROWS[25:])[0]])
    )


@pytest.mark.parametrize("data", [{}, {"inject": 0.05, "ignore": ["label"]}])
def test_a_scenarios_windows_are_formed_in_the_sources_order(data):
    maker = Maker(DataSpec(**data), table_from_frame(readings().sample(frac=1, random_state=0)))
    scenario, series = maker.scenario(parse_scenario({"concepts": 2}), 0), maker.series()
    windows = with_context(scenario, series, Window(1)).concepts[0].test
    assert np.array_equal(windows[:, 3:], scenario.encoded().concepts[0].test)
    sources = scenario.roles["row"].to_numpy()[scenario.positions(0, train=False)]
    before = np.maximum(pd.Index(series.roles["row"]).get_indexer(sources) - 1, 0)
    same = (windows[:, :3] == scenario.learners_encoder.transform(series.values)[before]).all(axis=1)
    assert same.mean() > (0.98 if data else 0.999)  # a row may follow another that has a generated twin
