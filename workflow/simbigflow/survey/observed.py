"""The real catalog, put through the cuts and masks that the mocks go through."""

from collections.abc import Sequence

import numpy as np

from simbigflow.errors import InputError
from simbigflow.seeds import Seeds
from simbigflow.store import PathLike
from simbigflow.survey.catalog import Catalog, read_sky_table
from simbigflow.survey.geometry import Geometry

__all__ = ["read_observed"]

_MAX_MISMATCH = 0.03  # share of the galaxies outside the mask, or of the mask without galaxies
_GALAXIES_PER_CELL = 100


def read_observed(path: PathLike, weights: Sequence[str], geometry: Geometry) -> Catalog:
    """The galaxies inside the survey, weighted by the product of the columns `weights`."""
    catalog, _ = read_sky_table(path, weights)
    catalog = catalog.select(geometry.cuts.holds(catalog.ra, catalog.dec, catalog.z))
    if not catalog.weight.any():
        raise InputError(f"{path}: no galaxy of weight above 0 is inside survey.cuts")
    unmasked = geometry.completeness(catalog.ra, catalog.dec) > 0
    if 1 - unmasked.mean() > _MAX_MISMATCH:
        raise InputError(
            f"{path}: {1 - unmasked.mean():.0%} of its galaxies inside the cuts lie outside "
            "survey.footprint or in a veto: are these the catalog's own masks?"
        )
    catalog = catalog.select(unmasked)
    if (empty := _empty_share(catalog, geometry)) > _MAX_MISMATCH:
        raise InputError(
            f"{path}: {empty:.0%} of the footprint has no galaxies: is the catalog cut short, or "
            "are survey.cuts and survey.footprint wider than it?"
        )
    return catalog


def _empty_share(catalog: Catalog, geometry: Geometry) -> float:
    side = np.sqrt(geometry.area * _GALAXIES_PER_CELL / len(catalog))

    def cell(ra: np.ndarray, dec: np.ndarray) -> np.ndarray:
        return np.radians(ra) // side * 1e6 + np.sin(np.radians(dec)) // side

    surveyed = cell(*geometry.scatter(20_000, Seeds(0).stream("coverage")))
    return float(1 - np.isin(surveyed, cell(catalog.ra, catalog.dec)).mean())
