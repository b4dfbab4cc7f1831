"""Tell hosts from subhalos where the halo finder has not."""

import numba
import numpy as np

__all__ = ["is_host"]


def is_host(position: np.ndarray, radius: np.ndarray, box_size: float) -> np.ndarray:
    """False for a halo whose centre lies within the radius of a larger one, in a periodic box."""
    cells = max(1, int(np.cbrt(len(radius))))
    place = np.floor(position * (cells / box_size)).astype(np.int64) % cells
    cell = (place[:, 0] * cells + place[:, 1]) * cells + place[:, 2]
    order = np.argsort(cell)
    starts = np.append(0, np.cumsum(np.bincount(cell, minlength=cells**3)))
    host = np.empty(len(radius), dtype=bool)
    host[order] = _mark(position[order], radius[order], starts, cells, box_size)
    return host


@numba.njit(cache=True)
def _mark(
    position: np.ndarray, radius: np.ndarray, starts: np.ndarray, cells: int, box: float
) -> np.ndarray:
    def span(halo: int, axis: int) -> range:
        low = int(np.floor((position[halo, axis] - radius[halo]) * cells / box))
        high = int(np.floor((position[halo, axis] + radius[halo]) * cells / box))
        return range(low, min(high + 1, low + cells))

    host = np.ones(len(radius), dtype=np.bool_)
    for halo in range(len(radius)):
        for i in span(halo, 0):
            for j in span(halo, 1):
                for k in span(halo, 2):
                    cell = (i % cells * cells + j % cells) * cells + k % cells
                    for other in range(starts[cell], starts[cell + 1]):
                        if radius[other] >= radius[halo]:
                            continue
                        square = 0.0
                        for axis in range(3):
                            gap = abs(position[halo, axis] - position[other, axis])
                            square += min(gap, box - gap) ** 2
                        if square < radius[halo] ** 2:
                            host[other] = False
    return host
