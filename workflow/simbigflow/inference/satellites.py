"""The share of satellites as a function of the parameters, learned from the mocks' own shares."""

import math

import torch
from torch import Tensor, nn
from torch.special import ndtr

from simbigflow.inference.descent import descend
from simbigflow.inference.recipes import Schedule

__all__ = ["SatelliteShare"]

_STEPS, _BATCH = 1500, 128


class SatelliteShare(nn.Module):
    """It takes the parameters' Gaussian image. Being learned, it serves any HOD."""

    def __init__(self, parameters: int) -> None:
        super().__init__()
        self.network = nn.Sequential(
            nn.Linear(parameters, 48), nn.SiLU(), nn.Linear(48, 48), nn.SiLU(), nn.Linear(48, 1)
        )

    def forward(self, z: Tensor) -> Tensor:
        return self.network(4 * ndtr(z) - 2)[..., 0].sigmoid()

    def fit(self, z: Tensor, share: Tensor, max_epochs: int | None) -> None:
        """Errors count in the square root, so that small shares are learned too."""

        def loss(target: Tensor, inputs: Tensor) -> Tensor:
            return 100 * ((self(inputs) + 1e-4).sqrt() - (target + 1e-4).sqrt()).square()

        epochs = math.ceil(_STEPS / math.ceil(len(z) / _BATCH))
        schedule = Schedule(2e-2, _BATCH, min(epochs, max_epochs or epochs), decay=0.3)
        every_row = torch.ones(len(z), dtype=torch.bool)
        descend(self, loss, (share, z), every_row, None, schedule, "satellites")
