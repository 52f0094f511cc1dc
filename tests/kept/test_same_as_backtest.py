"""What was backtested is what runs: through save and load, and in pieces of any size."""

from collections import defaultdict
from contextlib import nullcontext
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as some
from samples import readings

import lad_core
from lad_core.detectors import DETECTORS
from lad_core.errors import LadError
from lad_core.registry import Component
from lad_core.runs.exporting import export
from lad_core.strategies import STRATEGIES, suits
from lad_core.strategies.base import OneModel

QUICK = {"epochs": 2, "min_steps": 4}
SMALL = {"iforest": {"n_estimators": 5}, "vae": QUICK, "autoencoder": QUICK, "lof": {"lookback": 2}}
SMALL |= {"tcn": QUICK | {"lookback": 3, "channels": 4}, "kead": {"window": 100}, "ilof": {"window": 100}}
BUILT_IN = [
    d for d in DETECTORS if str(d.target).startswith("lad_core.") and not {"pyod", "events"} & set(d.traits)
]
BACKTESTED = [s for s in STRATEGIES if isinstance(s.target, str) and s.name not in ("mste", "online")]


def eventful(rows=900):
    """With a fault, a lasting change, a gap in time, missing values and a category."""
    frame = readings(rows, faults=((120, 8), (380, 15), (700, 10)))
    frame.loc[480:, ["flow", "heat", "noise"]] += 30
    frame.loc[430:, "time"] += pd.Timedelta("2D")
    frame.loc[[349, 350, 351, 620], "flow"] = np.nan
    return frame.assign(valve=np.where(frame.index % 7 < 3, "open", "shut"))


def runs(folder, frame, cut, detectors, strategies, data=None, **backtest):
    """Of all the rows, and of those before `cut`."""
    experiment = {"protocols": ["backtest"], "detectors": detectors, "strategies": strategies}
    spec = {
        "data": data or {},
        "backtest": {"history": 250, "period": 50} | backtest,
        "experiment": experiment,
    }
    return [lad_core.run(spec, rows, out=folder / str(len(rows)), jobs=1) for rows in (frame, frame[:cut])]


def in_pieces(learner, frame, edges, path):
    answers = []
    for start, stop in pairwise(edges):
        learner.save(path)
        learner = lad_core.open_learner(path)
        answers.append(learner.learn(frame[start:stop]))
    return pd.concat(answers, ignore_index=True)


def assert_same(answers, timeline):
    expected = timeline.sort_values("row").tail(len(answers))
    assert answers["score"].to_numpy() == pytest.approx(expected["score"].to_numpy(), rel=1e-5, abs=1e-6)
    assert answers["threshold"].to_numpy() == pytest.approx(expected["threshold"].to_numpy(), rel=1e-9)
    assert answers["flag"].tolist() == expected["flag"].tolist()


@pytest.mark.parametrize("detector", BUILT_IN, ids=lambda detector: detector.name)
def test_every_detector_and_strategy_goes_on_as_in_the_backtest(detector, tmp_path):
    frame, rng = eventful(), np.random.default_rng(list(detector.name.encode()))
    names = [strategy.name for strategy in BACKTESTED if suits(strategy, detector)]
    whole, early = runs(tmp_path, frame, 350, [{"name": detector.name} | SMALL.get(detector.name, {})], names)
    assert [task.strategy for task in early.backtests] == names
    for task, reference in zip(early.backtests, whole.backtests, strict=True):
        edges = [350, *np.sort(rng.choice(np.arange(351, 900), 4, replace=False)), 900]
        assert_same(
            in_pieces(export(early, task), frame, edges, tmp_path / "a.lad"), whole.timeline(reference)
        )


