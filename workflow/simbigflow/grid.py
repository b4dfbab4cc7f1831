"""Points sorted into the cells of a periodic grid, for finding neighbours."""

from typing import NamedTuple

import numpy as np

from simbigflow.compiled import kernel

__all__ = ["Grid", "cells_near", "sort_into_cells", "squared_gap"]


class Grid(NamedTuple):
    """Cell c holds the rows starts[c]:starts[c + 1] of `position`, which were `order` before."""

    position: np.ndarray
    order: np.ndarray
    starts: np.ndarray
    cells: int
    box: float


def sort_into_cells(position: np.ndarray, box: float, cells: int) -> Grid:
    """`position` is N x 3, within one period of side `box`, and there are `cells` a side."""
    place = np.floor(position * (cells / box)).astype(np.int64) % cells
    cell = (place[:, 0] * cells + place[:, 1]) * cells + place[:, 2]
    order = np.argsort(cell)
    starts = np.append(0, np.cumsum(np.bincount(cell, minlength=cells**3)))
    return Grid(position.take(order, axis=0), order, starts, cells, float(box))


@kernel(inline="always")
def cells_near(grid: Grid, point: int, radius: float, found: np.ndarray) -> int:
    """Put the cells within `radius` of a point into `found`, and return their number."""
    cells, scale, count = grid.cells, grid.cells / grid.box, 0
    x, y, z = grid.position[point, 0], grid.position[point, 1], grid.position[point, 2]
    i0, j0, k0 = (x - radius) * scale // 1, (y - radius) * scale // 1, (z - radius) * scale // 1
    for i in range(int(i0), int(min((x + radius) * scale // 1 + 1, i0 + cells))):
        for j in range(int(j0), int(min((y + radius) * scale // 1 + 1, j0 + cells))):
            line = (i % cells * cells + j % cells) * cells
            for k in range(int(k0), int(min((z + radius) * scale // 1 + 1, k0 + cells))):
                found[count] = line + (k if 0 <= k < cells else k % cells)
                count += 1
    return count


@kernel(inline="always")
def squared_gap(grid: Grid, first: int, second: int) -> float:
    square = 0.0
    for axis in range(3):
        gap = abs(grid.position[first, axis] - grid.position[second, axis])
        square += min(gap, grid.box - gap) ** 2
    return square
