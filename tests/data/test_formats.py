import gzip
import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.io import savemat

from lad_core import limits
from lad_core.cli import main
from lad_core.errors import LadError
from lad_core.reading.options import ReadOptions
from lad_core.reading.table import read_table, table_from_frame

WRITERS = {
    "t.CSV": lambda f, path: f.to_csv(path, index=False),
    "t.csv.gz": lambda f, path: f.to_csv(path, index=False),
    "t.csv.zip": lambda f, path: f.to_csv(path, index=False),
    "t.csv.tar": lambda f, path: f.to_csv(path, index=False),
    "t.csv.tar.xz": lambda f, path: f.to_csv(path, index=False),
    "t.tsv.bz2": lambda f, path: f.to_csv(path, index=False, sep="\t"),
    "t.parquet": lambda f, path: f.set_axis(f.index * 3 % 61).to_parquet(path),
    "t.feather": lambda f, path: f.to_feather(path),
    "t.xlsx": lambda f, path: f.to_excel(path, index=False, startrow=2, startcol=1),
    "t.jsonl": lambda f, path: f.to_json(path, orient="records", lines=True, date_format="iso"),
    "t.json": lambda f, path: f.to_json(path, orient="records", date_format="iso"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_the_same_table(name, plant, tmp_path, assert_same):
    WRITERS[name](plant, tmp_path / name)
    assert_same(read_table([tmp_path / name]), plant)


@pytest.mark.parametrize("name", [name for name in WRITERS if name not in ("t.CSV", "t.csv.tar")])
def test_a_truncated_file_is_refused(name, plant, tmp_path):
    path = tmp_path / name
    WRITERS[name](plant, path)
    path.write_bytes(path.read_bytes()[:-45])
    with pytest.raises(LadError, match=name):
        read_table([path])


def test_matrices_with_labels(tmp_path, assert_same):
    x, y = np.random.default_rng(0).normal(size=(9, 2)), np.arange(9) % 2
    expected = pd.DataFrame({"x0": x[:, 0], "x1": x[:, 1], "y": y})
    np.savez(tmp_path / "t.npz", y=y, X=x)
    savemat(tmp_path / "t.mat", {"X": x, "y": y[:, None]})
    np.save(tmp_path / "t.npy", x.astype(">f8"))
    assert_same(read_table([tmp_path / "t.npz"]), expected)
    assert_same(read_table([tmp_path / "t.mat"]), expected)
    assert_same(read_table([tmp_path / "t.npy"]), expected[["x0", "x1"]])

    np.savez(tmp_path / "t.npz", X=x, y=y[:5])
    with pytest.raises(LadError, match="9 rows but y has 5"):
        read_table([tmp_path / "t.npz"])


class Trap:
    def __reduce__(self):
        return pytest.exit, ("a file was unpickled",)


@pytest.mark.parametrize(("name", "save"), [("t.npy", np.save), ("t.npz", np.savez)])
def test_pickled_arrays_are_refused_unopened(name, save, tmp_path):
    save(tmp_path / name, np.array([[Trap(), 1]], dtype=object))
    with pytest.raises(LadError, match="pickled"):
        read_table([tmp_path / name])


def test_the_sheet_with_the_table_is_found_and_another_can_be_chosen(plant, tmp_path, assert_same):
    path = tmp_path / "t.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"note": ["see the next sheet"]}).to_excel(book, sheet_name="About", index=False)
        plant.to_excel(book, sheet_name="January", index=False)
        plant[:7].to_excel(book, sheet_name="February", index=False)
    assert_same(read_table([path]), plant)
    assert "only 'January' is read" in read_table([path]).notes[0]
    for sheet in ("February", 2):
        assert_same(read_table([path], ReadOptions(sheet=sheet, decimal=",")), plant[:7])
    with pytest.raises(LadError, match="no sheet 'March'"):
        read_table([path], ReadOptions(sheet="March"))


def test_the_tables_in_an_archive_stack(read):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in {
            "a.csv": "x\n1\n",
            "b.csv": "x\n2\n",
            "README.txt": "Hi",
            "__MACOSX/._a.csv": "",
        }.items():
            archive.writestr(name, text)
    assert read(content.getvalue(), "t.zip").frame.to_dict("list") == {
        "x": [1, 2],
        "file": ["a.csv", "b.csv"],
    }


@pytest.mark.parametrize(
    ("limit", "word"), [("MAX_ROWS", "rows"), ("MAX_COLUMNS", "columns"), ("MAX_CELLS", "cells")]
)
@pytest.mark.parametrize("name", ["t.CSV", "t.parquet", "t.xlsx", "t.jsonl"])
def test_limits_on_the_shape(limit, word, name, plant, tmp_path, monkeypatch):
    WRITERS[name](plant, tmp_path / name)
    monkeypatch.setattr(limits, limit, 4)
    with pytest.raises(LadError, match=f"limit of 4 {word}"):
        read_table([tmp_path / name])


def test_the_size_limit_holds_for_what_is_unpacked(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 1000)
    with pytest.raises(LadError, match="unpacked"):
        read(gzip.compress(b"1,2\n" * 1000), "t.csv.gz")


def test_a_dataframe_is_typed_like_a_file_and_left_untouched():
    frame = pd.DataFrame(
        {
            0: pd.array([1, None, 3], "Int64"),
            "x": [1.0, np.inf, 2.0],
            "mixed": [1, "a", None],
            "text": list("123"),
        },
        index=pd.date_range("2024-01-01", periods=3),
    )
    before = frame.copy()
    assert [(c.name, c.kind, c.missing) for c in table_from_frame(frame).columns] == [
        ("0", "number", 1),
        ("x", "number", 1),
        ("mixed", "category", 1),
        ("text", "number", 0),
        ("time", "time", 0),
    ]
    pd.testing.assert_frame_equal(frame, before)


def test_inspect(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("at;x;site\n2024-01-01;1,5;a\n2024-01-02;;b\n2024-01-03;2,5;a\n")
    assert json.loads(CliRunner().invoke(main, ["inspect", str(path), "--json"]).stdout) == {
        "rows": 3,
        "columns": [
            {"name": "at", "kind": "time", "missing": 0, "mean": None},
            {"name": "x", "kind": "number", "missing": 1, "mean": 2},
            {"name": "site", "kind": "category", "missing": 0, "mean": None},
        ],
    }
    assert "semicolons, decimal comma" in CliRunner().invoke(main, ["inspect", str(path)]).stdout
    failed = CliRunner().invoke(main, ["inspect", str(tmp_path / "none.csv")])
    assert (failed.exit_code, "There is no file" in failed.stderr) == (1, True)


def test_heavy_libraries_are_imported_only_when_needed(plant, tmp_path):
    plant.to_parquet(tmp_path / "t.parquet")
    script = """
import sys
import lad_core.data.catalogue
assert "pandas" not in sys.modules
from lad_core.data.dataset import DataSpec, load_dataset
load_dataset(DataSpec(files=["t.parquet"]))
assert not {"scipy", "sklearn"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 0
