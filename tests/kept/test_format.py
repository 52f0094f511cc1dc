"""Learner files of format 1, on generated data. Every release must open them; they are never regenerated."""

import json
import zipfile
from pathlib import Path

import pandas as pd
import pytest

import lad_core
from lad_core.kept.layout import LAYOUTS

FOLDER = Path(__file__).parents[1] / "fixtures" / "learner-format-1"
SCORES = pd.read_csv(FOLDER / "scores.csv")


@pytest.mark.parametrize("name", list(SCORES))
def test_a_stored_learner_goes_on_with_the_scores_that_it_gave_then(name):
    learner = lad_core.open_learner(FOLDER / name)
    rows = pd.read_csv(FOLDER / ("timed.csv" if learner.about.backtested else "untimed.csv"))
    assert learner.learn(rows)["score"].tolist() == pytest.approx(SCORES[name].tolist(), rel=1e-2, abs=1e-4)


def test_every_kind_of_part_is_in_some_stored_file():
    kinds = set()
    for path in FOLDER.parent.glob("learner-format-*/*.lad"):
        with zipfile.ZipFile(path) as archive:
            assert archive.namelist() == ["learner.json", "arrays.safetensors"]
            kinds |= {part["kind"] for part in json.loads(archive.read("learner.json"))["parts"]}
    assert kinds >= set(LAYOUTS)
