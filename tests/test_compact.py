"""Many category columns: memory follows the rows in use, and no number depends on how rows are held."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from samples import clustered, dataset, write_spec

import lad_core
from lad_core import compact, limits
from lad_core.encoding import Encoder
from lad_core.errors import LadError
from lad_core.scenarios.build import build_scenario
from lad_core.scenarios.spec import parse_scenario


def categories(rows, columns, levels=30):
    rng = np.random.default_rng(0)
    names = [f"level {level}" for level in range(levels)]
    frame = {
        f"c{j}": pd.Categorical.from_codes(rng.integers(levels, size=rows), names) for j in range(columns)
    }
    return pd.DataFrame(frame | {"x": rng.normal(size=rows), "label": (rng.random(rows) < 0.1).astype(int)})


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_compact_rows_are_what_pandas_spells_out():
    frame = categories(200, 3, 4).drop(columns="label")
    rows = Encoder.fit(frame, "none").compact(frame)
    spelled = [pd.get_dummies(frame[name]).assign(other=False) for name in frame.columns[:3]]
    expected = pd.concat([*spelled, frame["x"]], axis=1).to_numpy(float)
    assert np.array_equal(rows[:], expected)
    np.testing.assert_allclose([rows.mean(), rows.variance()], [expected.mean(axis=0), expected.var(axis=0)])


def test_rows_that_a_scenario_leaves_out_are_never_all_spelled_out(monkeypatch):
    monkeypatch.setattr(compact, "BLOCK_CELLS", 2**18)
    data = dataset(categories(40_000, 20))
    spec = parse_scenario({"max_rows": 200, "phi": {"name": "kmeans", "sample": 500}})
    clustered()  # loads the libraries
    in_single_precision = 40_000 * 20 * 31 * 4
    assert peak_bytes(lambda: build_scenario(data, spec, 0).encoded()) < in_single_precision / 2


def test_a_large_scenario_is_held_compactly_and_gives_the_same_figures(tmp_path, monkeypatch):
    frame = categories(900, 12, 8).assign(site=np.arange(900) % 3)
    frame.loc[::50, "c0"] = None
    frame.to_csv(tmp_path / "plant.csv", index=False)
    spec = write_spec(tmp_path, ["pca"], seeds=[0])
    columns = ["lifelong_roc_auc", "placebo_roc_auc", "mixed_roc_auc", "lifelong_false_alarm_rate"]
    spelled_out = lad_core.run(spec, jobs=1).summary[columns]
    monkeypatch.setattr(compact, "SMALL_CELLS", 0)
    assert lad_core.run(spec, out=tmp_path / "compact", jobs=1).summary[columns].equals(spelled_out)
    scenario = clustered(frame)
    assert peak_bytes(scenario.encoded) < len(scenario.values) * len(scenario.encoder.features) * 8 / 2


def test_the_limit_counts_the_rows_in_use(monkeypatch):
    monkeypatch.setattr(limits, "MAX_ENCODED_CELLS", 200_000)
    monkeypatch.setattr(compact, "BLOCK_CELLS", 100_000)
    frame, phi = categories(3000, 5), {"name": "kmeans", "sample": 500}
    assert len(clustered(frame, phi=phi, max_rows=100).encoded().concepts) == 5
    with pytest.raises(LadError, match="rows × 156 features are in use at once"):
        clustered(frame, phi=phi).encoded()
