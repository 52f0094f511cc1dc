import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import readings

from lad_core.data import catalogue, dataset
from lad_core.data.dataset import load_dataset, make_dataset, read_traits, require_anomalies
from lad_core.data.lengths import seconds_in
from lad_core.data.series import make_series
from lad_core.data.spec import DataSpec
from lad_core.errors import LadError
from lad_core.reading.table import table_from_frame
from lad_core.scenarios import BlockParams
from lad_core.scenarios.grouping import Rows, blocks

HOURS = pd.date_range("2024-01-01", periods=48, freq="h")
UNIX = 1_704_067_200 + 3_600 * np.arange(48)  # the same hours, in UTC
LEVEL = np.random.default_rng(0).normal(size=48)


def data_of(frame, **keys):
    spec = DataSpec(**keys)
    return make_dataset(table_from_frame(pd.DataFrame(frame), spec), spec)


def series_of(frame, **keys):
    return make_series(data_of(frame, **keys))


def stacked(folder, *frames, **keys):
    paths = [folder / f"{name}.csv" for name in "abc"[: len(frames)]]
    for path, frame in zip(paths, frames, strict=True):
        pd.DataFrame(frame).to_csv(path, index=False)
    return DataSpec(files=[str(path) for path in paths], **keys)


@pytest.mark.parametrize(
    ("name", "written", "zone"),
    [
        ("when", HOURS, None),
        ("when", HOURS.strftime("%d.%m.%Y %H:%M"), None),
        ("when", HOURS.tz_localize("UTC").tz_convert("Asia/Tokyo"), "UTC"),
        ("when", (HOURS + pd.Timedelta("2h")).strftime("%Y-%m-%dT%H:%M:%S+02:00"), "UTC"),
        ("when", HOURS.strftime("%Y-%m-%dT%H:%M:%SZ"), "UTC"),
        *(("ts", UNIX * 1000**power, "UTC") for power in range(4)),
        ("date", 45_292 + np.arange(48) / 24, None),
    ],
)
def test_dates_in_any_form_give_the_same_times(name, written, zone):
    series = series_of({name: written[::-1], "level": LEVEL[::-1]})
    assert (series.clock, series.zone, list(series.values)) == ("dates", zone, ["level"])
    np.testing.assert_allclose(series.roles["time"], UNIX, rtol=0, atol=1e-5)
    assert series.times().dt.round("ms").tolist() == HOURS.tolist()
    assert series.values["level"].tolist() == LEVEL.tolist()
    assert "not in order" in series.notes[0]


def test_a_time_of_day_completes_its_date_and_alone_runs_past_midnight():
    times = pd.date_range("2024-01-13 20:00", periods=400, freq="10min")
    frame = pd.DataFrame(
        {"Time": times.strftime("%H:%M"), "Date": times.strftime("%d/%m/%Y"), "x": np.resize(LEVEL, 400)}
    )
    assert series_of(frame.sample(frac=1, random_state=0)).times().tolist() == times.tolist()
    alone = series_of(frame.drop(columns="Date"))
    assert (set(np.diff(alone.roles["time"])), alone.notes) == ({600}, [])


def test_days_written_as_digits_are_dates():
    days = pd.date_range("2024-01-20", periods=48)
    assert series_of({"date": days.strftime("%Y%m%d").astype(int), "x": LEVEL}).times().tolist() == list(days)


@pytest.mark.parametrize(
    ("name", "steps", "keys"),
    [("step", np.arange(48), {}), ("t", np.arange(48) / 4, {}), ("n", np.arange(48) * 3, {"time": 0})],
)
def test_step_numbers_stay_as_they_are(name, steps, keys):
    series = series_of({name: steps, "level": LEVEL}, **keys)
    assert (series.clock, series.zone, series.notes, list(series.values)) == ("steps", None, [], ["level"])
    assert (series.times().tolist(), series.times(slice(0, 1)).dtype) == (steps.tolist(), steps.dtype)


def test_without_a_time_the_rows_order_stands_in(plant):
    for series in (series_of(plant[::-1], time=False), series_of(plant[::-1].assign(time=LEVEL[0]))):
        assert (series.clock, series.parts()) == ("rows", [("", slice(0, 60))])
        assert series.times().tolist() == series.roles["row"].tolist() == list(range(1, 61))
    assert data_of(plant.drop(columns="time").assign(id=np.arange(60))).time is None


def test_of_several_times_the_first_in_order_is_taken():
    data = data_of({"serviced": np.random.default_rng(0).permutation(HOURS), "ts": UNIX, "level": LEVEL})
    assert data.time == "ts"
    assert any("'ts' is taken as the time" in finding.text for finding in data.findings)


@given(st.integers(0, 10_000), st.sampled_from([None, 0.2]))
def test_the_order_is_that_of_a_plain_stable_sort(seed, inject):
    random, size = np.random.default_rng(seed), 40
    frame = pd.DataFrame(
        {
            "at": np.where(random.random(size) < 0.2, np.nan, random.integers(12, size=size)),
            "machine": random.choice(["b", "a", "c"], size),
            "level": random.normal(size=size),
            "label": random.choice([0, 0, 1, np.nan], size),
        }
    )
    frame.loc[:2, ["at", "machine", "label"]] = [[5, "b", 0], [3, "a", 0], [4, "c", 0]]
    latest, keys = {}, []
    for row, (at, machine) in enumerate(zip(frame["at"], frame["machine"], strict=True)):
        latest[machine] = latest[machine] if np.isnan(at) else at
        keys.append(("bac".index(machine), latest[machine], row))
    _, times, rows = map(list, zip(*sorted(keys), strict=True))

    series = series_of(frame, time="at", series="machine", label="label", inject=inject)
    roles, expected = series.roles, frame.iloc[rows].reset_index(drop=True)
    made = (roles["file"] == "generated from table").to_numpy()
    assert (made.any(), list(series.values)) == (bool(inject), ["level"])
    assert (roles["row"] - 1).tolist() == rows
    assert roles["time"].tolist() == times
    np.testing.assert_array_equal(roles["anomaly"], expected["label"].mask(made, 1))
    np.testing.assert_array_equal(series.values["level"] == expected["level"], ~made)
    assert [(name, set(expected["machine"][part])) for name, part in series.parts()] == [
        (name, {name}) for name in "bac"
    ]


