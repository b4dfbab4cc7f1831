"""The fitted constants of the built-in simulation."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

__all__ = ["CALIBRATIONS", "FLOOR", "Calibration", "Conditions", "Trend"]

PIVOT_CELLS = 6


class Conditions(NamedTuple):
    """What the forming of halos depends on, as logarithms that are 0 near CMASS's universe.

    `amplitude` is of sigma(8 Mpc/h), `slope` of sigma(2 Mpc/h) over that, and `matter` of omega_m,
    all at the box's redshift. `early` is of 1 + z above z = 0.5, and `late` below. Each stops at
    the end of the range that was fitted.
    """

    amplitude: float = 0.0
    slope: float = 0.0
    matter: float = 0.0
    early: float = 0.0
    late: float = 0.0

    @classmethod
    def of(cls, sigma_2: float, sigma_8: float, omega_m: float, z: float) -> "Conditions":
        epoch = (1 + z) / 1.5
        logs = np.log([sigma_8 / 0.63, sigma_2 / sigma_8 / 2.2, omega_m / 0.6, epoch, epoch])
        return cls(*np.clip(logs, (-0.6, -0.4, -1.5, 0, -0.41), (0.5, 0.3, 0.5, 0.29, 0)).tolist())


class Trend(NamedTuple):
    """A number that is linear in ln(mass / 6 cells) and in each of the `Conditions`."""

    usual: float
    mass: float = 0.0
    amplitude: float = 0.0
    slope: float = 0.0
    matter: float = 0.0
    early: float = 0.0
    late: float = 0.0

    def at(self, conditions: Conditions, cells: ArrayLike = PIVOT_CELLS) -> np.ndarray:
        by_conditions = float(np.dot(self[2:], conditions))
        return self.usual + by_conditions + self.mass * np.log(np.divide(cells, PIVOT_CELLS))


@dataclass(frozen=True)
class Calibration:
    """The defaults are fitted to Quijote's halos and to our N-body runs (docs/simulation.md).

    A cell holds the mass of 64 of Quijote's high-resolution particles.
    """

    # Rockstar's mass over that of Tinker et al. (2008) at 6 cells, and its power of the mass.
    # Spectra without densities cannot fix them, so they keep the counts within 8% of Tinker's.
    mass_ratio: float = 1.0
    mass_slope: float = 0.038
    # The least halo of Quijote's lists, in cells. In Msun/h it grows with omega_m.
    least_mass: float = 0.992
    # If given, halos end here instead, in Msun/h, whatever the cosmology. It is not fitted.
    floor: float | None = None
    # The correlation of concentration with the density around a halo's patch, at fixed mass.
    assembly: float = -0.086

    # Halos form where delta + tidal G2 + quadratic S^2 + noise, smoothed, is highest. S is the
    # density of the surroundings, and G2 the tidal field's second invariant.
    # ln of the noise over sigma(M), and ln of the smoothing radius over the halo's own.
    log_scatter: Trend = Trend(-0.686, -0.087, 1.111, 0.515, -0.337, -0.429, -0.12)
    log_radius: Trend = Trend(0.034, -0.006, 0.28, -0.012, -0.058, -0.688, -0.688)
    tidal: Trend = Trend(-0.047, 0.006, -0.538, -0.217, 0.065, 0.119, -0.6)
    quadratic: Trend = Trend(-0.022, 0.002, 0.018, 0.014, 0.003, -0.313, 1.2)
    # ln of the further volume that a halo may search for free matter, over its own.
    log_reach: Trend = Trend(-1.184, -0.075, 0.392, -0.285, 0.313, 1.084, 1.084)
    # The force is multiplied by exp(this x (k x cell)^2); 1/3 would undo all the mesh's smoothing.
    sharpening: Trend = Trend(0.116, 0.0, 0.167, -0.065, 0.002, -0.008, -0.008)
    # The share by which a halo's velocity beyond perturbation theory is raised.
    infall: Trend = Trend(0.053, 0.0, -0.493, 0.076, -0.126, -1.178, -1.178)
    # ln of the random velocity per axis, as a shift in redshift space over the growth rate in
    # Mpc/h, and its power of the matter density round the halo.
    log_motion: Trend = Trend(0.595, 0.02, 0.133, -0.344, -0.217, 0.063, 0.063)
    crowding: Trend = Trend(-0.139, 0.0, -0.193, -0.103, 0.056, 1.045, 1.045)

    def mass_factor(self, cells: np.ndarray) -> np.ndarray:
        return self.mass_ratio * (cells / PIVOT_CELLS) ** self.mass_slope

    def least_cells(self, cell_mass: float) -> float:
        """The lightest patch to place, in cells of `cell_mass` Msun/h."""
        if self.floor is None:
            return self.least_mass
        over_pivot = self.floor / (PIVOT_CELLS * cell_mass * self.mass_ratio)
        return min(self.least_mass, PIVOT_CELLS * over_pivot ** (1 / (1 + self.mass_slope)))


# A floor that grew with omega_m would tell a flow omega_m in a way that the sky does not.
FLOOR = 3e12  # Msun/h

_USUAL = Calibration(floor=FLOOR)
_FUZZIER = _USUAL.log_scatter._replace(usual=_USUAL.log_scatter.usual + 0.25)
# By their names in the config. The second stands in for another halo finder, to test robustness:
# heavier halos, with a fuzzier threshold and no assembly bias.
CALIBRATIONS = {
    "builtin": _USUAL,
    "builtin_heavy": replace(_USUAL, mass_ratio=1.25, log_scatter=_FUZZIER, assembly=0.0),
}
