"""Move the halos by second-order Lagrangian perturbation theory, with one kick of real gravity.

As in COLA (Tassev et al. 2013), the kick is only the force that the theory leaves out. It is taken
once, from the final density. Where it is strong, halos also get random, orbital velocities.
"""

import numpy as np

from simbigflow.compiled import kernel
from simbigflow.cosmology import Cosmology
from simbigflow.halos.calibration import Calibration
from simbigflow.halos.lattice import Lattice

__all__ = ["Bodies", "move"]


class Bodies:
    """All the matter as rigid bodies: each halo, and the free cells of each 2 x 2 x 2 block.

    `owner` gives each cell's halo, or -1, and is taken over. Bodies are numbered in the order of
    the lattice, which keeps the work in the cache. `halo` says which halo a body is, or -1.
    """

    def __init__(self, owner: np.ndarray, halos: int) -> None:
        self._body = owner
        self.halo, self.cells, self.centre = _number(owner, halos)

    def mean(self, field: np.ndarray) -> np.ndarray:
        return _sum_by_body(field.ravel(), self._body.ravel(), len(self.cells)) / self.cells


def move(
    lattice: Lattice,
    density: np.ndarray,
    bodies: Bodies,
    cosmology: Cosmology,
    z: float,
    calibration: Calibration,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Positions (Mpc/h) and velocities (km/s), 3 x N, of the bodies that are halos.

    `density` is the linear modes at `z`. Growth rates are those of Bouchet et al. (1995).
    """
    omega, cell = cosmology.omega_m_at(z), lattice.box_size / lattice.size
    first, second = (
        np.array([bodies.mean(lattice.potential_derivative(modes, axis)) for axis in range(3)])
        for modes in (density, lattice.second_order_source(density))
    )
    first *= -1
    second *= -3 / 7 * omega ** (-1 / 143)
    place = (first + second) / cell + bodies.centre

    contrast = lattice.modes(_deposit(place, bodies.cells, lattice.size))
    halos = np.flatnonzero(bodies.halo >= 0)
    place, first, second = (values.take(halos, axis=1) for values in (place, first, second))
    # Forces are in units in which the linear force equals the linear displacement.
    missing = -_gradient(lattice.potential_derivative(contrast), place) / cell
    missing -= first + 10 / 3 * second

    position = place * cell
    position -= lattice.box_size * np.floor(position / lattice.box_size)
    waves = calibration.wave_motion * cosmology.sigma_8 * cosmology.growth(z)
    orbits = calibration.orbital_motion * bodies.cells[halos] ** calibration.orbital_slope
    spread = np.sqrt(waves**2 + orbits**2 * (missing**2).mean(axis=0))
    first += calibration.kick * missing + spread * rng.standard_normal(first.shape, np.float32)
    rates = omega ** (5 / 9) * first + 2 * omega ** (6 / 11) * second
    return position, cosmology.velocity_per_distance(z) * rates


@kernel
def _number(owner: np.ndarray, halos: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    size, half = len(owner), len(owner) // 2
    body_of = np.full(halos + half**3, -1, dtype=np.int32)
    halo = np.empty(len(body_of), dtype=np.int32)
    anchor = np.empty((len(body_of), 3), dtype=np.int16)
    sums = np.zeros((len(body_of), 4), dtype=np.float32)
    count = 0
    for i in range(size):
        for j in range(size):
            block = halos + (i // 2 * half + j // 2) * half
            for k in range(size):
                key = owner[i, j, k] if owner[i, j, k] >= 0 else block + k // 2
                if body_of[key] < 0:
                    body_of[key], halo[count] = count, owner[i, j, k]
                    anchor[count, 0], anchor[count, 1], anchor[count, 2] = i, j, k
                    count += 1
                body = owner[i, j, k] = body_of[key]
                for axis, place in enumerate((i, j, k)):
                    step = place - anchor[body, axis]
                    sums[body, axis] += step - size * ((step > half) - (step < -half))
                sums[body, 3] += 1
    centre = np.empty((3, count), dtype=np.float32)
    for body in range(count):
        for axis in range(3):
            centre[axis, body] = anchor[body, axis] + sums[body, axis] / sums[body, 3]
    return halo[:count], sums[:count, 3].copy(), centre


@kernel
def _sum_by_body(field: np.ndarray, body: np.ndarray, count: int) -> np.ndarray:
    total = np.zeros(count, dtype=np.float32)
    for cell in range(len(field)):
        total[np.uint32(body[cell])] += field[cell]
    return total


@kernel(inline="always")
def _corners(x: float, size: int) -> tuple[tuple[int, float], tuple[int, float]]:
    """The two nodes around x, with their cloud-in-cell shares. Negative indices wrap."""
    low = np.floor(np.float64(x))
    node = int(low - size * np.floor(low / size))
    node -= size * (node > size // 2)
    return (node, 1 - (x - low)), (node + 1, x - low)


@kernel(fastmath=True)
def _deposit(place: np.ndarray, mass: np.ndarray, size: int) -> np.ndarray:
    density = np.zeros((size, size, size), dtype=np.float32)
    for body in range(len(mass)):
        along_y, along_z = _corners(place[1, body], size), _corners(place[2, body], size)
        for i, x in _corners(place[0, body], size):
            for j, y in along_y:
                for k, z in along_z:
                    density[i, j, k] += mass[body] * x * y * z
    return density


@kernel(fastmath=True)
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
