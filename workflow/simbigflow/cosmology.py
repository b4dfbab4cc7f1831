"""A flat universe, by default LCDM. Lengths are comoving Mpc/h, masses Msun/h."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simbigflow.errors import InputError
from simbigflow.parameters import Parameter, Prior

__all__ = [
    "COSMOLOGICAL",
    "CRITICAL_DENSITY",
    "EXTENSIONS",
    "FIDUCIAL",
    "GRAVITY",
    "LCDM",
    "SPEED_OF_LIGHT",
    "Cosmology",
    "distance",
    "expansion_rate",
    "growth_slopes",
    "top_hat",
]

SPEED_OF_LIGHT = 299_792.458  # km/s
GRAVITY = 4.30091727e-9  # Mpc (km/s)^2 / Msun
CRITICAL_DENSITY = 3 * 100**2 / (8 * np.pi * GRAVITY)  # today, (Msun/h) / (Mpc/h)^3

LCDM = (
    Parameter(
        "omega_m",
        Prior(0.1, 0.5),
        (0.05, 0.9),
        r"\Omega_\mathrm{m}",
        "cosmology",
        meaning="density of matter, over the critical density",
    ),
    Parameter(
        "omega_b",
        Prior(0.03, 0.07),
        (0.01, 0.1),
        r"\Omega_\mathrm{b}",
        "cosmology",
        meaning="density of baryons, over the critical density",
    ),
    Parameter(
        "h",
        Prior(0.5, 0.9),
        (0.3, 1.2),
        "h",
        "cosmology",
        meaning="expansion rate today, over 100 km/s/Mpc",
    ),
    Parameter(
        "n_s",
        Prior(0.8, 1.2),
        (0.5, 1.5),
        r"n_\mathrm{s}",
        "cosmology",
        meaning="slope of the primordial spectrum",
    ),
    Parameter(
        "sigma_8",
        Prior(0.6, 1.0),
        (0.3, 1.3),
        r"\sigma_8",
        "cosmology",
        meaning="strength of clustering: rms density contrast in spheres of 8 Mpc/h",
    ),
)
COSMOLOGICAL = tuple(parameter.name for parameter in LCDM)
# A model has these only if they are given a prior.
EXTENSIONS = (
    Parameter(
        "w0",
        Prior(-1, -1),
        (-3, 0),
        "w_0",
        "cosmology",
        meaning="dark energy's pressure over its density, today",
    ),
    Parameter(
        "wa",
        Prior(0, 0),
        (-4, 3),
        "w_a",
        "cosmology",
        meaning="the change of that with the scale factor",
    ),
    Parameter(
        "m_nu",
        Prior(0, 0),
        (0, 3),
        r"\Sigma m_\nu",
        "cosmology",
        meaning="sum of the neutrino masses, eV",
    ),
)


def expansion_rate(omega_m: float, z: ArrayLike) -> np.ndarray:
    """E(z) = H(z) / H0, in flat LCDM without radiation."""
    return np.sqrt(omega_m * (1 + np.asarray(z)) ** 3 + 1 - omega_m)


def distance(omega_m: float, z: ArrayLike) -> np.ndarray:
    """Comoving distance in Mpc/h, by Gauss-Legendre quadrature: good to 1e-6 for z < 5."""
    z = np.asarray(z, dtype=np.float64)
    nodes, weights = np.polynomial.legendre.leggauss(4 + 2 * int(np.ceil(z.max(initial=0))))
    total = np.zeros_like(z)
    for node, weight in zip(nodes, weights, strict=True):
        expansion = 1 + z * ((node + 1) / 2)
        total += weight / np.sqrt(omega_m * expansion * expansion * expansion + (1 - omega_m))
    return SPEED_OF_LIGHT / 100 * z / 2 * total


def top_hat(x: np.ndarray) -> np.ndarray:
    """The Fourier transform of a unit sphere at x = kR."""
    x = np.maximum(x, 1e-3)
    return 3 * (np.sin(x) - x * np.cos(x)) / x**3


@dataclass(frozen=True)
class Cosmology:
    """Dark energy has w = w0 + wa z / (1 + z). `m_nu` is the sum of three equal masses, in eV.

    `omega_m` includes the neutrinos, as in Quijote. Radiation counts only where they have mass.
    """

    omega_m: float
    omega_b: float
    h: float
    n_s: float
    sigma_8: float
    w0: float = -1.0
    wa: float = 0.0
    m_nu: float = 0.0

    @classmethod
    def of(cls, values: Mapping[str, float]) -> "Cosmology":
        """From those of `values` that it has a use for."""
        return cls(
            **{own.name: float(values[own.name]) for own in fields(cls) if own.name in values}
        )

    def __post_init__(self) -> None:
        if self.omega_b >= self.omega_m:
            raise InputError(f"omega_b = {self.omega_b:g} must be below omega_m = {self.omega_m:g}")

    def values(self) -> dict[str, float]:
        """The five parameters of LCDM, and any other that departs from it."""
        return {
            own.name: value
            for own in fields(self)
            if (value := getattr(self, own.name)) != own.default
        }

    @property
    def is_lcdm(self) -> bool:
        return len(self.values()) == len(LCDM)

    def expansion_rate(self, z: ArrayLike) -> np.ndarray:
        """E(z) = H(z) / H0."""
        return expansion_rate(self.omega_m, z) if self.is_lcdm else _astropy(self).efunc(z)

    def distance(self, z: ArrayLike) -> np.ndarray:
        """Comoving, in Mpc/h: good to 1e-6 for z < 5."""
        if self.is_lcdm:
            return distance(self.omega_m, z)
        nodes, weights = np.polynomial.legendre.leggauss(20)
        inverse = 1 / self.expansion_rate(np.multiply.outer(z, (nodes + 1) / 2))
        return SPEED_OF_LIGHT / 100 * np.asarray(z) / 2 * (inverse @ weights)

    @property
    def matter_density(self) -> float:
        """Comoving, in (Msun/h) / (Mpc/h)^3."""
        return CRITICAL_DENSITY * self.omega_m

    def omega_m_at(self, z: float) -> float:
        return float(self.omega_m * (1 + z) ** 3 / self.expansion_rate(z) ** 2)

    def growth(self, z: float) -> float:
        """The linear growth factor D, 1 today."""
        return float(self.growth_and_rate(z)[0])

    def growth_and_rate(self, z: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """D and f = dlnD / dlna, for z < 100, smooth dark energy and massless neutrinos."""
        growth, rate = _growth(self)(-np.log1p(z))
        return np.exp(growth - _growth(self)(0)[0]), rate

    def velocity_per_distance(self, z: float) -> float:
        """aH, in km/s per comoving Mpc/h."""
        return float(100 * self.expansion_rate(z) / (1 + z))

    def virial_overdensity(self, z: float) -> float:
        """Over the mean density, by Bryan & Norman (1998), as Rockstar has it."""
        x = self.omega_m_at(z) - 1
        return (18 * np.pi**2 + 82 * x - 39 * x**2) / (1 + x)

    def virial_radius(self, mass: np.ndarray, z: float) -> np.ndarray:
        """In comoving Mpc/h."""
        return np.cbrt(mass * (3 / (4 * np.pi * self.virial_overdensity(z) * self.matter_density)))


def growth_slopes(log_a: float, state: np.ndarray, omega_m: Any, w0: Any, wa: Any) -> np.ndarray:
    """The derivatives of `state`, ln D and f, with ln a: the growth equation (Linder 2005)."""
    a, rate = np.exp(log_a), state[1]
    matter = 1 / (1 + (1 / omega_m - 1) * np.exp(-3 * ((w0 + wa) * log_a + wa * (1 - a))))
    drag = 0.5 - 1.5 * (w0 + wa * (1 - a)) * (1 - matter)
    return np.array([rate, 1.5 * matter - rate**2 - drag * rate])


@lru_cache(maxsize=16)
def _growth(c: Cosmology) -> Any:
    """ln D and f as a function of ln a."""
    from scipy.integrate import solve_ivp

    return solve_ivp(
        growth_slopes, (-9, 0), (0, 1), args=(c.omega_m, c.w0, c.wa),
        dense_output=True, rtol=1e-8, atol=1e-10,
    ).sol  # fmt: skip


@lru_cache(maxsize=16)
def _astropy(c: Cosmology) -> Any:
    from astropy.cosmology import Flatw0waCDM

    options = {"Tcmb0": 2.7255, "Neff": 3.046, "m_nu": c.m_nu / 3} if c.m_nu else {}
    cold = c.omega_m - c.m_nu / 93.14 / c.h**2
    return Flatw0waCDM(100 * c.h, cold, w0=c.w0, wa=c.wa, **options)


FIDUCIAL = Cosmology(omega_m=0.3175, omega_b=0.049, h=0.6711, n_s=0.9624, sigma_8=0.834)
