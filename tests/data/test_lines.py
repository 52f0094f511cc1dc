import math

import pytest

from lad_core.errors import LadError
from lad_core.reading.lines import Lines
from lad_core.reading.options import ReadOptions


def typed(text, first=2, **options):
    lines = Lines(text.splitlines(keepends=True), ReadOptions(**options))
    while lines.gather() and len(lines.gathered) < first:
        pass
    table = lines.table()
    return list(table.frame), list(lines.typed(table, list(table.frame)))


@pytest.mark.parametrize("above", ["", "sep=;\n"])
@pytest.mark.parametrize("dates", ["%Y-%m-%d %H:%M", "%d.%m.%Y %H:%M", "%Y-%m-%dT%H:%M:%SZ"])
def test_every_row_is_typed_like_the_first(plant, dates, above):
    text = above + plant.to_csv(index=False, sep=";", decimal=",", date_format=dates)
    expected = plant.assign(time=[time.timestamp() for time in plant["time"]])
    assert typed(text, 10) == (list(plant), expected.to_numpy().tolist())


def test_gaps_repeated_headers_and_a_wanted_kind():
    names, rows = typed(
        "at,x,mode\n1700000000000,1,on\n\nat,x,mode\n1700000001500,2,off\n,?,NA\n", kinds={"at": "time"}
    )
    assert (names, rows[:2]) == (["at", "x", "mode"], [[1.7e9, 1, "on"], [1.7e9 + 1.5, 2, "off"]])
    assert [*map(math.isnan, rows[2][:2]), rows[2][2]] == [True, True, None]


def test_no_line_is_read_before_it_is_asked_for():
    source = iter(["1,2\n", "3,4\n", "5,6\n"])
    lines = Lines(source, ReadOptions())
    lines.gather()
    rows = lines.typed(lines.table(), ["column 1"])
    assert [next(rows), next(rows), next(source)] == [[2], [4], "5,6\n"]


def test_a_doubtful_number_is_refused_with_its_row():
    with pytest.raises(LadError, match="Row 3: The value '1,234'"):
        typed("a\tb\n1\t2\n3\t4\n1,234\t5\n")


def test_a_row_of_totals_has_no_values():
    assert math.isnan(typed("n,x\n1,2.5\n2,3.5\nTotal,6\n")[1][2][1])
    assert typed("kind,x\nmean,2\nmax,3\nmean,6\n")[1][2] == ["mean", 6]
