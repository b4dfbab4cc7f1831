"""Kernel ridge regression, which needs far fewer simulations than a network does."""

import math

import torch
from torch import Tensor, nn

__all__ = ["KernelRidge"]

_LENGTH = 5.0  # in units of the inputs' rms length
_RIDGES = (0.002, 0.006, 0.02, 0.06, 0.3, 3.0)
_SPARSE_NOISE = 0.5  # a row's variance is 1 + this x (the median nbar / its own)


class KernelRidge(nn.Module):
    """A sum of Matern-3/2 kernels about `centres` of the rows (Williams & Seeger 2001)."""

    centres: Tensor
    weights: Tensor
    length: Tensor

    def __init__(self, inputs: int, outputs: int, centres: int) -> None:
        super().__init__()
        self.register_buffer("centres", torch.zeros(centres, inputs))
        self.register_buffer("weights", torch.zeros(centres, outputs, dtype=torch.float64))
        self.register_buffer("length", torch.tensor(1.0))

    def fit(self, inputs: Tensor, targets: Tensor, nbar: Tensor, simulations: Tensor) -> Tensor:
        """Return each row's prediction by a fit without its simulation, which is exact and cheap.

        Each output takes the ridge for which those are best.
        """
        self.centres = inputs[torch.randperm(len(inputs))[: len(self.centres)]]
        self.length = _LENGTH * inputs.square().sum(1).mean().sqrt() + 1e-6
        among = self._kernel(self.centres)
        among.diagonal().add_(1e-8)
        scale = ((1 + _SPARSE_NOISE) / (1 + _SPARSE_NOISE * nbar.median() / nbar)).sqrt()[:, None]
        factor = torch.linalg.cholesky(among).T
        design = torch.linalg.solve_triangular(
            factor, self._kernel(inputs).mul_(scale), upper=True, left=False
        )
        variances, axes = torch.linalg.eigh(design.T @ design)
        design, wanted = design @ axes, (targets * scale).double()
        gains = 1 / (variances + variances.new_tensor(_RIDGES)[:, None])
        solutions = gains[..., None] * (design.T @ wanted)
        errors = wanted - design @ solutions
        for rows in simulations.argsort().split(simulations.bincount().tolist()):
            leverage = (design[rows] * gains[:, None]) @ design[rows].T
            unit = torch.eye(len(rows), device=inputs.device)
            errors[:, rows] = torch.linalg.solve(unit - leverage, errors[:, rows])
        best, outputs = errors.square().sum(1).argmin(0), torch.arange(targets.shape[1])
        self.weights = torch.linalg.solve_triangular(
            factor, axes @ solutions[best, :, outputs].T, upper=True
        ).contiguous()
        return targets - errors[best, :, outputs].T.float() / scale

    def forward(self, inputs: Tensor) -> Tensor:
        flat = self._kernel(inputs.reshape(-1, inputs.shape[-1])) @ self.weights
        return flat.reshape(*inputs.shape[:-1], -1).float()

    def _kernel(self, inputs: Tensor) -> Tensor:
        distance = torch.cdist(inputs.double(), self.centres.double()) * math.sqrt(3) / self.length
        return (1 + distance) * (-distance).exp()
