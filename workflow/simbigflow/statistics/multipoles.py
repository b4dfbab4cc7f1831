"""Shell averages of F_0(k) F_l*(k), with F_l(k) = FT[F(x) L_l(k.x / kx)] (Hand et al. 2017).

F_0, F_2 and F_4 follow from the moments A_l = FT[F (k.x)^l / x^l] (Scoccimarro 2015). Each is
F / x^4 times a quartic in x, y and z, and a power of one coordinate commutes with transforms along
the others. So 5 transforms along z, 15 along y and 9 along x do the work of 15 whole ones. They
run a slab at a time, within the cache, and skip empty lines and the modes above k_max.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from math import ceil, factorial

import ducc0
import numpy as np

from simbigflow.compiled import kernel
from simbigflow.statistics.mesh import Mesh

__all__ = ["BIN_WIDTH", "MultipoleTransform", "Multipoles", "bin_edges"]

BIN_WIDTH = 0.005  # h/Mpc
_YZ_POWERS = [(y, z) for z in range(5) for y in range(5 - z)]
_MOMENTS = [(order, kx_power) for order in (0, 2, 4) for kx_power in range(order + 1)]


def bin_edges(k_max: float, width: float = BIN_WIDTH) -> np.ndarray:
    """Whole bins from 0 that reach `k_max`."""
    return np.round(width * np.arange(ceil(k_max / width - 1e-6) + 1), 6)


@dataclass(frozen=True)
class Multipoles:
    """One entry per bin that has modes. `k` is their mean, in h/Mpc; k and -k both count."""

    k_low: np.ndarray
    k_high: np.ndarray
    k: np.ndarray
    modes: np.ndarray
    p0: np.ndarray
    p2: np.ndarray
    p4: np.ndarray


class MultipoleTransform:
    """For one mesh and the `edges` of its bins. It keeps its work space, so reuse it."""

    def __init__(self, mesh: Mesh, edges: np.ndarray) -> None:
        self.mesh, self._edges = mesh, edges
        self._nodes = [mesh.sight(axis).astype(np.float32) for axis in range(3)]
        self._k = [mesh.wavenumbers(axis) for axis in range(3)]
        self._gain = [mesh.window(axis) ** -2.0 for axis in range(3)]

        # A sheet holds the wanted modes of one ky: (moment, x, kz).
        nx, ny, nz = mesh.shape
        room = edges[-1] ** 2 - self._k[1] ** 2
        self._rows = np.flatnonzero(room > 0)
        self._lengths = 1 + (np.sqrt(room[self._rows]) / self._k[2][1]).astype(np.int64)
        ends = np.cumsum(len(_MOMENTS) * nx * self._lengths)
        self._storage = np.empty(ends[-1], dtype=np.complex64)
        self._sheets = [
            sheet.reshape(len(_MOMENTS), nx, -1) for sheet in np.split(self._storage, ends[:-1])
        ]
        self._lines = np.empty((len(self._nodes[1]), 5, nz), dtype=np.float32)
        self._line_modes = np.empty((len(self._nodes[1]), 5, nz // 2 + 1), dtype=np.complex64)
        self._planes = np.empty((len(_YZ_POWERS), ny, self._lengths.max()), dtype=np.complex64)
        self._terms = np.array(list(_terms()))
        kz = np.repeat(self._k[2][: self._lengths.max()], 2)
        self._kz_powers = (kz ** np.arange(5)[:, None]).astype(np.float32)

    def __call__(self, field: np.ndarray) -> Multipoles:
        """(2l + 1) <F_0 F_l*> of a painted field, with the kernel divided out."""
        for slab, x in enumerate(self._nodes[0]):
            self._transform_slab(field[slab], slab, x)
        sums = np.zeros((len(self._edges) - 1, 5))
        (kx, ky, kz), (gain_x, gain_y, gain_z) = self._k, self._gain
        for row, sheet in zip(self._rows, self._sheets, strict=True):
            ducc0.fft.c2c(sheet, axes=(1,), out=sheet)
            _add_to_bins(sums, self._edges, sheet, kx, ky[row], kz, gain_x * gain_y[row], gain_z)

        filled = np.flatnonzero(sums[:, 0])
        modes = sums[filled, 0]
        k, mu0, mu2, mu4 = sums[filled, 1:].T / modes
        return Multipoles(
            k_low=self._edges[filled],
            k_high=self._edges[filled + 1],
            k=k,
            modes=modes.astype(np.int64),
            p0=mu0,
            p2=5 * (3 * mu2 - mu0) / 2,
            p4=9 * (35 * mu4 - 30 * mu2 + 3 * mu0) / 8,
        )

    def _transform_slab(self, values: np.ndarray, slab: int, x: np.float32) -> None:
        _, y, z = self._nodes
        occupied = _weigh_lines(self._lines, values, x, y, z)
        count = len(occupied)
        if count:
            ducc0.fft.r2c(self._lines[:count], axes=(2,), out=self._line_modes[:count])
        planes = self._planes.view(np.float32)
        _weigh_planes(planes, self._line_modes.view(np.float32), occupied, y)
        if count:
            ducc0.fft.c2c(self._planes, axes=(1,), out=self._planes)
        _gather_moments(
            self._storage.view(np.float32), planes, slab, self.mesh.shape[0], x,
            self._rows, self._lengths, self._k[1], self._kz_powers, self._terms,
        )  # fmt: skip


def _terms() -> Iterator[tuple[int, ...]]:
    """Expand (k.x)^l (x.x)^(2 - l/2): moment, plane, factor, and the powers of x, ky and kz."""

    def multinomial(order: int) -> Iterator[tuple[int, ...]]:
        for a, b, c in product(range(order + 1), repeat=3):
            if a + b + c == order:
                yield factorial(order) // (factorial(a) * factorial(b) * factorial(c)), a, b, c

    for order in (0, 2, 4):
        pairs = product(multinomial(order), multinomial(2 - order // 2))
        for (factor, a, b, c), (other, xx, yy, zz) in pairs:
            plane = _YZ_POWERS.index((b + 2 * yy, c + 2 * zz))
            yield _MOMENTS.index((order, a)), plane, factor * other, a + 2 * xx, b, c


@kernel(fastmath=True, error_model="numpy")
def _weigh_lines(
    lines: np.ndarray, values: np.ndarray, x: np.float32, y: np.ndarray, z: np.ndarray
) -> np.ndarray:
    """Fill `lines` with F z^n / r^4, n = 0..4, for a slab's occupied lines, and list those."""
    nz = lines.shape[2]
    occupied = np.empty(len(y), dtype=np.int64)
    count = 0
    line = np.empty(len(z), dtype=np.float32)
    for row in range(len(y)):
        source = values[row]
        total = np.float32(0)
        for i in range(len(z)):
            total += abs(source[i])
        if total == 0:
            continue
        across = x * x + y[row] * y[row] + np.float32(1e-12)
        for i in range(len(z)):
            square = across + z[i] * z[i]
            line[i] = source[i] / (square * square)
        for power in range(5):
            target = lines[count, power]
            for i in range(nz):
                target[i] = line[i]
            for i in range(nz, len(z)):
                target[i - nz] += line[i]
            for i in range(len(z)):
                line[i] *= z[i]
        occupied[count] = row
        count += 1
    return occupied[:count]


