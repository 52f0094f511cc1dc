"""One small reader per file format."""

import errno
import io
import json
import math
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lad_core import limits
from lad_core.errors import LadError
from lad_core.phrases import listing, quote
from lad_core.reading.arff import read_arff
from lad_core.reading.delimited import read_delimited
from lad_core.reading.options import NewRowOptions, ReadOptions
from lad_core.reading.packed import TEXT, check_unpacked_size, is_packed, unpack
from lad_core.reading.raw import RawTable, Reading
from lad_core.reading.sheets import read_sheet

_NOT_TEXT = (b"PK\3\4", b"\x1f\x8b", b"\xfd7zXZ", b"7z\xbc", b"Rar!", b"%PDF", b"\x89", b"\xd0\xcf", b"PAR1")


def read_file(path: Path, options: ReadOptions, name: str) -> Iterator[tuple[str, RawTable]]:
    """The tables in a file, with their names: one, unless it is an archive or comes in blocks."""
    try:
        if not path.is_file():
            raise LadError(f"There is no file at {path}; check the path.")
        limits.check_bytes(path.stat().st_size)
        if not is_packed(path):
            yield from ((name, raw) for raw in _read_plain(path, options))
            return
        with TemporaryDirectory() as folder:
            for member, unpacked in unpack(path, Path(folder), {*_READERS, *TEXT}):
                yield from ((member or name, raw) for raw in _read_plain(unpacked, options))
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


def _read_plain(path: Path, options: ReadOptions) -> Iterable[RawTable]:
    with path.open("rb") as stream:
        start = stream.read(8)
    if not start:
        raise LadError("The file is empty; choose one that holds a table.")
    suffix = path.suffix.lower()
    if suffix in (".pkl", ".pickle", ".joblib"):
        raise LadError("Pickled files can run code and are never opened; save the table as CSV or Parquet.")
    if suffix not in _READERS and start.startswith(_NOT_TEXT):
        raise LadError("This is not a text table; give the file its real extension, or save it as CSV.")
    read = _READERS.get(suffix, read_delimited)(path, options)
    return [read] if isinstance(read, RawTable) else read


def _parquet(path: Path, options: ReadOptions) -> Iterator[RawTable]:
    from pyarrow import parquet

    with parquet.ParquetFile(path, pre_buffer=False) as file:
        rows, columns = file.metadata.num_rows, file.metadata.num_columns
        if isinstance(options, NewRowOptions) and rows:
            for batch in file.iter_batches(options.block_rows(columns)):
                yield _from_arrow(pa.Table.from_batches([batch]), "Parquet")
        else:
            limits.check_shape(rows, columns)
            yield _from_arrow(file.read(), "Parquet")


def _arrow(path: Path, options: ReadOptions) -> RawTable:
    with pa.OSFile(str(path)) as stream:
        opener = pa.ipc.open_file if stream.read_at(6, 0) == b"ARROW1" else pa.ipc.open_stream
        return _from_arrow(opener(stream).read_all(), "Arrow")


def _from_arrow(table: pa.Table, format_name: str) -> RawTable:
    limits.check_shape(*table.shape)
    stored = (table.schema.pandas_metadata or {}).get("index_columns", [])
    # pandas stores an unnamed index as a column, which the user has never seen as one.
    fields = [f.name.startswith("__index_level_") and pa.types.is_integer(f.type) for f in table.schema]
    table = table.select([place for place, hidden in enumerate(fields) if not hidden])
    index = [name for name in table.column_names if name in stored]
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    table = _without_lists(table)
    frame = table.to_pandas(ignore_metadata=True, split_blocks=True, self_destruct=True, date_as_object=False)
    return RawTable(frame, Reading(format_name), index=index)


def _without_lists(table: pa.Table) -> pa.Table:
    """A column of vectors of one length becomes a column for each place: v.0, v.1."""
    for place, field in reversed(list(enumerate(table.schema))):
        column = table.column(place)
        if hasattr(field.type, "value_field") and not pa.types.is_nested(field.type.value_type):
            lengths = pc.unique(pc.list_value_length(column)).drop_null().to_pylist()
            if len(lengths) == 1 and lengths[0]:
                limits.check_shape(len(table), table.num_columns + lengths[0] - 1)
                table = table.remove_column(place)
                for i in range(lengths[0]):
                    table = table.add_column(place + i, f"{field.name}.{i}", pc.list_element(column, i))
    return table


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


def _npy(path: Path, options: ReadOptions) -> RawTable:
    with path.open("rb") as stream:
        return _from_arrays({"X": _array(stream)}, "NPY")


def _npz(path: Path, options: ReadOptions) -> RawTable:
    check_unpacked_size(path)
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
    if len(arrays) == 1 and (only := next(iter(arrays.values()))).dtype.names and only.size == 1:
        arrays = dict(zip(only.dtype.names, only.item(), strict=True))  # one struct that holds the variables
    arrays = {k: _cell_values(v) if v.dtype == object else v for k, v in arrays.items()}
    return _from_arrays({k: v.ravel() if 1 in v.shape else v for k, v in arrays.items()}, "MATLAB")


def _cell_values(cells: np.ndarray) -> np.ndarray:
    """MATLAB wraps each cell's value in an array."""
    return np.frompyfunc(lambda cell: cell.item() if cell.size == 1 else cell if cell.size else None, 1, 1)(
        cells
    )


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


_READERS: dict[str, Callable[[Path, ReadOptions], RawTable | Iterator[RawTable]]] = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), read_sheet),
    **dict.fromkeys((".parquet", ".pq"), _parquet),
    **dict.fromkeys((".arrow", ".feather"), _arrow),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), _json),
    ".arff": read_arff,
    ".npy": _npy,
    ".npz": _npz,
    ".mat": _mat,
}
