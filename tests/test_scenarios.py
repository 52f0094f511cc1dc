import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as some
from samples import by_site, clustered, dataset, regimes

from lad_core.data.dataset import load_dataset
from lad_core.data.spec import DataSpec
from lad_core.errors import LadError
from lad_core.scenarios import pairing
from lad_core.scenarios.build import build_scenario
from lad_core.scenarios.insight import Insight, suggest_count
from lad_core.scenarios.ready import from_table, to_table
from lad_core.scenarios.spec import parse_scenario

FRAME = regimes(features=3)
SITE = {"name": "column", "column": "site"}


def sites_of(made, **roles):
    rows = made.roles.loc[lambda r: (r[list(roles)] == pd.Series(roles)).all(axis=1)]
    return FRAME["site"].iloc[rows["row"] - 1].groupby(rows["concept"].to_numpy()).unique().map(list).tolist()


@given(
    phi=some.sampled_from(["kmeans", "gmm", "agglomerative", "blocks", SITE]),
    gamma=some.sampled_from(["kmeans", "gmm", "agglomerative", "random", SITE]),
    pairer=some.sampled_from(["closest", "matching", "random"]),
    order=some.sampled_from(["found", "random", "gradual", "abrupt", "largest-first", "reversed"]),
    concepts=some.integers(1, 3),
    cap=some.integers(20, 400),
    contamination=some.sampled_from([0, 0.05]),
    seed=some.integers(0, 99),
)
def test_every_scenario_keeps_the_invariants(phi, gamma, pairer, order, concepts, cap, contamination, seed):
    keys = {
        "phi": phi,
        "gamma": gamma,
        "lambda": pairer,
        "order": order,
        "concepts": concepts,
        "max_rows": cap,
    }
    frame = FRAME.copy()
    made = clustered(frame, seed, contamination=contamination, **keys)
    roles, source = made.roles, FRAME.iloc[made.roles["row"] - 1]
    assert frame.equals(FRAME)
    assert roles["row"].is_unique
    assert len(made.names) == concepts
    assert np.array_equal(made.values, source[list(made.values)])
    assert np.array_equal(roles["anomalous"], source["label"] == 1)
    assert contamination or not (roles["train"] & roles["anomalous"]).any()
    assert roles[~roles["anomalous"]].groupby("concept").size().max() <= cap
    assert roles[~roles["train"]].groupby("concept")["anomalous"].nunique().eq(2).all()
    assert clustered(frame, seed, contamination=contamination, **keys).roles.equals(roles)


@pytest.mark.parametrize("phi", ["kmeans", "gmm", "agglomerative", SITE])
def test_cc_finds_the_regimes_and_their_own_anomalies(phi):
    made = clustered(FRAME, phi=phi, concepts=3)
    assert sorted(sites_of(made, anomalous=False)) == [["site 0"], ["site 1"], ["site 2"]]
    assert sites_of(made, anomalous=True) == sites_of(made, anomalous=False)


def test_closest_is_greedy_and_matching_is_optimal():
    normal, anomalies = np.array([[1.0], [0.0]]), np.array([[0.4], [2.0]])
    assert pairing.closest(normal, anomalies, None, 0) == [0, 1]
    assert pairing.best_matching(normal, anomalies, None, 0) == [1, 0]


def test_random_gamma_uses_each_anomaly_once():
    made = clustered(regimes(5, 1000, 200), concepts=5, gamma="random", anomaly_share=0.5)
    assert made.roles.query("anomalous")["row"].nunique() == made.roles["anomalous"].sum() == 1000


