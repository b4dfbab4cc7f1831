"""The part of the sky that a survey saw: cuts, footprint and vetoes together."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np

from simbigflow import store
from simbigflow.errors import InputError
from simbigflow.seeds import Seeds
from simbigflow.survey.mask import Mask
from simbigflow.survey.sky import Cuts

__all__ = ["Geometry"]

_BATCH = 1_000_000
_AREA_POINTS = 2_000_000


@dataclass(frozen=True)
class Geometry:
    """`area` is in steradians and weighted by completeness, which is weight / `top_weight`.

    `bounds` are the `cuts` less the margins that the footprint leaves empty.
    """

    cuts: Cuts
    bounds: Cuts
    mask: Mask
    top_weight: float
    area: float

    @classmethod
    def from_files(
        cls, footprint: store.PathLike, vetoes: Sequence[store.PathLike], cuts: Cuts
    ) -> Self:
        mask = Mask.from_files(footprint, vetoes, cuts)
        bounds = mask.bounds(cuts)
        top_weight = max(1.0, float(mask.weights.max()))
        rng, shares = Seeds(0).stream("area"), []
        for _ in range(50):
            shares.append(mask.weight(*bounds.scatter(_BATCH, rng)).mean() / top_weight)
            if sum(shares) * _BATCH > _AREA_POINTS:
                break
        if np.mean(shares) < 1e-3:
            raise InputError(
                f"{footprint}: after the vetoes it covers {np.mean(shares):.1e} of survey.cuts: "
                "tighten the cuts, or check that they and the masks belong together"
            )
        return cls(cuts, bounds, mask, top_weight, float(np.mean(shares)) * bounds.solid_angle)

    def completeness(self, ra: np.ndarray, dec: np.ndarray) -> np.ndarray:
        """The chance that a galaxy inside the cuts is observed."""
        return self.mask.weight(ra, dec) / self.top_weight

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
        store.write_arrays(path, self.mask.arrays(), "geometry", about)

    @classmethod
    def load(cls, path: store.PathLike) -> Self:
        arrays, about = store.read_arrays(path, "geometry")
        cuts, bounds = Cuts(**about["cuts"]), Cuts(**about["bounds"])
        return cls(cuts, bounds, Mask(**arrays), about["top_weight"], about["area"])
