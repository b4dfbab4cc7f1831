"""The bispectrum monopole of a survey (Scoccimarro 2015)."""

from functools import lru_cache

import numpy as np

from simbigflow.compiled import kernel
from simbigflow.errors import InputError
from simbigflow.statistics import Measurement
from simbigflow.statistics.fkp import AnyCatalog, AnyWindow, Fluctuation
from simbigflow.statistics.mesh import Mesh
from simbigflow.statistics.modes import Modes

__all__ = ["SHELL_WIDTH", "bispectrum", "measure"]

VERSION = 3
SHELL_WIDTH = 0.0135  # h/Mpc
MAX_BYTES = 64e9
_CHUNK = 1024  # grid points; that many of every shell stay in the cache


def measure(catalog: AnyCatalog, window: AnyWindow) -> Measurement:
    return bispectrum(window.fluctuation(catalog), window.k_max)


def bispectrum(fluctuation: Fluctuation, k_max: float) -> Measurement:
    """B0 in (Mpc/h)^6 and Q0 = B0 / (P1 P2 + P2 P3 + P3 P1), both less shot noise.

    k1 >= k2 >= k3 are the centres of whole shells below `k_max`, and form a triangle. The shot
    noise of each side is averaged over its shell rather than over the triangles, as is usual.
    """
    triangles = _triangles(fluctuation.mesh, int(k_max / SHELL_WIDTH + 1e-6))
    modes, sides = triangles.modes, triangles.sides
    field = modes.of_painted(fluctuation.field())
    pairs = modes.average(field * modes.of_painted(fluctuation.field(power=2)).conj())
    noise = pairs[sides].sum(axis=0) - 2 * fluctuation.self_count(3)
    b0 = (triangles.mean(field) - noise) / fluctuation.normalization(3)

    with_noise = modes.average(field * field.conj())
    p1, p2, p3 = (with_noise[sides] - fluctuation.self_count(2)) / fluctuation.normalization(2)
    k1, k2, k3 = np.round((sides + 0.5) * SHELL_WIDTH, 6)
    vectors = {"b0": b0, "q0": b0 / (p1 * p2 + p2 * p3 + p3 * p1)}
    k_high = np.round((sides[0] + 1) * SHELL_WIDTH, 6)
    ends = {"k_low": np.round(sides[2] * SHELL_WIDTH, 6), "k_high": k_high}
    return Measurement(k1, vectors, {"k1": k1, "k2": k2, "k3": k3, **ends})


class _Triangles:
    """Sums over closed triangles, as sums over space of products of three shells' fields."""

    def __init__(self, mesh: Mesh, shells: int) -> None:
        points = np.prod(3 * shells * SHELL_WIDTH * np.array(mesh.box) / (2 * np.pi))
        if 4 * shells * points > MAX_BYTES:
            raise InputError(f"the bispectrum would need over {MAX_BYTES:.0e} bytes: lower k_max")
        self.modes = Modes(mesh, SHELL_WIDTH * np.arange(shells + 1))
        self._fields = np.empty((shells, *self.modes.grid), dtype=np.float32)
        counts = self._sums(np.ones(len(self.modes.length), np.complex64))
        large, middle, small = np.indices(counts.shape)
        closed = (large >= middle) & (middle >= small) & (large <= middle + small)
        self.sides = np.array(np.nonzero(closed & (counts > 0.5)))
        self._counts = counts[tuple(self.sides)]

    def mean(self, values: np.ndarray) -> np.ndarray:
        # Scaled to order one, so that cubes of sums stay within float32.
        scale = float(np.abs(values).max()) or 1.0
        return self._sums(values / scale)[tuple(self.sides)] * scale**3 / self._counts

    def _sums(self, values: np.ndarray) -> np.ndarray:
        for shell, field in enumerate(self._fields):
            part = slice(*self.modes.starts[shell : shell + 2])
            self.modes.to_grid(values[part], field, part)
        return _triple_sums(self._fields.reshape(len(self._fields), -1)) / self._fields[0].size


_triangles = lru_cache(maxsize=1)(_Triangles)


@kernel(fastmath=True)
def _triple_sums(fields: np.ndarray) -> np.ndarray:
    """sum_x F_l F_m F_s for l >= m >= s >= l - m, two m and four s at a time."""
    shells, points = fields.shape
    sums = np.zeros((shells, shells + 1, shells + 4))
    chunk = np.zeros((shells + 4, _CHUNK), dtype=np.float32)
    for start in range(0, points, _CHUNK):
        for shell in range(shells):
            source, target = fields[shell, start : start + _CHUNK], chunk[shell]
            for i in range(len(source)):
                target[i] = source[i]
            target[len(source) :] = 0
        for large in range(shells):
            for m in range((large + 1) // 2, large + 1, 2):
                for s in range(max(large - m - 1, 0), m + 2, 4):
                    a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = np.float32(0)
                    for i in range(_CHUNK):
                        a, b = chunk[large, i] * chunk[m, i], chunk[large, i] * chunk[m + 1, i]
                        s0, s1, s2, s3 = (
                            chunk[s, i],
                            chunk[s + 1, i],
                            chunk[s + 2, i],
                            chunk[s + 3, i],
                        )
                        a0, a1, a2, a3 = a0 + a * s0, a1 + a * s1, a2 + a * s2, a3 + a * s3
                        b0, b1, b2, b3 = b0 + b * s0, b1 + b * s1, b2 + b * s2, b3 + b * s3
                    for step, (first, second) in enumerate(
                        ((a0, b0), (a1, b1), (a2, b2), (a3, b3))
                    ):
                        sums[large, m, s + step] += first
                        sums[large, m + 1, s + step] += second
    return sums
