"""Compressed files and archives, unpacked one table at a time and never past the limits."""

import bz2
import gzip
import lzma
import tarfile
import zipfile
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import IO, Any

from lad_core import limits
from lad_core.errors import LadError

TEXT = (".csv", ".tsv", ".txt", ".dat", ".data", ".tab")
_COMPRESSED: dict[str, Callable[[Path], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_TAR = (".tar", ".tgz", ".tbz2", ".txz", *(f".tar{suffix}" for suffix in _COMPRESSED))


def is_packed(path: Path) -> bool:
    return path.name.lower().endswith((".zip", *_TAR, *_COMPRESSED))


def unpack(path: Path, folder: Path, suffixes: Collection[str]) -> Iterator[tuple[str | None, Path]]:
    """Each table's name in the archive, if it is one, and its copy in `folder`."""
    if path.name.lower().endswith(_TAR):
        with tarfile.open(path) as tar:
            files, size = {}, 0
            for member in tar:  # the size is known before the content has to be passed
                limits.check_bytes(size := size + member.size)
                if member.isfile():
                    files[member.name.removeprefix("./")] = member
            tar.fileobj.read(2**22)  # the compression's checksum lies behind the last member
            yield from _members(files, lambda name: tar.extractfile(files[name]), folder, suffixes)
    elif path.suffix.lower() == ".zip":
        check_unpacked_size(path)
        with zipfile.ZipFile(path) as archive:
            yield from _members(archive.namelist(), archive.open, folder, suffixes)
    else:
        with _COMPRESSED[path.suffix.lower()](path) as stream:
            yield None, _copy(stream, folder / path.stem)


def check_unpacked_size(path: Path) -> None:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            limits.check_bytes(sum(item.file_size for item in archive.infolist()))


def _members(
    names: Collection[str], opener: Callable[[str], Any], folder: Path, suffixes: Collection[str]
) -> Iterator[tuple[str, Path]]:
    aside = (".", "~$", "readme", "license", "licence")
    names = [name for name in sorted(names) if not Path(name).name.lower().startswith(aside)]
    # pandas names the only member after the archive.
    tables = [name for name in names if Path(name).suffix.lower() in suffixes or len(names) == 1]
    if not tables:
        raise LadError("The archive holds no table; put a CSV, Excel or Parquet file in it.")
    for name in tables:
        with opener(name) as stream:
            yield name, _copy(stream, folder / f"member{Path(name).suffix}")


def _copy(stream: IO[bytes], target: Path) -> Path:
    lines = 0
    with target.open("wb") as out:
        while block := stream.read(2**22):
            limits.check_bytes(out.tell() + len(block))
            if target.suffix.lower() in TEXT:  # refuse early; the exact count comes with reading
                lines += block.count(b"\n")
                limits.check_shape(lines // 2, 1)
            out.write(block)
    return target
