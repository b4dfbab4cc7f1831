"""The built-in simulation: peak patches of a Gaussian field, moved by second-order LPT.

It is approximate. Halos do not merge or orbit each other, so their clustering departs from an
N-body run's on scales of a few Mpc/h.
"""

from itertools import pairwise

import numpy as np

from simbigflow.cosmology import Cosmology
from simbigflow.halos.catalog import Halos, mean_concentration
from simbigflow.halos.lattice import Lattice
from simbigflow.halos.linear import LinearTheory, top_hat
from simbigflow.halos.patches import Patches

__all__ = ["simulate"]

CELL = 1000 / 256  # Mpc/h
# In cells. This is 20 particles of Quijote's high-resolution runs, where their halo lists end.
LEAST_MASS = 20 / 64
# Halos between two of these masses, in cells, share one smoothing scale.
MASS_STEPS = (np.inf, 96, 32, 12, 4.5, 1.5, 0.65, LEAST_MASS)
# The scatter of the collapse threshold, in units of sigma(M).
BARRIER_SCATTER = 0.5
CONCENTRATION_SCATTER = 0.14  # dex


def simulate(
    cosmology: Cosmology, rng: np.random.Generator, box_size: float = 1000.0, z: float = 0.5
) -> Halos:
    """The host halos of a periodic box of side `box_size` Mpc/h at redshift `z`."""
    theory = LinearTheory(cosmology, z)
    lattice = Lattice(2 * round(box_size / CELL / 2), box_size)
    cell = box_size / lattice.size
    cell_mass = cosmology.matter_density * cell**3
    density = lattice.gaussian_modes(theory.power(lattice.k), rng)

    mass = _draw_masses(theory, LEAST_MASS * cell_mass, box_size**3, rng)
    patches = _find_patches(lattice, density, theory, mass, cell_mass, rng)
    displacement, velocity = _move(lattice, density, patches, cosmology, z)
    position = patches.centre * np.float32(cell) + displacement
    position -= box_size * np.floor(position / box_size)
    scatter = np.exp(CONCENTRATION_SCATTER * 2.302585 * rng.standard_normal(len(mass), np.float32))
    return Halos(
        mass=mass,
        position=position,
        velocity=velocity,
        radius=cosmology.virial_radius(mass, z),
        concentration=mean_concentration(mass, z) * scatter,
        box_size=box_size,
        redshift=z,
        cosmology=cosmology,
        approximate=True,
    )


def _draw_masses(
    theory: LinearTheory, least: float, volume: float, rng: np.random.Generator
) -> np.ndarray:
    """A Poisson sample of the mass function, largest first."""
    grid = np.geomspace(least, 1e16, 200)
    expected = volume * theory.density_above(grid)
    gaps = np.cumsum(rng.standard_exponential(rng.poisson(expected[0]) + 1))
    rank = gaps[:-1] * (expected[0] / gaps[-1])
    log_expected = np.log(np.maximum(expected[::-1], 1e-300))
    return np.exp(np.interp(np.log(rank), log_expected, np.log(grid[::-1]))).astype(np.float32)


def _find_patches(
    lattice: Lattice,
    density: np.ndarray,
    theory: LinearTheory,
    mass: np.ndarray,
    cell_mass: float,
    rng: np.random.Generator,
) -> Patches:
    patches = Patches(lattice.size, np.maximum(np.rint(mass / cell_mass), 1).astype(np.int32))
    noise = lattice.gaussian_modes(np.ones_like(lattice.k), rng)
    power = theory.power(lattice.k)
    edges = [np.count_nonzero(mass >= step * cell_mass) for step in MASS_STEPS[:-1]]
    for start, stop in pairwise([*edges, len(mass)]):
        if start == stop:
            continue
        radius = theory.lagrangian_radius(mass[[(start + stop) // 2]].astype(float))
        window = top_hat(lattice.k * radius)
        # White noise stands for the threshold's scatter and for waves too short for the lattice.
        whole = (1 + BARRIER_SCATTER**2) * theory.sigma(radius)[0] ** 2
        missing = max(whole - lattice.variance(power * window**2), 0)
        share = np.sqrt(missing / lattice.variance(window**2))
        patches.place(lattice.smoothed_sum(density, window, noise, share), stop)
    return patches


def _move(
    lattice: Lattice, density: np.ndarray, patches: Patches, cosmology: Cosmology, z: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each patch's displacement (Mpc/h) and velocity (km/s); growth by Bouchet et al. (1995)."""
    omega = cosmology.omega_m_at(z)
    first, second = (
        np.column_stack(
            [patches.mean(lattice.potential_derivative(modes, axis)) for axis in range(3)]
        ).astype(np.float32)
        for modes in (density, lattice.second_order_source(density))
    )
    first *= -1
    second *= -3 / 7 * omega ** (-1 / 143)
    rates = omega ** (5 / 9) * first + 2 * omega ** (6 / 11) * second
    return first + second, cosmology.velocity_per_distance(z) * rates
