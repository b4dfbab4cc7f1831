"""The fitted constants of the built-in simulation."""

from dataclasses import dataclass

__all__ = ["Calibration"]


@dataclass(frozen=True)
class Calibration:
    """The defaults are the result of benchmarks/fit_simulation.py (docs/simulation.md)."""

    # Rockstar's bound virial mass over the spherical-overdensity mass of Tinker et al. (2008).
    mass_ratio: float = 1.0
    # The least halo, in cells of 64 of Quijote's high-resolution particles.
    least_mass: float = 0.8
    # The scatter of the collapse threshold over sigma(M), where sigma(M) = 1, and its slope.
    barrier_scatter: float = 0.5
    barrier_slope: float = 0.0
    # How many times its own volume a halo may search for free matter.
    reach: float = 1.5
    # Displacement and velocity per unit of the force that perturbation theory leaves out.
    # A force of exactly third order would give 1/7 and 3/7.
    drift: float = 1 / 7
    kick: float = 3 / 7
    # The Gaussian softening of that force, in Mpc/h.
    softening: float = 1.0
    # Random velocities from waves too short for the lattice, as a displacement in Mpc/h where
    # sigma(8 Mpc/h) = 1, and those from orbits, per unit of the force that is left out.
    wave_motion: float = 1.0
    orbital_motion: float = 0.3
    # The correlation of concentration with the density around a halo's patch, at fixed mass.
    assembly: float = -0.2
