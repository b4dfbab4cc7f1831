"""Published results for BOSS CMASS South, as Hahn et al. (arXiv:2211.00723) list them."""

from typing import NamedTuple

import pandas as pd

from simbigflow import store

__all__ = ["PUBLISHED", "Published", "is_cmass"]

CMASS_GALAXIES = 109_636


class Published(NamedTuple):
    """`values` are (median, plus, minus) by parameter."""

    analysis: str
    k_max: float
    values: dict[str, tuple[float, float, float]]


PUBLISHED = (
    Published("SimBIG", 0.5, {
        "omega_m": (0.292, 0.055, 0.040), "sigma_8": (0.812, 0.067, 0.068),
        "S8": (0.802, 0.102, 0.092),
    }),
    Published("SimBIG", 0.25, {"sigma_8": (0.861, 0.070, 0.091)}),
    Published("SimBIG, forecast with more simulations", 0.25, {"omega_m": (0.284, 0.021, 0.017)}),
    Published("SimBIG, forecast with more simulations", 0.5, {"S8": (0.797, 0.078, 0.076)}),
    Published("Ivanov et al. 2020", 0.25, {
        "sigma_8": (0.719, 0.100, 0.085), "S8": (0.737, 0.110, 0.092),
    }),
    Published("Kobayashi et al. 2021", 0.25, {"sigma_8": (0.790, 0.083, 0.072)}),
)  # fmt: skip


def is_cmass(observation: store.PathLike) -> bool:
    """Whether an observation's table is of real data with that sample's redshifts and size."""
    row = pd.read_parquet(observation).iloc[0]
    settings = store.read_metadata(observation)["settings"]
    is_real = "omega_m" not in row
    return (
        is_real
        and settings["geometry"]["cuts"]["z"] == [0.45, 0.6]
        and abs(row["galaxies"] / CMASS_GALAXIES - 1) < 0.02
    )
