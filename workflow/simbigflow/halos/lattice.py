"""Fields on the periodic lattice of a simulation."""

from collections.abc import Sequence

import ducc0
import numpy as np

from simbigflow.compiled import kernel

__all__ = ["Lattice", "builtin_size"]

CELL = 1000 / 256  # Mpc/h


def builtin_size(box_size: float) -> int:
    """The built-in simulation's cells along a side of `box_size` Mpc/h."""
    return 2 * round(box_size / CELL / 2)


class Lattice:
    """`size`^3 cells in a box of side `box_size` Mpc/h.

    Modes are scaled so that their plain sum is the field. A function of |k| is given by its
    values at `k`, which lists every length that a wave vector can have.
    """

    def __init__(self, size: int, box_size: float) -> None:
        self.size, self.box_size, self.cell = size, box_size, box_size / size
        self.k = 2 * np.pi / box_size * np.sqrt(np.arange(3 * (size // 2) ** 2 + 1))
        self._steps = np.rint(np.fft.fftfreq(size, 1 / size)).astype(np.int32)
        line = np.bincount(self._steps**2).astype(float)
        padded = ducc0.fft.good_size(3 * len(line))
        self._counts = np.fft.irfft(np.fft.rfft(line, padded) ** 3, padded)[: len(self.k)]
        self._work = np.empty((size, size, size // 2 + 1), dtype=np.complex64)
        self._field = np.empty((size,) * 3, dtype=np.float32)

    def modes(self, field: np.ndarray) -> np.ndarray:
        return ducc0.fft.r2c(field, inorm=2)

    def blank(self) -> np.ndarray:
        """A field of zeros in the work space; valid until the next field."""
        self._field[:] = 0
        return self._field

    def convolved(self, field: np.ndarray, radial: np.ndarray) -> np.ndarray:
        """`field` with its modes multiplied by a function of |k|; valid until the next field."""
        return self.filtered(ducc0.fft.r2c(field, inorm=2, out=self._work), radial)

    def white_modes(self, rng: np.random.Generator) -> np.ndarray:
        """The modes of a Gaussian field whose spectrum is 1 (Mpc/h)^3."""
        modes = np.empty_like(self._work)
        rng.standard_normal(dtype=np.float32, out=modes.view(np.float32))
        modes *= np.float32((2 * self.box_size**3) ** -0.5)
        return self._made_real(modes)

    def other_white_modes(self, white: np.ndarray) -> np.ndarray:
        """Each mode taken from far away in `white`: as good as a new draw, and much quicker."""
        return self._made_real(np.roll(white, (self.size // 2, self.size // 4), axis=(0, 2)))

    def filter(self, modes: np.ndarray, radial: np.ndarray) -> None:
        """Multiply `modes` by a function of |k|, in place."""
        self._multiply(modes, modes, radial)

    def shift(self, modes: np.ndarray, length: float) -> None:
        """In place, make each cell hold what lay `length` Mpc/h further along every axis."""
        along = np.exp(2j * np.pi * length / self.box_size * self._steps).astype(np.complex64)
        _multiply(
            modes, modes, self._steps, np.ones_like(self.k, np.float32), np.tile(along, (3, 1))
        )

    def variance(self, power: np.ndarray) -> float:
        """The expected variance of a field with the spectrum `power`."""
        return float(np.sum(self._counts[1:] * power[1:])) / self.box_size**3

    def filtered(self, modes: np.ndarray, radial: np.ndarray, *axes: int) -> np.ndarray:
        """The field of radial x modes, differentiated along `axes`; valid until the next field."""
        self._multiply(self._work, modes, radial, axes)
        return self._transform_back()

    def smoothed_sum(
        self, terms: tuple[np.ndarray, ...], shares: Sequence[float], window: np.ndarray
    ) -> np.ndarray:
        """The field of window x the sum of share x modes, valid until the next field is made."""
        _mix(
            self._work, terms, np.array(shares, np.float32), self._steps, window.astype(np.float32)
        )
        return self._transform_back()

    def potential_derivative(self, modes: np.ndarray, *axes: int) -> np.ndarray:
        """A derivative of phi, where laplace(phi) has `modes`; valid until the next field."""
        return self.filtered(modes, -1 / np.maximum(self.k, self.k[1]) ** 2, *axes)

    def second_order_source(self, modes: np.ndarray) -> np.ndarray:
        """The modes of G2, the sum over i < j of phi_ii phi_jj - phi_ij^2 (Scoccimarro 1998)."""
        source, trace = np.zeros((2, *self._field.shape), dtype=np.float32)
        for i in range(3):
            for j in range(i + 1):
                derivative = self.potential_derivative(modes, i, j)
                _add_minor(source.ravel(), trace.ravel(), derivative.ravel(), i == j)
        return self.modes(source)

    def _made_real(self, modes: np.ndarray) -> np.ndarray:
        """Give the plane kz = 0 the symmetry of a real field, and the field a mean of 0."""
        plane = modes[:, :, 0]
        modes[:, :, 0] = (plane + plane[np.ix_(-self._steps, -self._steps)].conj()) / 2**0.5
        modes[0, 0, 0] = 0
        return modes

    def _multiply(
        self, out: np.ndarray, modes: np.ndarray, radial: np.ndarray, axes: tuple[int, ...] = ()
    ) -> None:
        # The Nyquist planes have no sign, so nothing can be differentiated there.
        along = np.tile(2 * np.abs(self._steps) < self.size, (3, 1)).astype(np.complex64)
        for axis in axes:
            along[axis] *= 2j * np.pi / self.box_size * self._steps
        _multiply(out, modes, self._steps, radial.astype(np.float32), along)

    def _transform_back(self) -> np.ndarray:
        return ducc0.fft.c2r(
            self._work, lastsize=self.size, forward=False, out=self._field,
            allow_overwriting_input=True,
        )  # fmt: skip


@kernel
def _multiply(
    out: np.ndarray, modes: np.ndarray, steps: np.ndarray, radial: np.ndarray, along: np.ndarray
) -> None:
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            values, factor = radial[steps[i] ** 2 + steps[j] ** 2 :], along[0, i] * along[1, j]
            for k in range(out.shape[2]):
                mode, value = modes[i, j, k] * (factor * along[2, k]), values[np.uint32(k * k)]
                out[i, j, k] = complex(mode.real * value, mode.imag * value)


@kernel
def _mix(
    out: np.ndarray,
    terms: tuple[np.ndarray, ...],
    shares: np.ndarray,
    steps: np.ndarray,
    radial: np.ndarray,
) -> None:
    total = np.empty(2 * out.shape[2], np.float32)
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            total[:] = 0
            for term in range(len(terms)):
                line, share = terms[term][i, j].view(np.float32), shares[term]
                for k in range(len(total)):
                    total[k] += share * line[k]
            values = radial[steps[i] ** 2 + steps[j] ** 2 :]
            for k in range(out.shape[2]):
                value = values[np.uint32(k * k)]
                out[i, j, k] = complex(total[2 * k] * value, total[2 * k + 1] * value)


@kernel
def _add_minor(total: np.ndarray, trace: np.ndarray, field: np.ndarray, diagonal: bool) -> None:
    for i in range(len(total)):
        if diagonal:
            total[i] += trace[i] * field[i]
            trace[i] += field[i]
        else:
            total[i] -= field[i] * field[i]
