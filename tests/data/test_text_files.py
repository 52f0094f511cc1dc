import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lad_core.errors import LadError
from lad_core.reading import delimited
from lad_core.reading.options import ReadOptions
from lad_core.reading.table import read_table


def as_csv(frame, **options):
    return frame.to_csv(index=False, **options)


def with_line(frame, place, line):
    lines = as_csv(frame).splitlines()
    return "\n".join([*lines[:place], line, *lines[place:]])


def grouped(frame, marks):
    power = frame["power"].map(lambda value: f"{value:,.2f}".translate(str.maketrans(",.", marks)))
    return as_csv(frame.assign(power=power), sep=";", decimal=marks[1])


SAVED_AS = {
    "clean": as_csv,
    "semicolons and decimal commas": lambda f: as_csv(f, sep=";", decimal=","),
    "quoted decimal commas": lambda f: as_csv(f, decimal=","),
    "tabs": lambda f: as_csv(f, sep="\t"),
    "bars": lambda f: as_csv(f, sep="|"),
    "spaces": lambda f: as_csv(f, sep=" "),
    "all quoted": lambda f: as_csv(f, quoting=csv.QUOTE_ALL),
    "space after the separator": lambda f: as_csv(f, sep="|", quoting=csv.QUOTE_ALL).replace("|", ", "),
    "byte-order mark": lambda f: as_csv(f).encode("utf-8-sig"),
    "UTF-16": lambda f: as_csv(f, sep="\t", lineterminator="\r\n").encode("utf-16"),
    "Windows-1252": lambda f: as_csv(f).encode("cp1252"),
    "CRLF": lambda f: as_csv(f, lineterminator="\r\n"),
    "CR": lambda f: as_csv(f, lineterminator="\r"),
    "blank rows": lambda f: "\n\n" + with_line(f, 3, "\n  \n,,,,") + "\n\n",
    "title": lambda f: "Plant export, week 2\n\n" + as_csv(f),
    "padded title": lambda f: "Plant export,,,,\nRows:,60,,,\n" + as_csv(f),
    "declared separator": lambda f: "sep=;\n" + as_csv(f, sep=";"),
    "group names": lambda f: "When,Where,Output,Output,Truth\n" + as_csv(f),
    "units": lambda f: with_line(f, 1, ",,kW,%,-"),
    "repeated header": lambda f: with_line(f, 20, ",".join(f.columns)),
    "comment": lambda f: with_line(f, 20, "# logger restarted, 3 times"),
    "totals": lambda f: as_csv(f) + "Total,,1,2,3\n",
    "unnamed totals": lambda f: as_csv(f) + f",,{f['power'].sum():.2f},,\n",
    "trailing separator": lambda f: as_csv(f, lineterminator=",\n"),
    "thousands commas": lambda f: grouped(f, ",."),
    "thousands points": lambda f: grouped(f, ".,"),
    "thousands spaces": lambda f: grouped(f, "\xa0,"),
    "units in the cells": lambda f: as_csv(f.assign(power=f["power"].astype(str) + " kW")),
    "true and false": lambda f: as_csv(f.assign(label=f["label"] == 1)),
    "day first": lambda f: as_csv(f, date_format="%d/%m/%Y %H:%M"),
    "month first": lambda f: as_csv(f, date_format="%m/%d/%y %I:%M %p"),
    "month names": lambda f: as_csv(f, date_format="%d %b %Y %H:%M"),
    "time zone": lambda f: as_csv(f.assign(time=f["time"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"))),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_ordinary_ways_of_saving_give_the_same_table(way, plant, read, assert_same):
    assert_same(read(SAVED_AS[way](plant)), plant)


@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ","}])
def test_a_file_without_a_header_keeps_its_first_row(options, plant, read, assert_same):
    table = read(as_csv(plant, header=False, **options))
    assert_same(table, plant.set_axis([f"column {i}" for i in range(5)], axis=1))


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("x,fault\n1.5,ok\n2.5,fault\n3.5,fault\n", ["x", "fault"], 3),
        ("0,1,2\n0.5,0.7,0.1\n0.2,0.4,0.9\n", ["0", "1", "2"], 2),
        ("0,1,label\n5,7,1\n2,4,0\n", ["0", "1", "label"], 2),
        ("site,2019,2020\na,5,7\nb,2,9\n", ["site", "2019", "2020"], 2),
        ("# a,b\n1.5,2\n3,4\n", ["a", "b"], 2),
        ("a,b\n1,2\n", ["a", "b"], 1),
        ("x,y,z\nmetres,seconds,volts\n1,2,3\n3,4,7\n", ["x", "y", "z"], 2),
        ("x,y\nm,kg\n1,2\n3,4\n", ["x", "y"], 2),
        ("Site,North\nOperator,Jo\ntime,value\n2024-01-01,2\n2024-01-02,3\n", ["time", "value"], 2),
        ("x,site\nERR,north\n1,north\n2,south\n3,north\n4,north\n", ["x", "site"], 5),
        ("name,colour\napple,red\npear,green\nplum,red\n", ["name", "colour"], 3),
        ("value\n1,5\n2,25\n3\n4,5\n", ["value"], 4),
        ("time\n2024-01-01 10:00\n2024-01-01 11:00\n", ["time"], 2),
        ("1.5,ERR,2.5\n1.1,2.2,3.3\n4.4,5.5,6.6\n", ["column 0", "column 1", "column 2"], 3),
        ("1.5,,\n1.1,2.2,3.3\n4.4,5.5,6.6\n", ["column 0", "column 1", "column 2"], 3),
        ("Log,,\n1.1,2.2,3.3\n4.4,5.5,6.6\n", ["column 0", "column 1", "column 2"], 2),
        ("  1.5   2.5\n 10.5  -3.0\n", ["column 0", "column 1"], 2),
        ("a,a,a (2),,=1+1,![x](y)\n1,5,2,7,3,9\n", ["a", "a (3)", "a (2)", "column 3", "=1+1", "![x](y)"], 1),
    ],
)
def test_the_header_is_told_from_the_data(text, names, rows, read):
    frame = read(text).frame
    assert (list(frame.columns), len(frame)) == (names, rows)


