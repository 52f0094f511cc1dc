"""What becomes of a data set's rows and columns when it is cut into concepts."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as some
from samples import dataset, regimes

from lad_core.data.series import make_series
from lad_core.errors import LadError
from lad_core.reading.table import read_table
from lad_core.scenarios.build import build_scenario
from lad_core.scenarios.ready import to_table
from lad_core.scenarios.spec import parse_scenario

FRAME = regimes(features=3, normal=120, anomalies=30)
SITE, KIND = ({"name": "column", "column": name} for name in ("site", "kind"))


def build(frame, seed=0, **keys):
    return build_scenario(dataset(frame, ignore=[]), parse_scenario(keys), seed)


def sites_in_concepts(made, frame):
    return frame["site"].iloc[made.roles["row"] - 1].groupby(made.roles["concept"].to_numpy()).nunique()


def test_the_columns_that_make_the_groups_are_no_features_of_the_scenario():
    frame = FRAME.assign(code=FRAME["site"].str[-1].astype(int) * 7, kind=np.resize(["a", "b"], len(FRAME)))
    made = build(frame, phi=SITE)
    assert list(made.values) == ["x0", "x1", "x2", "kind"]
    assert "'site' and 'code' are not features" in " ".join(made.notes)
    assert not [name for name in to_table(made) if name.startswith("site")]
    assert list(build(frame, phi=SITE, gamma=KIND).values) == ["x0", "x1", "x2"]
    assert "kind" in build(frame, phi=SITE, gamma=KIND, **{"lambda": "same"}).values
    assert list(build(FRAME, phi={"name": "blocks", "column": "x0"}).values) == ["x1", "x2", "site"]

    data = dataset(frame, ignore=[])
    build_scenario(data, parse_scenario({"phi": SITE}), 0)
    assert "site" in make_series(data).values
    with pytest.raises(LadError, match=r"No column is left as a feature \('site'"):
        build(FRAME[["site", "label"]], phi=SITE)


@pytest.mark.parametrize(
    ("keys", "pairer"),
    [
        ({}, "closest"),
        ({"phi": SITE}, "same"),
        ({"phi": "blocks"}, "same"),
        ({"phi": SITE, "gamma": "random"}, "closest"),
        ({"phi": "blocks", "lambda": "random"}, "random"),
    ],
)
def test_given_groups_keep_their_own_anomalies_unless_told_otherwise(keys, pairer):
    spec = parse_scenario(keys)
    assert spec.lambda_.name == pairer
    assert parse_scenario(spec.model_dump(by_alias=True, exclude_none=True)) == spec


def test_the_default_works_where_the_anomalies_have_a_site_of_their_own():
    assert sites_in_concepts(build(FRAME, phi=SITE), FRAME).tolist() == [1, 1, 1]
    frame = FRAME.assign(site=FRAME["site"].mask(FRAME["label"] == 1, "workshop"))
    made = build(frame, phi=SITE)
    assert sites_in_concepts(made, frame).tolist() == [2, 2, 2]
    assert "concepts cannot keep their own" in " ".join(made.notes)
    with pytest.raises(LadError, match="has no anomalies"):
        build(frame, phi=SITE, **{"lambda": "same"})


def rows_said_to_be_unused(notes):
    text = " ".join(notes).replace(",", "")
    left_out = sum(map(int, re.findall(r"Left out (\d+) ", text)))
    return left_out + sum(int(all) - int(used) for used, all in re.findall(r"(\d+) of (\d+) are used", text))


@settings(max_examples=120, derandomize=True)
@given(
    phi=some.sampled_from(["kmeans", "blocks", SITE, SITE]),
    pairing=some.fixed_dictionaries(
        {},
        optional={
            "gamma": some.sampled_from(["kmeans", "random", KIND]),
            "lambda": some.sampled_from(["closest", "matching", "random", "same"]),
            "concepts": some.integers(1, 3),
        },
    ),
    cap=some.integers(20, 200),
    share=some.sampled_from([0.05, 0.3, "paper"]),
    contamination=some.sampled_from([0, 0.1]),
    gaps=some.sets(some.sampled_from(["label", "site", "kind", "time"])),
    seed=some.integers(0, 99),
)
def test_every_row_is_used_or_accounted_for(phi, pairing, cap, share, contamination, gaps, seed):
    rng = np.random.default_rng(seed)
    frame = FRAME.assign(
        site=FRAME["site"].mask(FRAME.index < 12, "shed"),
        kind=rng.choice(list("abcde"), len(FRAME)),
        time=pd.date_range("2024-01-01", periods=len(FRAME), freq="h"),
    )
    frame = frame.assign(**{name: frame[name].mask(rng.random(len(frame)) < 0.1) for name in sorted(gaps)})
    if phi == "kmeans" and pairing.get("lambda") == "same":
        reject()
    made = build(
        frame, seed, phi=phi, max_rows=cap, anomaly_share=share, contamination=contamination, **pairing
    )
    assert made.roles["row"].is_unique
    assert len(made.roles) + rows_said_to_be_unused(made.notes) == len(frame)


@settings(max_examples=40, derandomize=True)
@given(
    keys=some.sampled_from([{}, {"phi": "gmm"}, {"phi": "agglomerative"}, {"sampling": "nearest"}]),
    column=some.sampled_from(["x0", "x2", "still"]),
    shift=some.sampled_from([0, -273.15, 1e6]),
    factor=some.sampled_from([1, -2, 1e-3, 3e7]),
    seed=some.integers(0, 9),
)
def test_a_columns_unit_does_not_change_the_scenario(keys, column, shift, factor, seed):
    rng = np.random.default_rng(seed)
    frame = FRAME.assign(
        still=FRAME["label"] * rng.normal(size=len(FRAME)), x2=FRAME["x2"].mask(FRAME.index < 9)
    )
    changed = frame.assign(**{column: (frame[column] + shift) * factor})
    first, second = (build(each, seed, concepts=4, max_rows=60, **keys) for each in (frame, changed))
    assert list(first.values) == list(second.values)
    assert first.roles.equals(second.roles)


@pytest.mark.parametrize("fill", [-9999, 2**31 - 1, 3.4e38, -1e100])
def test_a_fill_value_is_named_and_leaves_the_clusters_alone(fill):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"level": rng.normal(size=600) + 20 * (np.arange(600) % 3), "noise": 0.0})
    frame = frame.assign(label=(np.arange(600) >= 540).astype(int))
    assert "far from" not in " ".join(build(frame, concepts=3).notes)
    frame.loc[3, "level"] = fill
    made = build(frame, concepts=3)
    assert f"'level' is {fill:.10g} in row 4 of 'table'" in " ".join(made.notes)
    normal = made.roles.query("not anomalous and row != 4")
    assert (normal["row"] % 3).groupby(normal["concept"]).nunique().tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    "spelled", [lambda f: f * 1, lambda f: np.where(f, "yes", "no"), lambda f: np.where(f, "x", None)]
)
def test_flags_that_together_restate_the_label_are_no_features(spelled):
    cause = np.where(FRAME["label"], np.resize([1, 2, 3] * 10 + [0], len(FRAME)), 0)
    flags = {name: spelled(cause == code) for code, name in enumerate(["worn", "hot", "stalled"], 1)}
    frame = FRAME.assign(**flags, door=spelled(FRAME["x0"].to_numpy() > 1))
    data = dataset(frame)
    assert data.features == ["x0", "x1", "x2", "door"]
    assert "'worn', 'hot' and 'stalled' are not features" in " ".join(f.text for f in data.findings)
    assert dataset(frame, keep=["hot"]).features == ["x0", "x1", "x2", "hot", "door"]
    assert "worn" in dataset(frame.drop(columns="hot")).features


def test_sensors_that_are_constant_in_normal_rows_stay_features():
    moves, half = FRAME["label"] * FRAME["x0"], FRAME.index % 2
    assert {"a", "b"} <= set(dataset(FRAME.assign(a=moves * half, b=1000 + moves * (1 - half))).features)


@pytest.mark.parametrize("names", [("NA", "EU", "APAC"), ("NA", "Europe", "Asia"), ("Nan", "Tak", "Trat")])
def test_a_site_may_have_the_name_of_a_missing_value(names, read, tmp_path):
    frame = FRAME.assign(
        site=FRAME["site"].map(dict(zip(["site 0", "site 1", "site 2"], names, strict=True)))
    )
    assert sorted(build(read(frame.to_csv(index=False)).frame, phi=SITE).names) == sorted(names)
    for name, part in frame.groupby("site"):
        part.to_csv(tmp_path / f"site-{name}.csv", index=False)
    assert set(read_table(list(tmp_path.glob("site-*.csv"))).frame["site"]) == set(names)


def test_na_is_missing_among_numbers_words_and_labels(read):
    table = read("x,site,open,none,label\n1,north,true,NA,OK\nNA,NA,NA,NA,NA\n3,south,false,NA,NOK\n")
    assert [(c.kind, c.missing) for c in table.columns[:4]] == [
        ("number", 1),
        ("category", 1),
        ("number", 1),
        ("number", 3),
    ]
    assert len(dataset(table.frame).frame) == 2
