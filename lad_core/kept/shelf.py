"""The learners that a dashboard's user keeps: a folder each, with the learner and its state before."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lad_core.errors import LadError
from lad_core.files import digest, new_id, write_bytes
from lad_core.kept.about import About
from lad_core.kept.file import read_about, update_lock
from lad_core.kept.learner import KeptLearner, open_learner
from lad_core.kept.tally import Tally

LONGEST_NAME = 100
CHANGED = "The learner has changed in the meantime, so nothing was done; look at it again."


@dataclass(frozen=True)
class Shelved:
    folder: Path

    @property
    def path(self) -> Path:
        return self.folder / "learner.lad"

    @property
    def _before(self) -> Path:
        return self.folder / "before.lad"

    @property
    def version(self) -> str:
        """Of what it has learned, whatever it is called."""
        return digest([self.folder.name, self.about.model_dump(exclude={"name"})])

    @property
    def about(self) -> About:
        return read_about(self.path)

    @property
    def can_undo(self) -> bool:
        """Not after an update from elsewhere, which going back would also take back."""
        return self._before.exists() and self.about.updates[-2:-1] == read_about(self._before).updates[-1:]

    def learn(self, file: Path, version: str, marks: np.ndarray | None = None) -> Tally:
        """`version` is the learner whose alarms the user has looked at. `marks` has an entry for each row."""
        with update_lock(self.path):
            if version != self.version:
                raise LadError(CHANGED)
            learner = open_learner(self.path)
            with learner.answering(file.name, learning=True) as answering:
                for arrivals in learner.read(file):
                    start = answering.tally.rows
                    answering.answer(
                        arrivals, None if marks is None else marks[start : start + len(arrivals)]
                    )
            if learner.about != answering.tally.about:
                write_bytes(self._before, self.path.read_bytes())
                learner.save(self.path)
        return answering.tally

    def undo(self, version: str) -> None:
        with update_lock(self.path):
            if version != self.version or not self.can_undo:
                raise LadError(CHANGED)
            _renamed(open_learner(self._before), self.about.name).save(self.path)
            self._before.unlink()

    def rename(self, name: str) -> None:
        with update_lock(self.path):
            _renamed(open_learner(self.path), name).save(self.path)

    def delete(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


@dataclass(frozen=True)
class Shelf:
    folder: Path

    def all(self) -> dict[str, Shelved]:
        """By id, newest first."""
        folders = sorted((path.parent for path in self.folder.glob("*/learner.lad")), reverse=True)
        return {folder.name: Shelved(folder) for folder in folders}

    def add(self, learner: KeptLearner, name: str = "") -> Shelved:
        shelved = Shelved(self.folder / new_id())
        _renamed(learner, name).save(shelved.path)
        return shelved


def _renamed(learner: KeptLearner, name: str) -> KeptLearner:
    if name := " ".join(name.split())[:LONGEST_NAME]:
        learner.about = learner.about.model_copy(update={"name": name})
    return learner