def test_gaps_and_stray_words_leave_a_column_numeric(read):
    cells = [*map(str, range(1, 21)), "", "NA", "?", "inf", "-Infinity", "broken"]
    table = read("n,x\n" + "".join(f"7,{cell}\n" for cell in cells))
    column = table.columns[1]
    assert (column.kind, column.missing, column.mean) == ("number", 6, 10.5)
    assert "1 cell without a number ('broken')" in table.notes[0]
    assert "2 infinite values" in table.notes[1]


def test_none_and_a_dash_are_categories(read):
    table = read("x,fault\n1,None\n2,-\n3, leak \n4,\n")
    assert list(table.frame["fault"].cat.categories) == ["-", "None", "leak"]
    assert table.columns[1].missing == 1


def test_text_late_in_a_large_file_keeps_the_earlier_cells(read, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 4096)
    table = read("x,code\n" + "1.5,007\n" * 3000 + "2.5,B12\n" * 3000)
    assert table.frame["code"].value_counts().to_dict() == {"007": 3000, "B12": 3000}
    assert table.columns[0].mean == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        (" \n\n", "is empty"),
        ("a,b\n", "no rows"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n9,8,7\n", "Row 3 .* has 2 values"),
        ("a,b\n1,5,2,5\n3,5,4,5\n5,5,1,5\n", "columns but the rows"),
        ('a,b\n"1,234",5\n987,6\n', "'1,234' may hold"),
        ("a;b\n1.234;5\n987;6\n", "'1.234' may hold"),
        ('a,b,c\n1,2,x\n3,4,"y\n5,6,z\n7,8,z\n', "not closed"),
        (bytes(range(256)) * 4, "not a table"),
    ],
)
def test_what_is_unclear_or_broken_is_refused_with_its_cause(text, cause, read):
    with pytest.raises(LadError, match=cause):
        read(text)


