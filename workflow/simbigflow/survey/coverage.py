"""A survey's footprint and completeness, traced from its randoms without their noise.

The footprint is all of the sky but the blocks of 3 x 3 pixels without a random. A block should
hold 13.5, so chance empties about one in 700,000. The completeness is the randoms' density on that
footprint, of which only the variations beyond Poisson noise are kept.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from ducc0.healpix import Healpix_Base
from tqdm import tqdm

from simbigflow.errors import InputError
from simbigflow.survey.area import effective_area
from simbigflow.survey.catalog import Catalog
from simbigflow.survey.filling import thinned
from simbigflow.survey.pixels import PixelMap
from simbigflow.survey.radial import radial_selection
from simbigflow.survey.sky import Cuts, directions

__all__ = ["MIN_DENSITY", "Traced", "trace"]

MIN_DENSITY = 150.0  # randoms a square degree, for which pixels are 0.1 degrees wide
_PER_PIXEL = 1.5
_MAX_NSIDE = 4096  # pixels of 0.86 arcminutes
_PIXELS_PER_CELL = 4  # at least, along a side of the completeness's smallest cells
_FALSE_STEPS = 1e-5  # the chance that noise passes for a step between a cell's quarters
_CLIPPED = 0.002  # the share of the randoms that lie above a completeness of 1
_AREA_RANDOMS = 3_000_000
_CHUNK = 1 << 20


@dataclass(frozen=True)
class Traced:
    """What `count` randoms say of a survey, beside its maps.

    Holes from `hole` degrees wide are in the footprint. `completeness` is the mean at the randoms
    themselves, where the smaller holes do not dilute it. `selection` is `radial_selection`'s.
    """

    count: int
    hole: float
    completeness: float
    selection: list[float]


def trace(
    randoms: Catalog, cuts: Cuts, min_density: float = MIN_DENSITY
) -> tuple[PixelMap, PixelMap, Traced]:
    """The footprint, of 0 and 1, and the completeness on it."""
    area = effective_area(thinned(randoms, _AREA_RANDOMS), _AREA_RANDOMS)
    if (density := len(randoms) / area * np.radians(1) ** 2) < min_density:
        raise InputError(
            f"survey.randoms: too sparse to trace the footprint: {density:.0f} a square degree lie "
            f"inside the cuts, and {min_density:.0f} are the least. Name more files, or use masks"
        )
    nside = int(np.clip(np.sqrt(len(randoms) / _PER_PIXEL * np.pi / 3 / area), 16, _MAX_NSIDE))
    fine = Healpix_Base(nside, "RING")
    pixels = np.empty(len(randoms), np.int32)
    for rows in _chunks(len(pixels), "pixels"):
        ra, dec = randoms.ra[rows].astype(float), randoms.dec[rows].astype(float)
        pixels[rows] = fine.vec2pix(directions(ra, dec).T)
    covered = _covered(fine, pixels)

    coarse = Healpix_Base(2 ** ((nside // _PIXELS_PER_CELL).bit_length() - 1), "NEST")
    of_randoms, of_covered = (_cells(fine, coarse, each) for each in (pixels, covered))
    areas = np.bincount(of_covered) * fine.pix_area()
    cells = np.flatnonzero(areas)
    totals = [np.bincount(of_randoms, randoms.weight**n, len(areas))[cells] for n in (1, 2)]
    smooth = _without_noise(cells, np.array([areas[cells], *totals]), coarse.order())

    # Close pairs give the density between the holes, however small these are.
    local = totals[0].sum() / area
    top = max(local, _top(smooth, areas[cells]))
    # A cell that the footprint only grazes takes the value of the one before it.
    completeness = PixelMap.of_runs(
        coarse.nside(), "NEST", np.append(0, cells[1:]), np.minimum(smooth / top, 1)
    )
    footprint = PixelMap.of_pixels(nside, "RING", covered, np.ones(len(covered), np.float32))
    hole = 3 * float(np.degrees(np.sqrt(fine.pix_area())))
    selection = radial_selection(randoms, cuts).tolist()
    return footprint, completeness, Traced(len(randoms), hole, float(local / top), selection)


def _top(density: np.ndarray, area: np.ndarray) -> float:
    """The density that counts as complete. The very highest would be a few cells' noise."""
    from scipy.optimize import brentq

    allowed = _CLIPPED * (density @ area)
    return brentq(lambda top: np.maximum(density - top, 0) @ area - allowed, 0, density.max())


def _chunks(length: int, what: str) -> Iterator[slice]:
    for start in tqdm(range(0, length, _CHUNK), what, leave=False, delay=2):
        yield slice(start, start + _CHUNK)


def _covered(base: Healpix_Base, pixels: np.ndarray) -> np.ndarray:
    """The pixels that are in no empty block, in order."""
    # A missing neighbour is numbered -1, which is the spare entry at the end.
    occupied, near = np.zeros(base.npix() + 1, bool), np.zeros(base.npix() + 1, bool)
    occupied[pixels] = True
    filled = np.flatnonzero(occupied)
    for rows in _chunks(len(filled), "footprint"):
        near[base.neighbors(filled[rows])] = True
    near[filled] = near[-1] = True
    doubtful = np.flatnonzero(near[:-1])
    doubtful = doubtful[~occupied[doubtful]]
    for rows in _chunks(len(doubtful), "holes"):
        occupied[doubtful[rows]] = near[base.neighbors(doubtful[rows])].all(axis=1)
    return np.flatnonzero(occupied)


def _cells(fine: Healpix_Base, coarse: Healpix_Base, pixels: np.ndarray) -> np.ndarray:
    """The cell that holds each pixel's centre."""
    parts = [coarse.vec2pix(fine.pix2vec(pixels[rows])) for rows in _chunks(len(pixels), "cells")]
    return np.concatenate(parts)


def _without_noise(cells: np.ndarray, sums: np.ndarray, order: int) -> np.ndarray:
    """The density in nested `cells` of this order, from their sums of area, weight and weight^2.

    It is that of each cell's parent, times the part of the cell's own contrast that is real. Where
    the quarters of a parent plainly differ, that is all of it. For the rest, it is the one share
    that leaves the randoms with Poisson's scatter about the result, as they have about the truth.
    """
    from scipy.special import chdtri

    parents, parent = np.unique(cells // (4 if order else 12), return_inverse=True)
    above = np.array([np.bincount(parent, row) for row in sums])
    (area, weight, _), (parent_area, parent_weight, parent_squares) = sums, np.maximum(above, 1e-30)
    density = parent_weight / parent_area
    expected = area * density[parent]
    chi_square = np.bincount(parent, (weight - expected) ** 2 / expected)
    chi_square *= parent_weight / parent_squares
    freedom = np.bincount(parent) - 1
    is_plain = chi_square > chdtri(np.arange(1, 13), _FALSE_STEPS)[freedom - 1]

    count, share = max(freedom[~is_plain].sum(), 1), 0.0
    if (scatter := chi_square[~is_plain].sum() / count) > 1 + 4 * np.sqrt(2 / count):
        share = 1 - scatter**-0.5
    inherited = _without_noise(parents, above, order - 1) if order else density
    return inherited[parent] * (1 + np.where(is_plain, 1, share)[parent] * (weight / expected - 1))
