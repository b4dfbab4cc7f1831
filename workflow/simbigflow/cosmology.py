"""Flat LCDM without radiation or neutrinos. Lengths are comoving Mpc/h, masses Msun/h."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from simbigflow.errors import InputError

__all__ = [
    "FIDUCIAL",
    "GRAVITY",
    "SPEED_OF_LIGHT",
    "Cosmology",
    "distance",
    "expansion_rate",
    "top_hat",
]

SPEED_OF_LIGHT = 299_792.458  # km/s
GRAVITY = 4.30091727e-9  # Mpc (km/s)^2 / Msun
CRITICAL_DENSITY = 3 * 100**2 / (8 * np.pi * GRAVITY)  # today, (Msun/h) / (Mpc/h)^3


def expansion_rate(omega_m: float, z: ArrayLike) -> np.ndarray:
    """E(z) = H(z) / H0."""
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
    omega_m: float
    omega_b: float
    h: float
    n_s: float
    sigma_8: float

    def __post_init__(self) -> None:
        if self.omega_b >= self.omega_m:
            raise InputError(f"omega_b = {self.omega_b:g} must be below omega_m = {self.omega_m:g}")

    @property
    def matter_density(self) -> float:
        """Comoving, in (Msun/h) / (Mpc/h)^3."""
        return CRITICAL_DENSITY * self.omega_m

    def omega_m_at(self, z: float) -> float:
        return float(self.omega_m * (1 + z) ** 3 / expansion_rate(self.omega_m, z) ** 2)

    def growth(self, z: float) -> float:
        """The linear growth factor, 1 today (Heath 1977)."""

        def unscaled(z: float) -> float:
            a = (np.arange(4000) + 0.5) / 4000 / (1 + z)
            integral = np.mean((a * expansion_rate(self.omega_m, 1 / a - 1)) ** -3) / (1 + z)
            return float(expansion_rate(self.omega_m, z) * integral)

        return unscaled(z) / unscaled(0)

    def velocity_per_distance(self, z: float) -> float:
        """aH, in km/s per comoving Mpc/h."""
        return float(100 * expansion_rate(self.omega_m, z) / (1 + z))

    def virial_overdensity(self, z: float) -> float:
        """Over the mean density, by Bryan & Norman (1998), as Rockstar has it."""
        x = self.omega_m_at(z) - 1
        return (18 * np.pi**2 + 82 * x - 39 * x**2) / (1 + x)

    def virial_radius(self, mass: np.ndarray, z: float) -> np.ndarray:
        """In comoving Mpc/h."""
        return np.cbrt(mass * (3 / (4 * np.pi * self.virial_overdensity(z) * self.matter_density)))


FIDUCIAL = Cosmology(omega_m=0.3175, omega_b=0.049, h=0.6711, n_s=0.9624, sigma_8=0.834)
