"""Points onto a periodic mesh, with a kernel that makes aliasing negligible.

The kernel is Kaiser-Bessel, five cells wide, with the shape of Beatty et al. (2005). Below 80% of
the Nyquist frequency, aliases have under 0.3% of the signal's amplitude: nothing to interlace.
"""

from dataclasses import dataclass, replace
from typing import Self

import ducc0
import numpy as np
from numpy.typing import ArrayLike

from simbigflow.compiled import kernel
from simbigflow.errors import InputError

__all__ = ["OVERSAMPLING", "Mesh", "kernel_transform"]

WIDTH = 5
OVERSAMPLING = 1.25
MAX_CELLS = 1024**3
_SHAPE = np.pi * np.sqrt((WIDTH / OVERSAMPLING * (OVERSAMPLING - 0.5)) ** 2 - 0.8)
_TABLE_STEPS = 512


@dataclass(frozen=True)
class Mesh:
    """A box from `corner` with sides `box` (Mpc/h), in `shape` cells.

    A field has `spill` + WIDTH - 1 more nodes per axis than `shape`. What lies past a face is kept
    there, with its true line of sight, and is folded back only when the field is transformed.
    If `parallel`, all lines of sight are along z, as for a simulation's box.
    """

    corner: tuple[float, ...]
    box: tuple[float, ...]
    shape: tuple[int, ...]
    spill: int = 0
    parallel: bool = False

    @classmethod
    def around(cls, randoms: np.ndarray, k_max: float, weights: np.ndarray | None = None) -> Self:
        """The randoms' extent times 1.02, rounded up to whole Mpc/h, as in nbodykit."""
        low, high = randoms.min(axis=1).astype(float), randoms.max(axis=1).astype(float)
        box = np.maximum(np.ceil(1.02 * (high - low)), 1)
        nearness = 1 / np.maximum(np.einsum("ij,ij->j", randoms, randoms), 1)
        distance = np.average(nearness, weights=None if weights is None else weights**2) ** -0.5
        cell = _sight_limit(distance, box.prod(), k_max)
        corner = (low + high - box) / 2
        return cls(tuple(corner.tolist()), tuple(box.tolist()), _shape(box, k_max, cell))

    @classmethod
    def periodic(cls, box_size: ArrayLike, k_max: float) -> Self:
        box = tuple(np.broadcast_to(box_size, 3).astype(float).tolist())
        return cls((0.0,) * 3, box, _shape(np.array(box), k_max), parallel=True)

    @property
    def cell(self) -> np.ndarray:
        return np.array(self.box) / self.shape

    def require_reach(self, k_max: float) -> None:
        if k_max > np.pi / self.cell.max():
            raise InputError(
                f"k_max = {k_max:g} is beyond the mesh: make the window for that k_max"
            )

    def zeros(self) -> np.ndarray:
        return np.zeros([n + self.spill + WIDTH - 1 for n in self.shape], dtype=np.float32)

    def cells_outside(self, positions: np.ndarray) -> np.ndarray:
        """How far each point is outside the box, in cells; 0 or less inside."""
        place = (positions - np.array(self.corner)[:, None]) / self.cell[:, None]
        return np.maximum(-place, place - np.array(self.shape)[:, None]).max(axis=0)

    def widened(self, cells: float) -> Self:
        """With room for points up to `cells` outside the box, or a quarter of it if less."""
        margin = int(np.clip(np.ceil(cells), 0, (min(self.shape) - WIDTH) // 4))
        corner = tuple((self.corner - margin * self.cell).tolist())
        return replace(self, corner=corner, spill=self.spill + 2 * margin)

    def nodes(self, axis: int) -> np.ndarray:
        """The coordinate of each of a field's nodes along `axis`."""
        steps = np.arange(self.shape[axis] + self.spill + WIDTH - 1) - (WIDTH / 2 - 1)
        return self.corner[axis] + steps * self.cell[axis]

    def sight(self, axis: int) -> np.ndarray:
        """The same component of a vector along each node's line of sight, at most 1."""
        if self.parallel:
            return np.full(len(self.nodes(axis)), float(axis == 2))
        return self.nodes(axis) / max(np.abs(self.nodes(other)).max() for other in range(3))

    def wavenumbers(self, axis: int) -> np.ndarray:
        """In h/Mpc, in the order of a complex FFT."""
        return 2 * np.pi * np.fft.fftfreq(self.shape[axis], self.cell[axis])

    def window(self, axis: int) -> np.ndarray:
        """The kernel's Fourier transform at `wavenumbers(axis)`."""
        return kernel_transform(np.fft.fftfreq(self.shape[axis]))

    def paint(self, field: np.ndarray, positions: np.ndarray, weights: np.ndarray) -> None:
        """Add `weights` at `positions` (3 x N, Mpc/h) to `field`."""
        offset = np.linspace(0, 1, _TABLE_STEPS + 1)[:, None]
        reach = (np.arange(WIDTH) - (WIDTH / 2 - 1) - offset) / (WIDTH / 2)
        table = np.i0(_SHAPE * np.sqrt(1 - reach**2)) / np.i0(_SHAPE)
        _paint(
            field,
            np.ascontiguousarray(positions, dtype=np.float32),
            np.ascontiguousarray(weights, dtype=np.float32),
            np.array(self.corner),
            1 / self.cell,
            np.array(self.shape),
            table.astype(np.float32),
        )


def kernel_transform(frequency: np.ndarray) -> np.ndarray:
    """At `frequency` cycles per cell, up to 0.5."""
    root = np.sqrt(_SHAPE**2 - (np.pi * WIDTH * frequency) ** 2)
    return WIDTH * np.sinh(root) / root / np.i0(_SHAPE)


def _sight_limit(distance: float, volume: float, k_max: float) -> float:
    """The largest cell that keeps P2 and P4 within about 0.1% of P0 + shot noise.

    Lines of sight are taken at nodes, not at points. That gives a bias that grows with
    cell^2 k / distance, and a scatter in each bin that grows with cell^2 / distance / sqrt(volume).
    The factors are measured against direct sums.
    """
    for_bias = np.sqrt(0.011 * distance / k_max)
    for_scatter = np.sqrt(0.044 * distance * np.sqrt(volume / 1e9))
    return min(for_bias, max(for_scatter, np.cbrt(volume / 3e7)))


def _shape(box: np.ndarray, k_max: float, largest_cell: float = np.inf) -> tuple[int, ...]:
    cell = min(np.pi / (OVERSAMPLING * k_max), largest_cell)
    cells = np.maximum(np.ceil(box / cell), WIDTH)
    if cells.prod() > MAX_CELLS:
        raise InputError(
            f"k_max = {k_max:g} in a box of {box.tolist()} Mpc/h needs {cells.prod():.1e} mesh "
            f"cells, and the limit is {MAX_CELLS:.1e}: lower k_max, or check the redshifts"
        )
    return tuple(ducc0.fft.good_size(int(n), True) for n in cells)


@kernel
def _paint(
    field: np.ndarray,
    positions: np.ndarray,
    weights: np.ndarray,
    corner: np.ndarray,
    per_length: np.ndarray,
    shape: np.ndarray,
    table: np.ndarray,
) -> None:
    count = len(weights)
    first = np.empty((count, 3), dtype=np.uint32)
    offset = np.empty((count, 3), dtype=np.float32)
    for axis in range(3):
        cells = field.shape[axis] - WIDTH + 1
        for point in range(count):
            place = (positions[axis, point] - corner[axis]) * per_length[axis]
            node = int(np.floor(place))
            offset[point, axis] = (place - node) * _TABLE_STEPS
            first[point, axis] = node if 0 <= node < cells else node % shape[axis]

    # Points taken line by line find their nodes in the cache.
    start = np.zeros(field.shape[0] * field.shape[1] + 1, dtype=np.int64)
    line = first[:, 0] * field.shape[1] + first[:, 1]
    for point in range(count):
        start[line[point] + 1] += 1
    start = np.cumsum(start)
    order = np.empty(count, dtype=np.uint32)
    for point in range(count):
        order[start[line[point]]] = point
        start[line[point]] += 1

    share = np.empty((3, WIDTH), dtype=np.float32)
    for place_in_line in range(count):
        point = int(order[place_in_line])
        for axis in range(3):
            row = int(min(offset[point, axis], _TABLE_STEPS - 1))
            rest = offset[point, axis] - np.float32(row)
            for j in range(WIDTH):
                share[axis, j] = table[row, j] + rest * (table[row + 1, j] - table[row, j])
        x, y, z = first[point, 0], first[point, 1], first[point, 2]
        for i in range(WIDTH):
            in_plane = weights[point] * share[0, i]
            for j in range(WIDTH):
                in_line = in_plane * share[1, j]
                for k in range(WIDTH):
                    field[x + i, y + j, z + k] += in_line * share[2, k]
