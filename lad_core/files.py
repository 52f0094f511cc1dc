"""Where things are kept, and how they are written so that a crash never leaves half a file."""

import hashlib
import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

from platformdirs import user_data_path

from lad_core.errors import LadError

T = TypeVar("T")
PAUSES = (0.001, 0.003, 0.01, 0.03, 0.1, 0.1, 0.3, 0.3, 0.5, 0.5)  # seconds


def home() -> Path:
    """The workspace folder: uploads, downloads and runs."""
    return Path(os.environ.get("LAD_HOME") or user_data_path("lad-lab")).expanduser().absolute()


def new_id() -> str:
    """A folder's name. Later ones sort after earlier ones."""
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}-{uuid4().hex[:4]}"


def visitor_home(token: str) -> Path:
    return home() / "visitors" / hashlib.sha256(token.encode()).hexdigest()[:32]


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` once the block has finished."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid4().hex[:8]}-{path.name}")
    try:
        yield temporary
        _when_free(lambda: temporary.replace(path))
    finally:
        temporary.unlink(missing_ok=True)


def _when_free(action: Callable[[], T]) -> T:
    """Windows refuses to replace a file while it is read, and to read one while it is replaced."""
    for pause in PAUSES:
        with suppress(PermissionError):
            return action()
        time.sleep(pause)
    return action()


def write_bytes(path: Path, content: bytes | memoryview) -> None:
    with atomic(path) as temporary:
        temporary.write_bytes(content)


def write_json(path: Path, value: Any) -> None:
    write_bytes(path, json.dumps(value).encode())


def read_json(path: Path) -> Any:
    return json.loads(_when_free(path.read_bytes))


def digest(value: Any) -> str:
    """A short, stable name for a JSON value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def checksum(path: Path) -> str:
    if not path.is_file() and path.is_relative_to(home()) and path.parent.parent.name == "uploads":
        raise LadError(f"The upload '{path.name}' has been deleted; upload it again, or choose other data.")
    if not path.is_file():
        raise LadError(f"There is no file at {path}; check the path.")
    status = path.stat()
    return _checksum(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(maxsize=1024)
def _checksum(path: Path, *version: int) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
