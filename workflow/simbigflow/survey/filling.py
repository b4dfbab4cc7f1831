"""Do galaxies fill a survey as its randoms do, but for Poisson noise and clustering?

A region's count is taken as negative binomial. Its variance from clustering is measured on the
galaxies themselves, so mild damage in small spots all over the sky passes for structure.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from simbigflow.seeds import Seeds
from simbigflow.survey.catalog import Catalog
from simbigflow.survey.sky import western_edge

__all__ = ["Filling", "Region", "thinned"]

_SIGMAS = 7.0  # a search over 1e5 regions finds 4.5 by chance
_STEPS = 64  # of the grid, along each axis
_CLUSTERING_STEPS = 16
_MAX_POINTS = 400_000
# The least share of the survey that is judged. One rich cluster can crowd a small region.
_LEAST_EMPTY, _LEAST_BEYOND, _LEAST_CROWDED = 0.001, 0.005, 0.03
_SKY_FACTOR, _REDSHIFT_FACTOR = 1.15, 1.25  # smaller contrasts pass, however significant
_RADIAL_VARIANCE = 2.0  # over that of a patch of sky of equal volume
_MAX_HOLES = 0.03  # share of the survey
_GALAXIES_PER_HOLE, _HOLE_STEPS = 60, 40


@dataclass(frozen=True)
class Region:
    """`contrast` is galaxies over randoms, relative to the rest. It is infinite without randoms."""

    place: str
    share: float
    contrast: float

    def __str__(self) -> str:
        if self.contrast == np.inf:
            return f"{self.share:.1%} of the galaxies lie outside the randoms, {self.place}"
        found = (
            f"{self.contrast:.2f} times the density of the rest"
            if self.contrast
            else "no galaxies of weight above 0"
        )
        return f"{self.share:.1%} of the survey, {self.place}, has {found}"


def thinned(catalog: Catalog, most: int = _MAX_POINTS) -> Catalog:
    """The rows of weight above 0, or about `most` of them at random."""
    keep = catalog.weight > 0
    if (count := np.count_nonzero(keep)) > most:
        keep &= Seeds(0).stream("thinning").random(len(keep)) < most / count
    return catalog.select(keep)


class _Counts:
    """Points in order along each axis, with weights scaled so that sums have Poisson's variance."""

    def __init__(self, catalog: Catalog, west: float) -> None:
        axes = {"RA": (catalog.ra - west) % 360 + west, "Dec": catalog.dec, "z": catalog.z}
        orders = {axis: np.argsort(values) for axis, values in axes.items()}
        self.sorted = {axis: (axes[axis][order], order) for axis, order in orders.items()}
        weight = catalog.weight.astype(float)
        self.weight = weight * (weight.sum() / np.sum(weight**2))
        self.total = self.weight.sum()


