"""Friends-of-friends groups (Davis et al. 1985) of particles in a periodic box."""

from typing import NamedTuple

import numpy as np

from simbigflow.compiled import kernel

__all__ = ["Groups", "find_groups"]

_FEW = 48  # an insertion sort is quicker up to so many


class Groups(NamedTuple):
    """Each group's number of particles, and their mean position and velocity (N x 3)."""

    particles: np.ndarray
    position: np.ndarray
    velocity: np.ndarray


def find_groups(
    position: np.ndarray, velocity: np.ndarray, box_size: float, link: float, least: int
) -> Groups:
    """Those of at least `least` particles, largest first. Particles nearer than `link` are friends.

    `position` and `velocity` are 3 x N, and `position` lies from 0 to `box_size`. No group may be
    wider than half the box.
    """
    side = min(int(box_size / link), int(np.sqrt(position.shape[1])) + 3)
    starts, order, points = _sort_into_columns(position, box_size, side)
    root = _link(points, starts, side, np.float32(box_size), np.float32(link))
    counts, sums = _sum_groups(root, least, points, order, velocity, box_size)
    largest = np.argsort(-counts, kind="stable")
    means = sums[largest] / counts[largest, None]
    centre, motion = (means[:, :3] % box_size).astype(np.float32), means[:, 3:].astype(np.float32)
    return Groups(counts[largest], centre, motion)


@kernel(inline="always")
def _column(position: np.ndarray, particle: int, scale: float, side: int) -> int:
    x, y = position[0, particle] * scale, position[1, particle] * scale
    return min(int(x), side - 1) * side + min(int(y), side - 1)


@kernel
def _sort_into_columns(
    position: np.ndarray, box_size: float, side: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """side^2 columns along z, each sorted by z: their starts, particles and points (N x 3)."""
    count, scale = position.shape[1], side / box_size
    starts = np.zeros(side**2 + 1, np.int64)
    for particle in range(count):
        starts[_column(position, particle, scale, side) + 1] += 1
    starts = np.cumsum(starts)
    free, order = starts.copy(), np.empty(count, np.uint32)
    points = np.empty((count, 3), np.float32)
    for particle in range(count):
        column = _column(position, particle, scale, side)
        row = free[column]
        free[column] += 1
        order[row] = particle
        for axis in range(3):
            points[row, axis] = position[axis, particle]

    for column in range(side**2):
        first, end = starts[column], starts[column + 1]
        if end - first > _FEW:
            rising = first + np.argsort(points[first:end, 2])
            order[first:end], points[first:end] = order[rising], points[rising]
            continue
        for row in range(first + 1, end):
            particle, x, y, z = order[row], points[row, 0], points[row, 1], points[row, 2]
            to = row
            while to > first and points[to - 1, 2] > z:
                order[to] = order[to - 1]
                for axis in range(3):
                    points[to, axis] = points[to - 1, axis]
                to -= 1
            order[to], points[to, 0], points[to, 1], points[to, 2] = particle, x, y, z
    return starts, order, points


@kernel(inline="always")
def _root(parent: np.ndarray, row: int) -> int:
    while parent[row] != row:
        parent[row] = parent[parent[row]]
        row = int(parent[row])
    return row


@kernel
def _link(
    points: np.ndarray, starts: np.ndarray, side: int, box: np.float32, link: np.float32
) -> np.ndarray:
    """For each row, the first row of its group."""
    parent = np.arange(len(points), dtype=np.uint32)
    for column in range(side**2):
        first, end = starts[column], starts[column + 1]
        for step_x, step_y in ((0, 0), (0, 1), (1, -1), (1, 0), (1, 1)):
            i, j = column // side + step_x, column % side + step_y
            other = i % side * side + j % side
            low, high = starts[other], starts[other + 1]
            if first == end or low == high:
                continue
            shift_x, shift_y = box * np.float32(i // side), box * np.float32(j // side)
            for period in (0, -1, 1):
                shift_z = box * np.float32(period)
                if (
                    points[low, 2] + shift_z - link > points[end - 1, 2]
                    or points[high - 1, 2] + shift_z + link < points[first, 2]
                ):
                    continue
                # Both columns rise in z, so the window of possible friends only moves on.
                window = low
                for row in range(first, end):
                    x, y = points[row, 0] - shift_x, points[row, 1] - shift_y
                    z = points[row, 2] - shift_z
                    if other == column and period == 0:
                        window = row + 1
                    while window < high and points[window, 2] < z - link:
                        window += 1
                    for near in range(window, high):
                        dz = points[near, 2] - z
                        if dz > link:
                            break
                        dx, dy = points[near, 0] - x, points[near, 1] - y
                        if dx * dx + dy * dy + dz * dz < link * link and (
                            parent[near] != parent[row]
                        ):
                            ours, theirs = _root(parent, row), _root(parent, near)
                            parent[max(ours, theirs)] = min(ours, theirs)
    for row in range(len(parent)):
        parent[row] = parent[parent[row]]
    return parent


@kernel
def _sum_groups(
    root: np.ndarray,
    least: int,
    points: np.ndarray,
    order: np.ndarray,
    velocity: np.ndarray,
    box_size: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Of each large group: its count, and the sums of its positions and velocities."""
    number = np.zeros(len(root), np.int32)
    for row in range(len(root)):
        number[root[row]] += 1
    counts = number[number >= least]
    found = 0
    sums = np.zeros((len(counts), 6))
    for row in range(len(root)):
        first = root[row]
        if first == row:  # its count gives way to the group's number
            if number[row] >= least:
                number[row] = found
                found += 1
            else:
                number[row] = -1
        group = number[first]
        if group >= 0:
            for axis in range(3):
                periods = np.rint((points[row, axis] - points[first, axis]) / box_size)
                sums[group, axis] += points[row, axis] - box_size * periods
                sums[group, 3 + axis] += velocity[axis, order[row]]
    return counts, sums
