"""The patches of the initial density field that collapse into halos.

As in the peak-patch picture (Bond & Myers 1996), halos are the highest points of the field
smoothed on their own scale, and larger ones take their matter first. Here the masses are given,
so the abundance is exact, and only the places are found.
"""

import numpy as np

from simbigflow.compiled import kernel

__all__ = ["Patches"]

MAX_REACH = 3.0
# The multiples of these two numbers fill the unit square evenly.
_GOLDEN, _PLASTIC = 0.6180339887, 0.7548776662


class Patches:
    """Shares out the cells of a periodic lattice among halos of `cells` cells, largest first."""

    def __init__(self, size: int, cells: np.ndarray) -> None:
        # Fractions of a cell are rounded up or down in turn, so that they are right on average.
        self.cells = np.maximum(cells + np.arange(len(cells)) * _PLASTIC % 1, 1).astype(np.int32)
        self.owner = np.full((size,) * 3, -1, dtype=np.int32)
        self.peak = np.empty(len(cells), dtype=np.int64)
        self._placed = 0
        radius = min(int(np.cbrt(MAX_REACH * self.cells.max() / 4)) + 2, (size - 1) // 2)
        offsets = np.indices((2 * radius + 1,) * 3).reshape(3, -1).T - radius
        # Equally distant cells come in a fixed but scrambled order, so that no side is preferred.
        scramble = np.arange(len(offsets)) * _GOLDEN % 1
        self._offsets = offsets[np.argsort((offsets**2).sum(axis=1) + scramble)]

    def place(self, height: np.ndarray, stop: int, reach: float) -> None:
        """Place the halos up to index `stop` at the highest free points of `height`.

        A halo may look through `reach` times its volume for cells that no other has taken.
        """
        stride = 61
        sample = np.sort(height.ravel()[::stride][self.owner.ravel()[::stride] < 0])
        ceiling, rank = np.float32(np.inf), 0
        batch = 1.2 * self.cells[self._placed : stop].sum() / stride
        while self._placed < stop:
            if ceiling == -np.inf:
                raise RuntimeError("the halos hold more matter than the box")
            rank += int(batch) + 1
            floor = sample[-rank] if rank < len(sample) else np.float32(-np.inf)
            candidates = _free_between(height.ravel(), self.owner.ravel(), floor, ceiling)
            self._placed = _claim(
                self.owner, self.peak, self.cells, min(reach, MAX_REACH), self._offsets,
                candidates[np.argsort(-height.ravel()[candidates])], self._placed, stop,
            )  # fmt: skip
            ceiling = floor


@kernel
def _free_between(
    height: np.ndarray, owner: np.ndarray, floor: np.float32, ceiling: np.float32
) -> np.ndarray:
    found = np.empty(len(height) + 1, dtype=np.uint32)
    count = np.uint32(0)
    for cell in range(len(height)):
        found[count] = cell
        count += np.uint32((height[cell] >= floor) & (height[cell] < ceiling) & (owner[cell] < 0))
    return found[:count]


@kernel
def _claim(
    owner: np.ndarray,
    peak: np.ndarray,
    cells: np.ndarray,
    reach: float,
    offsets: np.ndarray,
    candidates: np.ndarray,
    halo: int,
    stop: int,
) -> int:
    """Give each halo the free cells nearest to the next candidate that has enough of them."""
    size, flat = len(owner), owner.ravel()
    wrap = np.arange(2 * size) % size  # negative indices wrap by themselves
    members = np.empty(cells[halo] + 1, dtype=np.int64)
    for candidate in candidates:
        if halo == stop:
            break
        if flat[candidate] >= 0:
            continue
        x, y, z = candidate // size**2, candidate // size % size, candidate % size
        wanted, found = cells[halo], 0
        spare = int((reach - 1) * wanted + halo * _GOLDEN % 1)
        for step in range(len(offsets)):
            i, j, k = offsets[step, 0], offsets[step, 1], offsets[step, 2]
            cell = (wrap[x + i] * size + wrap[y + j]) * size + wrap[z + k]
            if flat[cell] < 0:
                members[found] = cell
                found += 1
            if found == wanted or step + 1 - found > spare:
                break
        if found == wanted:
            for member in range(wanted):
                flat[members[member]] = halo
            peak[halo] = candidate
            halo += 1
    return halo
