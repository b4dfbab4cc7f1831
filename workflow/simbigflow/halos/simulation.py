"""The built-in simulation: peak patches of a Gaussian field, moved by second-order LPT and gravity.

It is approximate. Halos are rigid and feel a force that is smoothed over a cell, so their
clustering departs from an N-body run's on scales of a few Mpc/h.
"""

from itertools import pairwise

import numpy as np

from simbigflow.cosmology import Cosmology, top_hat
from simbigflow.errors import InputError
from simbigflow.halos.calibration import Calibration
from simbigflow.halos.catalog import Halos
from simbigflow.halos.hosts import is_host
from simbigflow.halos.lattice import Lattice, builtin_size
from simbigflow.halos.linear import CONCENTRATION_SCATTER, LinearTheory
from simbigflow.halos.motion import Bodies, move
from simbigflow.halos.patches import Patches

__all__ = ["simulate"]

# Halos between two of these masses, in cells, share one smoothing scale.
MASS_STEPS = (96, 32, 12, 4.5, 1.5)
SURROUNDINGS = 12.0  # Mpc/h, the radius within which density sways halos' forming and concentration


def simulate(
    cosmology: Cosmology,
    rng: np.random.Generator,
    box_size: float = 1000.0,
    z: float = 0.5,
    calibration: Calibration = Calibration(),  # noqa: B008
    white: np.ndarray | None = None,
) -> Halos:
    """The host halos of a periodic box of side `box_size` Mpc/h at redshift `z`.

    `white` sets the initial phases, as `Lattice.white_modes` gives them. Else they are drawn.
    """
    if not cosmology.is_lcdm:
        raise InputError(f"the built-in simulation is flat LCDM, and cannot make {cosmology}")
    theory = LinearTheory(cosmology, z)
    lattice = Lattice(builtin_size(box_size), box_size)
    cell_mass = cosmology.matter_density * lattice.cell**3
    density = lattice.white_modes(rng) if white is None else white.copy()
    noise = lattice.other_white_modes(density)
    lattice.filter(density, np.sqrt(theory.power(lattice.k)))
    tides = lattice.second_order_source(density)

    mass_rng, motion_rng, concentration_rng = rng.spawn(3)
    least = calibration.least_cells(cell_mass) * cell_mass
    mass = _draw_masses(theory, least, box_size**3, mass_rng)
    cells = mass / cell_mass
    owner, surroundings = _find_patches(
        lattice, (density, noise, tides), theory, cells, calibration
    )
    del noise
    bodies = Bodies(owner, len(mass))
    position, velocity = move(lattice, (density, tides), bodies, theory, calibration, motion_rng)

    chance = concentration_rng.standard_normal(len(mass), np.float32)
    scatter = calibration.assembly * surroundings + (1 - calibration.assembly**2) ** 0.5 * chance
    order = bodies.halo[bodies.halo >= 0]
    concentration = theory.concentration(mass) * np.exp(CONCENTRATION_SCATTER * scatter)
    mass = mass * calibration.mass_factor(cells)
    radius = cosmology.virial_radius(mass, z)
    hosts = is_host(position.T, radius[order], box_size)
    hosts &= mass[order] >= (calibration.floor or 0)
    order = order[hosts]
    return Halos(
        mass=mass[order],
        position=np.column_stack([row[hosts] for row in position]),
        velocity=np.column_stack([row[hosts] for row in velocity]),
        radius=radius[order],
        concentration=concentration[order].astype(np.float32),
        box_size=box_size,
        redshift=z,
        cosmology=cosmology,
        approximate=True,
    )


def _draw_masses(
    theory: LinearTheory, least: float, volume: float, rng: np.random.Generator
) -> np.ndarray:
    """A Poisson sample of the mass function, largest first."""
    grid = np.geomspace(1e16, least, 200)
    expected = volume * theory.density_above(grid[::-1])[::-1]
    rank = np.cumsum(rng.standard_exponential(int(expected[-1] + 8 * np.sqrt(expected[-1])) + 8))
    rank = rank[: max(np.searchsorted(rank, expected[-1]), 1)]
    log_expected = np.log(np.maximum(expected, 1e-300))
    return np.exp(np.interp(np.log(rank), log_expected, np.log(grid))).astype(np.float32)


def _find_patches(
    lattice: Lattice,
    terms: tuple[np.ndarray, ...],
    theory: LinearTheory,
    cells: np.ndarray,
    calibration: Calibration,
) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's halo, and each halo's surrounding density in standard deviations.

    `terms` are the modes of the density, of white noise and of G2.
    """
    wide = lattice.filtered(terms[0], top_hat(lattice.k * SURROUNDINGS)).copy()
    terms = (*terms, lattice.modes(np.square(wide, out=lattice.blank())))
    patches, conditions = Patches(lattice.size, cells), theory.conditions
    power = theory.power(lattice.k)
    # Halos below Quijote's least come last, so they leave the fitted ones where they are.
    limits = (*MASS_STEPS, calibration.least_mass * (1 - 1e-6))
    edges = [0, *sorted(int(np.sum(cells >= limit)) for limit in limits), len(cells)]
    steps = [(start, stop) for start, stop in pairwise(edges) if stop > start]
    for start, stop in steps:
        typical = float(cells[(start + stop) // 2])
        scatter, widening, reach = (
            float(np.exp(trend.at(conditions, typical)))
            for trend in (calibration.log_scatter, calibration.log_radius, calibration.log_reach)
        )
        radius = widening * lattice.cell * np.cbrt([3 / (4 * np.pi) * typical])
        window, sigma = top_hat(lattice.k * radius), theory.sigma(radius)[0]
        # White noise stands for the threshold's scatter and for waves too short for the lattice.
        missing = max((1 + scatter**2) * sigma**2 - lattice.variance(power * window**2), 0)
        share = np.sqrt(missing / lattice.variance(window**2))
        tidal = float(calibration.tidal.at(conditions, typical))
        quadratic = float(calibration.quadratic.at(conditions, typical))
        patches.place(
            lattice.smoothed_sum(terms, (1, share, tidal, quadratic), window), stop, 1 + reach
        )

    surroundings = wide.ravel()[patches.peak]
    for start, stop in steps:
        surroundings[start:stop] -= surroundings[start:stop].mean()
        surroundings[start:stop] /= max(surroundings[start:stop].std(), 1e-6)
    return patches.owner, surroundings
