"""The power spectrum multipoles P0, P2 and P4 (Yamamoto et al. 2006; Hand et al. 2017)."""

from dataclasses import asdict

import numpy as np

from simbigflow.statistics.fkp import Fluctuation
from simbigflow.statistics.mesh import Mesh
from simbigflow.statistics.multipoles import MultipoleTransform, bin_edges

__all__ = ["Power"]


class Power:
    """P_l = (2l + 1) <F_0 F_l*> / I in (Mpc/h)^3, less shot noise for l = 0.

    The line of sight is that of one galaxy of each pair. The survey's window is not removed: mocks
    and data share it.
    """

    scale = "k"
    values = ("p0", "p2", "p4")

    def __init__(self, mesh: Mesh, k_max: float, edges: np.ndarray | None = None) -> None:
        self._transform = MultipoleTransform(mesh, bin_edges(k_max) if edges is None else edges)

    def __call__(self, fluctuation: Fluctuation) -> dict[str, np.ndarray]:
        columns = asdict(self._transform(fluctuation.field()))
        columns["p0"] -= fluctuation.self_count(2)
        for name in self.values:
            columns[name] /= fluctuation.normalization(2)
        return columns