@pytest.mark.parametrize(
    ("first", "second", "keys", "names"),
    [
        (HOURS[24:], HOURS[:24], {}, [""]),
        (HOURS[:24], HOURS[23:47], {}, [""]),
        (HOURS[:24], HOURS[12:36], {}, ["a.csv", "b.csv"]),
        (np.arange(60), np.arange(60), {}, ["a.csv", "b.csv"]),
        (HOURS[24:], HOURS[:24], {"series": "file"}, ["a.csv", "b.csv"]),
        (HOURS[:24], HOURS[12:36], {"series": False}, [""]),
    ],
)
def test_files_are_one_series_unless_their_times_overlap(tmp_path, first, second, keys, names):
    spec = stacked(tmp_path, *({"time": t, "x": np.resize(LEVEL, len(t))} for t in (first, second)), **keys)
    series = make_series(load_dataset(spec))
    assert [name for name, _ in series.parts()] == names
    assert all(series.roles["time"][part].is_monotonic_increasing for _, part in series.parts())
    assert any("overlap" in note for note in series.notes) == (len(names) > 1 and not keys)


@pytest.mark.parametrize(("column", "machines"), [("pump", ["P2", "P1"]), ("machine_id", [7, 3])])
def test_the_column_that_explains_repeated_times_is_the_series(column, machines):
    frame = {"time": HOURS[:24].repeat(2), "mode": np.repeat(["on", "off"], 24), column: machines * 24}
    series = series_of(frame | {"x": LEVEL})
    assert series.parts() == [(str(machines[0]), slice(0, 24)), (str(machines[1]), slice(24, 48))]
    assert series.values["x"].tolist() == [*LEVEL[::2], *LEVEL[1::2]]
    assert (list(series.values), len(series.notes)) == (["mode", "x"], 1)
    del frame[column]
    assert "several machines" in series_of(frame | {"x": LEVEL}).notes[0]


@pytest.mark.parametrize(
    ("label", "anomaly", "cause"), [({}, np.nan, "No column stands out"), ({"label": 0}, 0, "no anomalies")]
)
def test_data_with_a_time_loads_without_anomalies_but_makes_no_scenario(label, anomaly, cause):
    data = data_of({"time": HOURS, "level": LEVEL, **label})
    assert not data.has_anomalies
    assert not any(finding.warning for finding in data.findings)
    np.testing.assert_array_equal(make_series(data).roles["anomaly"], np.full(48, anomaly))
    with pytest.raises(LadError, match=cause):
        require_anomalies(data)


def test_rows_that_are_in_order_are_not_copied(plant):
    data = data_of(plant)
    assert np.shares_memory(make_series(data).values["power"].to_numpy(), data.frame["power"].to_numpy())


def test_blocks_follow_a_unix_column():
    order = np.random.default_rng(0).permutation(48)
    data = data_of({"timestamp": UNIX[order] * 1000, "level": LEVEL})
    groups = blocks(Rows(data, np.arange(48), LEVEL[:, None]), 4, BlockParams(), 0)
    assert groups.of_row.tolist() == (order // 12).tolist()


def has_time(spec):
    return read_traits(spec).timed


def test_has_time_reads_a_file_once_and_follows_its_content(tmp_path, monkeypatch):
    plant = readings()
    assert not has_time(stacked(tmp_path, plant.drop(columns="time")))
    spec = stacked(tmp_path, plant)
    assert has_time(spec)
    monkeypatch.delattr(dataset, "read_table")
    assert has_time(spec.model_copy(update={"label": "label"}))
    assert has_time(DataSpec(dataset="skab"))
    for without in (
        {"files": spec.files, "time": False},
        {"files": ["absent.csv"]},
        {"dataset": "cardio"},
        {},
    ):
        assert not has_time(DataSpec(**without))


@pytest.mark.parametrize("name", [entry.name for entry in catalogue.ENTRIES if entry.offline])
def test_the_catalogue_knows_which_data_has_a_time(name):
    data = load_dataset(DataSpec(dataset=name))
    assert has_time(DataSpec(dataset=name)) == bool(data.time) == ("regime" in make_series(data).roles)


def test_false_is_no_position_and_true_is_refused():
    assert (DataSpec.parse({"time": False}).time is False) and (DataSpec.parse({"time": 0}).time is not False)
    with pytest.raises(LadError, match="series takes a column's name"):
        DataSpec.parse({"series": True})


def test_lengths_of_time():
    lengths = ["30s", "10min", "1.5 h", "30d"]
    assert [*map(seconds_in, [*lengths, "2w"])] == [
        pd.Timedelta(n).total_seconds() for n in ["30s", "10min", "90min", "720h", "336h"]
    ]
    with pytest.raises(LadError, match="'5m' is not a length"):
        seconds_in("5m")
