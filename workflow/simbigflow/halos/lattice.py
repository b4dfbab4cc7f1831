"""Fields on the periodic lattice of the built-in simulation."""

from collections.abc import Iterator

import ducc0
import numba
import numpy as np

__all__ = ["Lattice"]


class Lattice:
    """`size`^3 cells in a box of side `box_size` Mpc/h.

    Modes are scaled so that their plain sum is the field. A function of |k| is given by its
    values at `k`, which lists every length that a wave vector can have.
    """

    def __init__(self, size: int, box_size: float) -> None:
        self.size, self.box_size = size, box_size
        self.k = 2 * np.pi / box_size * np.sqrt(np.arange(3 * (size // 2) ** 2 + 1))
        self._steps = np.rint(np.fft.fftfreq(size, 1 / size)).astype(np.int32)
        self._work = np.empty((size, size, size // 2 + 1), dtype=np.complex64)
        self._field = np.empty((size,) * 3, dtype=np.float32)

    def modes(self, field: np.ndarray) -> np.ndarray:
        return ducc0.fft.r2c(field, inorm=2)

    def gaussian_modes(self, power: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A Gaussian field of mean zero with the spectrum `power`, in (Mpc/h)^3."""
        modes = self.modes(rng.standard_normal(dtype=np.float32, out=self._field))
        amplitude = np.sqrt(power * (self.size / self.box_size) ** 3)
        amplitude[0] = 0
        self._filter(modes, amplitude)
        np.copyto(modes, self._work)
        return modes

    def variance(self, power: np.ndarray) -> float:
        """The expected variance of a field with the spectrum `power`."""
        line = np.bincount(self._steps**2).astype(float)
        counts = np.fft.irfft(np.fft.rfft(line, 4 * len(line)) ** 3)[: len(self.k)]
        return float(counts[1:] @ power[1:]) / self.box_size**3

    def smoothed_sum(
        self, modes: np.ndarray, window: np.ndarray, other: np.ndarray, share: float
    ) -> np.ndarray:
        """The field of window x (modes + share x other), valid until the next field is made."""
        _mix(self._work, modes, other, np.float32(share), self._steps, window.astype(np.float32))
        return self._transform_back()

    def potential_derivative(self, modes: np.ndarray, *axes: int) -> np.ndarray:
        """A derivative of phi, where laplace(phi) has `modes`; valid until the next field."""
        self._filter(modes, -1 / np.maximum(self.k, self.k[1]) ** 2, axes)
        return self._transform_back()

    def second_order_source(self, modes: np.ndarray) -> np.ndarray:
        """The modes of the sum over i < j of phi_ii phi_jj - phi_ij^2 (Scoccimarro 1998)."""
        source = np.zeros_like(self._field)
        for factor, field in self._squares(modes):
            _add_square(source.ravel(), field.ravel(), np.float32(factor))
        return self.modes(source)

    def _squares(self, modes: np.ndarray) -> Iterator[tuple[float, np.ndarray]]:
        np.copyto(self._work, modes)
        yield 0.5, self._transform_back()
        for i in range(3):
            for j in range(i + 1):
                yield -0.5 if i == j else -1.0, self.potential_derivative(modes, i, j)

    def _filter(self, modes: np.ndarray, radial: np.ndarray, axes: tuple[int, ...] = ()) -> None:
        # The Nyquist planes have no sign, so nothing can be differentiated there.
        along = np.tile(2 * np.abs(self._steps) < self.size, (3, 1)).astype(np.complex64)
        for axis in axes:
            along[axis] *= 2j * np.pi / self.box_size * self._steps
        _multiply(self._work, modes, self._steps, radial.astype(np.float32), along)

    def _transform_back(self) -> np.ndarray:
        return ducc0.fft.c2r(
            self._work, lastsize=self.size, forward=False, out=self._field,
            allow_overwriting_input=True,
        )  # fmt: skip


@numba.njit(cache=True, fastmath=True)
def _multiply(
    out: np.ndarray, modes: np.ndarray, steps: np.ndarray, radial: np.ndarray, along: np.ndarray
) -> None:
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            values, factor = radial[steps[i] ** 2 + steps[j] ** 2 :], along[0, i] * along[1, j]
            for k in range(out.shape[2]):
                out[i, j, k] = modes[i, j, k] * (factor * along[2, k]) * values[np.uint32(k * k)]


@numba.njit(cache=True, fastmath=True)
def _mix(
    out: np.ndarray,
    modes: np.ndarray,
    other: np.ndarray,
    share: np.float32,
    steps: np.ndarray,
    radial: np.ndarray,
) -> None:
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            values = radial[steps[i] ** 2 + steps[j] ** 2 :]
            for k in range(out.shape[2]):
                out[i, j, k] = (modes[i, j, k] + share * other[i, j, k]) * values[np.uint32(k * k)]


@numba.njit(cache=True, fastmath=True)
def _add_square(total: np.ndarray, field: np.ndarray, factor: np.float32) -> None:
    for i in range(len(total)):
        total[i] += factor * field[i] * field[i]