@settings(max_examples=10)
@given(
    cut=some.integers(251, 500),
    edges=some.sets(some.integers(501, 899), max_size=5),
    period=some.sampled_from([7, 50, "6h"]),
    rule=some.sampled_from([(1, 1), (2, 3)]),
    feedback=some.booleans(),
    tied=some.booleans(),
)
def test_any_end_pieces_period_and_rule(tmp_path_factory, cut, edges, period, rule, feedback, tied):
    folder, frame = tmp_path_factory.mktemp("pieces"), eventful()
    if tied:
        frame["time"] = frame["time"].dt.floor("30min")
    options = {"period": period, "rule": rule, "feedback": feedback}
    whole, early = runs(folder, frame, cut, ["temporal"], ["concept-memory"], {"time": "time"}, **options)
    answers = in_pieces(
        export(early, early.backtests[0]), frame, [cut, *sorted(edges), 900], folder / "a.lad"
    )
    assert not answers["seen"].any()
    assert_same(answers, whole.timeline(whole.backtests[0]))


def test_a_foreign_detector_is_saved_as_its_rows_and_seed(tmp_path):
    frame = eventful()
    whole, early = runs(tmp_path, frame, 350, [{"name": "pyod:IForest", "n_estimators": 4}], ["replay"])
    answers = in_pieces(export(early, early.backtests[0]), frame, [350, 420, 900], tmp_path / "a.lad")
    assert_same(answers, whole.timeline(whole.backtests[0]))


def test_each_series_goes_on_by_itself_and_a_new_one_from_the_most_like(tmp_path):
    machines = [
        readings(700, seed=1).assign(machine="a"),
        readings(700, seed=2, level=50).assign(machine="b"),
    ]
    frame = pd.concat(machines).sort_values("time", kind="stable", ignore_index=True)
    whole, early = runs(tmp_path, frame, 800, ["temporal"], ["naive"], {"series": "machine"})
    learner = export(early, early.backtests[0])
    assert_same(
        in_pieces(learner, frame, [800, 801, 1011, 1400], tmp_path / "a.lad"),
        whole.timeline(whole.backtests[0]),
    )
    answers = learner.score(readings(200, (), level=50, seed=3).assign(machine="c"))
    assert "most like it, 'b'" in answers.attrs["notes"][0]
    assert answers["flag"].mean() < 0.2
    assert list(learner.watchers) == ["a", "b"]


@pytest.mark.parametrize("period", [50, "6h"])
def test_rows_that_it_has_seen_are_answered_but_not_learned_again(tmp_path, period):
    frame = eventful()
    whole, early = runs(tmp_path, frame, 350, ["temporal"], ["replay"], period=period)
    learner, timeline = export(early, early.backtests[0]), whole.timeline(whole.backtests[0])
    learner.learn(frame[350:520])
    assert learner.learn(frame[350:520])["seen"].all()
    assert len(learner.about.updates) == 1
    answers = learner.learn(frame[100:][::-1])[::-1]
    assert answers["seen"].tolist() == [1] * 420 + [0] * 380
    assert np.isfinite(answers["score"]).all()
    assert_same(answers[420:], timeline)


@pytest.mark.parametrize("period, rows", [(36, 36), ("6h", 36)])
def test_scoring_changes_nothing_and_gives_the_next_periods_answers(tmp_path, period, rows):
    frame, cut = eventful(), 250 + 2 * rows
    whole, early = runs(tmp_path, frame, cut, ["temporal"], ["concept-memory"], period=period)
    learner = export(early, early.backtests[0])
    learner.save(tmp_path / "before.lad")
    answers = learner.score(frame[cut:])
    assert_same(answers[:rows], whole.timeline(whole.backtests[0]).loc[: cut + rows - 1])
    assert answers["flag"][-300:].all()
    assert answers.attrs["notes"][0].startswith("The data has left what the learner knows")
    learner.save(tmp_path / "after.lad")
    assert (tmp_path / "before.lad").read_bytes() == (tmp_path / "after.lad").read_bytes()


