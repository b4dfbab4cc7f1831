"""The weighted fluctuation of Feldman, Kaiser & Peacock (1994), from which statistics start."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from simbigflow.statistics.mesh import Mesh
from simbigflow.survey.catalog import Catalog
from simbigflow.survey.periodic import BoxCatalog

__all__ = ["PROBES", "AnyCatalog", "AnyWindow", "Fluctuation", "Points", "Sample", "fkp_weight"]

AnyCatalog = Catalog | BoxCatalog
PROBES = 100_000
FKP_POWER = 1e4  # (Mpc/h)^3


def fkp_weight(nbar: np.ndarray) -> np.ndarray:
    return 1 / (1 + FKP_POWER * nbar)


class Sample(Protocol):
    """Points in groups, all the points of a group having one weight."""

    @property
    def counts(self) -> np.ndarray | int: ...

    def paint(self, mesh: Mesh, field: np.ndarray, weights: np.ndarray) -> None: ...


@dataclass(frozen=True)
class Points:
    """A `Sample` whose groups are single points, at `positions` (3 x N, Mpc/h)."""

    positions: np.ndarray
    counts: int = 1

    def paint(self, mesh: Mesh, field: np.ndarray, weights: np.ndarray) -> None:
        mesh.paint(field, self.positions, weights)


@dataclass(frozen=True)
class Fluctuation:
    """F(x) = the galaxies with weights w f, less the randoms with weights alpha w f.

    `weighted_nbar` is nbar f, averaged over each group of randoms, in (h/Mpc)^3. nbar is the local
    mean density, so it includes the completeness c. `unevenness` is <c^2> / <c>^2 in a group.
    """

    mesh: Mesh
    galaxies: Points
    galaxy_weights: np.ndarray
    randoms: Sample
    random_weights: np.ndarray
    weighted_nbar: np.ndarray
    unevenness: float = 1.0

    def field(self, power: int = 1) -> np.ndarray:
        """F on the mesh, with every signed weight raised to `power`."""
        field = self.mesh.zeros()
        self.galaxies.paint(self.mesh, field, self.galaxy_weights**power)
        self.randoms.paint(self.mesh, field, (-self.random_weights) ** power)
        return field

    def normalization(self, order: int) -> float:
        """The integral of (nbar f)^order over the survey, for an `order` of 2 or 3."""
        terms = self.randoms.counts * self.random_weights * self.weighted_nbar ** (order - 1)
        return float(terms.sum(dtype=float)) * self.unevenness ** (order - 2)

    def self_count(self, order: int) -> float:
        """The sum of all signed weights to the power `order`: each point counted with itself."""
        from_randoms = self.randoms.counts * (-self.random_weights) ** order
        return float((self.galaxy_weights**order).sum(dtype=float) + from_randoms.sum(dtype=float))


class AnyWindow(Protocol):
    """What a statistic knows of the survey: a `Window` on the sky, or a `BoxWindow`."""

    @property
    def mesh(self) -> Mesh: ...

    @property
    def k_max(self) -> float: ...

    @property
    def probes(self) -> np.ndarray:
        """Unclustered points that fill the survey (3 x N, Mpc/h), the same for every catalog."""

    def nbar(self, catalog: Any) -> float: ...

    def fluctuation(self, catalog: Any) -> Fluctuation: ...
