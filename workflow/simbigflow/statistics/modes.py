"""A field's Fourier modes below k_max, and products of fields made from them."""

import ducc0
import numpy as np

from simbigflow.statistics.mesh import Mesh

__all__ = ["Modes", "transform_painted"]


def transform_painted(mesh: Mesh, field: np.ndarray) -> np.ndarray:
    """The real FFT of a painted field, which is used up."""
    for axis, size in enumerate(mesh.shape):
        view = np.moveaxis(field, axis, 0)
        view[: len(view) - size] += view[size:]
        field = np.moveaxis(view[:size], 0, axis)
    return ducc0.fft.r2c(field)


class Modes:
    """The modes with 0 < |k| < edges[-1] and kz >= 0, in order of their bins.

    Products are formed on a `grid` so fine that three of these waves never alias to k = 0.
    """

    def __init__(self, mesh: Mesh, edges: np.ndarray) -> None:
        mesh.require_reach(edges[-1])
        self.mesh, self.edges = mesh, edges
        fundamental = 2 * np.pi / np.array(mesh.box)
        reach = (edges[-1] / fundamental).astype(int)
        steps = np.mgrid[-reach[0] : reach[0] + 1, -reach[1] : reach[1] + 1, : reach[2] + 1]
        steps = steps.reshape(3, -1)
        length = np.linalg.norm(steps.T * fundamental, axis=1)
        wanted = np.flatnonzero((length > 0) & (length < edges[-1]))
        bins = np.searchsorted(edges, length[wanted], "right").astype(np.int16) - 1
        order = np.argsort(bins, kind="stable")
        self.bin, steps = bins[order], steps[:, wanted[order]]
        self.starts = np.searchsorted(self.bin, np.arange(len(edges)))
        self.k = (steps * fundamental[:, None]).astype(np.float32)
        self.length = length[wanted[order]]
        self.twins = np.where(steps[2] > 0, 2.0, 1.0)
        self.counts = np.bincount(self.bin, self.twins, len(edges) - 1)

        self.grid = tuple(ducc0.fft.good_size(3 * int(n) + 1, True) for n in reach)
        self._on_mesh, self._on_grid = (
            np.ravel_multi_index(tuple(steps), (*shape[:2], shape[2] // 2 + 1), mode="wrap")
            for shape in (mesh.shape, self.grid)
        )
        windows = [mesh.window(axis)[steps[axis]] for axis in range(3)]
        self._gain = (1 / np.prod(windows, axis=0)).astype(np.float32)
        self._reach = reach
        self._work = np.empty((*self.grid[:2], self.grid[2] // 2 + 1), dtype=np.complex64)

    def of_painted(self, field: np.ndarray) -> np.ndarray:
        """The modes of a painted field, which is used up, with the kernel divided out."""
        return self.of_transform(transform_painted(self.mesh, field))

    def of_transform(self, transform: np.ndarray) -> np.ndarray:
        """The same, from the result of `transform_painted`."""
        return transform.ravel()[self._on_mesh] * self._gain

    def to_grid(self, values: np.ndarray, out: np.ndarray) -> np.ndarray:
        """The sum of the waves with amplitudes `values`, at each point of the grid."""
        work = self._work
        work.fill(0)
        work.ravel()[self._on_grid] = values
        # Lines that hold only zeros need no transform.
        y, z = self._reach[1:] + 1
        for lines in (work[:, :y, :z], work[:, work.shape[1] - y + 1 :, :z]):
            if lines.size:
                ducc0.fft.c2c(lines, axes=(0,), forward=False, out=lines)
        ducc0.fft.c2c(work[:, :, :z], axes=(1,), forward=False, out=work[:, :, :z])
        return ducc0.fft.c2r(work, axes=(2,), lastsize=self.grid[2], forward=False, out=out)

    def of_grid(self, field: np.ndarray) -> np.ndarray:
        """The amplitudes of our waves in a field on the grid."""
        return ducc0.fft.r2c(field, inorm=2, out=self._work).ravel()[self._on_grid]

    def average(self, values: np.ndarray) -> np.ndarray:
        """The mean of the real part in each bin; 0 in a bin without modes."""
        sums = np.bincount(self.bin, self.twins * values.real, len(self.counts))
        return sums / np.maximum(self.counts, 1)
