"""The galaxy density as a function of the parameters, which keeps the joint posterior thin.

The data fix the density to a few per cent, so the posterior is a thin, curved sheet, and a flow
would smear it. So one parameter, the pivot, is first guessed from the others: it is where the
expected density equals the observed one. The flows then learn only what is left.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.special import ndtr

from simbigflow.inference.compression import Summary

__all__ = ["Density"]

_WIDTH, _ITERATIONS, _MAX_ROWS = 32, 800, 5000
_FIRST_ERROR, _STAGES = 0.05, 4
_DECAY, _SPARSITY = 2.0, 20.0
_LEAST_SCATTER = 1e-3
_NEWTON_STEPS, _STEP = 4, 0.02
_WIDEST_SHEET = 0.15  # as a share of the pivot's prior
_REACH, _BEYOND = 4.0, 2.0  # in errors past the prior's ends: the furthest guess, and a lost one


class Density(nn.Module):
    """log nbar in (h/Mpc)^3, from the free parameters' Gaussian image z. It serves any HOD.

    `pivot` is the column of z that the density pins, or -1 if it pins none.
    """

    pivot: Tensor
    direction: Tensor
    centre: Tensor
    scatter: Tensor
    correction: Tensor

    def __init__(self, parameters: int) -> None:
        super().__init__()
        sizes = (parameters, _WIDTH), (_WIDTH, _WIDTH), (_WIDTH, 1)
        self.layers = [nn.Linear(*each) for each in sizes]
        first, second, last = self.layers
        self.network = nn.Sequential(first, nn.SiLU(), second, nn.SiLU(), last)
        self.register_buffer("pivot", torch.tensor(-1))
        self.register_buffer("direction", torch.tensor(1.0))
        self.register_buffer("centre", torch.tensor(0.0))
        self.register_buffer("scatter", torch.zeros(2))  # its log, as a line in log nbar
        self.register_buffer("correction", torch.zeros(parameters + 1))

    def forward(self, z: Tensor) -> Tensor:
        return self._of_shares(ndtr(z) - 0.5)

    def fit(
        self, z: Tensor, nbar: Tensor, unseen: Tensor, pivots: Sequence[int], epochs: float
    ) -> float:
        """Choose the pivot among `pivots`. Returns the log of new mocks' errors over these rows'.

        That is measured on the rows marked `unseen`, before they too are learned.
        """
        target, some = nbar.log(), torch.randperm(len(z))[:_MAX_ROWS]
        unseen = unseen[some]
        self.centre, iterations = target.mean(), int(min(_ITERATIONS, 20 * epochs))
        known, new, unit = some[~unseen], some[unseen], _FIRST_ERROR
        for _ in range(_STAGES):  # the noisier the densities, the stiffer the fit
            self._descend(z[known], target[known], unit, iterations // _STAGES)
            unit = float(self._errors(z[new], target[new]).median())
        self._fit_scatter(z[new], target[new])
        on_new = self.scatter
        self._descend(z[some], target[some], unit, iterations // _STAGES)
        self._fit_scatter(z, target)
        if pivots:
            with torch.no_grad():
                slopes = torch.stack([self._slope(ndtr(z[some]) - 0.5, n)[1] for n in pivots])
            best = int(slopes.median(1).values.abs().argmax())
            if self.scatter[0].exp() < _WIDEST_SHEET * slopes[best].median().abs():
                self.pivot.fill_(pivots[best])
                self.direction = slopes[best].median().sign()
        return max(float(on_new[0] - self.scatter[0]), 0.0)

    def correct(self, z: Tensor, nbar: Tensor, simulations: int) -> None:
        """Add a term that is linear in the parameters, for mocks of a better kind."""
        with torch.no_grad():
            design, rest = self._with_constant(ndtr(z) - 0.5), nbar.log() - self(z)
            ridge = len(z) / simulations * torch.eye(design.shape[1], device=z.device) / 12
            self.correction += torch.linalg.solve(design.T @ design + ridge, design.T @ rest)
        self._fit_scatter(z, nbar.log())

    def guess(self, summary: Summary, z: Tensor, nbar: Tensor) -> tuple[Summary, Tensor]:
        """`summary` with the pivot's guess given the rest of z, and where the prior holds it."""
        if (pivot := int(self.pivot)) < 0:
            return summary, torch.ones_like(z[..., 0], dtype=torch.bool)
        shares, target = (ndtr(z) - 0.5).float(), nbar.log()
        scatter = (self.scatter[0] + self.scatter[1] * (target - self.centre)).exp()
        place = torch.zeros_like(shares[..., 0])
        for _ in range(_NEWTON_STEPS):
            shares[..., pivot] = place.clamp(-0.5, 0.5)
            value, slope = self._slope(shares, pivot)
            slope = self.direction * torch.maximum(self.direction * slope, scatter)
            place = shares[..., pivot] + (target - value) / slope
        error = scatter / slope.abs()
        mean, scale = (each.expand(z.shape).clone() for each in (summary.mean, summary.scale))
        mean[..., pivot] = place.clamp(-0.5 - _REACH * error, 0.5 + _REACH * error)
        scale[..., pivot] = error
        return Summary(mean, scale, summary.context), place.abs() < 0.5 + _BEYOND * error

    def _of_shares(self, shares: Tensor) -> Tensor:
        learned = self.network(4 * shares)[..., 0]
        return self.centre + learned + self._with_constant(shares) @ self.correction

    @staticmethod
    def _with_constant(shares: Tensor) -> Tensor:
        return nn.functional.pad(shares, (0, 1), value=1.0)

    def _slope(self, shares: Tensor, column: int) -> tuple[Tensor, Tensor]:
        """log nbar, and its derivative with one parameter's share of its prior."""
        value, moved = self._of_shares(shares), shares.clone()
        moved[..., column] += _STEP
        return value, (self._of_shares(moved) - value) / _STEP

    def _errors(self, z: Tensor, target: Tensor) -> Tensor:
        return (self(z).detach() - target).abs() + _LEAST_SCATTER

    def _fit_scatter(self, z: Tensor, target: Tensor) -> None:
        errors, offset = self._errors(z, target), target - self.centre
        slope = (errors.log() - errors.log().mean()) @ offset / (offset @ offset + 10)
        level = (errors / (slope * offset).exp()).mean() * math.sqrt(math.pi / 2)
        self.scatter = torch.stack([level.log(), slope])

    def _descend(self, z: Tensor, target: Tensor, unit: float, iterations: int) -> None:
        """Full-batch L-BFGS, which is far more precise than Adam. It switches idle inputs off.

        Errors in log nbar above `unit` count linearly.
        """
        optimizer = torch.optim.LBFGS(
            self.parameters(), max_iter=max(iterations, 1), history_size=20,
            line_search_fn="strong_wolfe",
        )  # fmt: skip
        inputs, wanted = 4 * ndtr(z) - 2, target - self.centre

        def loss() -> Tensor:
            optimizer.zero_grad()
            errors = (self.network(inputs)[:, 0] - wanted) / unit
            size = _DECAY * sum(layer.weight.square().sum() for layer in self.layers)
            size += _SPARSITY * self.layers[0].weight.norm(dim=0).sum()
            total = ((errors.square() + 1).sqrt().sum() + size) / len(z)
            total.backward()
            return total.detach()

        optimizer.step(loss)