def test_blocks_follow_the_time_column():
    times = pd.date_range("2024-01-01", periods=len(FRAME), freq="h")[::-1]
    roles = clustered(FRAME.assign(time=times), phi="blocks", concepts=3, **{"lambda": "same"}).roles
    assert np.array_equal(roles["concept"], 2 - (roles["row"] - 1) // 340)


def test_test_rows_are_shuffled_and_the_split_is_as_asked():
    for concept in by_site(FRAME, train_share=0.7).encoded().concepts:
        assert len(concept.train) == 210
        assert np.flatnonzero(concept.anomalous).mean() == pytest.approx(len(concept.test) / 2, rel=0.3)


def test_categories_are_indicators_with_room_for_unseen_ones():
    frame = FRAME.assign(
        mode=np.where(FRAME["label"] & (FRAME["x1"] > 0), "odd", np.where(FRAME["x2"] > 0, "a", "b"))
    )
    table = to_table(by_site(frame), with_source=True)
    assert [name for name in table if name.startswith("mode ")] == ["mode = a", "mode = b", "mode = (other)"]
    assert np.array_equal(table["mode = (other)"] == 1, frame["mode"].iloc[table["source_row"] - 1] == "odd")


def test_copies_of_a_row_stay_on_one_side():
    for concept in by_site(pd.concat([FRAME] * 3)).encoded().concepts:
        assert not {row.tobytes() for row in concept.train} & {row.tobytes() for row in concept.test}
        assert len(concept.train) == 540


def test_the_paper_preset_keeps_the_rows_nearest_the_centre():
    def spread(paper):
        spec = parse_scenario({"concepts": 3, "max_rows": 100}, paper)
        made = build_scenario(dataset(FRAME), spec, 0)
        return made.values[made.roles["train"]].groupby(made.roles["concept"]).std().to_numpy().mean()

    assert spread(True) < 0.75 < spread(False)


def test_contamination_is_the_share_asked_for():
    roles = by_site(FRAME, contamination=0.1).roles
    assert roles[roles["train"]].groupby("concept")["anomalous"].mean().tolist() == [0.1] * 3


def test_a_returning_concept_brings_fresh_rows_while_they_last():
    made = by_site(FRAME, sequence=[0, 1, 2, 0], cycles=2, rows_per_visit=60)
    assert made.sequence == [0, 1, 2, 0] * 2
    assert [visit[0] for visit, c in zip(made.visits, made.sequence, strict=True) if c == 0] == [
        0,
        60,
        120,
        0,
    ]


@pytest.mark.parametrize("keys", [{}, {"cycles": 3, "rows_per_visit": 70, "contamination": 0.05}])
def test_a_ready_table_holds_the_same_scenario(keys):
    made = by_site(FRAME, **keys)
    ours, back = made.encoded(), from_table(to_table(made)).encoded()
    assert back.sequence == ours.sequence
    assert all(
        np.array_equal(back.training_rows(s), ours.training_rows(s)) for s in range(len(ours.sequence))
    )
    assert all(np.array_equal(a.test, b.test) for a, b in zip(ours.concepts, back.concepts, strict=True))


def test_ten_or_more_concepts_stay_in_learning_order():
    table = to_table(clustered(regimes(12, 60, 12), concepts=12)).sample(frac=1, random_state=0)
    assert from_table(table.reset_index(drop=True)).names == [f"C{i}" for i in range(1, 13)]


def test_too_few_distinct_rows_names_a_count_that_works():
    frame = pd.DataFrame(
        {"x": [1.5, 2.5, 7.5] * 100 + [*np.linspace(9, 12, 30)], "label": [0] * 300 + [1] * 30}
    )
    with pytest.raises(LadError, match=r"3 distinct normal rows.*at most 3"):
        clustered(frame, concepts=5)
    assert len(clustered(frame, concepts=3).names) == 3


def test_a_concept_with_one_class_is_named_before_the_run():
    table = to_table(by_site(FRAME))
    with pytest.raises(LadError, match="'site 1' has no anomalies"):
        from_table(table.query("not (concept_name == 'site 1' and label == 1)").reset_index(drop=True))
    frame = FRAME.query("not (site == 'site 1' and label == 1)")
    with pytest.raises(LadError, match="'site 1' has no anomalies"):
        by_site(frame, concepts=3)
    assert "'site 1'" in " ".join(by_site(frame).notes)


@pytest.mark.parametrize("name", ["35_SpamBase", "40_vowels", "31_satimage-2"])
def test_small_clusters_are_made_usable_and_it_is_said(shared, name):
    data = load_dataset(DataSpec(files=[str(shared / "data" / "adbench" / f"{name}.npz")]))
    made = build_scenario(data, parse_scenario({"concepts": 5}), 0)
    sizes = made.roles.groupby(["anomalous", "concept"]).size()
    assert sizes[False].min() >= 100
    assert sizes[True].min() >= 10
    assert any("filled up" in note for note in made.notes) == (name != "35_SpamBase")


def test_insight_finds_the_count_and_the_telling_feature():
    assert suggest_count(dataset(regimes(4))) == 4
    made = by_site(FRAME)
    top = Insight.of(made).contrast(made.names.index("site 2")).iloc[0]
    assert (top["feature"], round(top["here"]), round(top["there"])) == ("x2", 12, 0)
