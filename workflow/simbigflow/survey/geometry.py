"""The part of the sky that a survey saw: cuts, footprint and vetoes together."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Self

import numpy as np

from simbigflow import store
from simbigflow.errors import InputError
from simbigflow.seeds import Seeds
from simbigflow.survey.catalog import Catalog
from simbigflow.survey.coverage import MIN_DENSITY, Traced, trace
from simbigflow.survey.healpix import is_healpix, read_map
from simbigflow.survey.mask import Mask
from simbigflow.survey.pixels import PixelMap
from simbigflow.survey.sky import Cuts, directions

__all__ = ["Geometry"]

_BATCH = 1_000_000
_AREA_POINTS = 2_000_000


@dataclass(frozen=True)
class Geometry:
    """`area` is in steradians and weighted by completeness, which is weight / `top_weight`.

    The weight is that of the polygons in `mask`, if any, times that of each of the `maps`.
    `bounds` are the `cuts` less the margins that the footprint leaves empty. `traced` is there if
    the maps come from the survey's randoms.
    """

    cuts: Cuts
    bounds: Cuts
    mask: Mask | None
    top_weight: float
    area: float
    maps: tuple[PixelMap, ...] = ()
    traced: Traced | None = None

    @classmethod
    def from_files(
        cls, footprint: store.PathLike, vetoes: Sequence[store.PathLike], cuts: Cuts
    ) -> Self:
        """Each is a mangle file or a HEALPix map. A map's value is the share that it vetoes."""
        polygons = [path for path in vetoes if not is_healpix(path)]
        vetoed = [read_map(path) for path in vetoes if path not in polygons]
        maps = [replace(each, values=1 - np.minimum(each.values, 1)) for each in vetoed]
        mask: Mask | None
        if is_healpix(footprint):
            maps.insert(0, read_map(footprint))
            if not (bounds := maps[0].bounds(cuts)):
                raise InputError(f"{footprint}: no pixel above 0 lies inside survey.cuts")
            mask = Mask.from_files(None, polygons, bounds) if polygons else None
            top_weight = maps[0].values.max()
        else:
            mask = Mask.from_files(footprint, polygons, cuts)
            bounds, top_weight = mask.bounds(cuts), mask.weights.max()
        found = cls(cuts, bounds, mask, max(1.0, float(top_weight)), 0, tuple(maps))
        return found._with_area(f"{footprint}: after the vetoes it")

    @classmethod
    def from_randoms(cls, randoms: Catalog, cuts: Cuts, min_density: float = MIN_DENSITY) -> Self:
        """From those inside `cuts`, of which there must be `min_density` a square degree."""
        footprint, completeness, traced = trace(randoms, cuts, min_density)
        bounds = footprint.bounds(cuts) or cuts
        found = cls(cuts, bounds, None, 1.0, 0, (footprint, completeness), traced)
        return found._with_area("survey.randoms: their footprint")

    @classmethod
    def of_cuts(cls, cuts: Cuts) -> Self:
        """All of the sky inside them."""
        return cls(cuts, cuts, None, 1.0, cuts.solid_angle)

    def _with_area(self, subject: str) -> Self:
        rng, shares = Seeds(0).stream("area"), []
        for _ in range(50):
            shares.append(self._weight(*self.bounds.scatter(_BATCH, rng)).mean() / self.top_weight)
            if sum(shares) * _BATCH > _AREA_POINTS:
                break
        if np.mean(shares) < 1e-3:
            raise InputError(
                f"{subject} covers {np.mean(shares):.1e} of survey.cuts: "
                "tighten the cuts, or check that they and the masks belong together"
            )
        return replace(self, area=float(np.mean(shares)) * self.bounds.solid_angle)

    def __str__(self) -> str:
        text = f"{self.area / np.radians(1) ** 2:.1f} square degrees, weighted by completeness"
        if own := self.traced:
            text += f"; {own.count:,} randoms show holes from {60 * own.hole:.1f} arcminutes wide"
        return text

    def completeness(self, ra: np.ndarray, dec: np.ndarray) -> np.ndarray:
        """The chance that a galaxy inside the cuts is observed."""
        return self._weight(ra, dec) / self.top_weight

    def _weight(self, ra: np.ndarray, dec: np.ndarray) -> np.ndarray:
        weight = self.mask.weight(ra, dec) if self.mask else np.ones(len(ra))
        if self.maps:
            vectors = directions(np.asarray(ra, float), np.asarray(dec, float))
            for each in self.maps:
                left = np.flatnonzero(weight)
                weight[left] *= each.at(vectors.take(left, axis=1))
        return weight

    def scatter(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """RA and Dec of `count` unclustered points, thinned by completeness as galaxies are."""
        batch = min(_BATCH, int(1.1 * count * self.bounds.solid_angle / self.area) + 100)
        found = np.empty((2, 0))
        while found.shape[1] < count:
            points = np.array(self.bounds.scatter(batch, rng))
            found = np.hstack([found, points[:, rng.random(batch) < self.completeness(*points)]])
        return found[0, :count], found[1, :count]

    def save(self, path: store.PathLike) -> None:
        about: store.Metadata = {"cuts": asdict(self.cuts), "bounds": asdict(self.bounds)}
        about |= {"top_weight": self.top_weight, "area": self.area}
        about["maps"] = [(each.nside, each.scheme, each.rotation.tolist()) for each in self.maps]
        about["traced"] = self.traced and asdict(self.traced)
        arrays = self.mask.arrays() if self.mask else {}
        for number, each in enumerate(self.maps):
            arrays |= {f"starts_{number}": each.starts, f"values_{number}": each.values}
        store.write_arrays(path, arrays, "geometry", about)

    @classmethod
    def load(cls, path: store.PathLike) -> Self:
        arrays, about = store.read_arrays(path, "geometry")
        cuts, bounds = Cuts(**about["cuts"]), Cuts(**about["bounds"])
        mask = Mask(*(arrays[own.name] for own in fields(Mask))) if "caps" in arrays else None
        maps = tuple(
            PixelMap(nside, scheme, arrays[f"starts_{n}"], arrays[f"values_{n}"], np.array(turn))
            for n, (nside, scheme, turn) in enumerate(about.get("maps", ()))
        )
        traced = Traced(**about["traced"]) if about.get("traced") else None
        return cls(cuts, bounds, mask, about["top_weight"], about["area"], maps, traced)
