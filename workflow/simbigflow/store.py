"""Results on disk. Every file is written whole or not at all, and says what made it."""

import glob
import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from simbigflow.errors import InputError, reading

__all__ = [
    "FORMAT_VERSION",
    "Metadata",
    "PathLike",
    "check_header",
    "header",
    "read_arrays",
    "read_columns",
    "read_json",
    "read_metadata",
    "refuse_other_kind",
    "refuse_overwrite",
    "whole_file",
    "write_arrays",
    "write_columns",
    "write_csv",
    "write_json",
    "write_table",
    "write_text",
]  # fmt: skip

FORMAT_VERSION = 1
PathLike = str | os.PathLike[str]
Metadata = dict[str, Any]
_KEY = b"simbigflow"
_FIRST_BYTES = {
    "model": rb"PK\x03\x04",
    "FITS": rb"SIMPLE  =",
    "gzip": rb"\x1f\x8b",
    "power": rb"k_low,k,modes,",
    "bispectrum": rb"k1,k2,k3,",
    "catalog": rb"(?i)(?=.*\bra\b)(?=.*\bdec\b)",
}


@contextmanager
def whole_file(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path with the same ending, which becomes `path` if the block succeeds."""
    final = Path(path)
    final.parent.mkdir(parents=True, exist_ok=True)
    for abandoned in final.parent.glob(f".partial-{'?' * 8}-{glob.escape(final.name)}"):
        abandoned.unlink(missing_ok=True)
    partial = final.with_name(f".partial-{os.urandom(4).hex()}-{final.name}")
    try:
        yield partial
        partial.replace(final)
    finally:
        partial.unlink(missing_ok=True)


def refuse_overwrite(out: PathLike, *inputs: PathLike) -> None:
    """Refuse an `out` that is one of `inputs`, or a file in one of them, by any path or link."""
    if Path(out).is_dir():
        raise InputError(f"{out}: is a folder: name a file to write")
    if not Path(out).exists():
        return
    for given in map(Path, inputs):
        for path in given.rglob("*") if given.is_dir() else [given]:
            if path.exists() and path.samefile(out):
                relation = "is" if path == given else "is a part of"
                raise InputError(
                    f"{out}: {relation} the input {given}, which would be overwritten: "
                    "name another output"
                )


def refuse_other_kind(out: PathLike, kind: str) -> None:
    """Refuse an `out` that plainly holds something other than an earlier result of this `kind`."""
    if not Path(out).is_file():
        return
    with Path(out).open("rb") as file:
        start = file.read(4096)
    found = next((name for name, first in _FIRST_BYTES.items() if re.match(first, start)), kind)
    if start.startswith(b"PAR1"):
        found = read_metadata(out).get("kind", "Parquet")
    if found != kind:
        raise InputError(
            f"{out}: is a {found} file, which a {kind} file would overwrite: "
            "name another output, or delete it first"
        )


def header(kind: str, metadata: Mapping[str, Any]) -> Metadata:
    """`metadata` with the kind of result and the format version."""
    return {**metadata, "kind": kind, "format_version": FORMAT_VERSION}


def check_header(path: PathLike, metadata: Metadata, kind: str) -> Metadata:
    """Refuse a file of another kind, or of a format later than this release knows."""
    if metadata.get("kind") != kind:
        found = metadata.get("kind", "not written by simbigflow")
        raise InputError(f"{path}: expected a simbigflow {kind} file, but it is: {found}")
    if metadata["format_version"] > FORMAT_VERSION:
        raise InputError(f"{path}: format {metadata['format_version']} needs a newer simbigflow")
    return metadata


def write_table(path: PathLike, table: pa.Table, kind: str, metadata: Mapping[str, Any]) -> None:
    """Write Parquet, with `metadata` as JSON under the schema's key `simbigflow`."""
    with whole_file(path) as partial:
        # Floats that use all their bits do not compress, and trying would triple the time.
        pq.write_table(
            _label(table, kind, metadata),
            partial,
            compression="none",
            use_dictionary=False,
            write_statistics=False,
        )


def write_columns(
    path: PathLike, columns: Mapping[str, np.ndarray], kind: str, metadata: Mapping[str, Any]
) -> None:
    """Write numeric arrays of one length as Parquet."""
    table = pa.table({name: _to_arrow(values) for name, values in columns.items()})
    write_table(path, table, kind, metadata)


def write_json(path: PathLike, kind: str, content: Mapping[str, Any]) -> None:
    write_text(path, json.dumps(header(kind, content), indent=1) + "\n")


def write_text(path: PathLike, text: str) -> None:
    with whole_file(path) as partial:
        partial.write_text(text, "utf-8")


def read_json(path: PathLike, kind: str) -> Metadata:
    with reading(path):
        content = json.loads(Path(path).read_bytes())
    return check_header(path, content if isinstance(content, dict) else {}, kind)


def write_csv(path: PathLike, columns: Mapping[str, np.ndarray]) -> None:
    """Write numeric columns for people and other programs: a line of names, then the rows."""
    rows = np.column_stack(list(columns.values()))
    with whole_file(path) as partial:
        np.savetxt(partial, rows, "%.9g", ",", header=",".join(columns), comments="")


def read_columns(path: PathLike, kind: str) -> tuple[dict[str, np.ndarray], Metadata]:
    """Read what `write_columns` wrote. The arrays are read-only."""
    with reading(path), pq.ParquetFile(path) as file:
        metadata = check_header(path, _metadata(file.schema_arrow), kind)
        table = file.read(use_threads=False)
    columns = {name: _to_numpy(table[name].combine_chunks()) for name in table.column_names}
    return columns, metadata


def read_metadata(path: PathLike) -> Metadata:
    """What a Parquet file says of itself; empty if another program wrote it."""
    with reading(path), pq.ParquetFile(path) as file:
        return _metadata(file.schema_arrow)


def write_arrays(
    path: PathLike, arrays: Mapping[str, np.ndarray], kind: str, metadata: Mapping[str, Any]
) -> None:
    """Write flat arrays of any lengths as one Arrow row, which jobs map instead of reading."""
    row = {
        name: pa.LargeListArray.from_arrays(
            _to_arrow(np.array([0, values.size])), _to_arrow(values.ravel())
        )
        for name, values in arrays.items()
    }
    table = _label(pa.table(row), kind, metadata)
    with whole_file(path) as partial, pa.ipc.new_file(str(partial), table.schema) as file:
        file.write_table(table)


def read_arrays(path: PathLike, kind: str) -> tuple[dict[str, np.ndarray], Metadata]:
    """Map what `write_arrays` wrote into memory. The arrays are flat and read-only."""
    with reading(path):
        row = pa.ipc.open_file(pa.memory_map(os.fspath(path))).get_batch(0)
    metadata = check_header(path, _metadata(row.schema), kind)
    return {name: _to_numpy(row[name].values) for name in row.schema.names}, metadata


def _label(table: pa.Table, kind: str, metadata: Mapping[str, Any]) -> pa.Table:
    return table.replace_schema_metadata({_KEY: json.dumps(header(kind, metadata))})


def _metadata(schema: pa.Schema) -> Metadata:
    return json.loads((schema.metadata or {}).get(_KEY, "{}"))


# pyarrow's own conversions import pandas, which would cost each job as much as a mock.
def _to_arrow(values: np.ndarray) -> pa.Array:
    buffer = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, buffer])


def _to_numpy(values: pa.Array) -> np.ndarray:
    return values.to_tensor().to_numpy()
