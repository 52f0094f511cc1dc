import tomllib

import numpy as np
import pandas as pd
import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st

from lad_core.data.dataset import fingerprint, load_dataset, make_dataset
from lad_core.data.spec import DataSpec
from lad_core.errors import LadError
from lad_core.reading.table import table_from_frame


def dataset(frame, **keys):
    return make_dataset(table_from_frame(frame), DataSpec(**keys))


def findings(data):
    return " ".join(finding.text for finding in data.findings)


@pytest.mark.parametrize(
    ("normal", "anomalous", "keys"),
    [
        (["0"], ["1"], {}),
        (["0.0", "0"], ["1.0"], {"normal": [0]}),
        (["False", "FALSE"], ["true"], {}),
        (["False"], ["True"], {"normal": [False]}),
        ([" Normal", "NORMAL ", "normal"], ["dos", "Probe"], {}),
        (["no"], ["yes"], {}),
        (["0"], ["dos"], {}),
        (["1"], ["-1"], {"normal": [1]}),
        (["-1"], ["+1"], {"normal": "-1"}),
        (["cat", "dog"], ["Fox"], {"anomalous": ["fox"]}),
        ([""], ["leak", "jam"], {"normal": [""]}),
    ],
)
def test_labels_in_any_spelling(normal, anomalous, keys, plant):
    labels = np.where(plant["label"], np.resize(anomalous, 60), np.resize(normal, 60))
    assert dataset(plant.assign(label=labels), **keys).anomalous.tolist() == plant["label"].tolist()


@pytest.mark.parametrize(
    ("change", "keys", "cause"),
    [
        (lambda f: f.assign(label=1 - 2 * f["label"]), {}, "not clear which of '-1' and '1'"),
        (lambda f: f.rename(columns={"label": "is_normal"}), {"label": "is_normal"}, "not clear"),
        (lambda f: f.assign(label=0), {"time": False}, "no anomalies"),
        (lambda f: f, {"anomalous": [0, 1]}, "No row of 'label' counts as normal"),
        (lambda f: f, {"normal": ["fine"]}, "no class 'fine'; choose from '0' and '1'"),
        (lambda f: f, {"label": "lable"}, "no column 'lable' for the label; the columns are 'label'"),
        (lambda f: f, {"ignore": [5]}, "positions run from 0 to 4"),
        (lambda f: f, {"ignore": [1, 2, 3]}, "No column is left"),
        (lambda f: f, {"time": "site"}, "neither times nor numbers"),
        (lambda f: f, {"series": "time"}, "choose another series column"),
        (lambda f: f, {"keep": ["time"]}, "cannot be a feature"),
        (lambda f: f.drop(columns=["label", "time"]), {}, "No column stands out as the label"),
    ],
)
def test_mistakes_name_their_cause(change, keys, cause, plant):
    with pytest.raises(LadError, match=cause):
        dataset(change(plant), **keys)


def test_the_label_is_found_by_its_name_or_its_values(plant):
    assert dataset(plant.rename(columns={"label": "IsFraud"})).label == "IsFraud"
    worded = plant.assign(label=plant["label"].map({0: "OK", 1: "leak"})).rename(columns={"label": "state"})
    assert dataset(worded.assign(y=plant["ratio"])).label == "state"


def test_columns_that_are_not_measurements_are_left_out_and_can_be_kept(plant):
    random = np.random.default_rng(1)
    extra = {
        "n": np.arange(60),
        "shuffled": random.permutation(60),
        "order_id": random.integers(10**6, size=60),
        "ticket": [f"T{i}" for i in range(60)],
        "stamp time": 1.7e9 + random.integers(10**6, size=60),
        "service date": 45_000 + random.integers(300, size=60),
        "cause": np.where(plant["label"], np.resize(["leak", "jam", "wear", "fire"], 60), None),
        "code": plant["label"] * np.resize([3, 4, 5, 6], 60),
        "fine": 1 - plant["label"],
        "blank": np.nan,
    }
    data = dataset(plant.assign(**extra))
    assert data.features == ["site", "power", "ratio"]
    assert set(data.left_out) == {"time", *extra}
    assert "'cause', 'code' and 'fine' are not features, as each gives the label away" in findings(data)
    assert dataset(plant.assign(**extra), keep=["n"], ignore=["SITE"]).features == ["power", "ratio", "n"]


@given(rows=st.integers(12, 300), seed=st.integers(0, 99), whole=st.booleans(), in_order=st.booleans())
def test_a_strong_feature_is_never_dropped(rows, seed, whole, in_order):
    random = np.random.default_rng(seed)
    label = np.arange(rows) % 4 == 0
    values = random.normal(0, 5, (rows, 2)) + 100 * label[:, None]
    frame = pd.DataFrame(values.round() if whole else values, columns=["far", "response time"]).assign(
        label=label
    )
    data = dataset(frame.sort_values(["label", "far"]) if in_order else frame)
    assert data.features == ["far", "response time"]
    assert "never overlap" in findings(data)


def test_the_health_check_counts(plant):
    frame = plant.assign(flat=1.0, ratio=plant["ratio"].mask(plant.index < 3))
    text = findings(dataset(pd.concat([frame, frame[10:12], frame[13:14].assign(label=1)])))
    for part in (
        "3 missing values in 'ratio'",
        "never changes in 'flat'",
        "3 repeated rows",
        "rare (11 rows",
    ):
        assert part in text
    assert "1 anomalous row with the same features" in text


def test_rows_keep_their_origin_when_unlabelled_ones_are_dropped(plant, tmp_path):
    frame = plant.assign(label=plant["label"].mask(plant.index.isin([1, 31])))
    parts = {"a.csv": frame[:30], "b.csv": frame[30:]}
    for name, part in parts.items():
        part.to_csv(tmp_path / name, index=False)
    data = load_dataset(DataSpec(files=[str(tmp_path / name) for name in parts]))
    origin = data.origin(np.arange(58))
    assert [parts[file]["power"].iloc[row - 1] for file, row in origin.to_numpy()] == list(
        data.frame["power"]
    )
    assert "2 rows without a label" in findings(data)
    assert "file" not in data.features


def test_injected_anomalies_are_marked_and_can_be_detected():
    from sklearn.metrics import roc_auc_score

    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(1000, 1)) + random.normal(0, 0.3, (1000, 4))).add_prefix("x")
    data = dataset(frame, inject=0.1)
    assert data.anomalous.tolist() == [False] * 1000 + [True] * 100
    assert "Generated anomalies: 100 rows" in data.generated
    assert data.origin([0, 1000])["file"].tolist() == ["table", "generated from table"]
    pd.testing.assert_frame_equal(data.frame[data.features][:1000], frame)
    pd.testing.assert_frame_equal(data.frame, dataset(frame, inject=0.1).frame)
    assert roc_auc_score(data.anomalous, data.frame[data.features].std(axis=1)) > 0.9


def test_the_fingerprint_follows_content_not_names(tmp_path):
    def of(name, text):
        (tmp_path / name).write_text(text)
        return fingerprint(DataSpec(files=[str(tmp_path / name)]))

    assert of("a.csv", "x\n1\n") == of("b.csv", "x\n1\n") != of("a.csv", "x\n22\n")


def test_a_spec_survives_toml():
    spec = DataSpec(files=["a"], separator="tab", header_row=0, normal=[0, "", False], kinds={"a.b": "time"})
    assert DataSpec.parse(tomllib.loads(tomli_w.dumps(spec.model_dump(exclude_none=True)))) == spec
    with pytest.raises(LadError, match="one of files, dataset and scenario"):
        DataSpec.parse({"files": ["a"], "dataset": "solar"})
