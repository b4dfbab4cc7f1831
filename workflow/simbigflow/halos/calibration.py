"""The fitted constants of the built-in simulation."""

from dataclasses import dataclass

import numpy as np

from simbigflow.cosmology import Cosmology

__all__ = ["CALIBRATIONS", "FLOOR", "Calibration"]


@dataclass(frozen=True)
class Calibration:
    """The defaults are fitted to galaxy spectra of Quijote's halos at z = 0.5 (docs/simulation.md).

    A cell holds the mass of 64 of Quijote's high-resolution particles.
    """

    # Rockstar's mass over that of Tinker et al. (2008) at 6 cells, and its power of the mass. The
    # ratio is not fitted: spectra without densities cannot tell it from the bias.
    mass_ratio: float = 1.0
    mass_slope: float = 0.038
    # The least halo of Quijote's lists, in cells. In Msun/h it grows with omega_m.
    least_mass: float = 1.043
    # If given, halos end here instead, in Msun/h, whatever the cosmology. It is not fitted.
    floor: float | None = None
    # The scatter of the collapse threshold over sigma(M), where sigma(M) = 1, and its slope.
    barrier_scatter: float = 0.546
    barrier_slope: float = 0.371
    # Collapse is not quite universal: that scatter's powers of sigma_8 / 0.8 and omega_m / 0.3.
    barrier_sigma_8: float = 0.707
    barrier_omega_m: float = -0.266
    # How many times its own volume a halo may search for free matter.
    reach: float = 1.308
    # The force is multiplied by exp(this x (k x cell)^2); 1/3 would undo all the mesh's smoothing.
    sharpening: float = 0.102
    # Velocity on scales under a cell, per axis, as a shift in redshift space over the growth rate.
    # In Mpc/h for a halo of 4 cells, with powers of the mass, omega_m / 0.3 and sigma_8 / 0.8.
    small_motion: float = 1.743
    motion_slope: float = 0.052
    motion_omega_m: float = -0.158
    motion_sigma_8: float = 0.25
    # The correlation of concentration with the density around a halo's patch, at fixed mass.
    assembly: float = -0.058

    def mass_factor(self, cells: np.ndarray) -> np.ndarray:
        return self.mass_ratio * (cells / 6) ** self.mass_slope

    def least_cells(self, cell_mass: float) -> float:
        """The lightest patch to place, in cells of `cell_mass` Msun/h."""
        if self.floor is None:
            return self.least_mass
        at_floor = 6 * (self.floor / (6 * cell_mass * self.mass_ratio)) ** (
            1 / (1 + self.mass_slope)
        )
        return min(self.least_mass, at_floor)

    def scatter(self, cosmology: Cosmology, sigma: float) -> float:
        """Of the collapse threshold, over sigma(M), for a mass whose sigma(M) is `sigma`."""
        by_sigma_8 = (cosmology.sigma_8 / 0.8) ** self.barrier_sigma_8
        by_omega_m = (cosmology.omega_m / 0.3) ** self.barrier_omega_m
        return self.barrier_scatter * sigma**self.barrier_slope * by_sigma_8 * by_omega_m

    def motion(self, cosmology: Cosmology, cells: np.ndarray) -> np.ndarray:
        by_omega_m = (cosmology.omega_m / 0.3) ** self.motion_omega_m
        by_sigma_8 = (cosmology.sigma_8 / 0.8) ** self.motion_sigma_8
        return self.small_motion * by_omega_m * by_sigma_8 * (cells / 4) ** self.motion_slope


# A floor that grew with omega_m would tell a flow omega_m in a way that the sky does not.
FLOOR = 3e12  # Msun/h

# By their names in the config. The second stands in for another halo finder, to test robustness:
# heavier halos, with a fuzzier threshold and no assembly bias.
CALIBRATIONS = {
    "builtin": Calibration(floor=FLOOR),
    "builtin_heavy": Calibration(mass_ratio=1.25, barrier_scatter=0.7, assembly=0.0, floor=FLOOR),
}
