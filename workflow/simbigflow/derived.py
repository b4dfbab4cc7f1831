"""Parameters that follow from the inferred ones."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from simbigflow.cosmology import growth_slopes
from simbigflow.parameters import s8

__all__ = ["DERIVED", "derive", "growth"]

# Each one's symbol in LaTeX, and its meaning. f_sat comes from a trained model.
DERIVED = {
    "S8": ("S_8", "sigma_8 (omega_m / 0.3)^0.5, which lensing measures"),
    "H0": ("H_0", "expansion rate today, km/s/Mpc"),
    "omega_b_h2": (r"\Omega_\mathrm{b} h^2", "physical density of baryons"),
    "omega_c_h2": (r"\Omega_\mathrm{c} h^2", "physical density of cold dark matter"),
    "f_sigma_8": (r"f\sigma_8", "growth rate times sigma_8, at the sample's redshift"),
    "f_sat": (r"f_\mathrm{sat}", "share of the observed galaxies that are satellites"),
}
_START, _STEPS = 0.01, 40  # the scale factor at which growth is still as in matter alone


def derive(values: Mapping[str, ArrayLike], redshift: float | None) -> dict[str, np.ndarray]:
    """S8, H0 in km/s/Mpc, omega_b_h2, omega_c_h2 and, with a `redshift`, f_sigma_8."""
    omega_m, omega_b, h, sigma_8 = (
        np.asarray(values[name], float) for name in ("omega_m", "omega_b", "h", "sigma_8")
    )
    neutrinos = np.asarray(values.get("m_nu", 0)) / 93.14
    found = {
        "S8": s8(omega_m, sigma_8),
        "H0": 100 * h,
        "omega_b_h2": omega_b * h**2,
        "omega_c_h2": (omega_m - omega_b) * h**2 - neutrinos,
    }
    if redshift is not None:
        factor, rate = growth(omega_m, redshift, values.get("w0", -1), values.get("wa", 0))
        found["f_sigma_8"] = rate * factor * sigma_8
    return found


def growth(
    omega_m: ArrayLike, z: float, w0: ArrayLike = -1, wa: ArrayLike = 0
) -> tuple[np.ndarray, np.ndarray]:
    """The linear growth factor D, 1 today, and the rate f = d ln D / d ln a, for many cosmologies.

    It takes even steps, the same for all, which hold for w < -0.5.
    Neutrinos count as cold matter, and radiation not at all.
    """
    omega_m, w0, wa = np.broadcast_arrays(omega_m, w0, wa)

    def slope(log_a: float, state: np.ndarray) -> np.ndarray:
        return growth_slopes(log_a, state, omega_m, w0, wa)

    def advance(state: np.ndarray, start: float, end: float) -> np.ndarray:
        step = (end - start) / _STEPS
        for log_a in start + step * np.arange(_STEPS):
            first = slope(log_a, state)
            second = slope(log_a + step / 2, state + step / 2 * first)
            third = slope(log_a + step / 2, state + step / 2 * second)
            fourth = slope(log_a + step, state + step * third)
            state = state + step / 6 * (first + 2 * second + 2 * third + fourth)
        return state

    early = np.array([np.zeros(omega_m.shape), np.ones(omega_m.shape)])
    then = advance(early, np.log(_START), -np.log1p(z))
    return np.exp(then[0] - advance(then, -np.log1p(z), 0)[0]), then[1]
