"""A mock survey of a box of galaxies."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Protocol

import numpy as np

from simbigflow.cosmology import Cosmology
from simbigflow.galaxies.catalog import Galaxies
from simbigflow.seeds import Seeds
from simbigflow.survey.catalog import Catalog
from simbigflow.survey.collisions import collided, inherited_weights
from simbigflow.survey.epochs import Epoch, project_epochs
from simbigflow.survey.geometry import Geometry
from simbigflow.survey.lightcone import project
from simbigflow.survey.periodic import BoxCatalog
from simbigflow.survey.placement import Placement

__all__ = ["SkySurvey", "Survey"]

_TWIN_PROBES = 50_000


class Survey(Protocol):
    def observe(
        self, galaxies: Galaxies, cosmology: Cosmology, seeds: Seeds
    ) -> Catalog | BoxCatalog: ...


@dataclass(frozen=True)
class SkySurvey:
    """The default rates are those of BOSS CMASS.

    `selection`, if given, is the chance of keeping a galaxy in equal steps of the z cuts. With
    `failure_weights`, the nearest neighbour of a redshift failure takes its weight. `tapered` and
    `mean_weight` are as in `PairLoss`.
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
    tapered: bool = False
    mean_weight: float | None = None

    def observe(self, galaxies: Galaxies, cosmology: Cosmology, seeds: Seeds) -> Catalog:
        """Project, cut, thin by completeness, and lose galaxies to collisions and failures."""
        view = self._view(galaxies.box_size, seeds)
        ra, dec, z, source = project(galaxies, cosmology, view, self.geometry.bounds)
        chance = self._chance(ra, dec, z)
        catalog = self._record(ra, dec, z, chance, source >= galaxies.centrals, seeds)
        return replace(catalog, about={"seen_twice": _twins(source[chance > 0]), **catalog.about})

    def observe_epochs(
        self, epochs: Sequence[Epoch], cosmology: Cosmology, seeds: Seeds
    ) -> Catalog:
        """The same on a lightcone. The `epochs` rise in redshift, and share one view of the box."""
        boxes, bounds = [epoch.galaxies for epoch in epochs], self.geometry.bounds
        view = self._view(boxes[0].box_size, seeds)
        ra, dec, z, source = project_epochs(epochs, cosmology, view, bounds)
        satellite = np.concatenate([np.arange(len(box.host)) >= box.centrals for box in boxes])
        catalog = self._record(ra, dec, z, self._chance(ra, dec, z), satellite[source], seeds)
        # A twin in another epoch is another galaxy, so some of one epoch's are followed throughout.
        some = slice(None, None, len(boxes[0].host) // _TWIN_PROBES + 1)
        probes = replace(boxes[0], position=boxes[0].position[some].copy())
        probes = replace(probes, velocity=boxes[0].velocity[some].copy())
        ra, dec, z, source = project(probes, cosmology, view, bounds)
        twins = _twins(source[self._chance(ra, dec, z) > 0])
        return replace(catalog, about={"seen_twice": twins, **catalog.about})

    def _view(self, box_size: float, seeds: Seeds) -> Placement:
        if not self.random_views:
            return self.placement
        return self.placement.random_view(box_size, seeds.stream("view"))

    def _chance(self, ra: np.ndarray, dec: np.ndarray, z: np.ndarray) -> np.ndarray:
        chance = self.geometry.completeness(ra, dec)
        if self.selection is not None:
            chance *= self.selection[self.geometry.bounds.shell(z, len(self.selection))]
        return chance

    def _record(
        self,
        ra: np.ndarray,
        dec: np.ndarray,
        z: np.ndarray,
        chance: np.ndarray,
        is_satellite: np.ndarray,
        seeds: Seeds,
    ) -> Catalog:
        targets = np.flatnonzero(seeds.stream("completeness").random(len(z)) < chance)
        lost = collided(
            ra[targets], dec[targets], self.collision_arcsec, self.collision_rate,
            seeds.stream("collisions"), self.tapered,
        )  # fmt: skip
        kept = targets[~lost]
        failed = seeds.stream("failures").random(len(kept)) < self.failure_rate
        if self.mean_weight:
            lost_or_failed = lost.copy()
            lost_or_failed[~lost] = failed
            weight = inherited_weights(ra[targets], dec[targets], lost_or_failed)
            weight *= self.mean_weight * len(weight) / max(len(targets), 1)
        elif self.failure_weights:
            weight = inherited_weights(ra[kept], dec[kept], failed)
        else:
            weight = np.ones(np.count_nonzero(~failed), np.float32)
        kept = kept[~failed]
        about = {
            "collided": _share(lost),
            "failed": _share(failed),
            "satellites": _share(is_satellite[kept]),
        }
        return Catalog(ra[kept], dec[kept], z[kept], weight, about)


def _twins(source: np.ndarray) -> float:
    return _share(np.bincount(source)[source] > 1)


def _share(flags: np.ndarray) -> float:
    return int(np.count_nonzero(flags)) / max(len(flags), 1)
