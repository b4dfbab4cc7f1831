"""Summaries of a data vector: first guesses of the parameters, and what the flows read."""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn

from simbigflow.inference.features import OVERALL, Features, Whitening
from simbigflow.inference.recipes import CompressionSettings
from simbigflow.inference.table import Layout

__all__ = ["Compression", "NoCompression", "Summary"]


class Summary(NamedTuple):
    """The flows model (z - mean) / exp(log_scale) given `context`, z being the Gaussian image."""

    mean: Tensor
    log_scale: Tensor
    context: Tensor

    def residual(self, z: Tensor) -> Tensor:
        return (z - self.mean) / self.log_scale.exp()


class NoCompression(nn.Module):
    """The standardized data vector, and no first guess."""

    def __init__(self, layout: Layout, parameters: int) -> None:
        super().__init__()
        self.whitening = Whitening(layout.size)
        self.size, self._parameters_count = layout.size, parameters

    def forward(self, data: Tensor) -> Summary:
        zero = data.new_zeros(*data.shape[:-1], self._parameters_count)
        return Summary(zero, zero, self.whitening(data))


class Compression(nn.Module):
    """Networks that each regress every parameter's mean and spread; a summary averages them."""

    def __init__(self, layout: Layout, parameters: int, settings: CompressionSettings) -> None:
        super().__init__()
        self.features = Features(layout)
        self.whitening = Whitening(self.features.size)
        self.networks = nn.ModuleList(
            _Regressor(self.features.size, parameters, settings) for _ in range(settings.folds)
        )
        self.size = parameters + OVERALL

    def inputs(self, data: Tensor) -> Tensor:
        return self.whitening(self.features(data))

    def summarize(self, inputs: Tensor, outputs: Tensor) -> Summary:
        mean, log_scale = outputs.chunk(2, -1)
        return Summary(mean, log_scale, torch.cat([mean, inputs[..., :OVERALL]], -1))

    def forward(self, data: Tensor) -> Summary:
        inputs = self.inputs(data)
        return self.summarize(inputs, torch.stack([net(inputs) for net in self.networks]).mean(0))


class _Regressor(nn.Module):
    """A linear map plus an MLP. It starts at zero, which is the prior."""

    def __init__(self, inputs: int, parameters: int, settings: CompressionSettings) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for sizes in pairwise([inputs] + [settings.width] * settings.layers):
            layers += [nn.Linear(*sizes), nn.SiLU(), nn.Dropout(settings.dropout)]
        self.hidden = nn.Sequential(*layers)
        self.output = nn.Linear(inputs + settings.width, 2 * parameters)
        nn.init.zeros_(self.output.weight)
        nn.init.zeros_(self.output.bias)

    def forward(self, inputs: Tensor) -> Tensor:
        mean, log_scale = self.output(torch.cat([inputs, self.hidden(inputs)], -1)).chunk(2, -1)
        return torch.cat([mean, 5 * torch.tanh(log_scale / 5)], -1)

    def loss(self, z: Tensor, inputs: Tensor) -> Tensor:
        """Each row's Gaussian negative log-likelihood, up to a constant."""
        mean, log_scale = self(inputs).chunk(2, -1)
        return (0.5 * ((z - mean) / log_scale.exp()).square() + log_scale).sum(-1)
