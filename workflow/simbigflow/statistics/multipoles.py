"""Shell averages of F_0(k) F_l*(k), with F_l(k) = FT[F(x) L_l(k.x / kx)] (Hand et al. 2017).

F_0, F_2 and F_4 follow from the moments A_l = FT[F (k.x)^l / x^l] (Scoccimarro 2015). Each is
F / x^4 times a quartic in x, y and z, and a power of one coordinate commutes with transforms along
the others. So 5 transforms along z, 15 along y and 9 along x do the work of 15 whole ones. They
run a slab at a time, within the cache, and skip empty lines and the modes above k_max.
"""

from dataclasses import dataclass
from math import ceil
from typing import Any

import ducc0
import numpy as np

from simbigflow.compiled import kernel
from simbigflow.statistics.columns import ColumnTransform, aligned, padded
from simbigflow.statistics.mesh import Mesh

__all__ = ["BIN_WIDTH", "MultipoleTransform", "Multipoles", "bin_edges"]

BIN_WIDTH = 0.005  # h/Mpc
_PLANES, _MOMENTS = 15, 9
_BATCH = 128  # modes that are expanded together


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
        mesh.require_reach(edges[-1])
        self.mesh, self._edges, (nx, ny, nz) = mesh, edges, mesh.shape
        self._nodes = [mesh.sight(axis).astype(np.float32) for axis in range(3)]
        self._along_x, self._along_y = ColumnTransform(nx), ColumnTransform(ny)
        modes = self._along_x.modes, self._along_y.modes, slice((nz + 1) // 2)
        self._k = [mesh.wavenumbers(axis)[modes[axis]] for axis in range(3)]
        self._gain = [mesh.window(axis)[modes[axis]] ** -2.0 for axis in range(3)]

        # A sheet holds the wanted modes of one ky: (x, real or imaginary part, moment, kz).
        room = edges[-1] ** 2 - self._k[1] ** 2
        self._rows = np.flatnonzero(room > 0)
        self._lengths = padded(1 + (np.sqrt(room[self._rows]) / self._k[2][1]).astype(np.int64))
        ends = np.cumsum(2 * _MOMENTS * nx * self._lengths)
        self._storage = aligned(ends[-1])
        self._sheets = [x.reshape(nx, 2, _MOMENTS, -1) for x in np.split(self._storage, ends[:-1])]
        self._lines = np.empty((len(self._nodes[1]), 5, nz), dtype=np.float32)
        self._line_modes = np.empty((len(self._nodes[1]), 5, nz // 2 + 1), dtype=np.complex64)
        self._planes = aligned(ny, 2, _PLANES, self._lengths.max())
        self._kz = (self._k[2][1] * np.arange(self._lengths.max())).astype(np.float32)

    def __call__(self, field: np.ndarray) -> Multipoles:
        """(2l + 1) <F_0 F_l*> of a painted field, with the kernel divided out."""
        for slab, x in enumerate(self._nodes[0]):
            self._transform_slab(field[slab], slab, x)
        sums = np.zeros((len(self._edges) - 1, 5))
        (kx, ky, kz), (gain_x, gain_y, gain_z) = self._k, self._gain
        for row, sheet in zip(self._rows, self._sheets, strict=True):
            self._along_x(sheet)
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
        _weigh_planes(self._planes, self._line_modes, occupied, y)
        self._along_y(self._planes)
        _gather_moments(
            self._storage, self._planes, slab, self.mesh.shape[0], x,
            self._rows, self._lengths, self._k[1], self._kz,
        )  # fmt: skip


@kernel(error_model="numpy")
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
        filled = 0
        for i in range(len(z)):
            filled += source[i] != 0
        if not filled:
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


@kernel
def _weigh_planes(
    planes: np.ndarray, line_modes: np.ndarray, occupied: np.ndarray, y: np.ndarray
) -> None:
    """Fill `planes` with the modes of the lines of z^n, times y^m: n = 0..4, and m = 0..4 - n."""
    ny, _, _, width = planes.shape
    parts, is_filled = np.zeros((2, width), np.float32), np.zeros(ny, np.bool_)
    for line, node in enumerate(occupied):
        row: Any = np.uint64(node % ny)
        plane = 0
        for z_power in range(5):
            for i in range(min(width, line_modes.shape[2])):
                mode = line_modes[line, z_power, i]
                parts[0, i], parts[1, i] = mode.real, mode.imag
            factor = np.float32(1)
            for _ in range(5 - z_power):
                for part in range(2):
                    for i in range(width):
                        before = planes[row, part, plane, i] if is_filled[row] else np.float32(0)
                        planes[row, part, plane, i] = before + factor * parts[part, i]
                factor *= y[node]
                plane += 1
        is_filled[row] = True
    for row in range(ny):
        if not is_filled[row]:
            planes[row] = 0


@kernel
def _gather_moments(
    storage: np.ndarray,
    planes: np.ndarray,
    slab: int,
    nx: int,
    x: np.float32,
    rows: np.ndarray,
    lengths: np.ndarray,
    ky: np.ndarray,
    kz: np.ndarray,
) -> None:
    """Sum a slab's planes into every sheet: A_0, then A_2 and A_4 by their powers of kx."""
    batch, start = np.zeros(_MOMENTS * _BATCH, np.float32), 0
    for sheet, row in enumerate(rows):
        length = lengths[sheet]
        for part in range(2):
            target = start + (slab % nx * 2 + part) * _MOMENTS * length
            for first in range(0, length, _BATCH):
                count = min(length - first, _BATCH)
                _expand(batch, planes, row, part, first, count, x, np.float32(ky[row]), kz)
                for moment in range(_MOMENTS):
                    for i in range(count):
                        j = np.uint64(target + moment * length + first + i)
                        before = storage[j] if slab >= nx else np.float32(0)
                        storage[j] = before + batch[moment * _BATCH + i]
        start += 2 * _MOMENTS * nx * length


@kernel
def _expand(
    out: np.ndarray, planes: np.ndarray, row: int, part: int, first: int, count: int,
    x: np.float32, u: np.float32, kz: np.ndarray,
) -> None:  # fmt: skip
    """The terms of (k.x)^l (x.x)^(2 - l/2) with each power of kx, for ky = u and `count` kz = v."""
    two, three, four, six = np.float32(2), np.float32(3), np.float32(4), np.float32(6)
    for i in range(min(count, _BATCH)):
        j = np.uint64(first + i)

        def plane(number: int) -> Any:
            return planes[np.uint64(row), np.uint64(part), number, j]  # noqa: B023

        # F / r^4, and then F / r^2, times the monomial that each name spells.
        one, y, yy, yyy, yyyy = plane(0), plane(1), plane(2), plane(3), plane(4)
        z, yz, yyz, yyyz = plane(5), plane(6), plane(7), plane(8)
        zz, yzz, yyzz, zzz, yzzz, zzzz = (
            plane(9),
            plane(10),
            plane(11),
            plane(12),
            plane(13),
            plane(14),
        )
        v = kz[j]
        xx, uu, uv, vv = x * x, u * u, u * v, v * v
        quartic = uu * (uu * yyyy + four * uv * yyyz + six * vv * yyzz)
        cubic = uu * (u * yyy + three * v * yyz) + vv * (three * u * yzz + v * zzz)
        out[4 * _BATCH + i] = quartic + vv * (four * uv * yzzz + vv * zzzz)
        out[5 * _BATCH + i] = four * x * cubic
        out[6 * _BATCH + i] = six * xx * (uu * yy + two * uv * yz + vv * zz)
        out[7 * _BATCH + i] = four * xx * x * (u * y + v * z)
        out[8 * _BATCH + i] = xx * xx * one
        one, y, z = xx * one + yy + zz, xx * y + yyy + yzz, xx * z + yyz + zzz
        yy, yz, zz = xx * yy + yyyy + yyzz, xx * yz + yyyz + yzzz, xx * zz + yyzz + zzzz
        out[i] = xx * one + yy + zz
        out[1 * _BATCH + i] = uu * yy + two * uv * yz + vv * zz
        out[2 * _BATCH + i] = two * x * (u * y + v * z)
        out[3 * _BATCH + i] = xx * one


@kernel(error_model="numpy")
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
    products = np.empty((3, sheet.shape[3]))
    for i in range(len(kx)):
        across, q = kx[i] * kx[i] + ky * ky, np.float32(kx[i])
        if across >= edges[-1] ** 2:
            continue
        products[:] = 0
        for part in range(2):
            a = sheet[i, part]
            for j in range(a.shape[1]):
                a0, a2 = np.float64(a[0, j]), a[1, j] + q * (a[2, j] + q * a[3, j])
                a4 = a[4, j] + q * (a[5, j] + q * (a[6, j] + q * (a[7, j] + q * a[8, j])))
                products[0, j] += a0 * a0
                products[1, j] += a0 * a2
                products[2, j] += a0 * a4
        index = np.searchsorted(edges, np.sqrt(across), "right") - 1
        for j in range(min(sheet.shape[3], len(kz))):
            square = across + kz[j] * kz[j]
            k = np.sqrt(square)
            while index < len(sums) and k >= edges[index + 1]:
                index += 1
            if index >= len(sums):
                break
            if square == 0 or index < 0:
                continue
            twins, inverse, place = 2.0 if j else 1.0, 1 / square, np.uint64(index)
            weight = twins * gain_xy[i] * gain_z[j]
            sums[place, 0] += twins
            sums[place, 1] += twins * k
            sums[place, 2] += weight * products[0, j]
            sums[place, 3] += weight * products[1, j] * inverse
            sums[place, 4] += weight * products[2, j] * inverse * inverse
