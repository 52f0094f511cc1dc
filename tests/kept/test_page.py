"""The Score page: keeping a learner, looking at a file, marking alarms, learning and undoing."""

import numpy as np
import pandas as pd
import pytest
from samples import readings, regimes, write_spec
from visiting import charts_of, checked, click, text_of, visit

import lad_core
from lad_core.errors import LadError
from lad_core.kept.shelf import Shelf
from lad_core.reporting.review import Review

FRAME = readings(1600, ((700, 20), (1100, 30), (1400, 12)))


@pytest.fixture
def shelf(lad_home):
    return Shelf(lad_home / "learners")


@pytest.fixture
def shelved(shelf):
    experiment = {"protocols": ["backtest"], "detectors": ["knn"], "strategies": ["cumulative"]}
    results = lad_core.run(
        {"backtest": {"history": 500, "period": 100}, "experiment": experiment}, FRAME[:1000]
    )
    return shelf.add(results.learner(results.backtests[0]), "Pump *7*")


def drop(app, frame, turn=0):
    file = None if frame is None else ("new.csv", frame.to_csv(index=False).encode(), "text/csv")
    return checked(app.file_uploader(f"score-file-{turn}").set_value(file).run())


def test_a_learner_is_kept_from_results_and_shows_a_new_concept(shelf, tmp_path):
    lad_core.run(write_spec(tmp_path, ["lof"], ["naive", "concept-memory"], [0]))
    app = click(visit("results"), "Keep this learner")
    [shelved] = shelf.all().values()
    assert shelved.about.strategy.name == "concept-memory"
    app, new = visit("score"), regimes(4, seed=3).drop(columns="label").sort_values("site")
    flagged = lad_core.open_learner(shelved.path).score(new)["flag"].sum()
    assert f"{flagged} of 1,360 rows in new.csv are flagged" in text_of(drop(app, new))
    assert "The data has left what the learner knows" in text_of(app)
    assert app.dataframe[-1].value["Is"].tolist() == ["Recognised"] * 3 + ["New"]
    assert ("are flagged" in text_of(drop(app, None)), charts_of(app)) == (False, 0)


def test_a_file_is_set_beside_the_promise_and_then_learned_and_undone(shelved):
    before, app = shelved.path.read_bytes(), drop(visit("score"), FRAME[1000:])
    answers = lad_core.open_learner(shelved.path).learn(FRAME[1000:])
    figures = {metric.label: (metric.value, metric.delta) for metric in app.metric}
    rate = answers["flag"][answers["label"] == 0].mean()
    assert figures["False alarms"] == (
        f"{rate:.1%}",
        f"promised {shelved.about.promise.false_alarm_rate:.1%}",
    )
    assert figures["Faults caught"] == ("2 of 2", "in the backtest 1 of 1")
    assert shelved.path.read_bytes() == before

    assert "It has gone through new.csv: of 600 rows" in text_of(click(app, "Learn this file"))
    assert [update.source for update in shelved.about.updates] == ["new.csv"]
    assert "already passed" in text_of(drop(app, FRAME[1000:], turn=1))
    assert next(button for button in app.button if button.label == "Learn this file").disabled
    click(app, "Undo the last")
    assert (shelved.path.read_bytes() == before, shelved.can_undo) == (True, False)


def test_a_wrong_file_is_explained_and_the_next_one_works(shelved):
    app = drop(visit("score"), FRAME[1000:].drop(columns="heat"))
    assert "lacks 'heat'" in text_of(app)
    assert charts_of(drop(app, FRAME[1000:])) == 1


@pytest.mark.parametrize("mark, learned", [(None, 0), ("Real fault", 0), ("Normal", 30)])
def test_an_alarm_that_is_marked_as_normal_is_learned(shelved, tmp_path, mark, learned):
    FRAME[1000:1300][::-1].to_csv(path := tmp_path / "new.csv", index=False)
    review = Review.of(shelved.path, path)
    episodes = review.listed_episodes
    [fault] = episodes.index[episodes["Rows"] >= 30]
    assert episodes["Behind it"][fault].startswith("heat")
    shelved.learn(path, shelved.version, review.marks(pd.Series({fault: mark})))
    rows = np.concatenate(lad_core.open_learner(shelved.path).watchers[""].learner.strategy.model.parts)
    assert np.count_nonzero(rows[:, 1] > 4.5) == learned


def test_an_alarm_that_is_marked_as_a_fault_is_never_taken_for_a_lasting_change(shelved, tmp_path):
    FRAME[1000:].assign(noise=FRAME["noise"] + 20).to_csv(path := tmp_path / "new.csv", index=False)
    review = Review.of(shelved.path, path)
    assert review.tally.learned > 400
    marks = review.marks(pd.Series("Real fault", review.episodes.index))
    tally = shelved.learn(path, shelved.version, marks)
    assert np.count_nonzero(marks == 1) >= 400
    assert tally.learned == 0


def test_a_stale_tab_changes_nothing(shelved, tmp_path):
    FRAME[1000:1200].to_csv(path := tmp_path / "new.csv", index=False)
    stale = shelved.version
    shelved.learn(path, stale)
    for action in (lambda: shelved.learn(path, stale), lambda: shelved.undo(stale)):
        with pytest.raises(LadError, match="changed in the meantime"):
            action()
    shelved.rename("Pump 8")
    shelved.undo(shelved.version)
    assert (shelved.about.name, shelved.about.updates) == ("Pump 8", [])


def test_a_damaged_learner_can_still_be_deleted(shelved):
    shelved.path.write_text("nothing")
    app = visit("score")
    assert "damaged" in text_of(app)
    assert "Delete" in [button.label for button in app.button]


def test_a_click_counts_only_for_the_learner_that_was_on_show(shelved, tmp_path):
    app = drop(visit("score"), FRAME[1200:])
    shelved.rename("Pump 8")
    FRAME[1000:1200].to_csv(path := tmp_path / "other.csv", index=False)
    shelved.learn(path, shelved.version)
    assert "changed in the meantime" in text_of(click(app, "Learn this file"))
    shelved.rename("Pump 9")
    assert "It has gone through" in text_of(click(app, "Learn this file"))
