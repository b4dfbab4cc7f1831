"""How widely the prior spreads a parameter, and a posterior measured against that."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.stats import qmc

from simbigflow.derived import derive
from simbigflow.later_priors import LaterPrior
from simbigflow.parameters import Prior
from simbigflow.validation.coverage import CENTRAL_68

__all__ = ["MEASURED", "PriorSpread", "prior_spreads"]

MEASURED = 0.85  # a parameter is measured if its error is under this share of the prior's
_SHARES = np.linspace(0, 1, 501)
_AT_EDGE = np.exp(-0.5)  # of the peak: a Gaussian's density one sigma from it
_PILED_UP = 1.5  # times the prior's density


@dataclass(frozen=True)
class PriorSpread:
    """The prior's `quantiles`, in even steps from one end to the other."""

    quantiles: np.ndarray

    @property
    def sigma(self) -> float:
        """Half the width of the central 68%."""
        return float(np.ptp(np.interp(CENTRAL_68, _SHARES, self.quantiles)) / 2)

    def share_below(self, values: np.ndarray) -> np.ndarray:
        return np.clip(np.interp(values, self.quantiles, _SHARES), 1e-6, 1 - 1e-6)

    def narrowing(self, samples: np.ndarray) -> float:
        """The posterior's 68% width over the prior's."""
        return float(np.ptp(np.quantile(samples, CENTRAL_68)) / 2 / self.sigma)

    def edge(self, samples: np.ndarray, blind: bool) -> str | None:
        """The edge, if the likelihood peaks past it or within a sigma. `blind` hides which."""
        shares = self.share_below(samples)
        bins = int(np.clip(3 / max(shares.std(), 1e-4), 10, 10_000))
        density = np.histogram(shares, bins, (0, 1), density=True)[0]
        side, at_edge = max(("lower", density[0]), ("upper", density[-1]), key=lambda end: end[1])
        if at_edge <= max(_AT_EDGE * density.max(), _PILED_UP):
            return None
        return "an edge" if blind else f"the {side} edge"


def prior_spreads(
    priors: Mapping[str, Prior],
    redshift: float | None = None,
    later: Mapping[str, LaterPrior] | None = None,
) -> dict[str, PriorSpread]:
    """Of each free parameter, and of each derived one that varies. `later` priors reweight them."""
    grids = {
        name: np.array([prior.quantile(share) for share in _SHARES])
        for name, prior in priors.items()
    }
    points = qmc.Sobol(len(grids), rng=0).random(2**17 if later else 2**13).T
    draws = {
        name: np.interp(at, _SHARES, grids[name]) for name, at in zip(grids, points, strict=True)
    }
    derived = derive(draws, redshift)
    grids |= {name: np.quantile(values, _SHARES) for name, values in derived.items()}
    if later:
        draws |= derived
        factors = [prior.weight(draws[name]) for name, prior in later.items() if name in draws]
        weights = np.prod([np.ones(points.shape[1]), *factors], axis=0) + 1e-300
        grids = {
            name: np.quantile(values, _SHARES, method="inverted_cdf", weights=weights)
            for name, values in draws.items()
        }
    return {name: PriorSpread(grid) for name, grid in grids.items() if np.ptp(grid) > 1e-9}
