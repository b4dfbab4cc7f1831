"""Recalibrate one parameter's posterior from its PIT on test mocks (Dey et al. 2022).

r(g; x) = P(PIT <= g | x) is regressed as Phi((Phi^-1(g) - mu(x)) / s(x)), with mu and log s linear
in a few features of x. That mends a shift and a wrong width, but not a wrong shape. The fit is
drawn toward no change, by as much as the simulations are few.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import ndtr, ndtri
from scipy.stats import rankdata

__all__ = ["Recalibration", "cross_checked_pit"]

# Of the constant terms, and of the slopes per standard deviation of a feature.
_PRIOR_SIGMA = (0.5, 0.1)


@dataclass(frozen=True)
class Recalibration:
    """Features are (mocks, any number); they are held within the range that the fit saw."""

    low: np.ndarray
    high: np.ndarray
    centre: np.ndarray
    spread: np.ndarray
    coefficients: np.ndarray

    @classmethod
    def fit(cls, pit: np.ndarray, features: np.ndarray, simulations: np.ndarray) -> Self:
        scaling = features.min(0), features.max(0), features.mean(0), features.std(0) + 1e-9
        terms, normal = cls(*scaling, np.empty(0))._terms(features), ndtri(pit)
        weight = len(np.unique(simulations)) / len(pit)
        sigma = np.where(np.arange(terms.shape[1]), _PRIOR_SIGMA[1], _PRIOR_SIGMA[0])

        def cost(flat: np.ndarray) -> float:
            mu, log_s = flat.reshape(2, -1) @ terms.T
            misfit = 0.5 * ((normal - mu) / np.exp(log_s)) ** 2 + log_s
            return weight * misfit.sum() + 0.5 * ((flat.reshape(2, -1) / sigma) ** 2).sum()

        best = minimize(cost, np.zeros(2 * terms.shape[1]), method="L-BFGS-B")
        return cls(*scaling, best.x.reshape(2, -1))

    def pit(self, pit: np.ndarray, features: np.ndarray) -> np.ndarray:
        """r(PIT; x): the recalibrated posterior's CDF where the first one's was `pit`."""
        mu, log_s = self.coefficients @ self._terms(features).T
        return ndtr((ndtri(pit) - mu) / np.exp(log_s))

    def weights(self, samples: np.ndarray, features: np.ndarray) -> np.ndarray:
        """dr/dg at each sample's own PIT, for the one observation with `features`."""
        edges = self.pit(np.linspace(0, 1, len(samples) + 1), features[None])
        return np.diff(edges)[rankdata(samples, "ordinal").astype(int) - 1]

    def _terms(self, features: np.ndarray) -> np.ndarray:
        scaled = (np.clip(features, self.low, self.high) - self.centre) / self.spread
        return np.column_stack([np.ones(len(features)), scaled])


def cross_checked_pit(pit: np.ndarray, features: np.ndarray, simulations: np.ndarray) -> np.ndarray:
    """Each mock's PIT after a recalibration learned on the other half of the simulations."""
    first, checked = simulations < np.median(np.unique(simulations)), pit.copy()
    for half in (first, ~first) if first.any() else ():
        other = Recalibration.fit(pit[~half], features[~half], simulations[~half])
        checked[half] = other.pit(pit[half], features[half])
    return checked
