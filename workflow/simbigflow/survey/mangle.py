"""Mangle's polygon files (Swanson et al. 2008), as text or a FITS table, gzipped or not.

A polygon is the intersection of caps. A cap (x, y, z, cm) holds the directions r with
1 - r.(x, y, z) < cm or, where cm is negative, those with 1 - r.(x, y, z) > -cm.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import TextIO

import numpy as np

from simbigflow.errors import InputError, reading
from simbigflow.inputs import ending, open_text
from simbigflow.store import PathLike, whole_file

__all__ = ["Polygons", "read_polygons", "write_polygons"]

_CHUNK = 1 << 25  # characters
_BARE_BATCH = 100_000  # polygons
# A header gives the number, the caps and then, if it likes, the weight, the pixel and the area.
_POLYGON = re.compile(
    r"""polygon [ \t]++ -?\d++ [ \t(]++ (\d++) (?:[ \t]*+ caps?)?+
    (?: [ \t,]++ ([^\s,():]++) (?![ \t]++ (?:pixel|str)) (?:[ \t]++ weight)?+ )?+
    (?: [ \t,]++ (\d++) (?![.eE] | [ \t]++ str) (?:[ \t]++ pixel)?+ )?+
    (?: [ \t,]++ [-+.\deEnaif]++ (?:[ \t]++ str)?+ )?+
    [ \t]*+ (?: \)[ \t]*+:? | : | $ )""",
    re.VERBOSE | re.MULTILINE,
)
_FIRST_HEADER = re.compile(r"^[ \t]*polygon[ \t]+-?\d", re.MULTILINE)
_BARE_HEADER = re.compile(r"^[ \t]*-?\d+[ \t]+(\d+)(?:[ \t]|$)", re.MULTILINE)
_OTHER_FORMAT = re.compile(
    r"^[ \t]*(circle|vertices|edges|rectangle|Region|healpix_weight)\b[ \t]*(\d|$)", re.MULTILINE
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
    with reading(path):
        if ending(path) in (".fits", ".fit"):
            yield _read_fits(path)
        else:
            yield from _read_text(path)


def _read_text(path: PathLike) -> Iterator[Polygons]:
    with open_text(path) as file:
        text = file.read(_CHUNK)
        labelled = _FIRST_HEADER.search(text)
        first = labelled or _BARE_HEADER.search(text)
        preamble = text[: first.start()] if first else text
        if other := _OTHER_FORMAT.search(preamble):
            raise InputError(
                f"{path}: is in mangle's {other[1]} format: convert it with mangle's poly2poly"
            )
        if re.search(r"^[ \t]*(-?\d[-+.\deE]*[ \t]+){3}-?\d[-+.\deE]*\s*$", preamble, re.MULTILINE):
            raise InputError(f"{path}: has caps before any header that can be read: is it edited?")
        stated = re.search(r"^\s*(\d+)\s+polygons\b", preamble, re.MULTILINE)
        if not first and not stated:
            raise InputError(f"{path}: is empty, or is not a mangle polygon file")
        pixelized = re.search(r"^\s*pixelization\s+[1-9]\d*s", preamble, re.MULTILINE)
        count = 0
        for chunk in (_chunks if labelled else _bare_chunks)(text[len(preamble) :], file):
            polygons = _parse(path, chunk, pixelized is not None)
            count += len(polygons.weight)
            yield polygons
    if stated and count != int(stated[1]):
        raise InputError(
            f"{path}: has {count} polygons, but its header says {stated[1]}: is it cut short?"
        )


def _chunks(text: str, rest: TextIO) -> Iterator[str]:
    """`text` and the `rest` of its file, cut between polygons."""
    while text:
        more = rest.read(_CHUNK)
        end = text.rfind("polygon") if more else len(text)
        yield text[:end]
        text = text[end:] + more


def _bare_chunks(text: str, rest: TextIO) -> Iterator[str]:
    """Likewise where headers are bare numbers, which only their place tells from caps."""
    lines = filter(str.strip, chain((text + rest.readline()).splitlines(keepends=True), rest))

    def labelled(header: str) -> str:
        found = _BARE_HEADER.match(header)
        return f"polygon {header}" + "".join(islice(lines, int(found[1]) if found else 0))

    while chunk := "".join(map(labelled, islice(lines, _BARE_BATCH))):
        yield chunk


def _parse(path: PathLike, text: str, pixelized: bool) -> Polygons:
    pieces = _POLYGON.split(text)
    counts = np.array(pieces[1::4], dtype=np.int64)
    weight = np.array([w or 1 for w in pieces[2::4]], dtype=float)
    pixel = np.array([int(p) if p and pixelized else 0 for p in pieces[3::4]], dtype=np.int64)
    body = " ".join(pieces[::4])
    try:
        numbers = np.empty(0) if body.isspace() else np.fromstring(body, sep=" ")
    except ValueError as error:
        line = re.search(r"^.*[^-+.\deE\s].*", body, re.MULTILINE)
        shown = f' ("{line[0].strip()[:80]}")' if line else ""
        raise InputError(
            f"{path}: has a line{shown} that is neither a polygon's header nor a cap: "
            "is it edited, or cut short?"
        ) from error
    if len(numbers) != 4 * counts.sum():
        raise InputError(f"{path}: the caps are not as many as stated: is it cut short?")
    return _checked(path, numbers.reshape(-1, 4), counts, weight, pixel)


def _read_fits(path: PathLike) -> Polygons:
    """The table of idlutils and pydl. It names no pixel scheme, so its pixels are not used."""
    from astropy.io import fits

    with fits.open(path, memmap=False) as parts:
        table = next((part for part in parts if isinstance(part, fits.BinTableHDU)), None)
        names = {name.upper() for name in table.columns.names} if table else set()
        if table is None or not names >= {"XCAPS", "CMCAPS", "NCAPS"}:
            raise InputError(
                f"{path}: has no table of mangle polygons (XCAPS, CMCAPS and NCAPS); "
                "a HEALPix map is known by PIXTYPE or NSIDE in its header"
            )
        try:
            columns = {name: np.array(table.data[name]) for name in names}
        except (TypeError, ValueError) as error:
            raise InputError(f"{path}: has fewer rows than it states: is it cut short?") from error
    rows = len(columns["NCAPS"])
    cm = columns["CMCAPS"].reshape(rows, -1, 1)
    caps = np.concatenate([columns["XCAPS"].reshape(rows, -1, 3), cm], axis=2, dtype=float)
    place = np.arange(caps.shape[1])
    if columns["NCAPS"].max() > len(place):
        raise InputError(f"{path}: NCAPS is above the {len(place)} caps that a row holds")
    used = place < columns["NCAPS"][:, None]
    if "USE_CAPS" in names:
        used &= columns["USE_CAPS"].astype(np.int64)[:, None] >> place & 1 == 1
    weight = columns.get("WEIGHT", np.ones(rows)).astype(float)
    return _checked(path, caps[used], used.sum(axis=1), weight, np.zeros(rows, np.int64))


def _checked(
    path: PathLike, caps: np.ndarray, counts: np.ndarray, weight: np.ndarray, pixel: np.ndarray
) -> Polygons:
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
