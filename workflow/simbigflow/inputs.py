"""Tables and text files as users save them."""

import csv
import io
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from simbigflow.errors import InputError, reading
from simbigflow.store import PathLike

__all__ = [
    "ending",
    "is_fits",
    "is_parquet",
    "open_text",
    "read_numbers",
    "read_other_numbers",
    "require",
]

MAX_TEXT_BYTES = 4e9
_WORDS = r"(peculiar|physical|proper|[ ,-])*"
_NOT_KM_PER_S = rf"^(?!{_WORDS}(km\W*(/ ?s(ec)?|s(ec)?\W*[1¹]\W*|ps))?{_WORDS}$)"
_WRONG_UNITS = {
    "ra": "rad|^h", "dec": "rad", "mass": r"^m_?(sun|sol)$|log|1e\+?10|10\^",
    **dict.fromkeys(("x", "y", "z", "radius", "rvir", "rs"), "kpc|gpc|^mpc$"),
    **dict.fromkeys(("vx", "vy", "vz"), _NOT_KM_PER_S),
}  # fmt: skip
_NUMBER = re.compile(r"\s*[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?\s*")
_HEADER_SEARCH = 1000  # lines
# These would pass for the start of a comment.
_SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|(DIV/0|NULL|NUM|REF|VALUE)!|#+(?=[,;\t]))")


def ending(path: PathLike) -> str:
    """The file's type by its name, such as `.fits` for `a.FITS.gz`."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def is_parquet(path: PathLike) -> bool:
    return ending(path) in (".parquet", ".pq")


def is_fits(path: PathLike) -> bool:
    """By its first bytes, which are unpacked if its name says so."""
    with reading(path), pa.input_stream(os.fspath(path)) as content:
        return content.read(9) == b"SIMPLE  ="


def open_text(path: PathLike) -> TextIO:
    """Stream a program's text output, unpacking it if its name says so."""
    return io.TextIOWrapper(pa.input_stream(os.fspath(path)), "utf-8-sig", errors="replace")


def read_numbers(
    path: PathLike, required: Sequence[str], optional: Sequence[str] = ()
) -> dict[str, np.ndarray]:
    """Finite numeric columns of a FITS, Parquet or text table, found in any letter case."""
    columns = _read_columns(path, required, optional)
    if len(columns[required[0]]) == 0:
        raise InputError(f"{path}: the table has no rows")
    return {name: _finite(path, name, values) for name, values in columns.items()}


def read_other_numbers(path: PathLike, required: Sequence[str]) -> dict[str, np.ndarray]:
    """A table's columns beside `required`, by their own names, with NaN for what is no number."""
    return {
        name: _as_numbers(values)
        for name, values in _read_columns(path, required, None).items()
        if name not in required and values.ndim == 1
    }


def _read_columns(
    path: PathLike, required: Sequence[str], optional: Sequence[str] | None
) -> dict[str, np.ndarray]:
    """With None for `optional`, all columns."""
    with reading(path):
        if Path(path).stat().st_size == 0:
            raise InputError(f"{path}: the file is empty")
        if ending(path) in (".fits", ".fit") or is_fits(path):
            return _read_fits(path, required, optional)
        if not is_parquet(path):
            return _read_text(path, required, optional)
        found = _match(path, pq.read_schema(path).names, required, optional)
        table = pq.read_table(path, columns=list(set(found.values())))
        return {name: table[key].to_numpy() for name, key in found.items()}


def require(path: PathLike, name: str, values: np.ndarray, good: np.ndarray, rule: str) -> None:
    """Refuse a column unless all of it is `good`, and show the first value that is not."""
    if not good.all():
        row = int(np.argmin(good))
        raise InputError(
            f"{path}: {name} must be {rule}, but is {values[row]} in data row {row + 1} "
            f"({np.count_nonzero(~good)} such rows)"
        )


def _finite(path: PathLike, name: str, values: np.ndarray) -> np.ndarray:
    if values.ndim != 1:
        raise InputError(f"{path}: {name} must have one number in each row")
    numbers = _as_numbers(values)
    require(path, name, values, np.isfinite(numbers), "a finite number")
    return numbers


