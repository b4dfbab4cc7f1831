"""A made-up mask with the size and texture of BOSS CMASS South, for runs without the real one."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from simbigflow.seeds import Seeds
from simbigflow.store import PathLike
from simbigflow.survey.mangle import write_polygons
from simbigflow.survey.sky import Cuts, directions

__all__ = ["write_builtin_masks"]

_REGION = Cuts(ra=(-30, 33), dec=(-9, 36), z=(0, 1))
_SECTOR = 1.5  # degrees
# Holes for bright stars, plate centres and bad fields: how many, and their radii in degrees.
_HOLES = ((9000, 0.02, 0.08), (900, 0.026, 0.026), (700, 0.1, 0.4))


def write_builtin_masks(footprint: PathLike, veto: PathLike) -> None:
    """Write the footprint, in sectors with their own completeness, and its veto circles."""
    write_polygons(footprint, _sectors(Seeds(0).stream("footprint")))
    write_polygons(veto, _holes(Seeds(0).stream("veto")))


def _sectors(rng: np.random.Generator) -> Iterator[tuple[np.ndarray, float, float]]:
    for west, east in pairwise(np.radians(np.arange(_REGION.ra[0], _REGION.ra[1] + 1, _SECTOR))):
        northern_edge = 34.5 - 5 * ((np.degrees(west) - 3) / 30) ** 2
        heights = np.sin(np.radians(np.arange(_REGION.dec[0], northern_edge, _SECTOR)))
        for south, north in pairwise(heights):
            caps = [
                (-np.sin(west), np.cos(west), 0, 1),
                (np.sin(east), -np.cos(east), 0, 1),
                (0, 0, 1, 1 - south),
                (0, 0, 1, north - 1),
            ]
            completeness = max(1 - rng.exponential(0.015), 0.7)
            yield np.array(caps), completeness, (east - west) * (north - south)


def _holes(rng: np.random.Generator) -> Iterator[tuple[np.ndarray, float, float]]:
    for count, smallest, largest in _HOLES:
        cm = 1 - np.cos(np.radians(rng.uniform(smallest, largest, count)))
        for cap in np.column_stack([directions(*_REGION.scatter(count, rng)).T, cm]):
            yield cap[None], 1.0, 2 * np.pi * cap[3]
