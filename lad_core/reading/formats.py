"""One small reader per file format, and the unpacking of compressed files."""

import bz2
import errno
import gzip
import io
import json
import lzma
import math
import zipfile
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from lad_core import limits
from lad_core.errors import LadError
from lad_core.phrases import listing, quote
from lad_core.reading.options import ReadOptions
from lad_core.reading.raw import RawTable, Reading


def read_file(path: Path, options: ReadOptions, name: str) -> Iterator[tuple[str, RawTable]]:
    """The tables in a file, with their names: one, unless it is a zip archive of several."""
    try:
        if not path.is_file():
            raise LadError(f"There is no file at {path}; check the path.")
        limits.check_bytes(path.stat().st_size)
        suffix = path.suffix.lower()
        if suffix not in _PACKED:
            yield name, _read_plain(path, options)
            return
        with TemporaryDirectory() as folder:
            for member, unpacked in _unpack(path, Path(folder)):
                yield member or name, _read_plain(unpacked, options)
    except LadError as error:
        raise LadError(f"{name}: {error}") from None
    except MemoryError:
        raise
    except Exception as error:  # each library has exceptions of its own for a damaged file
        if isinstance(error, OSError) and error.errno in (errno.EACCES, errno.ENOSPC):
            raise LadError(f"{name} could not be read: {error.strerror}.") from None
        raise LadError(
            f"{name}: The file is damaged or not what its name says ({quote(error)}); "
            "save or export it again."
        ) from error


def _read_plain(path: Path, options: ReadOptions) -> RawTable:
    with path.open("rb") as stream:
        start = stream.read(8)
    if not start:
        raise LadError("The file is empty; choose one that holds a table.")
    suffix = path.suffix.lower()
    if suffix in (".pkl", ".pickle", ".joblib"):
        raise LadError("Pickled files can run code and are never opened; save the table as CSV or Parquet.")
    if suffix not in _READERS and start.startswith(
        (b"PK\3\4", b"\x1f\x8b", b"%PDF", b"\x89", b"\xd0\xcf", b"PAR1")
    ):
        raise LadError("This is not a text table; give the file its real extension, or save it as CSV.")
    return _READERS.get(suffix, _text)(path, options)


def _unpack(path: Path, folder: Path) -> Iterator[tuple[str | None, Path]]:
    if opener := _PACKED[path.suffix.lower()]:
        with opener(path) as stream:
            yield None, _copy(stream, folder / path.stem)
        return
    _check_unpacked_size(path)
    with zipfile.ZipFile(path) as archive:
        members = [name for name in sorted(archive.namelist()) if _is_table_name(name)]
        if not members:
            raise LadError("The archive holds no table; put a CSV, Excel or Parquet file in it.")
        for member in members:
            with archive.open(member) as stream:
                yield member, _copy(stream, folder / f"member{Path(member).suffix}")


def _is_table_name(name: str) -> bool:
    path = Path(name)
    aside = path.name.lower().startswith((".", "~$", "readme", "license", "licence"))
    return not aside and path.suffix.lower() in {*_READERS, *_TEXT}