class Filling:
    """Each search gives the worst region, or None if chance explains them all."""

    def __init__(self, galaxies: Catalog, randoms: Catalog) -> None:
        galaxies, randoms = thinned(galaxies), thinned(randoms)
        west = western_edge(randoms.ra)
        self._galaxies, self._randoms = _Counts(galaxies, west), _Counts(randoms, west)

    def on_sky(self) -> Region | None:
        """An empty strip, a patch that is too sparse or dense, or many holes."""
        return (
            self._strip("RA")
            or self._strip("Dec")
            or self._patch(self._grid("RA", "Dec"), _SKY_FACTOR, 1.0)
            or self._holes()
        )

    def redshift_gap(self) -> Region | None:
        return self._strip("z")

    def redshift_slice(self, factor: float = _REDSHIFT_FACTOR) -> Region | None:
        """A range of redshift whose density is off by more than `factor`."""
        return self._patch(self._grid("z"), factor, _RADIAL_VARIANCE)

    def _grid(self, *axes: str, steps: int = _STEPS) -> "_Grid":
        """Steps that hold equal numbers of randoms, and the sums of both sets in each cell."""
        shares = np.linspace(0, 1, steps + 1)
        edges = {axis: np.quantile(self._randoms.sorted[axis][0], shares) for axis in axes}
        sums = []
        for points in (self._galaxies, self._randoms):
            cell = np.zeros(len(points.weight), np.intp)
            for axis in axes:
                values, order = points.sorted[axis]
                starts = np.searchsorted(values, edges[axis][1:-1])
                lengths = np.diff(starts, prepend=0, append=len(values))
                cell[order] = cell[order] * steps + np.repeat(np.arange(steps), lengths)
            sums.append(np.bincount(cell, points.weight, steps ** len(axes)).reshape(steps, -1))
        return _Grid(edges, np.array(sums))

    @cached_property
    def _cell_variance(self) -> float:
        """Clustering's relative variance in a 256th of the survey.

        It comes from the median step between neighbours, which one damaged region hardly moves.
        """
        galaxies, randoms = self._grid("RA", "Dec", steps=_CLUSTERING_STEPS).sums
        expected = randoms * self._galaxies.total / self._randoms.total
        share = randoms / self._randoms.total * _CLUSTERING_STEPS**2
        contrast = np.where(share > 0.3, np.log((galaxies + 0.5) / (expected + 0.5)), np.nan)
        steps = np.abs(np.concatenate([np.diff(contrast, axis=a).ravel() for a in (0, 1)]))
        if np.isnan(steps).all():
            return 0.0
        # Neighbours share a part of their fluctuation, so the square is not halved.
        variance = (1.48 * np.nanmedian(steps)) ** 2 / 1.5
        poisson = _CLUSTERING_STEPS**2 * (1 / self._galaxies.total + 1 / self._randoms.total)
        return float(max(variance - poisson, variance / 4))

    def _clustering(self, share: np.ndarray) -> np.ndarray:
        """The same in any share of the survey. Cells are correlated over about four a side."""
        cells = np.maximum(share, 1e-9) * _CLUSTERING_STEPS**2
        return self._cell_variance / cells * np.clip(cells, 1, 16) ** 0.3

    def _strip(self, axis: str) -> Region | None:
        """The widest gap between successive galaxies, or else between successive randoms."""
        for absent, present, least, contrast in (
            (self._galaxies, self._randoms, _LEAST_EMPTY, 0.0),
            (self._randoms, self._galaxies, _LEAST_BEYOND, np.inf),
        ):
            values, order = present.sorted[axis]
            below = np.append(0, present.weight[order].cumsum())
            edges = np.concatenate([[-np.inf], absent.sorted[axis][0], [np.inf]])
            first = np.searchsorted(values, edges[:-1], "right")
            last = np.searchsorted(values, edges[1:], "left")
            gap = np.argmax(below[last] - below[first])
            inside = below[last[gap]] - below[first[gap]]
            if (share := inside / present.total) < least:
                continue
            span = values[first[gap]], values[last[gap] - 1]
            if _is_rounding(span[1] - span[0], edges[1:-1]):
                continue
            variance = 1 / inside + self._clustering(share)
            if _sigmas(np.zeros(1), share * absent.total, variance)[0] > _SIGMAS:
                return Region(_place({axis: span}), share, contrast)
        return None

    def _patch(self, grid: "_Grid", factor: float, boost: float) -> Region | None:
        """Try boxes of 1, 2, 4 ... steps a side, each against the rest of the survey."""
        below = np.pad(grid.sums.cumsum(axis=1).cumsum(axis=2), ((0, 0), (1, 0), (1, 0)))
        totals = below[:, -1, -1]
        worst, found = _SIGMAS, None
        sides = [2 ** np.arange(length.bit_length()) for length in grid.sums.shape[1:]]
        for wide, high in product(*sides):
            rows = below[:, wide:] - below[:, :-wide]
            galaxies, randoms = np.maximum(rows[:, :, high:] - rows[:, :, :-high], 0)
            beyond = randoms < 1e-6
            share = np.where(beyond, galaxies / totals[0], randoms / totals[1])
            randoms = np.maximum(randoms, 1)
            rest = np.maximum(totals[0] - galaxies, 1), np.maximum(totals[1] - randoms, 1)
            expected = randoms * rest[0] / rest[1]
            variance = boost * (self._clustering(share) + self._clustering(1 - share))
            sigmas = _sigmas(galaxies, expected, variance + 1 / randoms + 1 / rest[0] + 1 / rest[1])
            # Where there are no randoms, it is their absence that is judged.
            missing = share[beyond] * totals[1] + 1e-9
            sigmas[beyond] = _sigmas(
                0 * missing, missing, variance[beyond] + 1 / (galaxies[beyond] + 1)
            )
            contrast = np.where(beyond, np.inf, galaxies / expected)
            sparse = (contrast < 1 / factor) & (share > _LEAST_EMPTY)
            crowded = (contrast > factor) & (
                share > np.where(beyond, _LEAST_BEYOND, _LEAST_CROWDED)
            )
            sigmas *= (sparse | crowded) & (beyond | (share < 0.6))
            at = np.unravel_index(sigmas.argmax(), sigmas.shape)
            if sigmas[at] > worst:
                spans = {
                    axis: (edges[start], edges[start + side])
                    for (axis, edges), start, side in zip(
                        grid.edges.items(), at, (wide, high), strict=False
                    )
                }
                worst = sigmas[at]
                found = Region(_place(spans), share[at], contrast[at])
        return found

    def _holes(self) -> Region | None:
        """Many empty cells would pass for strong clustering, so they are counted too."""
        steps = int(np.clip(np.sqrt(self._galaxies.total / _GALAXIES_PER_HOLE), 1, _HOLE_STEPS))
        galaxies, randoms = self._grid("RA", "Dec", steps=steps).sums
        share = randoms / self._randoms.total
        holes = (galaxies == 0) & (share * self._galaxies.total > _GALAXIES_PER_HOLE / 2)
        if (empty := share[holes].sum()) > _MAX_HOLES:
            return Region(f"in {holes.sum()} patches", empty, 0.0)
        return None


@dataclass(frozen=True)
class _Grid:
    """`sums` holds the galaxies and the randoms, by step along one or two axes."""

    edges: dict[str, np.ndarray]
    sums: np.ndarray


def _sigmas(count: np.ndarray, mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """How far a count is from a mean that has this relative variance: the root of the deviance.

    Clustering has a longer tail above the mean, so there the count is taken as lognormal.
    """
    shape, excess = 1 / variance, np.log(np.maximum(count, 1e-9) / mean)
    deviance = 2 * (count * excess - (count + shape) * np.log((count + shape) / (mean + shape)))
    return np.where(excess > 0, excess / np.sqrt(variance + 1 / mean), np.sqrt(np.abs(deviance)))


def _is_rounding(width: float, ordered: np.ndarray) -> bool:
    """Whether a gap of this width is just the last decimal of the `ordered` values."""
    steps = np.diff(ordered)
    return bool(np.count_nonzero(steps) > 10 and width < 1.5 * np.median(steps[steps > 0]))


def _place(spans: Mapping[str, tuple[float, float]]) -> str:
    def words(axis: str, low: float, high: float) -> str:
        if axis == "RA":
            low, high = low % 360, high % 360
        digits = 4 if axis == "z" else 2
        return f"{axis} {low:.{digits}f} to {high:.{digits}f}"

    return "at " + " and ".join(words(axis, *span) for axis, span in spans.items())
