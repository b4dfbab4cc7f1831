"""Summaries of a data vector: a first guess of the parameters, and what the flows read."""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn

from simbigflow.inference.features import Features, Whitening
from simbigflow.inference.recipes import CompressionSettings
from simbigflow.inference.table import Layout

__all__ = ["Compression", "NoCompression", "Summary"]


class Summary(NamedTuple):
    """The flows model (z - mean) / scale given `context`; z is the parameters' Gaussian image."""

    mean: Tensor
    scale: Tensor
    context: Tensor

    def residual(self, z: Tensor) -> Tensor:
        return (z - self.mean) / self.scale


class NoCompression(nn.Module):
    """The standardized data vector, with the prior as the first guess."""

    def __init__(self, layout: Layout, parameters: int) -> None:
        super().__init__()
        self.whitening = Whitening(layout.size)
        self.size, self._count = layout.size, parameters

    def forward(self, data: Tensor) -> Summary:
        zero = data.new_zeros(*data.shape[:-1], self._count)
        return Summary(zero, zero + 1, self.whitening(data))


class Compression(nn.Module):
    """Networks that each regress every parameter's mean and spread; a summary averages them."""

    slope: Tensor
    scale: Tensor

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
        self.register_buffer("slope", torch.ones(parameters))
        self.register_buffer("scale", torch.ones(parameters))

    def inputs(self, data: Tensor) -> Tensor:
        return self.whitening(self.features(data))

    def calibrate(self, z: Tensor, data: Tensor, outputs: Tensor) -> Summary:
        """Shrink the guesses, and size their errors, by `outputs` made for unseen simulations.

        A guess that is only noise gets a slope near zero, which leaves the prior.
        """
        mean = outputs.chunk(2, -1)[0]
        self.slope = ((mean * z).sum(0) / (mean.square().sum(0) + 1e-12)).clamp(0, 1.5)
        first = self._summarize(data, outputs)
        self.scale = self.scale * first.residual(z).square().mean(0).sqrt().clamp(min=1e-3)
        self.context_whitening.fit(first.context)
        return self._summarize(data, outputs)

    def forward(self, data: Tensor) -> Summary:
        inputs = self.inputs(data)
        return self._summarize(data, torch.stack([net(inputs) for net in self.networks]).mean(0))

    def _summarize(self, data: Tensor, outputs: Tensor) -> Summary:
        # The networks' spreads come from their own training rows, so the flows only consult them.
        context = self.context_whitening(torch.cat([outputs, data[..., :1].log()], -1))
        return Summary(self.slope * outputs.chunk(2, -1)[0], self.scale, context)


class _Regressor(nn.Module):
    """A linear map plus an MLP. It starts at zero, which is the prior."""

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
        mean, log_scale = self.output(torch.cat([inputs, self.hidden(inputs)], -1)).chunk(2, -1)
        return torch.cat([mean, 5 * torch.tanh(log_scale / 5)], -1)

    def loss(self, z: Tensor, inputs: Tensor, weights: Tensor) -> Tensor:
        """Each row's Gaussian negative log-likelihood, summed over parameters with `weights`."""
        mean, log_scale = self(inputs).chunk(2, -1)
        return (0.5 * ((z - mean) / log_scale.exp()).square() + log_scale) @ weights
