"""Move the matter by second-order Lagrangian perturbation theory and a few steps of real gravity.

As in COLA (Tassev et al. 2013), the steps follow only the force that the theory leaves out. A
random velocity stands for the motions that are too small for the mesh.
"""

from itertools import pairwise

import numpy as np

from simbigflow.compiled import kernel
from simbigflow.halos.calibration import Calibration
from simbigflow.halos.lattice import Lattice
from simbigflow.halos.linear import LinearTheory
from simbigflow.halos.particle_mesh import density_at, force, greens_function

__all__ = ["Bodies", "move"]

# Time is the growth factor D, 1 at the end. The force is found at these times, and acts from each
# of the next ones to the following. Before the first, perturbation theory is good enough.
FORCE_TIMES = (0.6, 0.8, 1.0)
KICK_TIMES = (0.5, 0.7, 0.9, 1.0)
CROWD = 3.0  # the usual density of other matter round a halo, over the mean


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
    sources: tuple[np.ndarray, np.ndarray],
    bodies: Bodies,
    theory: LinearTheory,
    calibration: Calibration,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Positions (Mpc/h) and velocities (km/s), 3 x N, of the bodies that are halos.

    `sources` are the modes of the linear density and of its G2, at the redshift of `theory`.
    Growth rates are those of Bouchet et al. (1995).
    """
    cosmology, z, conditions = theory.cosmology, theory.z, theory.conditions
    omega, cell = cosmology.omega_m_at(z), lattice.cell
    first, second = (
        np.array([bodies.mean(lattice.potential_derivative(modes, axis)) for axis in range(3)])
        for modes in sources
    )
    first *= -1 / cell
    second *= -3 / 7 * omega ** (-1 / 143) / cell

    # The departure r from theory obeys (D^1.5 r')' = 1.5 D^-0.5 x the missing force, in units in
    # which the linear force is the linear displacement. This takes omega_m / f^2 as 1.
    base, momentum, before = bodies.centre.copy(), np.zeros_like(first), FORCE_TIMES[0]
    green = greens_function(lattice, float(calibration.sharpening.at(conditions)))
    for now, (since, until) in zip(FORCE_TIMES, pairwise(KICK_TIMES), strict=True):
        base += 2 * (before**-0.5 - now**-0.5) * momentum
        place = base + now * first + now**2 * second
        missing = force(lattice, place, bodies.cells, green)
        missing -= now * first + 10 / 3 * now**2 * second
        momentum += 3 * (until**0.5 - since**0.5) * missing
        before = now

    halos = np.flatnonzero(bodies.halo >= 0)
    cells = bodies.cells[halos]
    crowd = density_at(lattice, place, bodies.cells, halos) / CROWD
    place, first, second, momentum = (
        cell * values.take(halos, axis=1) for values in (place, first, second, momentum)
    )
    place -= lattice.box_size * np.floor(place / lattice.box_size)
    first += (1 + calibration.infall.at(conditions, cells)) * momentum
    spread = np.exp(calibration.log_motion.at(conditions, cells))
    spread *= crowd ** calibration.crowding.at(conditions, cells)
    # By the halo's number, so that one that is lost to rounding changes no other's velocity.
    chance = rng.standard_normal((bodies.halo.max() + 1, 3), np.float32)
    first += spread * chance.take(bodies.halo[halos], axis=0).T
    rates = omega ** (5 / 9) * first + 2 * omega ** (6 / 11) * second
    return place, cosmology.velocity_per_distance(z) * rates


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
