"""A footprint and its vetoes, clipped to the cuts and indexed so that a lookup is a few caps."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from tqdm import tqdm

from simbigflow.compiled import kernel
from simbigflow.errors import InputError
from simbigflow.store import PathLike
from simbigflow.survey.mangle import Polygons, read_polygons
from simbigflow.survey.sky import Cuts

__all__ = ["Mask"]

# The index has the cells of mangle's simple pixelization at this resolution: 2^12 steps in RA and
# in sin(Dec), or 0.09 x 0.03 degrees at the equator.
LEVEL = 12
STEPS = 2**LEVEL
_WHOLE_SKY = Polygons(np.empty((0, 4)), np.zeros(2, np.int64), np.ones(1), np.zeros(1, np.int64))


@dataclass(frozen=True)
class Mask:
    """Cell c of the index lists the polygons members[cell_starts[c]:cell_starts[c + 1]].

    The first of them that holds a point gives its weight. Vetoes lead, with weight 0 whatever their
    files say. The footprint follows from its end, since in mangle the later polygon wins.
    `window` is the first row, the number of rows, the first column and the number of columns.
    """

    window: np.ndarray
    cell_starts: np.ndarray
    members: np.ndarray
    cap_starts: np.ndarray
    caps: np.ndarray
    weights: np.ndarray

    @classmethod
    def from_files(cls, footprint: PathLike | None, vetoes: Sequence[PathLike], cuts: Cuts) -> Self:
        """Without a `footprint`, it is the whole sky."""
        window = _window(cuts)
        cells, members, caps, counts, weights = [], [], [], [], []
        kept = 0
        files = tqdm([footprint, *vetoes], desc="masks", unit="file", leave=False, delay=2)
        for number, path in enumerate(files):
            for polygons in read_polygons(path) if path else [_WHOLE_SKY]:
                cell, polygon = _touched_cells(polygons, window)
                used = np.bincount(polygon, minlength=len(polygons.weight)) > 0
                cells.append(cell)
                members.append((kept + np.cumsum(used, dtype=np.int32) - 1)[polygon])
                kept += int(used.sum())
                sizes = np.diff(polygons.starts)
                caps.append(polygons.caps[np.repeat(used, sizes)])
                counts.append(sizes[used])
                weights.append(np.where(number == 0, polygons.weight[used], 0))
        weight = np.concatenate([np.empty(0), *weights])
        if not (np.isfinite(weight) & (weight >= 0)).all():
            raise InputError(f"{footprint}: has a weight that is negative, infinite or NaN")
        if not weight.any():
            raise InputError(f"{footprint}: no polygon of weight above 0 lies inside survey.cuts")
        cell = np.concatenate(cells)[::-1]
        return cls(
            window=window,
            cell_starts=np.append(0, np.cumsum(np.bincount(cell, minlength=window[1] * window[3]))),
            members=np.concatenate(members)[::-1][np.argsort(cell, kind="stable")],
            cap_starts=np.append(0, np.cumsum(np.concatenate(counts))),
            caps=np.concatenate(caps).ravel(),
            weights=weight,
        )

    def arrays(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def bounds(self, cuts: Cuts) -> Cuts:
        """`cuts`, narrowed to the rows and columns of the index that the footprint reaches."""
        first_row, _, first_column, columns = self.window.tolist()
        entries = np.flatnonzero(self.weights[self.members] > 0)
        row, column = np.divmod(np.searchsorted(self.cell_starts, entries, "right") - 1, columns)
        edges = first_row + np.array([row.max() + 1, row.min()])
        south, north = np.degrees(np.arcsin(1 - 2 * edges / STEPS)).tolist()
        ra = cuts.ra
        if columns < STEPS:
            origin = first_column * 360 / STEPS
            start = (cuts.ra[0] - origin) % 360
            west = max(column.min() * 360 / STEPS, start)
            east = min((column.max() + 1) * 360 / STEPS, start + cuts.ra_span)
            ra = (float(origin + west), float(origin + east))
        return Cuts(ra, (max(south, cuts.dec[0]), min(north, cuts.dec[1])), cuts.z)

    def weight(self, ra: np.ndarray, dec: np.ndarray) -> np.ndarray:
        """The footprint's weight, or 0 in a veto. Valid inside the cuts."""
        return _look_up(np.asarray(ra, float), np.asarray(dec, float), *self.arrays().values())


def _window(cuts: Cuts) -> np.ndarray:
    top, bottom = (1 - np.sin(np.radians(cuts.dec[::-1]))) / 2 * STEPS
    first_row = max(int(top) - 1, 0)
    rows = min(int(bottom) + 2, STEPS) - first_row
    first_column = (int(cuts.ra[0] % 360 / 360 * STEPS) - 1) % STEPS
    return np.array(
        [first_row, rows, first_column, min(int(cuts.ra_span / 360 * STEPS) + 4, STEPS)]
    )