def test_very_long_rows_are_read(read):
    assert read(("1." + "5" * 2000 + ",") * 99 + "2\n").frame.shape == (1, 100)


def test_options_overrule_the_guesses(read):
    assert read("a;b\n1.234;5\n987;6\n", decimal=",").frame["a"].tolist() == [1234, 987]
    assert read("a;b\n1.234;5\n987;6\n", decimal=".").frame["a"].tolist() == [1.234, 987]
    assert list(read("10,20\n1,5\n", header_row=1).frame.columns) == ["10", "20"]
    assert len(read("a,b\n1,5\n", header_row=0).frame) == 2
    assert read("a:b\n1:5\n", separator=":").frame.shape == (1, 2)
    assert read("a,b\n007,5\n", kinds={"a": "category"}).frame["a"].tolist() == ["007"]
    assert read("a,b\n45292.5,5\n", kinds={"a": "time"}).frame["a"][0] == pd.Timestamp("2024-01-01 12:00")
    assert read("a,b\n86400,5\n0,6\n", kinds={"a": "time"}).frame["a"][0] == pd.Timestamp("1970-01-02")
    assert read("город,b\nШиф,5\n".encode("cp1251"), encoding="cp1251").frame["город"][0] == "Шиф"


def test_dates_that_fit_both_orders_are_announced(read):
    text = "day,x\n01/02/2024,1\n02/02/2024,2\n"
    assert "day first" in read(text).notes[0]
    assert read(text).frame["day"][0] == pd.Timestamp("2024-02-01")
    assert read(text, day_first=False).frame["day"][0] == pd.Timestamp("2024-01-02")


def test_files_stack_by_column_name_and_name_their_rows(plant, tmp_path, assert_same):
    paths = [tmp_path / "a.csv", tmp_path / "b.csv", tmp_path / "c.parquet"]
    plant[:10].to_csv(paths[0], index=False, sep=";", decimal=",")
    plant[10:30].iloc[:, ::-1].rename(columns=str.upper).to_csv(paths[1], index=False)
    plant[30:].to_parquet(paths[2])
    assert_same(read_table(paths), plant.assign(file=["a.csv"] * 10 + ["b.csv"] * 20 + ["c.parquet"] * 30))

    plant.drop(columns="ratio").to_csv(paths[1], index=False)
    with pytest.raises(LadError, match=r"b\.csv: Its columns differ .* 'ratio'"):
        read_table(paths)


numbers = st.floats(allow_nan=False, allow_infinity=False)


@given(
    rows=st.lists(st.tuples(numbers, numbers, st.integers(-(10**9), 10**9)), min_size=1, max_size=20),
    dialect=st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("\t", ","), (" ", ".")]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_every_float_comes_back_exactly(rows, dialect, encoding, tmp_path_factory):
    frame = pd.DataFrame([(0.5, 0.25, 1), *rows], columns=["größe", "speed", "count"])
    path = tmp_path_factory.mktemp("floats") / "t.csv"
    frame.to_csv(path, index=False, sep=dialect[0], decimal=dialect[1], encoding=encoding)
    table = read_table([path])
    assert list(table.frame.columns) == list(frame.columns)
    np.testing.assert_array_equal(table.frame.to_numpy(), frame.to_numpy())


@given(st.text(alphabet='01a,;.\t "\n-', max_size=40))
def test_any_text_gives_a_table_or_a_planned_refusal(tmp_path_factory, text):
    path = tmp_path_factory.mktemp("text") / "t.csv"
    path.write_text(text)
    try:
        frame = read_table([path], ReadOptions()).frame
    except LadError as error:
        assert "damaged" not in str(error)
    else:
        assert frame.columns.is_unique
        assert 0 < len(frame) <= len(text.splitlines())


def test_accounting_negatives_are_negative(tmp_path):
    (tmp_path / "books.csv").write_text("a;b\n(0,31);1\n2,5-;2\n4,25;3\n")
    assert read_table([tmp_path / "books.csv"]).frame["a"].tolist() == [-0.31, -2.5, 4.25]
