"""Terms that are added to a measured statistic, for what the mocks may get wrong."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from simbigflow.parameters import Parameter, Prior

__all__ = ["SHOT_NOISE", "add_shot_noise", "free_constant", "triple_noise"]

SHOT_NOISE = Parameter(
    "A_shot",
    Prior(-1e4, 1e4),
    (-1e6, 1e6),
    r"A_\mathrm{shot}",
    "nuisance",
    meaning="constant added to P0, (Mpc/h)^3",
)


def add_shot_noise(
    vectors: Mapping[str, np.ndarray], parameters: Mapping[str, float]
) -> dict[str, np.ndarray]:
    """P0 + A_shot, in (Mpc/h)^3 (Hahn et al. 2022)."""
    return {**vectors, "p0": vectors["p0"] + parameters[SHOT_NOISE.name]}


def triple_noise(excess: float, powers: np.ndarray, weight: np.ndarray | float = 1) -> np.ndarray:
    """What shot noise in `excess` of Poisson's, A, adds to B0: A (P1 + P2 + P3) + 3 A^2 / 2.

    `powers` is that sum, before A. For an integral over B0 it is the sum's integral, and `weight`
    that of 1. Equal clumps would have the constant A^2. This one is for clumps of exponentially
    distributed weights. It alone makes A and then A' the same as A + A', so that B0 cannot tell A
    from the noise that the galaxies have already.
    """
    return excess * powers + 1.5 * excess**2 * weight


def free_constant(label: str, added_to: str) -> Parameter:
    """A_`label`, with the prior of A_shot, for a spectrum whose response to that is not known."""
    meaning = f"constant added to {added_to}, (Mpc/h)^3"
    return replace(SHOT_NOISE, name=f"A_{label}", symbol=rf"A_\mathrm{{{label}}}", meaning=meaning)
