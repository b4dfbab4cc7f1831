"""The fitted constants of the built-in simulation."""

from dataclasses import dataclass

from simbigflow.cosmology import Cosmology

__all__ = ["CALIBRATIONS", "Calibration"]


@dataclass(frozen=True)
class Calibration:
    """The defaults are fitted to galaxy spectra of Quijote's halos (docs/simulation.md)."""

    # Rockstar's bound virial mass over the spherical-overdensity mass of Tinker et al. (2008).
    mass_ratio: float = 1.01
    # The least halo, in cells of 64 of Quijote's high-resolution particles.
    least_mass: float = 0.98
    # The scatter of the collapse threshold over sigma(M), where sigma(M) = 1, and its slope.
    barrier_scatter: float = 0.52
    barrier_slope: float = 0.36
    # Collapse is not quite universal: that scatter's powers of sigma_8 / 0.8 and omega_m / 0.3.
    barrier_sigma_8: float = 0.35
    barrier_omega_m: float = -0.11
    # How many times its own volume a halo may search for free matter.
    reach: float = 1.41
    # Velocity per unit of the force that LPT leaves out. A force of third order would give 3/7.
    kick: float = 0.41
    # Random velocity from orbits, per unit of that force, and its power of the mass in cells.
    orbital_motion: float = 0.34
    orbital_slope: float = 0.29
    # Random velocity from waves too short for the lattice, as a displacement in Mpc/h where
    # sigma(8 Mpc/h) = 1.
    wave_motion: float = 1.6
    # The correlation of concentration with the density around a halo's patch, at fixed mass.
    assembly: float = -0.11

    def scatter(self, cosmology: Cosmology, sigma: float) -> float:
        """Of the collapse threshold, over sigma(M), for a mass whose sigma(M) is `sigma`."""
        by_sigma_8 = (cosmology.sigma_8 / 0.8) ** self.barrier_sigma_8
        by_omega_m = (cosmology.omega_m / 0.3) ** self.barrier_omega_m
        return self.barrier_scatter * sigma**self.barrier_slope * by_sigma_8 * by_omega_m


# By their names in the config. The second stands in for another halo finder, to test robustness:
# heavier halos, with a fuzzier threshold and no assembly bias.
CALIBRATIONS = {
    "builtin": Calibration(),
    "builtin_heavy": Calibration(mass_ratio=1.25, barrier_scatter=0.65, assembly=0.0),
}
