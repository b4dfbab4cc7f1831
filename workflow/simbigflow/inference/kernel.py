"""Kernel ridge regression, which needs far fewer simulations than a network does."""

import math

import torch
from torch import Tensor, nn

__all__ = ["KernelRidge"]

_LENGTH = 5.0  # in units of the inputs' rms length
_RIDGES = (0.002, 0.006, 0.02, 0.06, 0.3, 3.0)
_SPARSE_NOISE = 0.5  # a row's variance is 1 + this x (the median nbar / its own)
_SHARPNESS, _LEAST_WEIGHT = 0.7, 0.03  # of a direction, from the variance that is explained in it


class KernelRidge(nn.Module):
    """A sum of Matern-3/2 kernels about `centres` of the rows (Williams & Seeger 2001).

    Distances are taken along the canonical directions between the whitened inputs and the targets
    with their squares. Each counts by how much of it the targets explain, so noise counts little.
    """

    metric: Tensor
    centres: Tensor
    weights: Tensor

    def __init__(self, inputs: int, outputs: int, centres: int) -> None:
        super().__init__()
        self.register_buffer("metric", torch.zeros(inputs, inputs, dtype=torch.float64))
        self.register_buffer("centres", torch.zeros(centres, inputs))
        self.register_buffer("weights", torch.zeros(centres, outputs, dtype=torch.float64))

    def fit(self, inputs: Tensor, targets: Tensor, nbar: Tensor, fold: Tensor) -> Tensor:
        """Return each row's prediction by a fit without its `fold`, and keep the fit to all.

        Each output takes the ridge for which those predictions are best.
        """
        self.centres = inputs[torch.randperm(len(inputs))[: len(self.centres)]]
        trust = (1 + _SPARSE_NOISE) / (1 + _SPARSE_NOISE * nbar.median() / nbar)
        targets, outputs = targets.double(), torch.arange(targets.shape[1])
        unseen = targets.new_empty(len(_RIDGES), *targets.shape)
        for held_out in fold.unique()[:, None] == fold:
            weights = self._solve(inputs[~held_out], targets[~held_out], trust[~held_out])
            unseen[:, held_out] = self._kernel(inputs[held_out]) @ weights
        best = (trust.double() @ (unseen - targets).square()).argmin(0)
        self.weights = self._solve(inputs, targets, trust)[best, :, outputs].T.contiguous()
        return unseen[best, :, outputs].T.float()

    def forward(self, inputs: Tensor) -> Tensor:
        flat = self._kernel(inputs.reshape(-1, inputs.shape[-1])) @ self.weights
        return flat.reshape(*inputs.shape[:-1], -1).float()

    def _solve(self, inputs: Tensor, targets: Tensor, trust: Tensor) -> Tensor:
        """Set the metric, and return the weights as (ridge, centre, output)."""
        centred, terms = inputs.double() - inputs.mean(0), torch.cat([targets, targets**2], 1)
        basis = torch.linalg.qr(terms - terms.mean(0)).Q
        explained, axes = torch.linalg.eigh((each := basis.T @ centred).T @ each / len(inputs))
        beyond_chance = (explained - basis.shape[1] / len(inputs)).clamp(min=0)
        metric = axes * (beyond_chance**_SHARPNESS + _LEAST_WEIGHT).sqrt()
        self.metric = metric / (_LENGTH * (centred @ metric).square().sum(1).mean().sqrt() + 1e-6)

        root = trust.sqrt()[:, None]
        design, among = self._kernel(inputs).mul_(root), self._kernel(self.centres)
        gram, wanted = design.T @ design, design.T @ (targets * root)
        gram.diagonal().add_(1e-13 * gram.trace())
        factors = (torch.linalg.cholesky(gram + ridge * among) for ridge in _RIDGES)
        return torch.stack([torch.cholesky_solve(wanted, factor) for factor in factors])

    def _kernel(self, inputs: Tensor) -> Tensor:
        points, centres = (math.sqrt(3) * x.double() @ self.metric for x in (inputs, self.centres))
        distance = torch.cdist(points, centres)
        return (1 + distance) * (-distance).exp()
