"""Sums over closed triangles of modes, as sums over space of products of three shells' fields.

Such a sum also counts waves that add up to a wave vector of the grid. On a grid with 2.12 k_max
along each axis, that spares all triangles with a perimeter below 2.12 k_max, which are most. The
others are averaged with a second grid, shifted by half a cell along every axis. Together the two
are a body-centred lattice, whose shortest wave vector is 3 k_max.
"""

import ducc0
import numpy as np

from simbigflow.compiled import kernel
from simbigflow.errors import InputError
from simbigflow.statistics.columns import ColumnTransform, aligned, padded
from simbigflow.statistics.mesh import Mesh
from simbigflow.statistics.modes import Modes

__all__ = ["Triangles"]

MAX_BYTES = 64e9
_CHUNK = 1000  # grid points, about; that many of every shell stay in the cache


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
        self._grid = np.array([ducc0.fft.good_size(int(n) + 2, True) for n in least])
        steps = np.rint(modes.k / fundamental[:, None]).astype(np.int32)
        self._shift = np.exp(1j * (np.pi / self._grid @ steps).astype(np.float32))
        self._pairs = [_Pair(modes, steps, shell, self._grid) for shell in range(0, shells, 2)]
        self._planes = aligned(len(self._pairs), self._grid[1], 2, padded(self._grid[2]))
        self._along_x, self._along_y = (ColumnTransform(n) for n in self._grid[:2])

        large, middle, small = np.indices((shells,) * 3, sparse=True)
        closed = (
            (large >= middle) & (middle >= small) & (large <= middle + small) & (large >= first)
        )
        perimeter = sum(modes.edges[1:][side] for side in (large, middle, small))
        self._long = closed & (perimeter >= (self._grid * fundamental).min())
        self._tiles = _tiles(closed), _tiles(self._long)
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
        for slab in range(self._grid[0]):
            for pair, plane in zip(self._pairs, self._planes, strict=True):
                plane[pair.empty_rows] = 0
                plane[pair.rows] = pair.sheets[:, slab]
                self._along_y(plane)
            _add_products(sums, self._planes, tiles)
        return sums[:, :shells, :shells] / self._grid.prod()


class _Pair:
    """Two shells, whose fields are the real and the imaginary part of one.

    `sheets` are transformed along z and x. There is one for each ky, which `rows` lists.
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
        self.sheets = aligned(len(self.rows), grid[0], 2, padded(grid[2]))

    def fill(self, values: np.ndarray, along_x: ColumnTransform) -> None:
        own, lines = values[self._part], np.zeros(self._shape, np.complex64)
        for places, waves in zip(self._places, (own.copy(), own.conj()), strict=True):
            waves[self._second - self._part.start :] *= 1j
            lines.ravel()[places] = waves
        ducc0.fft.c2c(lines, axes=(2,), out=lines)
        for sheet, of_sheet in zip(self.sheets, lines, strict=True):
            _split(sheet, of_sheet)
            along_x(sheet)


def _tiles(wanted: np.ndarray) -> np.ndarray:
    """Rows (l, m, s) whose blocks of one l, two m and four s cover the `wanted` bins."""
    tiles = []
    for large in range(len(wanted)):
        for middle in range(max(large - 1, 0), -1, -2):
            if len(small := np.flatnonzero(wanted[large, middle : middle + 2].any(axis=0))):
                tiles += [(large, middle, s) for s in range(small[0], small[-1] + 1, 4)]
    return np.array(tiles, np.uint64).reshape(-1, 3)


@kernel
def _split(sheet: np.ndarray, lines: np.ndarray) -> None:
    """Put `lines`, which rise in kx, in the rows where a transform expects them."""
    sheet[:] = 0
    for line in range(len(lines)):
        row = np.uint64((line - len(lines) // 2) % len(sheet))
        for i in range(lines.shape[1]):
            sheet[row, 0, i], sheet[row, 1, i] = lines[line, i].real, lines[line, i].imag


@kernel(fastmath=True)
def _add_products(sums: np.ndarray, planes: np.ndarray, tiles: np.ndarray) -> None:
    """Add the sum of F_l F_m F_s over a slab to each bin of the `tiles`."""
    pairs, rows, _, width = planes.shape
    together, one = max(_CHUNK // width, 1), np.uint64(1)
    chunk = np.zeros((2 * pairs + 3, together * width), np.float32)
    for first in range(0, rows, together):
        count = min(together, rows - first)
        for shell in range(2 * pairs):
            for row in range(count):
                source, target = (
                    planes[shell // 2, first + row, shell % 2],
                    chunk[shell, row * width :],
                )
                for i in range(width):
                    target[i] = source[i]
        for tile in range(len(tiles)):
            large, m, s = tiles[tile, 0], tiles[tile, 1], tiles[tile, 2]
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = np.float32(0)
            for i in range(count * width):
                a, b = chunk[large, i] * chunk[m, i], chunk[large, i] * chunk[m + one, i]
                s0, s1 = chunk[s, i], chunk[s + one, i]
                s2, s3 = chunk[s + np.uint64(2), i], chunk[s + np.uint64(3), i]
                a0, a1, a2, a3 = a0 + a * s0, a1 + a * s1, a2 + a * s2, a3 + a * s3
                b0, b1, b2, b3 = b0 + b * s0, b1 + b * s1, b2 + b * s2, b3 + b * s3
            for step, (lower, upper) in enumerate(((a0, b0), (a1, b1), (a2, b2), (a3, b3))):
                sums[large, m, s + np.uint64(step)] += lower
                sums[large, m + one, s + np.uint64(step)] += upper
