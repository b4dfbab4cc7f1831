"""Gravity on a periodic mesh (Hockney & Eastwood 1988), for both of our simulations."""

import numpy as np

from simbigflow.compiled import kernel
from simbigflow.halos.lattice import Lattice

__all__ = ["density_at", "force", "greens_function"]


def greens_function(lattice: Lattice, sharpening: float) -> np.ndarray:
    """At `lattice.k`, in cells^2. A `sharpening` of 1/3 undoes the mesh's smoothing at low k."""
    k = np.maximum(lattice.k, lattice.k[1]) * lattice.cell
    return np.exp(sharpening * np.minimum(k, 2) ** 2) / k**2


def force(lattice: Lattice, place: np.ndarray, mass: np.ndarray, green: np.ndarray) -> np.ndarray:
    """On bodies at `place` (3 x N, in cells), whose `mass` is in units of a mean cell's.

    It is in cells too: in linear theory it equals a body's displacement. It is too weak within
    about two cells.
    """
    return _gradient(lattice.convolved(_deposit(lattice.blank(), place, mass), green), place)


def density_at(
    lattice: Lattice, place: np.ndarray, mass: np.ndarray, chosen: np.ndarray
) -> np.ndarray:
    """Of the other bodies round the `chosen` ones, over the mean, plus 1 so that it is never 0."""
    field = _deposit(lattice.blank(), place, mass)
    return 1 + _without_self(field, place.take(chosen, axis=1), mass[chosen])


@kernel(inline="always")
def _corners(x: float, size: int) -> tuple[tuple[int, float], tuple[int, float]]:
    """The two nodes around x, with their cloud-in-cell shares. Negative indices wrap."""
    low = np.floor(np.float64(x))
    node = int(low - size * np.floor(low * (1 / size)))
    node -= size * (node > size // 2)
    return (node, 1 - (x - low)), (node + 1, x - low)


@kernel
def _deposit(density: np.ndarray, place: np.ndarray, mass: np.ndarray) -> np.ndarray:
    size = len(density)
    for body in range(len(mass)):
        along_y, along_z = _corners(place[1, body], size), _corners(place[2, body], size)
        for i, x in _corners(place[0, body], size):
            for j, y in along_y:
                for k, z in along_z:
                    density[i, j, k] += mass[body] * x * y * z
    return density


@kernel
def _without_self(field: np.ndarray, place: np.ndarray, mass: np.ndarray) -> np.ndarray:
    size, values = len(field), np.zeros_like(mass)
    for body in range(len(mass)):
        along_y, along_z = _corners(place[1, body], size), _corners(place[2, body], size)
        for i, x in _corners(place[0, body], size):
            for j, y in along_y:
                for k, z in along_z:
                    values[body] += x * y * z * max(field[i, j, k] - mass[body] * x * y * z, 0)
    return values


@kernel
def _gradient(field: np.ndarray, place: np.ndarray) -> np.ndarray:
    """Per cell, by central differences read out as `_deposit` paints: no body pulls on itself."""
    size, gradient = len(field), np.empty_like(place)
    for body in range(place.shape[1]):
        along_y, along_z = _corners(place[1, body], size), _corners(place[2, body], size)
        dx, dy, dz = 0.0, 0.0, 0.0
        for i, x in _corners(place[0, body], size):
            for j, y in along_y:
                for k, z in along_z:
                    share = x * y * z / 2
                    dx += share * (field[i + 1, j, k] - field[i - 1, j, k])
                    dy += share * (field[i, j + 1, k] - field[i, j - 1, k])
                    dz += share * (field[i, j, k + 1] - field[i, j, k - 1])
        gradient[0, body], gradient[1, body], gradient[2, body] = dx, dy, dz
    return gradient
