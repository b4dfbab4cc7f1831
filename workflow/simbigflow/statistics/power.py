"""The power spectrum multipoles P0, P2 and P4 (Yamamoto et al. 2006; Hand et al. 2017)."""

from functools import lru_cache

import numpy as np

from simbigflow.statistics import Measurement
from simbigflow.statistics.fkp import AnyCatalog, AnyWindow, Fluctuation
from simbigflow.statistics.mesh import Mesh
from simbigflow.statistics.multipoles import MultipoleTransform, bin_edges
from simbigflow.statistics.nuisance import SHOT_NOISE, add_shot_noise

__all__ = ["measure", "power"]

VERSION = 2
PARAMETERS, nuisance = (SHOT_NOISE,), add_shot_noise


def measure(catalog: AnyCatalog, window: AnyWindow) -> Measurement:
    return power(window.fluctuation(catalog), window.k_max)


def power(fluctuation: Fluctuation, k_max: float, edges: np.ndarray | None = None) -> Measurement:
    """P_l = (2l + 1) <F_0 F_l*> / I in (Mpc/h)^3, less shot noise for l = 0.

    Bins are 0.005 h/Mpc wide unless `edges` are given. The line of sight is that of one galaxy of
    each pair. The survey's window is not removed: mocks and data share it.
    """
    transform = _transform(fluctuation.mesh, tuple(bin_edges(k_max) if edges is None else edges))
    found = transform(fluctuation.field())
    sums = {"p0": found.p0 - fluctuation.self_count(2), "p2": found.p2, "p4": found.p4}
    vectors = {name: values / fluctuation.normalization(2) for name, values in sums.items()}
    labels = {"k_low": found.k_low, "k_high": found.k_high, "modes": found.modes}
    return Measurement(found.k, vectors, labels)


@lru_cache(maxsize=1)
def _transform(mesh: Mesh, edges: tuple[float, ...]) -> MultipoleTransform:
    return MultipoleTransform(mesh, np.array(edges))
