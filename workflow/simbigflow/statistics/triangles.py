"""Sums over closed triangles of modes, as sums over space of products of three shells' fields.

Such a sum also counts waves that add up to a wave vector of the grid. On a grid with 2.12 k_max
along each axis, that spares all triangles with a perimeter below 2.12 k_max, which are most. The
others are averaged with a second grid, shifted by half a cell along every axis. Together the two
are a body-centred lattice, whose shortest wave vector is 3 k_max. Below 1.84 k_max, one colour of
the first grid's checkerboard is enough.
"""

import ducc0
import numpy as np

from simbigflow.compiled import accumulate, kernel
from simbigflow.errors import InputError
from simbigflow.statistics.columns import ColumnTransform, aligned, padded
from simbigflow.statistics.mesh import Mesh
from simbigflow.statistics.modes import Modes

__all__ = ["Triangles"]

MAX_BYTES = 64e9
_CHUNK = 400  # grid points of one colour, about; that many of every shell stay in the cache


class Triangles:
    """For shells between `edges` (h/Mpc). `sides` (3 x N) are each bin's shells, longest first.

    The longest side lies in the shell numbered `first`, or in a later one. `counts` are the
    triangles in each bin.
    """

    def __init__(self, mesh: Mesh, edges: tuple[float, ...], first: int) -> None:
        shells, fundamental = len(edges) - 1, 2 * np.pi / np.array(mesh.box)
        least = 3 / np.sqrt(2) * edges[-1] / fundamental
        if 2 * shells * least.prod() > MAX_BYTES:
            raise InputError(f"the bispectrum would need over {MAX_BYTES:.0e} bytes: lower k_max")
        self.modes = modes = Modes(mesh, np.array(edges))
        if not len(modes.length):
            raise InputError("the box has no mode in the bispectrum's shells: raise k_max")
        halves = zip(least // 2 + 1, (True, True, False), strict=True)  # z may have factors to 11
        self._grid = np.array([2 * ducc0.fft.good_size(int(n), plain) for n, plain in halves])
        steps = np.rint(modes.k / fundamental[:, None]).astype(np.int32)
        self._shift = np.exp(1j * (np.pi / self._grid @ steps).astype(np.float32))
        self._pairs = [_Pair(modes, steps, shell, self._grid) for shell in range(0, shells, 2)]
        self._planes = aligned(len(self._pairs), self._grid[1], *self._pairs[0].sheets.shape[2:])
        self._along_x, self._along_y = (ColumnTransform(n) for n in self._grid[:2])

        large, middle, small = np.indices((shells,) * 3, sparse=True)
        closed = (
            (large >= middle) & (middle >= small) & (large <= middle + small) & (large >= first)
        )
        perimeter = sum(modes.edges[1:][side] for side in (large, middle, small))
        aliases = self._grid * fundamental
        self._long = closed & (perimeter >= aliases.min())
        is_short = ~self._long & (perimeter < np.linalg.norm(aliases) / 2)
        self._tiles = _tiles(closed, is_short), _tiles(self._long, is_short)
        counts = self._sums(np.ones(len(modes.length), np.complex64))
        self.sides = np.array(np.nonzero(closed & (counts > 0.5)))
        self.counts = counts[tuple(self.sides)]

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Of the product of three modes' `values`, over each bin's triangles."""
        # Scaled to order one, so that cubes of sums stay within float32.
        scale = float(np.abs(values).max()) or 1.0
        return self._sums(values / scale)[tuple(self.sides)] * scale**3 / self.counts

    def _sums(self, values: np.ndarray) -> np.ndarray:
        plain = self._on_grid(values, self._tiles[0])
        if not self._long.any():
            return plain
        shifted = self._on_grid(values * self._shift, self._tiles[1])
        return np.where(self._long, (plain + shifted) / 2, plain)

    def _on_grid(self, values: np.ndarray, tiles: np.ndarray) -> np.ndarray:
        """A slab at a time. The points come out shuffled, which a sum does not mind."""
        for pair in self._pairs:
            pair.fill(values, self._along_x)
        shells = len(self._long)
        sums = np.zeros((shells, shells + 1, shells + 3))
        for slab, x in enumerate(self._along_x.modes):
            for pair, plane in zip(self._pairs, self._planes, strict=True):
                plane[pair.empty_rows] = 0
                plane[pair.rows] = pair.sheets[:, slab]
                self._along_y(plane)
            _add_products(sums, self._planes, tiles, x + self._along_y.modes)
        return sums[:, :shells, :shells] / self._grid.prod()


class _Pair:
    """Two shells, whose fields are the real and the imaginary part of one.

    `sheets` are transformed along z and x. There is one for each ky, which `rows` lists. Each is
    laid out as (x, shell, even or odd z, z // 2).
    """

    def __init__(self, modes: Modes, steps: np.ndarray, shell: int, grid: np.ndarray) -> None:
        start, self._second, stop = modes.starts.take(shell + np.arange(3), mode="clip")
        self._part = slice(start, stop)
        x, y, z = steps[:, self._part]
        reach_x, reach_y = (int(np.abs(each).max(initial=0)) for each in (x, y))
        self._shape = 2 * reach_y + 1, 2 * reach_x + 1, grid[2]
        self._places = [
            np.ravel_multi_index((reach_y + s * y, reach_x + s * x, s * z), self._shape, "wrap")
            for s in (1, -1)
        ]
        self.rows = np.arange(-reach_y, reach_y + 1)
        self.empty_rows = slice(reach_y + 1, grid[1] - reach_y)
        self.sheets = aligned(len(self.rows), grid[0], 2, 2, padded(grid[2] // 2))

    def fill(self, values: np.ndarray, along_x: ColumnTransform) -> None:
        own, lines = values[self._part], np.zeros(self._shape, np.complex64)
        for places, waves in zip(self._places, (own.copy(), own.conj()), strict=True):
            waves[self._second - self._part.start :] *= 1j
            lines.ravel()[places] = waves
        ducc0.fft.c2c(lines, axes=(2,), out=lines)
        for sheet, of_sheet in zip(self.sheets, lines, strict=True):
            _split(sheet, of_sheet)
            along_x(sheet)


def _tiles(wanted: np.ndarray, is_short: np.ndarray) -> np.ndarray:
    """Blocks of one l, two m and four s that cover the `wanted` bins.

    A row has the first l, m and s, and how many of the checkerboard's two colours the block needs.
    """
    tiles, needs_both = [], wanted & ~is_short
    for large in range(len(wanted)):
        for m in range(max(large - 1, 0), -1, -2):
            small = np.flatnonzero(wanted[large, m : m + 2].any(axis=0))
            for s in range(small[0], small[-1] + 1, 4) if len(small) else ():
                tiles.append((large, m, s, 1 + needs_both[large, m : m + 2, s : s + 4].any()))
    return np.array(tiles, np.uint64).reshape(-1, 4)


@kernel
def _split(sheet: np.ndarray, lines: np.ndarray) -> None:
    """Put `lines`, which rise in kx, in the rows where a transform expects them."""
    sheet[:] = 0
    for line in range(len(lines)):
        row = np.uint64((line - len(lines) // 2) % len(sheet))
        for i in range(lines.shape[1] // 2):
            even, odd = lines[line, np.uint64(2 * i)], lines[line, np.uint64(2 * i + 1)]
            sheet[row, 0, 0, i], sheet[row, 1, 0, i] = even.real, even.imag
            sheet[row, 0, 1, i], sheet[row, 1, 1, i] = odd.real, odd.imag


@kernel
def _add_products(
    sums: np.ndarray, planes: np.ndarray, tiles: np.ndarray, parity: np.ndarray
) -> None:
    """Add the sum of F_l F_m F_s over a slab to each bin. `parity` is that of x + y in each row."""
    pairs, rows, _, _, width = planes.shape
    together, one = max(_CHUNK // width, 1), np.uint64(1)
    chunk = np.zeros((2 * pairs + 3, 2 * together * width), np.float32)
    for first in range(0, rows, together):
        count = min(together, rows - first)
        for shell in range(2 * pairs):
            for place in range(2 * count):  # one colour, and then the other
                row = first + place % count
                half = np.uint64((parity[row] + place // count) % 2)
                for i in range(width):
                    value = planes[shell // 2, np.uint64(row), shell % 2, half, i]
                    chunk[shell, np.uint64(place * width + i)] = value
        for tile in range(len(tiles)):
            large, m, s, colours = tiles[tile, 0], tiles[tile, 1], tiles[tile, 2], tiles[tile, 3]
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = np.float32(0)
            for i in range(np.int64(colours) * count * width):
                a, b = chunk[large, i] * chunk[m, i], chunk[large, i] * chunk[m + one, i]
                s0, s1 = chunk[s, i], chunk[s + one, i]
                s2, s3 = chunk[s + np.uint64(2), i], chunk[s + np.uint64(3), i]
                a0, b0 = accumulate(a0, a, s0), accumulate(b0, b, s0)
                a1, b1 = accumulate(a1, a, s1), accumulate(b1, b, s1)
                a2, b2 = accumulate(a2, a, s2), accumulate(b2, b, s2)
                a3, b3 = accumulate(a3, a, s3), accumulate(b3, b, s3)
            for step, (lower, upper) in enumerate(((a0, b0), (a1, b1), (a2, b2), (a3, b3))):
                sums[large, m, s + np.uint64(step)] += lower * (2 / colours)
                sums[large, m + one, s + np.uint64(step)] += upper * (2 / colours)
