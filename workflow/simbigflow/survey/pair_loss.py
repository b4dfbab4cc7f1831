"""A loss of close pairs, measured on a catalog, to stand in for any assignment of fibers."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from simbigflow.cosmology import FIDUCIAL, distance
from simbigflow.survey.catalog import Catalog
from simbigflow.survey.collisions import close_pairs
from simbigflow.survey.pair_step import separations
from simbigflow.survey.sky import Cuts

__all__ = ["MAX_ARCSEC", "PairLoss", "pair_loss_k_max"]

MAX_ARCSEC = 180  # the width of the patch that one of DESI's fibers can reach
_MIN_ARCSEC = 30
_MAX_GALAXIES = 300_000
_SLOPES = np.linspace(0.5, 1.4, 10)[:, None, None]
_AMPLITUDES = np.append(0, np.geomspace(0.02, 20, 120))[:, None]  # of w, at one arcminute
_SIGMAS = 4.0  # a step that is less sure counts as none
_PHASE = 0.4  # k_max times MAX_ARCSEC as a length


@dataclass(frozen=True)
class PairLoss:
    """A share `rate` of the pairs under `arcsec` apart lose one member.

    With a `mean_weight`, the nearest neighbour takes the lost weight, and weights have that mean.
    """

    arcsec: float
    rate: float
    mean_weight: float | None = None

    @classmethod
    def measure(
        cls, catalog: Catalog, arcsec: float | None = None, rate: float | None = None
    ) -> Self:
        """Fit what is None: a step in the pair counts, on clustering of w = A angle^-slope.

        The radius is sought from 30 to 180 arcseconds, by Poisson's likelihood.
        """
        radii = np.arange(_MIN_ARCSEC, MAX_ARCSEC + 1.0) if arcsec is None else np.array([arcsec])
        if radii[0] == 0:
            return cls(0, 0)
        edges = np.union1d(np.geomspace(radii[0] / 2, 2.5 * radii[-1], 60), radii)
        rows = np.argsort(catalog.dec)[:_MAX_GALAXIES]
        ra, dec = catalog.ra[rows], catalog.dec[rows]
        counts = np.histogram(separations(ra, dec, close_pairs(ra, dec, edges[-1])), edges)[0]
        clustering = _AMPLITUDES * ((edges[1:] + edges[:-1]) / 120) ** -_SLOPES
        model = (np.diff(edges**2) * (1 + clustering)).reshape(-1, len(counts))

        def fitted(count: np.ndarray, expected: np.ndarray) -> np.ndarray:
            return count * np.log(np.maximum(count, 1) / expected)

        last = np.searchsorted(edges, radii) - 1
        shape, whole = (np.log(model) @ counts)[:, None], model.sum(axis=1, keepdims=True)
        inside = counts.cumsum()[last], model.cumsum(axis=1)[:, last]
        outside = counts.sum() - inside[0], whole - inside[1]
        surviving = inside[0] / inside[1] * outside[1] / np.maximum(outside[0], 1)
        likelihood = np.where(surviving < 1, shape + fitted(*inside) + fitted(*outside), -np.inf)
        best = np.unravel_index(likelihood.argmax(), likelihood.shape)
        is_real = likelihood[best] - (shape + fitted(counts.sum(), whole)).max() > _SIGMAS**2 / 2
        found = round(float(1 - surviving[best]), 3) if is_real else 0.0
        return cls(float(radii[best[1]]), found if rate is None else rate)


def pair_loss_k_max(cuts: Cuts) -> float:
    """In h/Mpc: the scale to which it hardly matters at which angles a catalog loses its pairs.

    A pair D apart across the line of sight adds to the power as J0(k D). Up to k D = 0.4, that is
    within 4% of a pair at no angle. D is the largest radius, at the survey's far end.
    """
    reach = np.radians(MAX_ARCSEC / 3600) * float(distance(FIDUCIAL.omega_m, cuts.z[1]))
    return round(_PHASE / reach, 2)
