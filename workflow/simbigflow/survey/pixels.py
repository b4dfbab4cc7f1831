"""A function on the sky that is constant in HEALPix pixels (Gorski et al. 2005), through ducc0."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from ducc0.healpix import Healpix_Base

from simbigflow.survey.sky import Cuts, angles, directions

__all__ = ["PixelMap"]

_OUTLINE_NSIDE = 128  # a finer map's extent is found to about this resolution


@dataclass(frozen=True)
class PixelMap:
    """The pixels from starts[i] up to starts[i + 1] have values[i]. starts[0] is 0.

    `scheme` is RING or NEST. `rotation` turns equatorial vectors into the map's own frame.
    """

    nside: int
    scheme: str
    starts: np.ndarray
    values: np.ndarray
    rotation: np.ndarray = field(default_factory=lambda: np.eye(3))

    @classmethod
    def of_runs(cls, nside: int, scheme: str, starts: np.ndarray, values: np.ndarray) -> Self:
        """With neighbouring runs of one value joined."""
        changes = np.append(True, values[1:] != values[:-1])
        return cls(nside, scheme, starts[changes].astype(np.int64), values[changes].astype("f4"))

    @classmethod
    def of_pixels(cls, nside: int, scheme: str, pixels: np.ndarray, values: np.ndarray) -> Self:
        """From distinct `pixels` in rising order. All others are 0."""
        gaps = np.flatnonzero(np.diff(pixels, append=12 * nside**2) > 1)
        starts, values = (
            np.insert(pixels, gaps + 1, pixels[gaps] + 1),
            np.insert(values, gaps + 1, 0),
        )
        if len(pixels) == 0 or pixels[0] > 0:
            starts, values = np.append(0, starts), np.append(np.float32(0), values)
        return cls.of_runs(nside, scheme, starts, values)

    def at(self, vectors: np.ndarray) -> np.ndarray:
        """The value in each equatorial direction (3 x N)."""
        pixels = self._base.vec2pix(vectors.T @ self.rotation.T)
        order, found = np.argsort(pixels), np.empty(len(pixels), np.float32)
        found[order] = self._of(pixels[order])  # a search in order stays in the cache
        return found

    def weight(self, ra: np.ndarray, dec: np.ndarray) -> np.ndarray:
        """The same, at RA and Dec in degrees."""
        return self.at(directions(np.asarray(ra, float), np.asarray(dec, float)))

    def bounds(self, cuts: Cuts) -> Cuts | None:
        """`cuts`, narrowed to a little more than the pixels above 0; None if none is inside."""
        base, step = self._base, 2 ** max((self.nside // _OUTLINE_NSIDE).bit_length() - 1, 0)
        pixels = np.append(self.starts, np.arange(0, base.npix(), step))
        ra, dec = angles((base.pix2vec(pixels[self._of(pixels) > 0]) @ self.rotation).T)
        return cuts.around(ra, dec, 3 * step * np.degrees(base.max_pixrad()))

    @property
    def _base(self) -> Healpix_Base:
        return Healpix_Base(self.nside, self.scheme)

    def _of(self, pixels: np.ndarray) -> np.ndarray:
        return self.values[np.searchsorted(self.starts, pixels, "right") - 1]
