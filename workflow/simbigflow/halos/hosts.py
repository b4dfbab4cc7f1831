"""Tell hosts from subhalos where the halo finder has not."""

import numpy as np

from simbigflow.compiled import kernel
from simbigflow.grid import Grid, cells_near, sort_into_cells, squared_gap

__all__ = ["is_host"]


def is_host(position: np.ndarray, radius: np.ndarray, box_size: float) -> np.ndarray:
    """False for a halo whose centre lies within the radius of a larger one, in a periodic box."""
    grid = sort_into_cells(position, box_size, max(1, int(np.cbrt(len(radius)))))
    host = np.empty(len(radius), dtype=bool)
    host[grid.order] = _mark(grid, radius[grid.order])
    return host


@kernel
def _mark(grid: Grid, radius: np.ndarray) -> np.ndarray:
    host, near = np.ones(len(radius), dtype=np.bool_), np.empty_like(grid.starts)
    for halo in range(len(radius)):
        for cell in near[: cells_near(grid, halo, radius[halo], near)]:
            for other in range(grid.starts[cell], grid.starts[cell + 1]):
                if (
                    radius[other] < radius[halo]
                    and squared_gap(grid, halo, other) < radius[halo] ** 2
                ):
                    host[other] = False
    return host
