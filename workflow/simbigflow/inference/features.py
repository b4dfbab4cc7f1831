"""The step from a data vector to a few numbers, for the default recipe and the guard."""

from collections.abc import Mapping
from itertools import pairwise, starmap

import numpy as np
import torch
from torch import Tensor, nn

from simbigflow.inference.shapes import Levelling, Shape, level_of
from simbigflow.statistics.nuisance import SHOT_NOISE
from simbigflow.table import Layout

__all__ = ["Features", "Whitening"]

_LEVEL_UNIT = 5e3  # of P0, (Mpc/h)^3
_BAND_UNIT = 300.0  # of k P, (Mpc/h)^2; a CMASS-like monopole is well into asinh's log regime
_COMPONENTS = 10


class Features(nn.Module):
    """log nbar, then a few numbers for each vector: `parts` says which are whose.

    A vector without `bands` gives its `Shape` on at most so many `axes`, as a table of `rows`
    allows. With no axes, it gives ten principal components.
    """

    def __init__(
        self, layout: Layout, bands: dict[str, list[float]], axes: int = 0, rows: int = 0
    ) -> None:
        super().__init__()
        self.layout = layout
        self.reducers: dict[str, _Bands | _Components | Shape] = {}
        self.levellings: dict[str, Levelling] = {}
        for name, k in layout.scales.items():
            if name in bands:
                self.reducers[name] = _Bands(np.array(k), bands[name], levelled=name == "p0")
            else:
                self.reducers[name] = Shape(len(k), rows, axes) if axes else _Components(len(k))
                if axes and "p0" in layout.scales:
                    self.levellings[name] = Levelling(len(k), len(layout.scales["p0"]))
        self.stored_levellings = nn.ModuleList(self.levellings.values())
        self.stored = nn.ModuleList(self.reducers.values())
        ends = np.cumsum([0, 1, *(len(each.labels) for each in self.reducers.values())]).tolist()
        self.parts = dict(
            zip(["nbar", *self.reducers], starmap(slice, pairwise(ends)), strict=True)
        )
        self.size = ends[-1]

    def fit(self, data: Tensor, slopes: Mapping[str, Mapping[str, Tensor]] | None = None) -> None:
        """`slopes` are those that the table has, by vector and then by nuisance parameter."""
        for name, reducer in self.reducers.items():
            own = dict((slopes or {}).get(name, {}))
            if (slope := own.pop(SHOT_NOISE.name, None)) is not None and name in self.levellings:
                self.levellings[name].fit(slope, *self._noise_of(data))
            if isinstance(reducer, Shape):
                term = next((each.mean(0) for each in own.values() if each.any()), None)
                reducer.fit(self._vector(name, data), term)
            elif isinstance(reducer, _Components):
                reducer.fit(self._vector(name, data))

    def forward(self, data: Tensor) -> Tensor:
        parts = [each(self._vector(name, data)) for name, each in self.reducers.items()]
        return torch.cat([data[..., :1].log(), *parts], -1)

    def _vector(self, name: str, data: Tensor) -> Tensor:
        values, levelling = data[..., self.layout.entries(name)], self.levellings.get(name)
        return levelling(values, *self._noise_of(data)) if levelling else values

    def _noise_of(self, data: Tensor) -> tuple[Tensor, Tensor]:
        return data[..., self.layout.entries("p0")], data[..., :1]

    def roughness(self, data: Tensor) -> Tensor:
        """For each vector, the log of the scatter that its features leave out."""
        reducers = {n: each for n, each in self.reducers.items() if not isinstance(each, Shape)}
        parts = [each.roughness(self._vector(name, data)) for name, each in reducers.items()]
        return torch.stack(parts, -1)