def _as_numbers(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind in "fiub":
        return values.astype(float)
    import pandas as pd

    return pd.to_numeric(values, errors="coerce").astype(float)


def _plain(name: object) -> str:
    """A column's name without its case, its quotes or a unit in brackets."""
    return re.sub(r"\s*[(\[].*", "", str(name)).strip("#\"' \t").lower()


def _match(
    path: PathLike, names: Iterable[Any], required: Sequence[str], optional: Sequence[str] | None
) -> dict[str, Any]:
    names, found = list(names), {}
    for wanted in (*required, *(optional or ())):
        matches = [name for name in names if _plain(name) == wanted.lower()]
        if len(matches) > 1:
            raise InputError(f"{path}: more than one column is called {wanted}: {matches}")
        if matches:
            found[wanted] = matches[0]
            unit = re.search(r"[(\[](.+)[)\]]", str(matches[0]))
            if unit and re.search(_WRONG_UNITS.get(wanted.lower(), "$^"), unit[1], re.IGNORECASE):
                rule = "use degrees, Msun/h, Mpc/h and km/s"
                raise InputError(f"{path}: the column {matches[0]} has the wrong unit: {rule}")
        elif wanted in required:
            listed = ", ".join(map(str, names))[:300]
            raise InputError(f"{path}: has no column {wanted}; its columns are: {listed}")
    if optional is None:
        found |= {str(name): name for name in names if name not in found.values()}
    return found


def _read_fits(
    path: PathLike, required: Sequence[str], optional: Sequence[str] | None
) -> dict[str, np.ndarray]:
    from astropy.io import fits

    with fits.open(path, memmap=False) as parts:
        tables = (part for part in parts if isinstance(part, fits.BinTableHDU | fits.TableHDU))
        table = next(tables, None)
        if table is None:
            raise InputError(f"{path}: holds no table: is it cut short?")
        names = {c.name + f"[{c.unit}]" * bool(c.unit): c.name for c in table.columns}
        found = _match(path, names, required, optional)
        try:
            return {name: np.asarray(table.data[names[key]]) for name, key in found.items()}
        except (TypeError, ValueError) as error:
            raise InputError(f"{path}: has fewer rows than it states: is it cut short?") from error


def _read_text(
    path: PathLike, required: Sequence[str], optional: Sequence[str] | None
) -> dict[str, np.ndarray]:
    import charset_normalizer
    import pandas as pd

    content = pa.input_stream(os.fspath(path))
    raw = b"".join(content.read(1 << 24) for _ in range(int(MAX_TEXT_BYTES) >> 24))
    if content.read(1):
        raise InputError(
            f"{path}: text over {MAX_TEXT_BYTES:.0e} bytes: save it as Parquet or FITS"
        )
    decoded = str(charset_normalizer.from_bytes(raw).best() or "").replace("\N{MINUS SIGN}", "-")
    text = io.StringIO(_SPREADSHEET_ERROR.sub("nan", decoded), newline=None)

    # The header is the line that names the most wanted columns; titles and comments precede it.
    lines = [text.readline() for _ in range(_HEADER_SEARCH)]
    wanted = {name.lower() for name in (*required, *(optional or ()))}
    splits = [_split_header(line) for line in lines]
    scores = [
        (len(wanted & set(map(_plain, names))), not line.startswith("#"))
        for line, (_, names) in zip(lines, splits, strict=True)
    ]
    header = scores.index(max(scores)) if max(scores)[0] else 0
    (separator, names), first = splits[header], header + 1
    below = "".join(lines[first : first + 1])
    if not re.search(r"\d|nan|^#", below) and len(units := _split_header(below)[1]) == len(names):
        names, first = (
            [f"{name}[{unit}]" for name, unit in zip(names, units, strict=True)],
            first + 1,
        )
    found = _match(path, names, required, optional)

    body = "\n" * first + "".join(lines[first:]) + text.read()  # lines keep their numbers
    if "#" in body:
        numeric = [names.index(found[name]) for name in required]
        body = "\n".join(
            _without_comment(line, separator, len(names), numeric) if "#" in line else line
            for line in body.split("\n")
        )
    if not body or body.isspace():
        raise InputError(f"{path}: the table has no rows")
    sample = body[:100_000]
    decimal_comma = separator != "," and "," in sample and not re.search(r"\d\.\d", sample)
    table = pd.read_csv(
        io.BytesIO(body.encode()), sep=separator, header=None, skipinitialspace=True,
        decimal="," if decimal_comma else ".", low_memory=False,
    ).dropna(how="all")  # fmt: skip
    if table.iloc[:, len(names) :].notna().any(axis=None) or table.shape[1] < len(names):
        raise InputError(
            f"{path}: line {header + 1} names {len(names)} columns, but rows have {table.shape[1]}"
        )
    return {name: table[names.index(key)].to_numpy() for name, key in found.items()}


def _without_comment(line: str, separator: str, width: int, numeric: list[int]) -> str:
    """A # starts a comment, unless it is in a text cell of a row that has `width` cells.

    `numeric` gives the places of the cells that must be numbers.
    """

    def numbers_in(row: str) -> int:
        if separator == r"\s+":
            cells = re.findall(r'"[^"]*"|\S+', row)
        else:
            cells = next(csv.reader([row], delimiter=separator, skipinitialspace=True), [])
        if len(cells) < width or any(map(str.strip, cells[width:])):
            return 0
        return sum(bool(_NUMBER.fullmatch(cells[place])) for place in numeric)

    if line.lstrip().startswith("# "):
        return ""
    cuts = [line[: mark.start()] for mark in re.finditer("#", line)]
    for row in (*cuts, line):
        if numbers_in(row) == len(numeric):
            return row
    # A row with a damaged number is kept, to be refused.
    is_damaged = not cuts[0].strip() and 0 not in numeric and numbers_in(line) > len(numeric) / 2
    return line if is_damaged else cuts[0].rstrip()


def _split_header(line: str) -> tuple[str, list[str]]:
    """The separator and the names. A unit in brackets stays with its name."""
    line = re.sub(r" *[(\[][^)\]]*[)\]]", lambda unit: re.sub(r"[\s,;|]", "", unit[0]), line)
    line = line.lstrip("# ").rstrip("\n")
    separator = max(",;\t|", key=line.count)
    if separator in line:
        return separator, line.rstrip(separator + " ").split(separator)
    return r"\s+", line.split()