def _touched_cells(polygons: Polygons, window: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a cell and a polygon that may reach into it."""
    # Entry 2^level + i describes row or column i of that level.
    index = np.arange(1, 2 * STEPS)
    steps = 2 ** np.floor(np.log2(index))
    place = (index - steps + np.array([[0], [0.5], [1]])) / steps
    dec = np.arcsin(1 - 2 * place)
    to_corner = np.sin(dec) * np.sin(dec[1]) + np.cos(dec) * np.cos(dec[1]) * np.cos(np.pi / steps)
    radius = np.where(steps > 2, np.arccos(to_corner.min(axis=0)) + 1e-7, np.pi)
    geometry = np.array(
        [f(x) for x in (dec[1], 2 * np.pi * place[1], radius) for f in (np.cos, np.sin)]
    )
    geometry = np.ascontiguousarray(np.pad(geometry, ((0, 0), (1, 0))).T)

    sign = np.where(polygons.caps[:, 3] < 0, -1, 1)
    cosine = np.clip(sign * (1 - np.abs(polygons.caps[:, 3])), -1, 1)
    axes = polygons.caps[:, :3] * sign[:, None]
    circles = np.column_stack([axes, cosine, np.sqrt(1 - cosine**2)])
    return _descend(circles, polygons.starts, polygons.pixel, geometry, window)


@kernel
def _descend(
    circles: np.ndarray,
    starts: np.ndarray,
    pixels: np.ndarray,
    geometry: np.ndarray,
    window: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Split each polygon's pixel again and again, dropping the parts outside one of its caps."""
    first_row, rows, first_column, columns = window
    cells, polygons = [np.int32(0)][:0], [np.int32(0)][:0]
    for polygon in range(len(pixels)):
        level, pixel = 0, pixels[polygon]
        while pixel >= 4**level:
            pixel -= 4**level
            level += 1
        finer = max(level - LEVEL, 0)
        pending = [(level - finer, pixel >> level >> finer, pixel % 2**level >> finer)]
        while pending:
            level, row, column = pending.pop()
            size = STEPS >> level
            down, east = row * size - first_row, (column * size - first_column) % STEPS
            if down >= rows or down + size <= 0 or columns <= east <= STEPS - size:
                continue
            by_row, by_column = geometry[(1 << level) + row], geometry[(1 << level) + column]
            x, y, z = by_row[0] * by_column[2], by_row[0] * by_column[3], by_row[1]
            for cap in range(starts[polygon], starts[polygon + 1]):
                c = circles[cap]
                reach = c[3] * by_row[4] - c[4] * by_row[5]
                if c[3] > -by_row[4] and c[0] * x + c[1] * y + c[2] * z < reach - 1e-9:
                    break
            else:
                if level == LEVEL:
                    cells.append(np.int32(down * columns + east))
                    polygons.append(np.int32(polygon))
                else:
                    for part in range(4):
                        pending.append((level + 1, 2 * row + part // 2, 2 * column + part % 2))
    return np.array(cells), np.array(polygons)


@kernel
def _look_up(
    ra: np.ndarray,
    dec: np.ndarray,
    window: np.ndarray,
    cell_starts: np.ndarray,
    members: np.ndarray,
    cap_starts: np.ndarray,
    caps: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    first_row, rows, first_column, columns = window
    # Short loops without branches let the processor wait for many cache misses at once.
    place = np.empty((len(ra), 3))
    listed = np.zeros((len(ra), 2), dtype=np.int64)
    for point in range(len(ra)):
        phi, theta = np.radians(ra[point]), np.radians(dec[point])
        ring, z = np.cos(theta), np.sin(theta)
        place[point] = ring * np.cos(phi), ring * np.sin(phi), z
        down = max(int(np.ceil((1 - z) / 2 * STEPS)) - 1, 0) - first_row
        east = (int(np.floor(ra[point] / 360 * STEPS)) - first_column) % STEPS
        listed[point, 0] = down * columns + east if 0 <= down < rows and east < columns else -1
    for point in range(len(ra)):
        cell = listed[point, 0]
        if cell >= 0:
            listed[point] = cell_starts[cell], cell_starts[cell + 1]
        else:
            listed[point, 0] = 0

    result = np.zeros(len(ra))
    for point in range(len(ra)):
        x, y, z = place[point, 0], place[point, 1], place[point, 2]
        for member in range(listed[point, 0], listed[point, 1]):
            polygon = members[member]
            for i in range(4 * cap_starts[polygon], 4 * cap_starts[polygon + 1], 4):
                away, cm = 1 - caps[i] * x - caps[i + 1] * y - caps[i + 2] * z, caps[i + 3]
                if not (away > -cm if cm < 0 else away < cm):
                    break
            else:
                result[point] = weights[polygon]
                break
    return result
