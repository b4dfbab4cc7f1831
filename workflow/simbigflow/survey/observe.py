"""A mock survey of a box of galaxies."""

from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from simbigflow.cosmology import Cosmology
from simbigflow.galaxies.catalog import Galaxies
from simbigflow.seeds import Seeds
from simbigflow.survey.catalog import Catalog
from simbigflow.survey.collisions import collided, inherited_weights
from simbigflow.survey.geometry import Geometry
from simbigflow.survey.lightcone import project
from simbigflow.survey.periodic import BoxCatalog
from simbigflow.survey.placement import Placement

__all__ = ["SkySurvey", "Survey"]


class Survey(Protocol):
    def observe(
        self, galaxies: Galaxies, cosmology: Cosmology, seeds: Seeds
    ) -> Catalog | BoxCatalog: ...


@dataclass(frozen=True)
class SkySurvey:
    """The default rates are those of BOSS CMASS.

    `selection`, if given, is the chance of keeping a galaxy in equal steps of the z cuts. With
    `failure_weights`, the nearest neighbour of a redshift failure takes its weight.
    """

    version: ClassVar[int] = 2
    geometry: Geometry
    placement: Placement
    collision_arcsec: float = 62.0
    collision_rate: float = 0.45
    random_views: bool = True
    selection: np.ndarray | None = None
    failure_rate: float = 0.015
    failure_weights: bool = False

    def observe(self, galaxies: Galaxies, cosmology: Cosmology, seeds: Seeds) -> Catalog:
        """Project, cut, thin by completeness, and lose galaxies to collisions and failures."""
        placement, cuts = self.placement, self.geometry.bounds
        if self.random_views:
            placement = placement.random_view(galaxies.box_size, seeds.stream("view"))
        ra, dec, z, source = project(galaxies, cosmology, placement, cuts)

        chance = self.geometry.completeness(ra, dec)
        if self.selection is not None:
            chance *= self.selection[cuts.shell(z, len(self.selection))]
        kept = np.flatnonzero(seeds.stream("completeness").random(len(z)) < chance)
        lost = collided(
            ra[kept], dec[kept], self.collision_arcsec, self.collision_rate,
            seeds.stream("collisions"),
        )  # fmt: skip
        surveyed, kept = source[chance > 0], kept[~lost]
        failed = seeds.stream("failures").random(len(kept)) < self.failure_rate
        if self.failure_weights:
            weight = inherited_weights(ra[kept], dec[kept], failed)
        else:
            weight = np.ones(np.count_nonzero(~failed), np.float32)
        kept = kept[~failed]

        repeated = np.bincount(surveyed)[surveyed] > 1
        about = {
            "seen_twice": _share(repeated),
            "collided": _share(lost),
            "failed": _share(failed),
            "satellites": _share(source[kept] >= galaxies.centrals),
        }
        return Catalog(ra[kept], dec[kept], z[kept], weight, about)


def _share(flags: np.ndarray) -> float:
    return int(np.count_nonzero(flags)) / max(len(flags), 1)
