"""Mean numbers of galaxies per halo."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np
from halotools.empirical_models import AssembiasZheng07Cens, AssembiasZheng07Sats

__all__ = ["OCCUPATIONS", "Occupation", "decorated_zheng07"]


class Occupation(Protocol):
    def __call__(
        self, hod: Mapping[str, float], mass: np.ndarray, concentrated: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Mean centrals and satellites at `mass` (Msun/h), above or below the median c."""


def decorated_zheng07(
    hod: Mapping[str, float], mass: np.ndarray, concentrated: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Zheng et al. (2007) with the assembly bias of Hearin et al. (2016), from halotools."""
    centrals = AssembiasZheng07Cens(assembias_strength=hod["A_bias"])
    satellites = AssembiasZheng07Sats(assembias_strength=hod["A_bias"], modulate_with_cenocc=True)
    percentile = np.where(concentrated, 0.75, 0.25)
    means = []
    for model in (centrals, satellites):
        model.param_dict.update({name: hod[name] for name in model.param_dict if name in hod})
        means.append(model.mean_occupation(prim_haloprop=mass, sec_haloprop_percentile=percentile))
    return means[0], means[1]


def incomplete_zheng07(
    hod: Mapping[str, float], mass: np.ndarray, concentrated: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The same, thinned below 10^13.6 Msun/h in the manner of More et al. (2015).

    No draw of the usual model can imitate it, so it tests a posterior's robustness.
    """
    centrals, satellites = decorated_zheng07(hod, mass, concentrated)
    share = np.clip(1 + 0.5 * (np.log10(mass) - 13.6), 0, 1)
    return share * centrals, share * satellites


OCCUPATIONS: dict[str, Occupation] = {
    "zheng07": decorated_zheng07,
    "incomplete": incomplete_zheng07,
}
