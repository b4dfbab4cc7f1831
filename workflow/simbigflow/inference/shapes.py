"""A vector of any length as an amplitude and a few numbers for its shape."""

import torch
from torch import Tensor, nn

__all__ = ["Levelling", "Shape", "level_of"]

_ROUNDS = 3
_LEAST_AXES, _NUMBERS_PER_AXIS = 4, 60**2
_MAX_ROWS = 6000
_POWER_UNIT = 1e4  # (Mpc/h)^3
_WORST_SLOPE = 0.2  # the median error beyond which a slope does not follow from P0
_TINY = 1e-30


def level_of(monopole: Tensor) -> Tensor:
    """The mean over the last third of the bins."""
    return monopole[..., 2 * monopole.shape[-1] // 3 :].mean(-1, keepdim=True)


class Levelling(nn.Module):
    """A vector as it would be with the A_shot that brings the level of P0 to zero.

    That is the same whatever A_shot was, so the networks need not learn to remove it. It holds
    where the vector's slope with A_shot is linear in P0 and 1 / nbar, as for B0 and skew spectra.
    """

    matrix: Tensor

    def __init__(self, size: int, bins: int) -> None:
        super().__init__()
        self.register_buffer("matrix", torch.zeros(bins + 2, size))

    def fit(self, slopes: Tensor, p0: Tensor, nbar: Tensor) -> None:
        """Unless the `slopes` are of that kind, the vector is left as it is."""
        inputs = self._inputs(p0, nbar).double()
        weights = inputs.square().mean(1, keepdim=True).rsqrt()
        inputs, slopes = inputs * weights, slopes.double() * weights
        ridge = 1e-4 * torch.eye(inputs.shape[1], device=inputs.device)
        matrix = torch.linalg.solve(inputs.T @ inputs + ridge, inputs.T @ slopes)
        errors = (inputs @ matrix - slopes).norm(dim=1) / (slopes.norm(dim=1) + _TINY)
        if errors.median() < _WORST_SLOPE:
            self.matrix = matrix.float()

    def forward(self, values: Tensor, p0: Tensor, nbar: Tensor) -> Tensor:
        level = level_of(p0)
        return values - level * (self._inputs(p0 - level / 2, nbar) @ self.matrix)

    @staticmethod
    def _inputs(p0: Tensor, nbar: Tensor) -> Tensor:
        return torch.cat([p0, 1 / nbar, torch.full_like(nbar, _POWER_UNIT)], -1)


class Shape(nn.Module):
    """Scores along the axes on which the mocks differ most, in units of each entry's noise.

    The entries are summed before anything is made of them, since each alone may be mostly noise.
    The features are the log of the scores' length, their direction, and the amount of a `free`
    term, which the scores are blind to. No parameter is used, so none can leak into them.
    """

    axes: Tensor
    free: Tensor

    def __init__(self, size: int, rows: int, most: int) -> None:
        """The more entries and `rows`, the more axes rise above the noise."""
        super().__init__()
        axes = min(size, most, max(_LEAST_AXES, round((size * rows / _NUMBERS_PER_AXIS) ** 0.5)))
        self.register_buffer("axes", torch.zeros(size, axes))
        self.register_buffer("free", torch.zeros(size))
        self.labels = [""] * (axes + 2)

    def fit(self, values: Tensor, term: Tensor | None = None) -> None:
        """`term` is the vector's slope with a nuisance parameter of its own."""
        values = values[torch.randperm(len(values))[:_MAX_ROWS]].double()
        noise = (values - values.median(0).values).abs().median(0).values
        noise = torch.where(noise > 0, noise, values.abs().amax(0) + 1)
        term = torch.zeros_like(noise) if term is None else term.double()
        for turn in range(_ROUNDS + 1):
            free = term / noise**2 / ((term / noise).square().sum() + _TINY)
            scaled = (values - (values @ free)[:, None] * term) / noise
            # Every mock counts alike, however noisy it is.
            scaled = scaled / (scaled.norm(dim=1, keepdim=True) + _TINY)
            count = min(self.axes.shape[1], len(values))
            axes = torch.svd_lowrank(scaled, min(count + 20, *scaled.shape), niter=6)[2][:, :count]
            # The rest is noise. More axes than this would swallow a short vector's best entries.
            signal = axes[:, : min(1 + len(noise) // 200, 4, count // 3)]
            if turn < _ROUNDS:
                rest = (scaled - scaled @ signal @ signal.T).std(0)
                noise = noise * ((rest + _TINY) / (rest.mean() + _TINY)).clamp(0.1, 10)
        axes = axes / noise[:, None]
        self.axes[:, :count] = axes - free[:, None] * (term @ axes)
        self.free = (free / ((values @ free).abs().median() + _TINY)).float()

    def forward(self, values: Tensor) -> Tensor:
        scores = values @ self.axes
        length = scores.norm(dim=-1, keepdim=True) + 1e-6
        return torch.cat(
            [length.log(), scores / length, (values @ self.free).asinh()[..., None]], -1
        )
