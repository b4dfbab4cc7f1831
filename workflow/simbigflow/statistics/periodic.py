"""The fluctuation of a periodic box, whose mean density needs no randoms."""

from dataclasses import dataclass, replace

import numpy as np

from simbigflow.errors import InputError
from simbigflow.seeds import Seeds
from simbigflow.statistics import Measurement, Statistic, Vectors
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
        self._plain: dict[str, Measurement] = {}

    def nbar(self, catalog: BoxCatalog) -> float:
        return len(catalog) / float(self._volume * catalog.stretch.prod())

    def fluctuation(self, catalog: BoxCatalog) -> Fluctuation:
        mesh, positions = self.mesh, catalog.positions
        if (catalog.stretch != 1).any():
            mesh = Mesh.periodic(mesh.box[0] * catalog.stretch, self.k_max)
            positions = positions * catalog.stretch[:, None]
        return Fluctuation(
            mesh, Points(positions), np.ones(len(catalog), np.float32), _Uniform(),
            np.array([len(catalog) / _Uniform.counts]), np.array([self.nbar(catalog)]),
        )  # fmt: skip

    def on_common_scales(
        self, found: Measurement, statistic: Statistic, catalog: BoxCatalog
    ) -> Measurement:
        """A stretched box has other modes in each bin, so move its entries to the plain box's k."""
        if (catalog.stretch == 1).all():
            return found
        if statistic.name not in self._plain:
            self._plain[statistic.name] = statistic.function(BoxCatalog(catalog.positions), self)
        plain = self._plain[statistic.name]
        if np.array_equal(found.k, plain.k):
            return found
        if (np.diff(found.k) <= 0).any():
            raise InputError(f"{statistic.name}: the box is too small for fiducial distances")

        def moved(columns: Vectors) -> Vectors:
            return {name: np.interp(plain.k, found.k, values) for name, values in columns.items()}

        return replace(plain, vectors=moved(found.vectors), terms=moved(found.terms))
