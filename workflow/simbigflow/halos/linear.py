"""Linear theory from CAMB, and mean halo properties from colossus, at one redshift."""

from functools import cached_property, lru_cache

import camb
import numpy as np
from colossus.cosmology import cosmology as colossus_cosmology
from colossus.halo.concentration import modelIshiyama21
from colossus.lss.mass_function import modelTinker08
from scipy.interpolate import CubicSpline

from simbigflow.cosmology import Cosmology, top_hat
from simbigflow.halos.calibration import Conditions

__all__ = ["CONCENTRATION_SCATTER", "LinearTheory"]

CONCENTRATION_SCATTER = 0.32  # in ln c
_K = np.geomspace(1e-4, 200, 2000)
_K_SOLVED = 2.0  # h/Mpc


@lru_cache(maxsize=256)
def _transfer(c: Cosmology) -> np.ndarray:
    """Today's transfer function of all matter at `_K`, to a constant factor."""
    settings = camb.CAMBparams(WantCls=False, WantDerivedParameters=False, DoLensing=False)
    settings.set_cosmology(
        H0=100 * c.h, ombh2=c.omega_b * c.h**2, omch2=(c.omega_m - c.omega_b) * c.h**2,
        mnu=0, YHe=0.245,
    )  # fmt: skip
    if not c.is_lcdm:
        settings.set_dark_energy(c.w0, wa=c.wa, dark_energy_model="ppf")
    settings.set_matter_power([0], kmax=_K_SOLVED * c.h, silent=True)
    settings.Reion.Reionization = False
    solved = camb.get_transfer_functions(settings).get_matter_transfer_data()
    k, transfer = (solved.transfer_z(name).astype(float) for name in ("k/h", "delta_tot"))
    # Shorter waves entered the horizon in the radiation era, so k^2 T grows as ln k.
    last = np.searchsorted(k, k[-1] / 2)
    beyond = np.polyval(np.polyfit(np.log(k[last:]), (transfer * k**2)[last:], 1), np.log(_K))
    return np.where(k[-1] > _K, CubicSpline(np.log(k), transfer)(np.log(_K)), beyond / _K**2)


class LinearTheory:
    """Today's spectrum from CAMB (Lewis et al. 2000), scaled back to `z` as N-body runs do.

    Neutrinos are massless. Above 2 h/Mpc the spectrum is extrapolated, and 2% off by 8 h/Mpc.
    """

    def __init__(self, cosmology: Cosmology, z: float) -> None:
        self.cosmology, self.z = cosmology, z
        c = cosmology
        self._power = _transfer(c) ** 2 * _K**c.n_s
        self._power *= (c.sigma_8 * c.growth(z) / self.sigma(np.array([8.0]))[0]) ** 2

    def power(self, k: np.ndarray) -> np.ndarray:
        """P(k) in (Mpc/h)^3, for k in h/Mpc."""
        return np.exp(np.interp(np.log(np.maximum(k, _K[0])), np.log(_K), np.log(self._power)))

    def sigma(self, radius: np.ndarray) -> np.ndarray:
        """The rms density contrast in spheres of `radius` Mpc/h."""
        integrand = self._power * _K**3 * top_hat(_K * radius[:, None]) ** 2
        return np.sqrt(np.trapezoid(integrand, np.log(_K)) / (2 * np.pi**2))

    @cached_property
    def conditions(self) -> Conditions:
        sigma_2, sigma_8 = self.sigma(np.array([2.0, 8.0]))
        return Conditions.of(sigma_2, sigma_8, self.cosmology.omega_m_at(self.z), self.z)

    def lagrangian_radius(self, mass: np.ndarray) -> np.ndarray:
        return np.cbrt(3 * mass / (4 * np.pi * self.cosmology.matter_density))

    def density_above(self, mass: np.ndarray) -> np.ndarray:
        """Halos per (Mpc/h)^3 from each virial mass to the last (Tinker et al. 2008).

        `mass` must rise in small steps.
        """
        c = self.cosmology
        self._tell_colossus()
        sigma = self.sigma(self.lagrangian_radius(mass))
        # The fit starts at 200 times the mean density; a virial radius can hold as little as 178.
        definition = "vir" if c.virial_overdensity(self.z) > 201 else "201m"
        per_log_sigma = modelTinker08(sigma, self.z, definition) * c.matter_density / mass
        steps = np.sqrt(per_log_sigma[1:] * per_log_sigma[:-1]) * -np.diff(np.log(sigma))
        return np.append(np.cumsum(steps[::-1])[::-1], 0)

    def concentration(self, mass: np.ndarray) -> np.ndarray:
        """The median Rvir / Rs at each virial mass (Ishiyama et al. 2021)."""
        self._tell_colossus()
        grid = np.geomspace(1e11, 1e16, 40)
        return np.interp(mass, grid, modelIshiyama21(grid, self.z, "vir")[0])

    def _tell_colossus(self) -> None:
        c = self.cosmology
        dark_energy = {} if c.is_lcdm else {"de_model": "w0wa", "w0": c.w0, "wa": c.wa}
        colossus_cosmology.setCosmology(
            "simbigflow", flat=True, H0=100 * c.h, Om0=c.omega_m, Ob0=c.omega_b,
            sigma8=c.sigma_8, ns=c.n_s, relspecies=False, persistence="", **dark_energy,
        )  # fmt: skip
