"""The 15 parameters and their priors (Hahn et al. 2022, arXiv:2211.00723)."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

__all__ = [
    "COSMOLOGICAL",
    "HOD",
    "MIN_TESTED_SIMULATIONS",
    "MIN_TRAINING_SIMULATIONS",
    "NAMES",
    "PAPER_PRIORS",
    "VALID",
    "Prior",
    "parse_priors",
    "s8",
]

COSMOLOGICAL = ("omega_m", "omega_b", "h", "n_s", "sigma_8")
HOD = (
    "logMmin", "sigma_logM", "logM0", "logM1", "alpha",
    "A_bias", "eta_conc", "eta_cen", "eta_sat",
)  # fmt: skip
NAMES = (*COSMOLOGICAL, *HOD, "A_shot")
MIN_TRAINING_SIMULATIONS = 5
# With so many, intervals that are 30% too narrow fail their test nine times in ten.
MIN_TESTED_SIMULATIONS = 72
# Where the formulas behind each parameter hold. Priors must lie inside.
VALID = {
    "omega_m": (0.05, 0.9), "omega_b": (0.01, 0.1), "h": (0.3, 1.2), "n_s": (0.5, 1.5),
    "sigma_8": (0.3, 1.3), "logMmin": (9, 16), "sigma_logM": (0.001, 3), "logM0": (0, 17),
    "logM1": (10, 17), "alpha": (0, 3), "A_bias": (-1, 1), "eta_conc": (0.001, 20),
    "eta_cen": (0, 10), "eta_sat": (0, 10), "A_shot": (-1e6, 1e6),
}  # fmt: skip


@dataclass(frozen=True)
class Prior:
    """Uniform on [low, high] or, with `sigma`, a Gaussian about the midpoint, cut to that range."""

    low: float
    high: float
    sigma: float | None = None

    def quantile(self, share: float) -> float:
        """The value below which `share` of the prior lies."""
        if self.sigma is None or self.low == self.high:
            return self.low + share * (self.high - self.low)
        normal = NormalDist((self.low + self.high) / 2, self.sigma)
        tail = max(normal.cdf(self.low), 1e-15)
        return normal.inv_cdf(tail + share * (1 - 2 * tail))


def parse_priors(settings: Mapping[str, Any]) -> dict[str, Prior]:
    """Priors as settings give them: [low, high], [low, high, sigma] or a value."""
    return {
        name: Prior(*value) if isinstance(value, list | tuple) else Prior(value, value)
        for name, value in settings.items()
    }


PAPER_PRIORS = parse_priors(
    {
        "omega_m": (0.1, 0.5),
        "omega_b": (0.03, 0.07),
        "h": (0.5, 0.9),
        "n_s": (0.8, 1.2),
        "sigma_8": (0.6, 1.0),
        "logMmin": (12.0, 14.0),
        "sigma_logM": (0.1, 0.6),
        "logM0": (13.0, 15.0),
        "logM1": (13.0, 15.0),
        "alpha": (0.0, 1.5),
        "A_bias": (-1.0, 1.0, 0.2),
        "eta_conc": (0.2, 2.0),
        "eta_cen": (0.0, 0.7),
        "eta_sat": (0.2, 2.0),
        "A_shot": (-1e4, 1e4),
    }
)


def s8(omega_m: ArrayLike, sigma_8: ArrayLike) -> np.ndarray:
    """S8 = sigma_8 sqrt(omega_m / 0.3)."""
    return np.asarray(sigma_8) * np.sqrt(np.asarray(omega_m) / 0.3)
