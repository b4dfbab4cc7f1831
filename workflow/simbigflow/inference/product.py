"""The joint posterior of independent samples, as the product of their own over the prior.

It works on the Gaussian image of the parameters that they share, where the prior is N(0, 1). Each
posterior is fitted there by a few Gaussians, whose product is known exactly.
"""

import warnings
from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.special import softmax
from sklearn.mixture import GaussianMixture

__all__ = ["draws_needed", "multiply", "separation"]

_COMPONENTS = 3
_DRAWS_PER_CONSTANT = 10
_FEWEST_DRAWS = 1500


def draws_needed(parameters: int) -> int:
    """Of each posterior. With fewer, the fit has fewer Gaussians, and their noise narrows it."""
    return max(_COMPONENTS * _DRAWS_PER_CONSTANT * _constants(parameters), _FEWEST_DRAWS)


def multiply(posteriors: Sequence[np.ndarray], count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` draws of the product, from each posterior's (draws, parameters)."""
    size = posteriors[0].shape[1]
    log_weights, means, covariances = [], [], []
    for parts in product(*map(_likelihoods, posteriors)):
        constant, shift, precision = (sum(each) for each in zip(*parts, strict=True))
        covariance = np.linalg.inv(np.eye(size) + precision)
        means.append(covariance @ shift)
        covariances.append(covariance)
        log_weights.append(constant + (shift @ means[-1] + np.linalg.slogdet(covariance)[1]) / 2)
    counts = rng.multinomial(count, softmax(log_weights))
    draws = map(rng.multivariate_normal, means, covariances, counts)
    return rng.permutation(np.concatenate(list(draws)))


def separation(first: np.ndarray, second: np.ndarray) -> float:
    """chi^2 of the gap between two posteriors' means, from (draws, parameters) of each."""
    gap = first.mean(axis=0) - second.mean(axis=0)
    return float(gap @ np.linalg.solve(np.atleast_2d(np.cov(first.T) + np.cov(second.T)), gap))


def _constants(parameters: int) -> int:
    """Of one Gaussian."""
    return (parameters + 1) * (parameters + 2) // 2


def _likelihoods(draws: np.ndarray) -> list[tuple[float, np.ndarray, np.ndarray]]:
    """The posterior over the prior, as a sum of exp(constant + shift . z - z . precision z / 2)."""
    size = draws.shape[1]
    components = int(np.clip(len(draws) / (_DRAWS_PER_CONSTANT * _constants(size)), 1, _COMPONENTS))
    with warnings.catch_warnings(action="ignore"):
        mixture = GaussianMixture(components, max_iter=30, random_state=0).fit(draws)
    found = []
    for weight, mean, covariance in zip(
        mixture.weights_, mixture.means_, mixture.covariances_, strict=True
    ):
        # A part that is wider than the prior would make a likelihood that grows without bound.
        variances, axes = np.linalg.eigh(covariance)
        variances = np.minimum(variances, 1)
        precision = (axes / variances) @ axes.T
        constant = np.log(weight) - (mean @ precision @ mean + np.log(variances).sum()) / 2
        found.append((constant, precision @ mean, precision - np.eye(size)))
    return found