class _Bands(nn.Module):
    """asinh of k P_ell in broad bands. asinh acts as a logarithm that also takes negative power.

    If `levelled`, the mean over the last third of the bins is taken out and comes first, so that
    A_shot moves that one feature only.
    """

    means: Tensor

    def __init__(self, k: np.ndarray, widths: list[float], levelled: bool) -> None:
        super().__init__()
        self.register_buffer("means", _band_means(k, *widths).float() / _BAND_UNIT)
        self._levelled = levelled
        ranges = [k[column.numpy() > 0] for column in self.means.T]
        self.labels = [" in its level at high k"] * levelled
        self.labels += [f" at k = {band[0]:.3f} to {band[-1]:.3f}" for band in ranges]

    def forward(self, values: Tensor) -> Tensor:
        if not self._levelled:
            return (values @ self.means).asinh()
        level = level_of(values)
        return torch.cat([level / _LEVEL_UNIT, (values - level) @ self.means], -1).asinh()

    def roughness(self, values: Tensor) -> Tensor:
        """About a parabola in each run of ten bins, so that every scale counts alike."""
        logs = []
        for run in values.tensor_split(max(1, values.shape[-1] // 10), -1):
            powers = torch.linalg.vander(torch.linspace(-1, 1, run.shape[-1]), N=3)
            smooth = torch.linalg.qr(powers).Q
            logs.append(((run - run @ smooth @ smooth.T).square().mean(-1) + 1).log() / 2)
        return torch.stack(logs).mean(0)


class _Components(nn.Module):
    """The leading principal components of a vector of any length, after asinh of each entry."""

    unit: Tensor
    mean: Tensor
    axes: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.labels = [""] * min(size, _COMPONENTS)
        self.register_buffer("unit", torch.ones(size))
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("axes", torch.zeros(size, len(self.labels)))

    def fit(self, values: Tensor) -> None:
        self.unit = values.abs().median(0).values.clamp(min=1e-12)
        self.mean = (values / self.unit).asinh().mean(0)
        count = min(len(self.labels), len(values))
        extra = min(count + 10, *values.shape)
        self.axes[:, :count] = torch.svd_lowrank(self._centred(values), extra, niter=4)[2][
            :, :count
        ]

    def forward(self, values: Tensor) -> Tensor:
        return self._centred(values) @ self.axes

    def roughness(self, values: Tensor) -> Tensor:
        rest = self._centred(values) - self(values) @ self.axes.T
        return (rest.square().mean(-1) + 1e-6).log() / 2

    def _centred(self, values: Tensor) -> Tensor:
        return (values / self.unit).asinh() - self.mean


class Whitening(nn.Module):
    """Zero mean and unit variance, by the training set's moments."""

    mean: Tensor
    matrix: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("matrix", torch.eye(size))

    def fit(self, values: Tensor, floor: float | None = None) -> None:
        """With a `floor`, also decorrelate: apply (correlation + floor)^(-1/2)."""
        self.mean, spread = values.mean(0), values.std(0)
        self.matrix = torch.diag(1 / torch.where(spread > 1e-5 * self.mean.abs(), spread, 1.0))
        if floor is not None:
            variances, axes = torch.linalg.eigh(torch.cov(self(values).T))
            self.matrix = self.matrix @ (axes * (variances + floor).rsqrt()) @ axes.T

    def forward(self, values: Tensor) -> Tensor:
        return (values - self.mean) @ self.matrix


def _band_means(k: np.ndarray, floor: float, share: float) -> Tensor:
    """The (bins, bands) matrix that gives k P in each band, with bins weighted by their modes."""
    band, start = np.zeros(len(k), dtype=int), k[0]
    for i in range(1, len(k)):
        # The margin keeps rounding from deciding where a band of whole bins ends.
        is_new = k[i] - start > 0.9 * max(floor, share * start)
        band[i], start = band[i - 1] + is_new, k[i] if is_new else start
    weights = (band[:, None] == np.arange(band[-1] + 1)) * k[:, None] ** 2
    weights /= weights.sum(0)
    return torch.from_numpy(weights * (k @ weights))
