"""The fluctuation of a periodic box, whose mean density needs no randoms."""

from dataclasses import dataclass

import numpy as np

from simbigflow.seeds import Seeds
from simbigflow.statistics.fkp import PROBES, Fluctuation, Points
from simbigflow.statistics.mesh import Mesh
from simbigflow.survey.periodic import BoxCatalog

__all__ = ["BoxWindow"]


@dataclass(frozen=True)
class _Uniform:
    """So many randoms that they have no noise. They touch only k = 0, which nothing uses."""

    counts: int = 10**18

    def paint(self, mesh: Mesh, field: np.ndarray, weights: np.ndarray) -> None:
        pass


class BoxWindow:
    """What `Window` is to a survey."""

    def __init__(self, box_size: float, k_max: float) -> None:
        self.mesh, self.k_max, self._volume = Mesh.periodic(box_size, k_max), k_max, box_size**3
        self.probes = Seeds(0).stream("probes").uniform(0, box_size, (3, PROBES))

    def nbar(self, catalog: BoxCatalog) -> float:
        return len(catalog) / self._volume

    def fluctuation(self, catalog: BoxCatalog) -> Fluctuation:
        return Fluctuation(
            self.mesh, Points(catalog.positions), np.ones(len(catalog), np.float32), _Uniform(),
            np.array([len(catalog) / _Uniform.counts]), np.array([self.nbar(catalog)]),
        )  # fmt: skip
