"""The fixed step from a data vector to numbers of order one, for the default recipe."""

import numpy as np
import torch
from torch import Tensor, nn

from simbigflow.inference.table import Layout

__all__ = ["Features", "Whitening"]

_LEVEL_UNIT = 5e3  # of P0, (Mpc/h)^3
_BAND_UNIT = 300.0  # of k P, (Mpc/h)^2; a CMASS-like monopole is well into asinh's log regime


class Features(nn.Module):
    """log nbar, asinh of P0's level, then asinh of k P_ell in broad bands.

    The level, P0's mean over the last third of the bins, is taken out of P0 first, so that A_shot
    moves that one feature only. asinh acts as a logarithm that also takes negative power.
    """

    bands: Tensor

    def __init__(self, layout: Layout, bands: dict[str, list[float]]) -> None:
        super().__init__()
        self.layout = layout
        blocks = [_band_means(np.array(k), *bands[name]) for name, k in layout.scales.items()]
        self.register_buffer("bands", torch.block_diag(*blocks).float() / _BAND_UNIT)
        self.size = 2 + self.bands.shape[1]

    def forward(self, data: Tensor) -> Tensor:
        spectra = {name: data[..., self.layout.entries(name)] for name in self.layout.scales}
        level = spectra["p0"][..., 2 * spectra["p0"].shape[-1] // 3 :].mean(-1, keepdim=True)
        spectra["p0"] = spectra["p0"] - level
        bands = torch.cat(list(spectra.values()), -1) @ self.bands
        return torch.cat([data[..., :1].log(), (level / _LEVEL_UNIT).asinh(), bands.asinh()], -1)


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
