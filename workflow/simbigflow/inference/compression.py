"""Summaries of a data vector: a first guess of the parameters, and what the flows read."""

import math
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.special import ndtr, ndtri

from simbigflow.inference.features import Features, Whitening
from simbigflow.inference.recipes import CompressionSettings
from simbigflow.table import Layout

__all__ = ["Compression", "NoCompression", "Summary"]

_FIRST_SCALE = 0.4
_CALIBRATION_ROWS = 8000


class Summary(NamedTuple):
    """A first guess of each parameter, and the `context` from which the flows correct it.

    The guess is a Gaussian likelihood times the prior: a Gaussian of `mean` and `scale` in the
    prior's CDF less 1/2, cut at its ends. The flows model the residual, which would be N(0, 1) if
    the guess were right. z is the parameters' own Gaussian image.
    """

    mean: Tensor
    scale: Tensor
    context: Tensor

    @classmethod
    def of(cls, mean: Tensor, log_scale: Tensor, context: Tensor) -> "Summary":
        """From unbounded numbers. The mean stays near enough to the prior for float32."""
        scale = _FIRST_SCALE * (5 * torch.tanh(log_scale / 5)).exp()
        reach = 0.5 + 3 * scale
        return cls(reach * torch.tanh(_FIRST_SCALE * mean / reach), scale, context)

    def centre(self) -> Tensor:
        """The guess's median, as z."""
        return self.restore(torch.zeros_like(self.mean))

    def cost(self, z: Tensor) -> Tensor:
        """-log (guess / prior), for each parameter."""
        low, high = self._ends()
        normalization = (high - low) * self.scale * math.sqrt(2 * math.pi)
        return ((ndtr(z) - 0.5 - self.mean) / self.scale).square() / 2 + normalization.log()

    def residual(self, z: Tensor) -> Tensor:
        low, high = self._ends(torch.float64)
        below = ndtr((ndtr(z.double()) - 0.5 - self.mean) / self.scale)
        return ndtri(((below - low) / (high - low)).clamp(1e-14, 1 - 1e-14)).float()

    def restore(self, residual: Tensor) -> Tensor:
        """Undo `residual`."""
        low, high = self._ends(torch.float64)
        below = (low + (high - low) * ndtr(residual.double())).clamp(1e-14, 1 - 1e-14)
        return ndtri((0.5 + self.mean + self.scale * ndtri(below)).clamp(0, 1))

    def _ends(self, dtype: torch.dtype = torch.float32) -> tuple[Tensor, Tensor]:
        mean = self.mean.to(dtype)
        return ndtr((-0.5 - mean) / self.scale), ndtr((0.5 - mean) / self.scale)


class NoCompression(nn.Module):
    """The standardized data vector, with the prior as the first guess."""

    def __init__(self, layout: Layout, parameters: int) -> None:
        super().__init__()
        self.whitening = Whitening(layout.size)
        self.size, self._count = layout.size, parameters

    def forward(self, data: Tensor) -> Summary:
        zero = data.new_zeros(*data.shape[:-1], self._count)
        return Summary(zero, zero + 50, self.whitening(data))


class Compression(nn.Module):
    """Networks that each regress every parameter's mean and spread; a summary averages them."""

    correction: Tensor

    def __init__(self, layout: Layout, parameters: int, settings: CompressionSettings) -> None:
        super().__init__()
        self.features = Features(layout, settings.bands)
        self.whitening = Whitening(self.features.size)
        self.regressors = [
            _Regressor(self.features.size, parameters, settings) for _ in range(settings.folds)
        ]
        self.networks = nn.ModuleList(self.regressors)
        self.size = 2 * parameters + 1
        self.context_whitening = Whitening(self.size)
        self.register_buffer("correction", torch.zeros(3, parameters))

    def inputs(self, data: Tensor) -> Tensor:
        return self.whitening(self.features(data))

    def calibrate(self, z: Tensor, data: Tensor, outputs: Tensor) -> Summary:
        """Rescale the guesses and their errors to fit `outputs` made for unseen simulations.

        A guess that is only noise becomes so wide that it leaves the prior.
        """
        self.context_whitening.fit(self._context(data, outputs))
        some = torch.randperm(len(z))[:_CALIBRATION_ROWS]
        self.correction.requires_grad_(True)
        optimizer = torch.optim.Adam([self.correction], 0.05)
        for _ in range(150):
            optimizer.zero_grad()
            self._summarize(data[some], outputs[some]).cost(z[some]).mean().backward()
            optimizer.step()
        self.correction = self.correction.detach()
        return self._summarize(data, outputs)

    def forward(self, data: Tensor) -> Summary:
        inputs = self.inputs(data)
        return self._summarize(data, torch.stack([net(inputs) for net in self.networks]).mean(0))

    def _context(self, data: Tensor, outputs: Tensor) -> Tensor:
        return torch.cat([outputs, data[..., :1].log()], -1)

    def _summarize(self, data: Tensor, outputs: Tensor) -> Summary:
        (mean, log_scale), (slope, shift, trust) = outputs.chunk(2, -1), self.correction
        context = self.context_whitening(self._context(data, outputs))
        return Summary.of((1 + slope) * mean, shift + (1 + trust) * log_scale, context)


class _Regressor(nn.Module):
    """A linear map plus an MLP. It starts at zero, which is about the prior."""

    def __init__(self, inputs: int, parameters: int, settings: CompressionSettings) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for sizes in pairwise([inputs] + [settings.width] * settings.layers):
            layers += [nn.Linear(*sizes), nn.SiLU()]
        self.hidden = nn.Sequential(*layers)
        self.output = nn.Linear(inputs + settings.width, 2 * parameters)
        nn.init.zeros_(self.output.weight)
        nn.init.zeros_(self.output.bias)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.output(torch.cat([inputs, self.hidden(inputs)], -1))

    def loss(self, z: Tensor, inputs: Tensor, weights: Tensor) -> Tensor:
        """Each row's negative log-likelihood, summed over parameters with `weights`."""
        mean, log_scale = self(inputs).chunk(2, -1)
        return Summary.of(mean, log_scale, inputs).cost(z) @ weights
