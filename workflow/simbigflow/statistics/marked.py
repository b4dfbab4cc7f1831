"""Marked power spectrum multipoles (White 2016; Massara et al. 2022)."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

import ducc0
import numpy as np
from scipy.ndimage import map_coordinates

from simbigflow.compiled import kernel
from simbigflow.cosmology import top_hat
from simbigflow.grid import Grid, cells_near, sort_into_cells, squared_gap
from simbigflow.parameters import Parameter
from simbigflow.statistics import Measurement, Vectors
from simbigflow.statistics.fkp import AnyCatalog, AnyWindow, Fluctuation
from simbigflow.statistics.mesh import OVERSAMPLING, Mesh, kernel_transform
from simbigflow.statistics.nuisance import free_constant
from simbigflow.statistics.power import power

__all__ = ["local_contrast", "marked_power", "measure", "nuisance"]

VERSION = 3


def _constants(marks: Sequence[Mapping[str, float]]) -> list[Parameter]:
    return [free_constant(f"mark{n}", f"mark{n}_p0") for n in range(1, len(marks) + 1)]


PARAMETERS = _constants


def nuisance(vectors: Vectors, parameters: Mapping[str, float]) -> Vectors:
    """Noise changes the marks too, so each marked monopole has a constant of its own."""
    return {
        name: values + parameters[f"A_{name[:-3]}"] if name.endswith("_p0") else values
        for name, values in vectors.items()
    }


def measure(
    catalog: AnyCatalog, window: AnyWindow, marks: Sequence[Mapping[str, float]]
) -> Measurement:
    """Mark number n, from 1, gives the vectors markn_p0, markn_p2 and markn_p4."""
    fluctuation = window.fluctuation(catalog)
    spectra = [marked_power(fluctuation, window.k_max, **mark) for mark in marks]
    vectors = {
        f"mark{number}_{name}": values
        for number, spectrum in enumerate(spectra, 1)
        for name, values in spectrum.vectors.items()
    }
    return replace(spectra[0], vectors=vectors)


def marked_power(
    fluctuation: Fluctuation, k_max: float, radius: float, p: float, delta_s: float
) -> Measurement:
    """P_l of galaxies weighted by ((1 + delta_s) / (1 + delta_s + delta_R))^p over its mean."""
    mark = ((1 + delta_s) / (1 + delta_s + local_contrast(fluctuation, radius))) ** p
    weights = (
        fluctuation.galaxy_weights * mark / np.average(mark, weights=fluctuation.galaxy_weights)
    )
    return power(replace(fluctuation, galaxy_weights=weights), k_max)


def local_contrast(fluctuation: Fluctuation, radius: float) -> np.ndarray:
    """delta_R of each galaxy: those within `radius` Mpc/h, itself too, over the randoms, less 1.

    Galaxies are counted exactly. Randoms are counted on the mesh, which blurs the survey's edge by
    about a cell.
    """
    mesh, positions = fluctuation.mesh, fluctuation.galaxies.positions
    period = mesh.box[0] if mesh.parallel else np.ptp(positions, axis=1).max() + 2 * radius
    grid = sort_into_cells(positions.T, period, int(np.clip(period / radius, 1, 256)))
    found = np.empty(len(grid.order))
    found[grid.order] = _sum_within(
        grid, fluctuation.galaxy_weights[grid.order].astype(float), radius
    )
    if mesh.parallel:
        return found / (fluctuation.weighted_nbar[0] * 4 / 3 * np.pi * radius**3) - 1

    field = mesh.zeros()
    fluctuation.randoms.paint(mesh, field, fluctuation.random_weights)
    shape, sphere = _sphere(mesh, radius)
    padded = np.pad(field, [(0, n - have) for n, have in zip(shape, field.shape, strict=True)])
    modes = ducc0.fft.r2c(padded)
    modes *= sphere
    ducc0.fft.c2r(
        modes, lastsize=shape[2], forward=False, inorm=2, out=padded, allow_overwriting_input=True
    )
    nodes = (positions - [[mesh.nodes(axis)[0]] for axis in range(3)]) / mesh.cell[:, None]
    expected = map_coordinates(padded, nodes, order=1, mode="nearest")
    return found / np.maximum(expected, 1e-3 * expected.mean()) - 1


@lru_cache(maxsize=4)
def _sphere(mesh: Mesh, radius: float) -> tuple[tuple[int, ...], np.ndarray]:
    """A field's shape with room for a sphere not to wrap, and the filter that sums over one."""
    room = [len(mesh.nodes(axis)) + int(radius / mesh.cell[axis]) + 1 for axis in range(3)]
    shape = tuple(ducc0.fft.good_size(n, True) for n in room)
    per_cell = np.ix_(np.fft.fftfreq(shape[0]), np.fft.fftfreq(shape[1]), np.fft.rfftfreq(shape[2]))
    square = sum((2 * np.pi * f / cell) ** 2 for f, cell in zip(per_cell, mesh.cell, strict=True))
    sphere = top_hat(np.sqrt(square) * radius) * (4 / 3 * np.pi * radius**3 / mesh.cell.prod())
    for frequency in per_cell:
        sphere *= (np.abs(frequency) < 0.5 / OVERSAMPLING) / kernel_transform(frequency)
    return shape, sphere.astype(np.float32)


@kernel
def _sum_within(grid: Grid, weights: np.ndarray, radius: float) -> np.ndarray:
    sums, near = np.zeros(len(weights)), np.empty_like(grid.starts)
    for point in range(len(weights)):
        total = 0.0
        for cell in near[: cells_near(grid, point, radius, near)]:
            for other in range(grid.starts[cell], grid.starts[cell + 1]):
                total += weights[other] * (squared_gap(grid, point, other) < radius**2)
        sums[point] = total
    return sums
