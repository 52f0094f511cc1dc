"""A learner file: a zip of `learner.json` and `arrays.safetensors`. It holds data, and names no code."""

import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock
from safetensors import numpy as safetensors

from lad_core import limits
from lad_core.errors import LadError
from lad_core.files import atomic
from lad_core.kept.about import About
from lad_core.kept.models import KeptModels
from lad_core.kept.parts import Packer, Unpacker
from lad_core.phrases import quote

FORMAT = 1
CONTENTS, ARRAYS = "learner.json", "arrays.safetensors"


def write_learner(path: Path, about: About, models: KeptModels, watchers: dict[str, Any]) -> None:
    packer = Packer(models)
    series = packer.pack(watchers)
    contents = {"format": FORMAT, "about": about.model_dump(), "series": series, "parts": packer.parts}
    limits.check_bytes(sum(array.nbytes for array in packer.arrays.values()), "The learner")
    with atomic(path) as temporary, temporary.open("wb") as stream:
        with zipfile.ZipFile(stream, "w") as archive:
            archive.writestr(zipfile.ZipInfo(CONTENTS), json.dumps(contents), zipfile.ZIP_DEFLATED)
            archive.writestr(zipfile.ZipInfo(ARRAYS), safetensors.save(packer.arrays))
        stream.flush()
        os.fsync(stream.fileno())


def read_about(path: Path) -> About:
    with _reading(path) as archive:
        return About.model_validate(_contents(path, archive)["about"])


def read_learner(path: Path) -> tuple[About, KeptModels, dict[str, Any]]:
    with _reading(path) as archive:
        contents = _contents(path, archive)
        about = About.model_validate(contents["about"])
        models = KeptModels.of(about)
        unpacker = Unpacker(about, models, contents["parts"], safetensors.load(archive.read(ARRAYS)))
        return about, models, dict(unpacker.unpack(contents["series"]))


def update_lock(path: Path) -> FileLock:
    """Held from opening a learner to saving it, so that no update is lost to another."""
    path = path.resolve()
    return FileLock(path.with_name(f".{path.name}.lock"))


def _contents(path: Path, archive: zipfile.ZipFile) -> dict[str, Any]:
    limits.check_bytes(sum(member.file_size for member in archive.infolist()), "The learner")
    contents = json.loads(archive.read(CONTENTS))
    if contents["format"] > FORMAT:
        raise LadError(f"{quote(path.name)} was saved by a newer LAD Lab; upgrade to open it.")
    return contents


@contextmanager
def _reading(path: Path) -> Iterator[zipfile.ZipFile]:
    if not path.is_file():
        raise LadError(f"There is no learner at {path}; check the path.")
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except (LadError, MemoryError, PermissionError):
        raise
    except Exception as error:  # damage can show as any of them
        raise LadError(
            f"{quote(path.name)} is not a saved learner, or it is damaged; use a copy, or export it anew."
        ) from error
