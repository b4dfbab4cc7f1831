"""The fixed step from a data vector to numbers of order one, for the default recipe."""

import numpy as np
import torch
from torch import Tensor, nn

from simbigflow.inference.table import Layout

__all__ = ["OVERALL", "Features", "Whitening"]

OVERALL = 3  # the leading features, which describe a catalog as a whole
_POWER_UNIT = 5e3  # (Mpc/h)^3
# A band at k is max(floor, share x k) wide. P0 keeps the BAO, and the noisier multipoles do not.
_BANDS = {"p0": (0.01, 0.1), "p2": (0.02, 0.25), "p4": (0.04, 0.5)}


class Features(nn.Module):
    """log nbar, the log amplitude and the level of P0, then the spectra's shapes in bands.

    P0's level, its mean over the last third of the bins, is taken out first, so that A_shot
    moves that one feature only and the sign of P0 does not matter. The amplitude is the root
    mean square of what remains of k P0, and the shapes are asinh(k P_ell / amplitude).
    """

    bands: Tensor

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.layout = layout
        blocks = [_band_means(np.array(k), *_BANDS[name]) for name, k in layout.scales.items()]
        self.register_buffer("bands", torch.block_diag(*blocks).float())
        self._monopole_bands = blocks[0].shape[1]
        self.size = OVERALL + self.bands.shape[1]

    def forward(self, data: Tensor) -> Tensor:
        spectra = {name: data[..., self.layout.entries(name)] for name in self.layout.scales}
        level = spectra["p0"][..., 2 * spectra["p0"].shape[-1] // 3 :].mean(-1, keepdim=True)
        spectra["p0"] = spectra["p0"] - level
        bands = torch.cat(list(spectra.values()), -1) @ self.bands
        monopole = bands[..., : self._monopole_bands]
        amplitude = (monopole.square().mean(-1, keepdim=True) + 1).sqrt()
        overall = [data[..., :1].log(), amplitude.log(), torch.asinh(level / _POWER_UNIT)]
        return torch.cat([*overall, torch.asinh(bands / amplitude)], -1)


class Whitening(nn.Module):
    """Zero mean and unit variance, by the training set's moments."""

    mean: Tensor
    scale: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("scale", torch.ones(size))

    def fit(self, values: Tensor) -> None:
        spread = values.std(0)
        self.mean = values.mean(0)
        self.scale = torch.where(spread > 1e-5 * self.mean.abs(), spread, 1.0)

    def forward(self, values: Tensor) -> Tensor:
        return (values - self.mean) / self.scale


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
