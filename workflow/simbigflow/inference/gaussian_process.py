"""Regression by a Gaussian process, for a smooth function of many inputs and few rows."""

import torch
from torch import Tensor

__all__ = ["GaussianProcess"]

_TUNING_ROWS = 700
# Where the search starts, as logarithms: for each kernel its amplitude, and then 1 / its lengths.
_BROAD, _FINE, _NOISE = (1.0, -1.5), (-1.5, -0.5), -3.5
_LEEWAY = 2.0  # the prior's sigma about those
_LEAST_VARIANCE = 1e-6


class GaussianProcess:
    """Two squared-exponential kernels with a length for each input (Rasmussen & Williams 2006).

    The lengths maximize the evidence, so idle inputs drop out. `inputs` should span about 1.
    """

    def __init__(self, inputs: Tensor, values: Tensor, iterations: int) -> None:
        self._inputs, self._mean = inputs.double(), values.double().mean()
        rest, some = values.double() - self._mean, torch.randperm(len(inputs))[:_TUNING_ROWS]
        rows = [[level, *[inverse] * inputs.shape[1]] for level, inverse in (_BROAD, _FINE)]
        start = rest.new_tensor([_NOISE, *rows[0], *rows[1]])
        self._logs = start.clone().requires_grad_()
        optimizer = torch.optim.LBFGS(
            [self._logs], max_iter=iterations, line_search_fn="strong_wolfe"
        )

        def loss() -> Tensor:
            optimizer.zero_grad()
            covariance = self._covariance(self._inputs[some])
            with torch.no_grad():
                factor = torch.linalg.cholesky(covariance)
                weights = (precision := torch.cholesky_inverse(factor)) @ rest[some]
            prior = ((self._logs - start) / _LEEWAY).square().sum()
            slope = precision - weights.outer(weights)  # of the misfit, with the covariance
            (((slope * covariance).sum() + prior) / len(some)).backward()
            misfit = rest[some] @ weights + 2 * factor.diagonal().log().sum()
            return (misfit + prior.detach()) / len(some)

        optimizer.step(loss)
        self._logs = self._logs.detach()
        self._precision = torch.linalg.inv(self._covariance(self._inputs))
        self._weights = self._precision @ rest

    def __call__(self, inputs: Tensor) -> Tensor:
        return (self._mean + self._kernel(inputs.double(), self._inputs) @ self._weights).float()

    def errors_without(self, fold: Tensor) -> Tensor:
        """Each row's prediction less its value, had its whole `fold` been left out."""
        errors = torch.empty_like(self._weights)
        for own in fold.unique()[:, None] == fold:
            errors[own] = -torch.linalg.solve(self._precision[own][:, own], self._weights[own])
        return errors.float()

    def _covariance(self, inputs: Tensor) -> Tensor:
        noise = (2 * self._logs[0]).exp() + _LEAST_VARIANCE
        return self._kernel(inputs, inputs) + noise.expand(len(inputs)).diag()

    def _kernel(self, first: Tensor, second: Tensor) -> Tensor:
        total = first.new_zeros(())
        for logs in self._logs[1:].clamp(max=5).view(2, -1):
            a, b = first * logs[1:].exp(), second * logs[1:].exp()
            of_a, of_b = (logs[0] - x.square().sum(1) / 2 for x in (a, b))
            total = total + (a @ b.T + of_a[:, None] + of_b).exp()
        return total