def _copy(stream: IO[bytes], target: Path) -> Path:
    lines = 0
    with target.open("wb") as out:
        while block := stream.read(2**22):
            limits.check_bytes(out.tell() + len(block))
            if target.suffix.lower() in _TEXT:  # refuse early; the exact count comes with reading
                lines += block.count(b"\n")
                limits.check_shape(lines // 2, 1)
            out.write(block)
    return target


def _text(path: Path, options: ReadOptions) -> RawTable:
    from lad_core.reading.delimited import read_delimited

    return read_delimited(path, options)


def _excel(path: Path, options: ReadOptions) -> RawTable:
    from python_calamine import CalamineWorkbook

    from lad_core.reading.delimited import read_rows

    _check_unpacked_size(path)
    with CalamineWorkbook.from_path(path) as book:
        names = book.sheet_names
        load = partial(book.get_sheet_by_name, load_merged_cells=False)
        if options.sheet is None:  # a cover or a sheet of notes often comes first
            sheets = [load(name) for name in names]
            most = max(sheet.height for sheet in sheets)
            sheet = next(sheet for sheet in sheets if 5 * sheet.height >= most)
        else:
            known = {str(place): name for place, name in enumerate(names)} | {name: name for name in names}
            if str(options.sheet) not in known:
                raise LadError(f"There is no sheet {quote(options.sheet)}; choose from {listing(names, 10)}.")
            sheet = load(known[str(options.sheet)])
        limits.check_shape(sheet.height, sheet.width)
        rows = ([_cell(value, options) for value in row] for row in sheet.to_python(skip_empty_area=False))
        raw = read_rows(rows, options, Reading("Excel", sheet=sheet.name, sheets=names))
    if options.sheet is None and len(names) > 1:
        raw.notes.append(f"Of the sheets {listing(names)}, only {quote(sheet.name)} is read.")
    return raw


def _cell(value: object, options: ReadOptions) -> str:
    if not isinstance(value, float):
        return str(value)
    # The added zero keeps a stored 1.234 from being taken for a number with a thousands mark.
    text = str(int(value)) if value.is_integer() else repr(value)
    return (text + "0" if text[-4:-3] == "." and "e" not in text else text).replace(
        ".", options.decimal or "."
    )


def _parquet(path: Path, options: ReadOptions) -> RawTable:
    from pyarrow import parquet

    with parquet.ParquetFile(path, pre_buffer=False) as file:
        limits.check_shape(file.metadata.num_rows, file.metadata.num_columns)
        return _from_arrow(file.read(), "Parquet")


def _arrow(path: Path, options: ReadOptions) -> RawTable:
    with pa.OSFile(str(path)) as stream:
        opener = pa.ipc.open_file if stream.read_at(6, 0) == b"ARROW1" else pa.ipc.open_stream
        return _from_arrow(opener(stream).read_all(), "Arrow")


def _from_arrow(table: pa.Table, format_name: str) -> RawTable:
    # pandas stores an unnamed index as a column, which the user has never seen as one.
    fields = [f.name.startswith("__index_level_") and pa.types.is_integer(f.type) for f in table.schema]
    table = table.select([place for place, hidden in enumerate(fields) if not hidden])
    frame = table.to_pandas(ignore_metadata=True, split_blocks=True, self_destruct=True, date_as_object=False)
    return RawTable(frame, Reading(format_name))


def _json(path: Path, options: ReadOptions) -> RawTable:
    data = path.read_bytes()
    text = data.decode(json.detect_encoding(data)).strip()
    try:
        if text.startswith("["):
            records = json.loads(text)
        else:
            limits.check_shape(text.count("\n"), 1)
            records = [json.loads(line) for line in io.StringIO(text, newline=None) if line.strip()]
    except json.JSONDecodeError:
        records = []
    nested = len(records) == 1 and all(isinstance(v, list | dict) for v in dict(records[0]).values())
    if nested or not records or not all(isinstance(record, dict) for record in records):
        raise LadError("This JSON is not a table; write one complete object per line, or a list of objects.")
    return RawTable(pd.json_normalize(records), Reading("JSON Lines"))


def _arff(path: Path, options: ReadOptions) -> RawTable:
    from scipy.io import arff

    try:
        with path.open(encoding=options.encoding or "utf-8-sig") as lines:
            records, _ = arff.loadarff(lines)
    except NotImplementedError:
        raise LadError("ARFF with string attributes is not supported; save the table as CSV.") from None
    return _from_arrays({"X": records}, "ARFF")


def _npy(path: Path, options: ReadOptions) -> RawTable:
    with path.open("rb") as stream:
        return _from_arrays({"X": _array(stream)}, "NPY")


def _npz(path: Path, options: ReadOptions) -> RawTable:
    _check_unpacked_size(path)
    with zipfile.ZipFile(path) as archive:
        arrays = {name.removesuffix(".npy"): _array(archive.open(name)) for name in archive.namelist()}
    return _from_arrays(arrays, "NPZ")


def _array(stream: IO[bytes]) -> np.ndarray:
    npy = np.lib.format
    read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(stream)
    if dtype.hasobject:
        raise LadError("It holds pickled Python objects, which can run code; save plain arrays of numbers.")
    limits.check_shape(shape[0] if shape else 0, math.prod(shape[1:]))
    stream.seek(0)
    return npy.read_array(stream, allow_pickle=False)


def _mat(path: Path, options: ReadOptions) -> RawTable:
    from scipy import io as matlab
    from scipy import sparse

    try:
        for _, shape, _ in matlab.whosmat(path):
            limits.check_shape(max(shape), min(shape))
        variables = matlab.loadmat(path)
    except NotImplementedError:
        raise LadError("MATLAB 7.3 files are not supported; save it with the option -v7.") from None
    arrays = {k: v.toarray() if sparse.issparse(v) else v for k, v in variables.items() if k[:2] != "__"}
    return _from_arrays({k: v.ravel() if 1 in v.shape else v for k, v in arrays.items()}, "MATLAB")


def _from_arrays(arrays: Mapping[str, np.ndarray], format_name: str) -> RawTable:
    """The matrix X, or the only matrix, followed by every vector that has one value per row."""
    matrices = [name for name, array in arrays.items() if array.ndim > 1 and array.shape[1] > 1]
    main = next((name for name in ("X", "x") if name in arrays), (matrices or [*arrays, ""])[0])
    if not main or arrays[main].ndim not in (1, 2) or (len(matrices) > 1 and main not in ("X", "x")):
        raise LadError("The arrays are not one table; save a matrix X with a row per record, and labels y.")
    matrix = arrays[main]
    frame = pd.DataFrame(matrix.astype(matrix.dtype.newbyteorder("="), copy=False))
    if not matrix.dtype.names:
        frame = frame.add_prefix("x") if matrix.ndim == 2 else frame.set_axis([main], axis=1)
    unused = []
    for name, array in arrays.items():
        if name != main and array.size == len(frame):
            frame[name] = array.ravel()
        elif name.lower() == "y":
            raise LadError(
                f"X has {len(frame):,} rows but y has {array.size:,} values; save one label per row."
            )
        elif name != main:
            unused.append(name)
    notes = [f"Left out {listing(unused)}: not one value per row."] if unused else []
    return RawTable(frame, Reading(format_name), notes)


def _check_unpacked_size(path: Path) -> None:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            limits.check_bytes(sum(item.file_size for item in archive.infolist()))


_PACKED: dict[str, Callable[[Path], Any] | None] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": None,
}
_TEXT = (".csv", ".tsv", ".txt", ".dat", ".data", ".tab")
_READERS: dict[str, Callable[[Path, ReadOptions], RawTable]] = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), _excel),
    **dict.fromkeys((".parquet", ".pq"), _parquet),
    **dict.fromkeys((".arrow", ".feather"), _arrow),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), _json),
    ".arff": _arff,
    ".npy": _npy,
    ".npz": _npz,
    ".mat": _mat,
}
