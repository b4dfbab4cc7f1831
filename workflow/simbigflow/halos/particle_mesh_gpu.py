"""The force of `particle_mesh` on a GPU. Its sums have no fixed order, so runs differ slightly."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import torch
from torch import Tensor

__all__ = ["DeviceForce"]

_AT_ONCE = 2**24  # particles


class DeviceForce:
    """For equal masses on a mesh of `size`^3 cells. `green` is from `greens_function`."""

    def __init__(self, size: int, green: np.ndarray, device: str) -> None:
        self._size, self._green = size, torch.tensor(green, dtype=torch.float32, device=device)
        self._squares = torch.fft.fftfreq(size, 1 / size, device=device).round().long() ** 2

    def upload(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).to(self._green.device)

    def __call__(self, place: Tensor) -> Tensor:
        size, half = self._size, self._size // 2
        field = place.new_zeros(size**3)
        for part in place.split(_AT_ONCE, 1):
            for node, share in self._corners(part):
                field.index_add_(0, node, share)
        modes = torch.fft.rfftn(field.view(size, size, size))
        del field
        in_plane = self._squares[:, None] + self._squares[: half + 1]
        for plane, square in zip(modes, self._squares, strict=True):
            plane *= self._green[in_plane + square]
        modes[half] = modes[:, half] = modes[:, :, half] = 0
        potential = torch.fft.irfftn(modes, (size,) * 3)
        del modes

        pull = torch.zeros_like(place)
        for axis in range(3):
            slope = potential.roll(-1, axis).sub_(potential.roll(1, axis)).ravel()
            for part, out in zip(place.split(_AT_ONCE, 1), pull[axis].split(_AT_ONCE), strict=True):
                for node, share in self._corners(part):
                    out.addcmul_(slope[node], share)
        return pull.mul_(size**3 / place.shape[1] / 2)

    def _corners(self, place: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        """The eight nodes round each point, with their cloud-in-cell shares."""
        low, size = place.floor(), self._size
        along = [
            [(node % size * stride, 1 - rest), ((node + 1) % size * stride, rest)]
            for node, rest, stride in zip(low.long(), place - low, (size**2, size, 1), strict=True)
        ]
        for (i, x), (j, y) in product(*along[:2]):
            line, share = i + j, x * y
            yield from ((line + k, share * z) for k, z in along[2])
