"""Fetching a catalogue entry's files once, into the workspace."""

import os
from collections.abc import Callable
from contextlib import suppress
from http.client import responses
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any
from urllib.parse import quote
from uuid import uuid4

from filelock import FileLock

from lad_core.data.catalogue import Entry, RemoteFile
from lad_core.errors import LadError
from lad_core.files import checksum, home, read_json

if TYPE_CHECKING:
    from lad_core.reading.table import Table

Progress = Callable[[str, int, int], object]  # file name, bytes so far, bytes in all (0 if unknown)

TIMEOUT = 30  # seconds of silence
RETRIES = 2
# Replies that another try would not change, and those that it may.
REFUSALS = dict.fromkeys((401, 403), "access is refused") | dict.fromkeys(
    (404, 410), "it is not at that address"
)
SETBACKS = {429: "the server has had too many requests"}


def folder_of(entry: Entry) -> Path:
    return home() / "downloads" / entry.name


def is_available(entry: Entry) -> bool:
    """Whether the entry opens without a network."""
    if entry.hub:
        return bool(_hub_files(entry))
    return all(_is_sound(folder_of(entry) / file.name, file) for file in entry.files)


def fetch(entry: Entry, progress: Progress | None = None) -> list[Path]:
    """The entry's files, downloaded unless they are there already."""
    folder = folder_of(entry)
    if not is_available(entry):
        folder.mkdir(parents=True, exist_ok=True)
        # Files move in only when all have arrived, so that half a data set is never taken for the whole.
        with FileLock(f"{folder}.lock"), TemporaryDirectory(dir=folder.parent) as arriving:
            wanted = (
                [] if is_available(entry) else _list_hub(entry, Path(arriving)) if entry.hub else entry.files
            )
            missing = [file for file in wanted if not _is_sound(folder / file.name, file)]
            for file in missing:
                _download(file, Path(arriving), folder, progress)
            for file in missing:
                (folder / file.name).parent.mkdir(exist_ok=True)
                (Path(arriving) / file.name).replace(folder / file.name)
    return _hub_files(entry) if entry.hub else [folder / file.name for file in entry.files]


def _is_sound(path: Path, file: RemoteFile) -> bool:
    return path.is_file() and file.sha256 in (None, checksum(path))


def _download(file: RemoteFile, arriving: Path, folder: Path, progress: Progress | None) -> None:
    by_hand = f"save {file.url} as {folder / file.name} yourself"
    _retrieve(file, arriving, _Meter(file.name, progress) if progress else True, file.name, by_hand)


def _retrieve(file: RemoteFile, arriving: Path, meter: Any, what: str, by_hand: str) -> str | None:
    """Gives the address of the next page, if the reply has one."""
    import pooch

    links = {}

    def look_at(reply: Any, **_: Any) -> None:
        links.update(reply.links)
        if reply.status_code in REFUSALS:
            raise _Refused(reply.status_code)

    pooch.get_logger().setLevel("WARNING")
    store = pooch.Pooch(
        arriving, "", {file.name: file.sha256}, {file.name: file.url}, retry_if_failed=RETRIES
    )
    downloader = pooch.HTTPDownloader(progressbar=meter, timeout=TIMEOUT, hooks={"response": look_at})
    try:
        store.fetch(file.name, downloader=downloader)
    except _Refused as error:
        code = error.args[0]
        raise LadError(
            f"{what} could not be downloaded ({_status(code)}: {REFUSALS[code]}); {by_hand}."
        ) from None
    except OSError as error:
        raise LadError(
            f"{what} could not be downloaded ({_cause(error)}); try again later, or {by_hand}."
        ) from None
    except ValueError:
        raise LadError(
            f"The download of {what} does not match its checksum; try again, or {by_hand}."
        ) from None
    return links.get("next", {}).get("url")


class _Refused(Exception):
    """Of no kind that pooch would try again."""


def _status(code: int) -> str:
    return f"HTTP {code} {responses.get(code, '')}".strip()


def _cause(error: OSError) -> str:
    from requests import exceptions

    if isinstance(error, exceptions.HTTPError) and error.response is not None:
        code = error.response.status_code
        return f"{_status(code)}: {SETBACKS.get(code, 'the server cannot send it at present')}"
    if "timed out" in str(error):  # in the middle of a reply, requests calls that a ConnectionError
        return f"no answer for {TIMEOUT:g} seconds"
    if isinstance(error, exceptions.SSLError):
        return "no secure connection; check the certificates"
    if isinstance(error, exceptions.ConnectionError):
        return "no connection"
    return error.strerror or "an incomplete reply"


class _Meter:
    """The part of tqdm's interface that pooch uses."""

    def __init__(self, name: str, progress: Progress) -> None:
        self.name, self.progress, self.done, self.total = name, progress, 0, 0

    def update(self, size: int) -> None:
        before, self.done = self.done, self.done + size
        if before >> 18 != self.done >> 18 or self.done >= self.total > 0:
            self.progress(self.name, min(self.done, self.total or self.done), self.total)

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        pass


def _list_hub(entry: Entry, arriving: Path) -> list[RemoteFile]:
    """By the Hub's REST interface, as its Python client would wait for a listing for ever."""
    assert entry.hub
    repository, folder = entry.hub
    hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    by_hand = (
        f"put the train and test files of the folder {folder} "
        f"of the Hugging Face data set {repository} in {folder_of(entry)} yourself"
    )
    url: str | None = f"{hub}/api/datasets/{repository}/tree/main/{quote(folder)}?recursive=true"
    files = []
    while url:
        listing = RemoteFile(f"listing-{uuid4().hex}", url, None)
        url = _retrieve(listing, arriving, False, entry.title, by_hand)
        with suppress(ValueError, TypeError, KeyError):  # a proxy's own page, say
            files += [
                RemoteFile(
                    item["path"].removeprefix(f"{folder}/").replace("/", "-"),
                    f"{hub}/datasets/{repository}/resolve/main/{quote(item['path'])}",
                    item["lfs"]["oid"] if "lfs" in item else None,
                )
                for item in read_json(arriving / listing.name)
                if item["type"] == "file" and _holds_rows(Path(item["path"]))
            ]
    if not files:
        raise LadError(f"{entry.title} could not be downloaded (the reply lists no tables); {by_hand}.")
    return files


def _holds_rows(path: Path) -> bool:
    return path.suffix in (".parquet", ".csv", ".arrow", ".jsonl", ".gz") and not path.name.startswith(".")


def _hub_files(entry: Entry) -> list[Path]:
    return sorted(filter(_holds_rows, folder_of(entry).rglob("*")))


def open_ready(entry: Entry) -> "Table":
    """A published scenario as one table. Its files tell training rows from test rows by their names."""
    import numpy as np
    import pandas as pd

    from lad_core.data.roles import ready_columns
    from lad_core.reading.table import Table, read_table

    paths = fetch(entry)
    table = read_table(paths)
    table = Table(table.frame.drop(columns=table.added), table.sources, table.notes)
    if "split" not in ready_columns(table.frame).values():
        names = [str(path.relative_to(folder_of(entry))).lower() for path in paths]
        splits = ["test" if "test" in name else "train" if "train" in name else "" for name in names]
        if set(splits) != {"train", "test"}:
            raise LadError(
                f"{entry.title} needs files with 'train' and with 'test' in their names, and no others; "
                f"correct {folder_of(entry)}, or delete it to download them again."
            )
        table.frame["split"] = pd.Categorical(np.repeat(splits, [source.rows for source in table.sources]))
    return table
