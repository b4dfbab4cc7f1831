"""Mangle's polygon files (Swanson et al. 2008), gzipped or not.

A polygon is the intersection of caps. A cap (x, y, z, cm) holds the directions r with
1 - r.(x, y, z) < cm or, where cm is negative, those with 1 - r.(x, y, z) > -cm.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from simbigflow.errors import InputError, reading
from simbigflow.inputs import open_text
from simbigflow.store import PathLike, whole_file

__all__ = ["Polygons", "read_polygons", "write_polygons"]

_CHUNK = 1 << 25  # characters
_POLYGON = re.compile(
    r"polygon\s+-?\d+\s*\(\s*(\d+)\s+caps?\s*,\s*(\S+)\s+weight\s*(?:,\s*(\d+)\s+pixel)?[^)]*\)\s*:?"
)


@dataclass(frozen=True)
class Polygons:
    """Polygon i has the rows starts[i]:starts[i + 1] of `caps`.

    It is valid only in its `pixel` of mangle's simple scheme; pixel 0 is the whole sky.
    """

    caps: np.ndarray
    starts: np.ndarray
    weight: np.ndarray
    pixel: np.ndarray


def read_polygons(path: PathLike) -> Iterator[Polygons]:
    """The file's polygons in order, a chunk at a time, so that a gigabyte needs little memory."""
    with reading(path), open_text(path) as file:
        text = file.read(_CHUNK)
        first = _POLYGON.search(text)
        preamble = text[: first.start()] if first else text
        stated = re.search(r"^\s*(\d+)\s+polygons\b", preamble, re.MULTILINE)
        if not first and not stated:
            raise InputError(f"{path}: is empty, or is not a mangle polygon file")
        pixelized = re.search(r"^\s*pixelization\s+[1-9]\d*s", preamble, re.MULTILINE)
        text, count = text[len(preamble) :], 0
        while text:
            more = file.read(_CHUNK)
            end = text.rfind("polygon") if more else len(text)
            polygons = _parse(path, text[:end], pixelized is not None)
            count += len(polygons.weight)
            yield polygons
            text = text[end:] + more
    if stated and count != int(stated[1]):
        raise InputError(
            f"{path}: has {count} polygons, but its header says {stated[1]}: is it cut short?"
        )


def _parse(path: PathLike, text: str, pixelized: bool) -> Polygons:
    pieces = _POLYGON.split(text)
    counts = np.array(pieces[1::4], dtype=np.int64)
    weight = np.array(pieces[2::4], dtype=float)
    pixel = np.array([int(p) if p and pixelized else 0 for p in pieces[3::4]], dtype=np.int64)
    try:
        numbers = np.fromstring(" ".join(pieces[::4]), sep=" ") if counts.any() else np.empty(0)
    except ValueError as error:
        raise InputError(f"{path}: has text among its caps: is it cut short?") from error
    if len(numbers) != 4 * counts.sum():
        raise InputError(f"{path}: the caps are not as many as stated: is it cut short?")
    caps = numbers.reshape(-1, 4)
    if not (np.abs((caps[:, :3] ** 2).sum(axis=1) - 1) < 1e-3).all() or np.isnan(caps).any():
        raise InputError(f"{path}: a cap has NaN, or an axis that is not a unit vector")
    return Polygons(caps, np.append(0, np.cumsum(counts)), weight, pixel)


def write_polygons(path: PathLike, polygons: Iterable[tuple[np.ndarray, float, float]]) -> None:
    """Write (caps, weight, area in steradians) for each polygon."""
    listed = list(polygons)
    with whole_file(path) as partial, partial.open("w") as file:
        file.write(f"{len(listed)} polygons\n")
        for number, (caps, weight, area) in enumerate(listed):
            file.write(
                f"polygon {number} ( {len(caps)} caps, {weight:.6f} weight, 0 pixel, "
                f"{area:.10e} str):\n"
            )
            file.writelines(" {:.16f} {:.16f} {:.16f} {:.16e}\n".format(*cap) for cap in caps)