@kernel(fastmath=True)
def _weigh_planes(
    planes: np.ndarray, line_modes: np.ndarray, occupied: np.ndarray, y: np.ndarray
) -> None:
    """Fill `planes` with the lines' modes times y^m, in the order of _YZ_POWERS."""
    plane = 0
    for z_power in range(5):
        for y_power in range(5 - z_power):
            planes[plane] = 0
            for line, row in enumerate(occupied):
                factor = np.float32(y[row] ** y_power)
                source, target = line_modes[line, z_power], planes[plane, row % planes.shape[1]]
                for i in range(len(target)):
                    target[i] += factor * source[i]
            plane += 1


@kernel(fastmath=True)
def _gather_moments(
    storage: np.ndarray,
    planes: np.ndarray,
    slab: int,
    nx: int,
    x: np.float32,
    rows: np.ndarray,
    lengths: np.ndarray,
    ky: np.ndarray,
    kz_powers: np.ndarray,
    terms: np.ndarray,
) -> None:
    """Sum a slab's planes into the nine moments of every sheet."""
    moments = np.empty((9, planes.shape[2]), dtype=np.float32)
    factors = terms[:, 2] * x ** terms[:, 3]
    start = 0
    for sheet, row in enumerate(rows):
        length = 2 * lengths[sheet]
        ky_powers = (1.0, ky[row], ky[row] ** 2, ky[row] ** 3, ky[row] ** 4)
        moments[:] = 0
        for term in range(len(terms)):
            factor = np.float32(factors[term] * ky_powers[terms[term, 4]])
            target, source = moments[terms[term, 0]], planes[terms[term, 1], row]
            kz_power = kz_powers[terms[term, 5]]
            for i in range(length):
                target[i] += factor * kz_power[i] * source[i]
        for moment in range(9):
            source, target = moments[moment], storage[start + (moment * nx + slab % nx) * length :]
            if slab < nx:
                for i in range(length):
                    target[i] = source[i]
            else:
                for i in range(length):
                    target[i] += source[i]
        start += 9 * nx * length


@kernel(fastmath=True, error_model="numpy")
def _add_to_bins(
    sums: np.ndarray,
    edges: np.ndarray,
    sheet: np.ndarray,
    kx: np.ndarray,
    ky: float,
    kz: np.ndarray,
    gain_xy: np.ndarray,
    gain_z: np.ndarray,
) -> None:
    """Add a sheet's modes to each bin's count, k, and Re(A_0* A_l) / k^l for l = 0, 2, 4."""
    for i in range(len(kx)):
        q = kx[i]
        index = -1
        for j in range(sheet.shape[2]):
            square = q * q + ky * ky + kz[j] * kz[j]
            k = np.sqrt(square)
            while index < len(sums) and k >= edges[index + 1]:
                index += 1
            if index >= len(sums):
                break
            if square == 0 or index < 0:
                continue
            a = sheet[:, i, j]
            a2 = a[1] + q * (a[2] + q * a[3])
            a4 = a[4] + q * (a[5] + q * (a[6] + q * (a[7] + q * a[8])))
            twins = 2.0 if j else 1.0
            weighted = twins * gain_xy[i] * gain_z[j] * np.conj(a[0])
            inverse = 1 / square
            sums[index, 0] += twins
            sums[index, 1] += twins * k
            sums[index, 2] += (weighted * a[0]).real
            sums[index, 3] += (weighted * a2).real * inverse
            sums[index, 4] += (weighted * a4).real * inverse * inverse
