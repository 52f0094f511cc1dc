"""Fetching a catalogue entry's files once, into the workspace."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING
from urllib.parse import quote

from filelock import FileLock

from lad_core.data.catalogue import Entry, RemoteFile
from lad_core.errors import LadError
from lad_core.files import checksum, home

if TYPE_CHECKING:
    from lad_core.reading.table import Table

Progress = Callable[[str, int, int], object]  # file name, bytes so far, bytes in all (0 if unknown)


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
            wanted = [] if is_available(entry) else _list_hub(entry) if entry.hub else entry.files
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
    import pooch

    pooch.get_logger().setLevel("WARNING")
    by_hand = f"try again, or save {file.url} as {folder / file.name} yourself"
    downloader = pooch.HTTPDownloader(
        progressbar=_Meter(file.name, progress) if progress else True, timeout=30
    )
    try:
        pooch.retrieve(file.url, file.sha256, file.name, arriving, downloader=downloader)
    except ValueError:
        raise LadError(f"The download of {file.name} does not match its checksum; {by_hand}.") from None
    except OSError as error:
        cause = error.strerror if error.errno else "no connection, or an incomplete reply"
        raise LadError(f"{file.name} could not be downloaded ({cause}); {by_hand}.") from None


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


def _list_hub(entry: Entry) -> list[RemoteFile]:
    from huggingface_hub import HfApi, RepoFile

    assert entry.hub
    repository, folder = entry.hub
    hub = HfApi(token=False)
    try:
        items = list(hub.list_repo_tree(repository, folder, recursive=True, repo_type="dataset"))
    except Exception:  # the client raises its own errors and those of its HTTP library
        items = []
    files = [
        RemoteFile(
            item.path.removeprefix(f"{folder}/").replace("/", "-"),
            f"{hub.endpoint}/datasets/{repository}/resolve/main/{quote(item.path)}",
            item.lfs.sha256 if item.lfs else None,
        )
        for item in items
        if isinstance(item, RepoFile) and _holds_rows(Path(item.path))
    ]
    if not files:
        raise LadError(
            f"{entry.title} could not be downloaded; try again, "
            "or put the train and test files of the folder "
            f"{folder} of the Hugging Face data set {repository} in {folder_of(entry)} yourself."
        )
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
