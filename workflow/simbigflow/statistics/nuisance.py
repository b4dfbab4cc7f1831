"""Terms that are added to a measured statistic, for what the mocks may get wrong."""

from collections.abc import Mapping

import numpy as np

from simbigflow.parameters import Parameter, Prior

__all__ = ["SHOT_NOISE", "add_shot_noise"]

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
