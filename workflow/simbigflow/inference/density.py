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
from simbigflow.inference.gaussian_process import GaussianProcess

__all__ = ["Density"]

_WIDTH, _ITERATIONS, _MAX_ROWS = 32, 800, 5000
_FIRST_ERROR, _STAGES = 0.05, 4
_FEW_ROWS, _MADE_UP_ROWS, _PROCESS_ITERATIONS, _IMITATION_ERROR = 2000, 1500, 40, 0.02
_DECAY, _SPARSITY, _SCATTER_RIDGE = 2.0, 20.0, 8.0
_LEAST_SCATTER, _FURTHEST = 1e-3, 4.0  # beyond the second, in log nbar, the scatter stays as it is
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
        self.register_buffer("scatter", torch.zeros(3 + 2 * parameters))
        self.register_buffer("correction", torch.zeros(parameters + 1))

    def forward(self, z: Tensor) -> Tensor:
        return self._of_shares(ndtr(z) - 0.5)

    def fit(
        self, z: Tensor, nbar: Tensor, fold: Tensor, pivots: Sequence[int], epochs: float
    ) -> Tensor:
        """Choose the pivot among `pivots`. Returns `nbar`, moved as far from the fit as new mocks'.

        How far that is shows when rows are left out by their `fold`, a number for each.
        """
        target, some = nbar.log(), torch.randperm(len(z))[:_MAX_ROWS]
        self.centre, iterations = target.mean(), int(min(_ITERATIONS, 20 * epochs))
        if len(z) <= _FEW_ROWS:
            errors = self._learn_from_process(z, target, fold, iterations)
        else:
            growth = self._learn_from_rows(z[some], target[some], fold[some], iterations)
            errors = growth * (self(z).detach() - target)
        if pivots:
            with torch.no_grad():
                slopes = torch.stack([self._slope(ndtr(z[some]) - 0.5, n)[1] for n in pivots])
            best = int(slopes.median(1).values.abs().argmax())
            if (
                errors.abs().mean() * math.sqrt(math.pi / 2)
                < _WIDEST_SHEET * slopes[best].median().abs()
            ):
                self.pivot.fill_(pivots[best])
                self.direction = slopes[best].median().sign()
        self._fit_scatter(z, target, errors)
        return (self(z).detach() - errors).exp()

    def correct(self, z: Tensor, nbar: Tensor, simulations: int) -> None:
        """Add a term that is linear in the parameters, for mocks of a better kind."""
        with torch.no_grad():
            design, rest = self._with_constant(ndtr(z) - 0.5), nbar.log() - self(z)
            ridge = len(z) / simulations * torch.eye(design.shape[1], device=z.device) / 12
            self.correction += torch.linalg.solve(design.T @ design + ridge, design.T @ rest)
        self._fit_scatter(z, nbar.log(), self(z).detach() - nbar.log())

    def guess(self, summary: Summary, z: Tensor, nbar: Tensor) -> tuple[Summary, Tensor]:
        """`summary` with the pivot's guess given the rest of z, and where the prior holds it."""
        if (pivot := int(self.pivot)) < 0:
            return summary, torch.ones_like(z[..., 0], dtype=torch.bool)
        shares, target = (ndtr(z) - 0.5).float(), nbar.log()
        scatter = (self._scatter_terms(shares, target) @ self.scatter).exp()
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

    def _learn_from_rows(self, z: Tensor, target: Tensor, fold: Tensor, iterations: int) -> float:
        """Returns the errors on two of the folds before they too are learned, over those after."""
        new, unit = fold < 2, _FIRST_ERROR
        for _ in range(_STAGES):  # the noisier the densities, the stiffer the fit
            self._descend(z[~new], target[~new], unit, iterations // _STAGES)
            errors = self(z[new]).detach() - target[new]
            unit = float(errors.abs().median()) + _LEAST_SCATTER
        self._descend(z, target, unit, iterations // _STAGES)
        return max(float(errors.abs().mean() / (self(z).detach() - target)[new].abs().mean()), 1)

    def _learn_from_process(
        self, z: Tensor, target: Tensor, fold: Tensor, iterations: int
    ) -> Tensor:
        """The network would memorize so few rows, so it imitates a Gaussian process through them.

        Returns the error that each row would have if it were new.
        """
        process = GaussianProcess(ndtr(z), target, min(iterations, _PROCESS_ITERATIONS))
        made_up = torch.cat([z, torch.randn(_MADE_UP_ROWS, z.shape[1]).to(z)])
        self._descend(made_up, expected := process(ndtr(made_up)), _IMITATION_ERROR, iterations)
        imitation = self(z).detach() - expected[: len(z)]
        return process.errors_without(fold) + imitation

    def _fit_scatter(self, z: Tensor, target: Tensor, errors: Tensor) -> None:
        terms = self._scatter_terms(ndtr(z) - 0.5, target)
        logs = (errors.abs() + _LEAST_SCATTER).log()
        ridge = _SCATTER_RIDGE * torch.eye(terms.shape[1]).to(terms)
        ridge[0, 0] = 0
        self.scatter = torch.linalg.solve(terms.T @ terms + ridge, terms.T @ logs)
        self.scatter[0] += (logs - terms @ self.scatter).mul(2).exp().mean().log() / 2

    def _scatter_terms(self, shares: Tensor, target: Tensor) -> Tensor:
        """The log of the scatter is linear in these. It grows toward the prior's corners."""
        offset = (target - self.centre).clamp(-_FURTHEST, _FURTHEST).expand(shares.shape[:-1])
        others = shares * (torch.arange(shares.shape[-1], device=shares.device) != self.pivot)
        of_nbar = torch.stack([torch.ones_like(offset), offset / 4, offset**2 / 8], -1)
        return torch.cat([of_nbar, others, 4 * others**2], -1)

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
