"""A stored posterior as a likelihood, to combine with other data."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import ndtri
from sklearn.mixture import GaussianMixture

from simbigflow.errors import InputError
from simbigflow.report.posterior import read_posterior
from simbigflow.store import PathLike

__all__ = ["MarginalLikelihood"]

_COMPONENTS, _SAMPLES_EACH = 12, 500
_FURTHEST = 3.0  # sigmas of the prior; beyond, the samples are too few to say more


class MarginalLikelihood:
    """The posterior of `parameters` over their training prior. All others are integrated out.

    By default they are the free cosmological ones. The density is a Gaussian mixture, fitted to
    the samples where the prior is a unit Gaussian. It is good within the posterior's 99% region,
    so do not combine it with data that lie outside that.
    """

    def __init__(self, posterior: PathLike, parameters: Sequence[str] | None = None) -> None:
        found = read_posterior(posterior)
        self.names = list(parameters or found.cosmological)
        if found.later:
            raise InputError(f"{posterior}: has later priors: use the posterior without them")
        if not self.names or set(self.names) - set(found.free):
            raise InputError(f"{posterior}: its free parameters are {', '.join(found.free)}")
        self.priors, self._spreads = {n: found.priors[n] for n in self.names}, found.spreads
        z = self._gaussian(found.samples)
        components = int(np.clip(len(z) // _SAMPLES_EACH, 1, _COMPONENTS))
        self._mixture = GaussianMixture(components, random_state=0, tol=1e-4, max_iter=300).fit(z)

    def __call__(self, values: Mapping[str, float]) -> float:
        """The log likelihood, to a constant; minus infinity outside the training prior."""
        if not all(prior.low <= values[name] <= prior.high for name, prior in self.priors.items()):
            return -np.inf
        z = np.clip(self._gaussian(values), -_FURTHEST, _FURTHEST)
        return float(self._mixture.score_samples(z)[0] + (z**2).sum() / 2)

    def _gaussian(self, values: Mapping) -> np.ndarray:
        return np.column_stack([ndtri(self._spreads[n].share_below(values[n])) for n in self.names])
