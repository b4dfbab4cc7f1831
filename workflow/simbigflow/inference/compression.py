"""Summaries of a data vector: a first guess of the parameters, and what the flows read."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.special import ndtr, ndtri

from simbigflow.inference.features import Features, Whitening
from simbigflow.inference.kernel import KernelRidge
from simbigflow.inference.recipes import CompressionSettings
from simbigflow.table import Layout

__all__ = ["Compression", "NoCompression", "Summary"]

_FIRST_SCALE = 0.4
_CALIBRATION_ROWS = 8000
_ADAPTERS = 4
_STIFFNESS = 1.0  # of an adapter, in the loss of a row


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
    """Networks that each regress every parameter's mean and spread; a summary averages them.

    Their mean is blended with that of a kernel regression. If `adapted`, adapters correct both.
    """

    correction: Tensor
    mixture: Tensor
    limits: Tensor

    def __init__(
        self,
        layout: Layout,
        parameters: int,
        settings: CompressionSettings,
        rows: int,
        adapted: bool,
    ) -> None:
        super().__init__()
        self.features = Features(layout, settings.bands, settings.axes, rows)
        self.whitening = Whitening(size := self.features.size)
        self.regressors = [_Regressor(size, parameters, settings) for _ in range(settings.folds)]
        self.adapters = [_Adapter(size, parameters) for _ in range(_ADAPTERS * adapted)]
        self.networks = nn.ModuleList(self.regressors)
        self.corrections = nn.ModuleList(self.adapters)
        self.size = 2 * parameters + 1
        self.context_whitening = Whitening(self.size)
        self.register_buffer("correction", torch.zeros(3, parameters))
        self.kernel = None
        if settings.centres:
            self.kernel = KernelRidge(size, parameters, min(settings.centres, rows))
            self.register_buffer("mixture", torch.zeros(6, parameters))
            self.register_buffer("limits", torch.zeros(2, 2 * parameters))

    def inputs(self, data: Tensor) -> Tensor:
        return self.whitening(self.features(data))

    def fit_blend(self, z: Tensor, outputs: Tensor, shares: Tensor) -> Tensor:
        """Blend the networks' `outputs` and the kernel's `shares`, both for unseen simulations."""

        def guess(rows: Tensor) -> Summary:
            mean, log_scale = self._blend(outputs[rows], shares[rows]).chunk(2, -1)
            return Summary.of(mean, log_scale, outputs[rows])

        _tune(self.mixture, guess, z)
        blended = self._blend(outputs, shares)
        self.limits = torch.stack(blended.aminmax(dim=0))
        return blended

    def calibrate(self, z: Tensor, data: Tensor, outputs: Tensor) -> Summary:
        """Rescale the guesses and their errors to fit `outputs` made for unseen simulations.

        A guess that is only noise becomes so wide that it leaves the prior.
        """
        _tune(self.correction, lambda rows: self._summarize(data[rows], outputs[rows]), z)
        return self._summarize(data, outputs)

    def forward(self, data: Tensor) -> Summary:
        inputs = self.inputs(data)
        outputs = [each(inputs, self.regress) for each in self.adapters] or [self.regress(inputs)]
        return self._summarize(data, torch.stack(outputs).mean(0))

    def regress(self, inputs: Tensor) -> Tensor:
        outputs = torch.stack([network(inputs) for network in self.networks]).mean(0)
        if not self.kernel:
            return outputs
        # Beyond what they gave for unseen simulations, nothing has checked how sure they are.
        return self._blend(outputs, self.kernel(inputs)).clamp(*self.limits)

    def _blend(self, outputs: Tensor, shares: Tensor) -> Tensor:
        """The kernel gives a posterior's mean. A wide or cut likelihood peaks further out."""
        (mean, log_scale), shares = outputs.chunk(2, -1), shares.clamp(-0.6, 0.6)
        own, linear, if_wide, if_cut, shift, trust = self.mixture
        gain = 0.5 + linear + if_wide * (2 * log_scale).sigmoid() + if_cut * 4 * shares**2
        # Leaving simulations out pushes their predictions the other way, which is no gain.
        mean = (0.5 + own).clamp(min=0) * mean + gain.clamp(min=0) * shares / _FIRST_SCALE
        return torch.cat([mean, shift + (1 + trust) * log_scale], -1)

    def context(self, data: Tensor, outputs: Tensor) -> Tensor:
        return torch.cat([outputs, data[..., :1].log()], -1)

    def _summarize(self, data: Tensor, outputs: Tensor) -> Summary:
        (mean, log_scale), (slope, shift, trust) = outputs.chunk(2, -1), self.correction
        context = self.context_whitening(self.context(data, outputs))
        return Summary.of((1 + slope) * mean, shift + (1 + trust) * log_scale, context)


def _tune(numbers: Tensor, guess: Callable[[Tensor], Summary], z: Tensor) -> None:
    """Change `numbers` in place, to lower the cost of z under the `guess` for some rows."""
    some = torch.randperm(len(z))[:_CALIBRATION_ROWS]
    optimizer = torch.optim.Adam([numbers.requires_grad_(True)], 0.05)
    for _ in range(150):
        optimizer.zero_grad()
        guess(some).cost(z[some]).mean().backward()
        optimizer.step()
    numbers.requires_grad_(False)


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


class _Adapter(nn.Module):
    """A shift and a gain for each input and output of networks that were trained on other mocks."""

    def __init__(self, inputs: int, parameters: int) -> None:
        super().__init__()
        self.before, self.after = (
            nn.Parameter(torch.zeros(2, n)) for n in (inputs, 2 * parameters)
        )

    def forward(self, inputs: Tensor, regress: Callable[[Tensor], Tensor]) -> Tensor:
        outputs = regress(self.before[0] + (1 + self.before[1]) * inputs)
        return self.after[0] + (1 + self.after[1]) * outputs

    def loss(self, z: Tensor, inputs: Tensor, regress: Callable[[Tensor], Tensor]) -> Tensor:
        mean, log_scale = self(inputs, regress).chunk(2, -1)
        size = self.before.square().sum() + self.after[1].square().sum()
        return Summary.of(mean, log_scale, inputs).cost(z).sum(-1) + _STIFFNESS * size
