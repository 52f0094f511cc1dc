import numpy as np
import pandas as pd
import pytest

from lad_core.data import catalogue
from lad_core.data.dataset import load_dataset
from lad_core.data.spec import DataSpec
from lad_core.files import checksum
from lad_core.reading.table import read_table


@pytest.mark.parametrize(
    ("pattern", "options"),
    [
        ("nsl-kdd/KDDTest+.txt", {"header": None}),
        ("nsl-kdd/field-names.csv", {"header": None}),
        ("unsw-nb15/*.csv", {}),
        ("skab/valve1/*.csv", {"sep": ";"}),
        ("events/*.csv", {}),
        ("series/*.csv", {}),
    ],
)
def test_text_files_agree_with_pandas_told_how_to_read_them(pattern, options, shared):
    paths = list((shared / "data").glob(pattern))
    assert paths
    for path in paths:
        expected = pd.read_csv(path, **options)
        frame = read_table([path]).frame
        assert frame.shape == expected.shape
        np.testing.assert_array_equal(frame.select_dtypes("number"), expected.select_dtypes("number"))


def test_adbench_needs_no_label_and_keeps_every_feature(shared):
    for entry in (entry for entry in catalogue.ENTRIES if "ADBench" in entry.title):
        path = shared / "data" / "adbench" / entry.files[0].name
        data, arrays = load_dataset(DataSpec(files=[str(path)])), np.load(path)
        assert checksum(path) == entry.files[0].sha256
        assert np.array_equal(data.frame[data.features], arrays["X"])
        assert np.array_equal(data.anomalous, arrays["y"])


def test_nsl_kdd_gets_its_names_and_never_uses_the_difficulty(shared):
    folder = shared / "data" / "nsl-kdd"
    spec = DataSpec(files=[str(folder / "KDDTrain+.txt"), str(folder / "KDDTest+.txt")], label=41)
    data = load_dataset(spec)
    assert data.features == pd.read_csv(folder / "field-names.csv", header=None)[0].tolist()
    assert (len(data.frame), (~data.anomalous).sum()) == (148_517, 77_054)
    assert data.frame["attack_family"].nunique() == 5
    assert catalogue.table1_name(spec) == "NSL-KDD"
    assert catalogue.table1_name(DataSpec(files=spec.files[1:])) is None


def test_unsw_uses_neither_id_nor_attack_cat(shared):
    spec = DataSpec(files=[str(path) for path in (shared / "data" / "unsw-nb15").iterdir()], label="label")
    assert set(load_dataset(spec).left_out) == {"id", "attack_cat"}
    assert catalogue.table1_name(spec) == "UNSW"


def test_skab_uses_only_its_sensors(shared):
    data = load_dataset(DataSpec(files=[str(shared / "data" / "skab" / "valve1" / "0.csv")]))
    assert (data.label, data.time, set(data.left_out)) == ("anomaly", "datetime", {"datetime", "changepoint"})
