"""The prior in torch, and its map to the unit Gaussian in which the flows work."""

import math
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor
from torch.distributions import Distribution, constraints
from torch.special import ndtr, ndtri

from simbigflow.parameters import Prior

__all__ = ["JointPrior"]

_EDGE = 1e-6  # a value on a bound of the prior maps to 4.75 sigma, not to infinity


class JointPrior(Distribution):
    """Independent priors. Fixed parameters keep their column, but densities leave them out."""

    def __init__(self, priors: Mapping[str, Prior]) -> None:
        super().__init__(event_shape=torch.Size([len(priors)]), validate_args=False)
        self.names = list(priors)
        self.free = [i for i, prior in enumerate(priors.values()) if prior.low < prior.high]
        self.bounds = torch.tensor([(p.low, p.high) for p in priors.values()], dtype=torch.float64)
        self._low, self._high = self.bounds[self.free].T
        self._middle, self._width = (self._low + self._high) / 2, self._high - self._low
        sigma = torch.tensor([p.sigma or 0 for p in priors.values()], dtype=torch.float64)
        self._uniform = sigma[self.free] == 0
        self._sigma = torch.where(self._uniform, self._width, sigma[self.free])
        self._tail = ndtr(-self._width / 2 / self._sigma)

    @property
    def arg_constraints(self) -> dict[str, constraints.Constraint]:
        return {}

    @property
    def support(self) -> constraints.Constraint:
        return constraints.independent(constraints.interval(*self.bounds.float().T), 1)

    def to_gaussian(self, theta: Tensor) -> Tensor:
        """The free parameters as z = Phi^-1(CDF(theta)), which is N(0, 1) under the prior."""
        values = theta[..., self.free].double()
        normal = (ndtr((values - self._middle) / self._sigma) - self._tail) / (1 - 2 * self._tail)
        share = torch.where(self._uniform, (values - self._low) / self._width, normal)
        return ndtri(share.clamp(_EDGE, 1 - _EDGE)).float()

    def from_gaussian(self, z: Tensor) -> Tensor:
        """All parameters, in float64. Every z, however large, lands within the prior."""
        share = ndtr(z.double())
        normal = self._middle + self._sigma * ndtri(self._tail + share * (1 - 2 * self._tail))
        values = torch.where(self._uniform, self._low + share * self._width, normal)
        theta = self.bounds[:, 0].repeat(*z.shape[:-1], 1)
        theta[..., self.free] = values.clamp(self._low, self._high)
        return theta

    def log_prob(self, value: Tensor) -> Tensor:
        scaled = (value[..., self.free] - self._middle) / self._sigma
        normal = _log_gaussian(scaled) - torch.log(self._sigma * (1 - 2 * self._tail))
        density = torch.where(self._uniform, -self._width.log(), normal).sum(-1).float()
        return density.masked_fill(~self.support.check(value.float()), -math.inf)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self.from_gaussian(torch.randn(*sample_shape, len(self.free))).float()


def _log_gaussian(z: Tensor) -> Tensor:
    return -0.5 * (z**2 + math.log(2 * math.pi))
