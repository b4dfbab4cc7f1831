"""A loss of close pairs, measured on a catalog, to stand in for any assignment of fibers."""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from simbigflow.cosmology import FIDUCIAL, distance
from simbigflow.survey.catalog import Catalog
from simbigflow.survey.collisions import close_pairs, separations
from simbigflow.survey.sky import Cuts

__all__ = ["MAX_ARCSEC", "PairLoss", "pair_loss_k_max"]

MAX_ARCSEC = 180  # the width of the patch that one of DESI's fibers can reach
_RADII = np.arange(30.0, MAX_ARCSEC + 1, 2)
_RATES = [percent / 100 for percent in range(1, 101)]
_MAX_GALAXIES = 300_000
_SLOPES = np.linspace(0.5, 1.4, 10)[:, None, None]
_AMPLITUDES = np.append(0, np.geomspace(0.02, 20, 120))[:, None]  # of w, at one arcminute
_SIGMAS = 4.0  # a loss that is less sure counts as none
_PHASE = 0.4  # k_max times MAX_ARCSEC as a length


@dataclass(frozen=True)
class PairLoss:
    """A share `rate` of the pairs under `arcsec` apart lose one member.

    If `tapered`, that is the share at no angle, and it falls evenly to 0 at `arcsec`. With a
    `mean_weight`, the nearest neighbour takes the lost weight, and the weights have that mean.
    """

    arcsec: float
    rate: float
    tapered: bool = False
    mean_weight: float | None = None

    @classmethod
    def measure(
        cls, catalog: Catalog, arcsec: float | None = None, rate: float | None = None
    ) -> Self:
        """Fit the taper and what is None to the pair counts, with clustering of w = A angle^-slope.

        The radius is sought from 30 to 180 arcseconds, by Poisson's likelihood.
        """
        if arcsec == 0 or rate == 0:
            return cls(0, 0)
        radii = _RADII if arcsec is None else np.array([arcsec])
        edges = np.union1d(np.geomspace(radii[0] / 2, 2.5 * radii[-1], 60), radii)
        angle = (edges[1:] + edges[:-1]) / 2
        rows = np.argsort(catalog.dec)[:_MAX_GALAXIES]
        ra, dec = catalog.ra[rows], catalog.dec[rows]
        counts = np.histogram(separations(ra, dec, close_pairs(ra, dec, edges[-1])), edges)[0]
        clustering = 1 + _AMPLITUDES * (angle / 60) ** -_SLOPES
        unharmed = (np.diff(edges**2) * clustering).reshape(-1, len(counts))
        shapes = np.log(unharmed) @ counts

        def likelihood(loss: PairLoss) -> float:
            """At the clustering and the density that fit best."""
            kept = np.maximum(1 - loss.chance(angle), 1e-3)
            return counts @ np.log(kept) + np.max(shapes - counts.sum() * np.log(unharmed @ kept))

        rates = _RATES if rate is None else [rate]
        trials = [cls(*each) for each in product(radii.tolist(), rates, (False, True))]
        best = max(trials, key=likelihood)
        if rate is None and likelihood(best) - likelihood(cls(1, 0)) < _SIGMAS**2 / 2:
            return cls(0, 0)
        return best

    def chance(self, arcsec: np.ndarray) -> np.ndarray:
        """That a pair so far apart loses a member."""
        reach = arcsec / self.arcsec
        return self.rate * np.where(reach < 1, 1 - self.tapered * reach, 0)


def pair_loss_k_max(cuts: Cuts) -> float:
    """In h/Mpc: the scale to which it hardly matters at which angles a catalog loses its pairs.

    A pair D apart across the line of sight adds to the power as J0(k D). Up to k D = 0.4, that is
    within 4% of a pair at no angle. D is the largest radius, at the survey's far end.
    """
    reach = np.radians(MAX_ARCSEC / 3600) * float(distance(FIDUCIAL.omega_m, cuts.z[1]))
    return round(_PHASE / reach, 2)