@pytest.mark.parametrize("names", [("01", "02"), ("1.10", "2.50"), ("True", "False"), ("Pump A", "Pump B")])
def test_a_series_is_known_by_its_name_however_that_is_read(tmp_path, names):
    machines = [readings(400, seed=seed).assign(machine=name) for seed, name in enumerate(names)]
    frame = pd.concat(machines).sort_values("time", kind="stable", ignore_index=True)
    _, early = runs(tmp_path, frame, 700, ["pca"], ["frozen"], {"series": "machine"})
    learner = export(early, early.backtests[0])
    assert learner.learn(frame.assign(machine=frame["machine"].str.lower()))["seen"].sum() == 700
    assert len(learner.watchers) == 2


def test_labels_and_dates_are_read_as_in_training_however_short_the_piece(tmp_path):
    frame = readings(900, faults=((120, 8), (500, 15))).rename(columns={"label": "state"})
    frame["state"] = frame["state"].map({0: "ok", 1: "hot"})
    frame["time"] = pd.date_range("2024-03-04", periods=900, freq="2h").strftime("%d/%m/%Y %H:%M")
    whole, early = runs(tmp_path, frame, 360, ["knn"], ["cumulative"], feedback=True)
    learner = export(early, early.backtests[0])
    assert learner.learn(frame[:12])["seen"].all()  # 04/03 as the 3rd of April would be the next day
    answers = in_pieces(learner, frame, [360, 502, 509, 900], tmp_path / "a.lad")
    assert_same(answers, whole.timeline(whole.backtests[0]))


def test_with_a_series_for_each_file_a_repeat_is_known_and_the_learner_stops_growing(tmp_path):
    files = [str(tmp_path / f"{seed}.csv") for seed in range(2)]
    for seed, name in enumerate(files):
        readings(300, (), seed=seed).to_csv(name, index=False)
    experiment = {"detectors": ["pca"], "strategies": ["naive"], "protocols": ["backtest"]}
    results = lad_core.run({"data": {"files": files, "series": "file"}, "experiment": experiment})
    learner = export(results, results.backtests[0])
    assert learner.learn(pd.read_csv(files[1]))["seen"].all()
    for seed in (5, 6):
        assert not learner.learn(readings(100, (), seed=seed))["seen"].any()
    for day in range(25):
        readings(30, (), seed=10 + day).to_csv(path := tmp_path / f"day{day}.csv", index=False)
        with learner.answering(path.name, learning=True) as answering:
            answering.answer(next(learner.read(path)))
    assert list(learner.watchers) == ["0.csv", "1.csv", *(f"day{day}.csv" for day in range(7, 25))]


def test_an_export_learns_no_window_that_holds_a_fault():
    experiment = {
        "protocols": ["lifelong"],
        "detectors": [{"name": "lof", "lookback": 4}],
        "strategies": ["cumulative"],
    }
    results = lad_core.run({"scenario": {"concepts": 1}, "experiment": experiment}, readings())
    rows = np.concatenate(results.learner(results.tasks[0]).watchers[""].learner.strategy.model.parts)
    assert (len(rows), rows[:, 1::3].max() < 6) == (2000 - 97 - 5 * 4, True)


@pytest.mark.parametrize("store, saves", [(dict, True), (lambda: defaultdict(list), False)])
def test_a_plug_in_strategy_is_saved_with_its_plain_data_or_refused(tmp_path, store, saves):
    class LastTwo(OneModel):
        def learn(self, batch):
            self.kept = getattr(self, "kept", store())
            self.model = self.models.fit(*self.kept.values(), batch.rows)
            self.kept["last"] = batch.rows

    STRATEGIES.add(Component("last-two", "Last two", "", LastTwo))
    frame = eventful()
    whole, early = runs(tmp_path, frame, 350, ["pca"], ["last-two"])
    with nullcontext() if saves else pytest.raises(LadError, match="holds a defaultdict"):
        answers = in_pieces(export(early, early.backtests[0]), frame, [350, 420, 900], tmp_path / "a.lad")
        assert_same(answers, whole.timeline(whole.backtests[0]))
