"""Files as other tools save them: R, Weka, MATLAB, Spark, spreadsheets and pyCLAD."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from click.testing import CliRunner
from pyarrow import parquet
from scipy.io import savemat

from lad_core import limits
from lad_core.cli import main
from lad_core.data.dataset import load_dataset
from lad_core.data.spec import DataSpec
from lad_core.errors import LadError
from lad_core.reading import delimited
from lad_core.reading.options import ReadOptions
from lad_core.reading.table import read_table
from lad_core.scenarios.maker import Maker
from lad_core.scenarios.spec import ScenarioSpec


@pytest.fixture
def save(tmp_path):
    def save(texts):
        for name, text in texts.items():
            (tmp_path / name).write_text(text)
        return [str(tmp_path / name) for name in texts]

    return save


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize(("cell", "value"), [("€{}", 1.5), ("−{}", -1.5), ("{} °C", 1.5), ("{}\u202f%", 1.5)])
def test_a_few_signs_are_enough_to_read_unicode_as_unicode(cell, value, encoding, read):
    text = "site,x\n" + f"North,{cell.format(1.5)}\n" * 40
    assert read(text.encode(encoding)).frame["x"].tolist() == [value] * 40


def test_control_characters_and_a_wrong_encoding(read):
    assert read("site,x\nHall\x011,2\n").frame["site"].tolist() == ["Hall\x011"]
    for encoding in ("utf-8", "klingon"):
        with pytest.raises(LadError, match=f"not a table in {encoding}"):
            read("größe,x\n1,2\n".encode("cp1252"), encoding=encoding)


def test_numbers_typed_as_text_in_a_sheet(tmp_path):
    def sheet(options=None, **columns):
        pd.DataFrame(columns).to_excel(tmp_path / "t.xlsx", index=False)
        return read_table([tmp_path / "t.xlsx"], ReadOptions.parse(options or {})).frame.to_dict("list")

    stored, typed = [19.89, 1.234, 20.5], ["4,450", "4,049", "5,930"]
    with pytest.raises(LadError, match="'4,450' may hold"):
        sheet(temp=stored, flow=typed)
    expected = {"temp": stored, "flow": [4.45, 4.049, 5.93]}
    assert sheet({"decimal": ","}, temp=stored, flow=typed) == expected
    assert sheet(temp=["19,89", *stored[1:]], flow=typed) == expected
    assert sheet(temp=["19,89", *stored[1:]], flow=[4.45, "4.049", "5.93"]) == expected


@pytest.mark.parametrize(
    "text",
    [
        '"flow","state"\n"1",2.5,0\n"2",3.5,0\n"7",6,1\n',
        '"flow" "state"\n"a" 2.5 0\n"b" 3.5 0\n"c" 6 1\n',
        "flow state\n1 2.5 0\n2 3.5 0\n3 6 1\n",
        "flow\tstate\nx\t2.5\t0\ny\t3.5\t0\nz\t6\t1\n",
        '"flow";"state"\n"1";2,5;0\n"2";3,5;0\n"3";6;1\n',
        "0,1\nflow,state\n2.5,0\n3.5,0\n6,1\n",
        "Log\n101;205\nflow;state\nl/s;-\n2,5;0\n3,5;0\n6;1\n",
    ],
)
def test_row_names_and_numbers_above_the_names(text, read):
    frame = read(text).frame.drop(columns="row name", errors="ignore")
    assert frame.to_dict("list") == {"flow": [2.5, 3.5, 6], "state": [0, 0, 1]}


def test_codes_that_look_like_times_are_categories(read):
    def column(cells):
        found = read("at,x\n" + "".join(f"{cell},1.5\n" for cell in cells)).columns[0]
        return found.kind, found.missing

    assert column(["0:01", "8:00", "2:01"] * 30 + ["80:21"]) == ("category", 0)
    assert column([f"{hour}:00" for hour in range(24)] * 4 + ["80:21"]) == ("time", 1)


ARFF = """% A pump, at 5% load
@RELATION 'a pump'
@ATTRIBUTE 'flow rate'\tREAL
@attribute mode{low,'very high' , "it's off"} % as set
@attribute note string
@attribute at date "dd.MM.yyyy'T'HH:mm"
@data
"""


@pytest.mark.parametrize(
    "rows",
    [
        "0,low,'a, b',01.02.2024T10:00\n?,'very high',?,?\n2.5,\"it's off\",größe,02.02.2024T10:00",
        "0 low 'a, b' 01.02.2024T10:00 {3}\n\n%\n?\t'very high'\t?\t?\n"
        "2.5 , 'it\\'s off', größe,02.02.2024T10:00,",
        "{2 'a, b',3 01.02.2024T10:00}, {2}\n{0 ?, 1 'very high'}\n"
        '{0 2.5,1 "it\'s off",2 größe,3 02.02.2024T10:00}',
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
def test_arff_as_weka_reads_it(rows, encoding, read):
    frame = read((ARFF + rows).encode(encoding), "t.arff").frame
    assert list(frame) == ["flow rate", "mode", "note", "at"]
    assert frame.iloc[0].tolist() == [0, "low", "a, b", pd.Timestamp("2024-02-01 10:00")]
    assert frame.iloc[1].isna().tolist() == [True, False, True, True]
    assert frame.iloc[2].tolist() == [2.5, "it's off", "größe", pd.Timestamp("2024-02-02 10:00")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (ARFF + "1,low,a,?,5", "Line 8 has 5 values for 4"),
        (ARFF + "1,low", "Line 8 has 2 values"),
        (ARFF + "{4 1}", "Line 8 does not pair"),
        (ARFF, "no rows"),
        ("@attribute bag relational\n", "type 'relational'"),
        ("a,b\n1,2\n", "not ARFF"),
    ],
)
def test_broken_arff_is_refused_with_its_line(text, cause, read):
    with pytest.raises(LadError, match=cause):
        read(text, "t.arff")


def test_nested_columns_are_spread_and_a_stored_index_is_no_feature(plant, tmp_path):
    path = tmp_path / "t.parquet"
    nested = {"s": [{"x": 1.5, "in": {"y": 2}}, None], "v": [[1.0, 2.0], [3.0, 4.0]]}
    parquet.write_table(pa.table(nested), path)
    assert {c.name: c.mean for c in read_table([path]).columns} == {
        "s.x": 1.5,
        "s.in.y": 2,
        "v.0": 2,
        "v.1": 3,
    }

    plant.set_index(["time", "ratio"]).to_parquet(path)
    data = load_dataset(DataSpec(files=[str(path)]))
    assert (data.features, data.time) == (["site", "power"], "time")


@pytest.mark.parametrize("wrap", [lambda variables: variables, lambda variables: {"data": variables}])
def test_matlab_labels_in_cells(wrap, tmp_path):
    labels = np.array(["normal", "fault", ""], object)
    savemat(tmp_path / "t.mat", wrap({"X": np.eye(3), "y": labels}))
    assert read_table([tmp_path / "t.mat"]).frame["y"].dropna().tolist() == ["normal", "fault"]


def test_labels_in_files_of_their_own(save):
    texts = {"b-labels.txt": "1\n0\n0\n", "a.txt": "0.1,0.5\n0.2,0.4\n0.9,0.1\n", "a-labels.txt": "0\n0\n1\n"}
    data = load_dataset(DataSpec(files=save(texts | {"b.txt": "0.7,0.3\n0.3,0.3\n0.4,0.2\n"})))
    assert data.frame["column 0"][data.anomalous].tolist() == [0.9, 0.7]
    assert [source.name for source in data.sources] == ["a.txt", "b.txt"]

    one = {"flow.csv": "flow\n1.5\n2.5\n", "labels.csv": "state\nok\nleak\n"}
    assert read_table(save(one)).frame.to_dict("list") == {"flow": [1.5, 2.5], "state": ["ok", "leak"]}
    with pytest.raises(LadError, match="fit both"):
        read_table(save({"a.txt": texts["a.txt"], "b.txt": texts["a.txt"], "y.txt": "0\n1\n0\n"}))
    with pytest.raises(LadError, match=r"y\.txt: .* has its 2 rows"):
        read_table(save({"a.txt": texts["a.txt"], "y.txt": "0\n1\n"}))


@pytest.mark.parametrize("order", [1, -1])
def test_a_file_without_the_label_stacks_and_is_normal_only_if_the_user_says_so(order, save):
    paths = save(
        {"healthy.csv": "flow;heat\n1.5;20.5\n", "faulty.csv": "flow;heat;anomaly\n2;21;0\n6;30.5;1\n"}
    )
    unsaid, said = (load_dataset(DataSpec(files=paths[::order], normal=normal)) for normal in (None, [0, ""]))
    assert "Left out 1 row without a label" in " ".join(finding.text for finding in unsaid.findings)
    assert sorted(unsaid.frame["flow"][~unsaid.anomalous]) == [2]
    assert sorted(said.frame["flow"][~said.anomalous]) == [1.5, 2]


def test_pyclads_task_columns(plant, save):
    split = np.where(plant["label"] | (plant.index % 5 == 0), "test", "train")
    tasks = {"task_id": plant.index // 30, "task_name": np.repeat(["mon", "tue"], 30), "task_split": split}
    frame = plant[["label", "power", "ratio"]].assign(**tasks)
    whole, part = save(
        {"t.csv": frame.to_csv(index=False), "p.csv": frame.iloc[:, [0, 1, 5]].to_csv(index=False)}
    )
    made = Maker(DataSpec(scenario=whole)).scenario(ScenarioSpec(), 0)
    assert (made.names, list(made.values)) == (["mon", "tue"], ["power", "ratio"])
    assert load_dataset(DataSpec(files=[whole])).features == ["power", "ratio"]
    assert load_dataset(DataSpec(files=[part])).features == ["power"]


@pytest.mark.parametrize(("limit", "words"), [("MAX_FILE_BYTES", "GB a file"), ("MAX_ROWS", "100 rows")])
@pytest.mark.parametrize(
    "command",
    [
        "inspect t.csv",
        "stream t.csv --detector ilof",
        "run spec.toml --out run",
        "scenario spec.toml --out s.csv",
    ],
)
def test_a_file_past_a_limit_is_refused_before_it_is_parsed(
    command, limit, words, save, tmp_path, monkeypatch
):
    save({"t.csv": "x,label\n" + "1.5,0\n2.5,1\n" * 500, "spec.toml": '[data]\nfiles = ["t.csv"]'})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(limits, limit, 100)
    monkeypatch.delattr(delimited, "_read_columns")
    if limit == "MAX_FILE_BYTES":
        monkeypatch.delattr("lad_core.data.dataset.checksum")
    failed = CliRunner().invoke(main, command.split())
    assert failed.exit_code == 1
    assert "t.csv" in failed.stderr
    assert words in failed.stderr
