"""Rockstar's text lists (Behroozi et al. 2013), with the columns in any order and case."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import TextIO

import numpy as np

from simbigflow.errors import InputError
from simbigflow.halos.formats import PHASE_SPACE, HaloFile, concentration
from simbigflow.inputs import open_text
from simbigflow.store import PathLike

__all__ = ["read_rockstar"]

_PACKING = 3  # about how much gzip shrinks a list
_NUMBER = r"([-+]?[\d.]+(?:[eE][-+]?\d+)?)"
_STATEMENTS = {
    "scale_factor": rf"^#\s*a\s*=\s*{_NUMBER}",
    "omega_m": rf"^#\s*Om(?:ega_M)?\s*=\s*{_NUMBER}",
    "h": rf"^#\s*Om.*\bh0?\s*=\s*{_NUMBER}",
    "box_size": rf"^#\s*(?:Full )?Box size\s*[:=]\s*{_NUMBER}",
}


def read_rockstar(path: PathLike, rows: int | None = None, extra: Sequence[str] = ()) -> HaloFile:
    """All of the list, or about `rows` rows from all over it, with the first and the last."""
    with open_text(path) as file:
        comments = []
        while (line := file.readline()).lstrip().startswith("#") or line.isspace():
            comments.append(line.strip())
        if not line:
            raise InputError(f"{path}: holds no halos: is it empty or cut short?")
        names = _column_names(path, comments, extra)
        wanted = [n for n in ("mvir", *PHASE_SPACE, "rvir", "rs", "pid", "scale") if n in names]
        # Reading the last column too makes a row that is cut short an error.
        places = [*map(names.index, [*wanted, *map(str.lower, extra)]), len(names) - 1]
        if len(line.split()) != len(names):
            raise InputError(
                f"{path}: the header names {len(names)} columns, but rows have {len(line.split())}"
            )
        try:
            lines = chain([line], _sample(path, file, len(line), rows) if rows else file)
            numbers = np.loadtxt(lines, dtype=np.float32, usecols=places, ndmin=2)
        except ValueError as error:
            raise InputError(f"{path}: a row is damaged or cut short: {error}") from error

    columns = dict(zip(wanted, numbers.T, strict=False))
    further = dict(zip(extra, numbers.T[len(wanted) :], strict=False))
    columns["mass"] = columns.pop("mvir")
    radius = columns.pop("rvir")
    columns["radius"] = radius / 1000
    if "rs" in columns:
        columns["concentration"] = concentration(radius, columns.pop("rs"))

    header = "\n".join(comments)
    matches = {
        k: re.search(p, header, re.MULTILINE | re.IGNORECASE) for k, p in _STATEMENTS.items()
    }
    stated = {name: float(match[1]) for name, match in matches.items() if match}
    if (scale := columns.pop("scale", None)) is not None:  # an hlist of consistent-trees
        if scale.min() < scale.max():
            raise InputError(
                f"{path}: holds several epochs, with scale from {scale.min():g} to {scale.max():g}"
            )
        stated["scale_factor"] = float(scale[0])
    if stated.get("scale_factor"):
        stated["redshift"] = 1 / stated.pop("scale_factor") - 1
    return HaloFile(columns, stated, has_subhalos=True, extra=further)


def _sample(path: PathLike, file: TextIO, row_bytes: int, rows: int) -> Iterator[str]:
    """Evenly spaced lines and the last one, each once. `file` has been read to its first row."""
    size = Path(path).stat().st_size
    if Path(path).suffix == ".gz":
        step, skipped = max(1, _PACKING * size // (row_bytes * rows)), ""
        for number, line in enumerate(file, 1):
            skipped = line if number % step else ""
            if not skipped:
                yield line
        yield skipped
        return
    with Path(path).open("rb") as raw:
        while raw.readline().lstrip()[:1] in (b"#", b"") and raw.tell() < size:
            pass
        for place in np.linspace(raw.tell(), size - 10 * row_bytes, rows).astype(int).tolist():
            if place > raw.tell():
                raw.seek(place)
                raw.readline()  # the rest of a row
            yield raw.readline().decode(errors="replace")
        yield from raw.read().decode(errors="replace").splitlines()


def _column_names(path: PathLike, comments: list[str], extra: Sequence[str]) -> list[str]:
    needed = {"mvir", "rvir", *PHASE_SPACE, *map(str.lower, extra)}
    lines = [re.sub(r"\(\d+\)", "", line.lstrip("#").lower()).split() for line in comments]
    names = max(lines, key=lambda line: len(needed & set(line)), default=[])
    if missing := needed - set(names):
        raise InputError(f"{path}: no # line names the column {', '.join(sorted(missing))}")
    return names
