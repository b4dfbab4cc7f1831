"""Mistakes that a table of galaxies shows by itself: in its angles, its rows or its weights."""

from collections.abc import Sequence

import numpy as np

from simbigflow.errors import InputError
from simbigflow.store import PathLike
from simbigflow.survey.catalog import Catalog
from simbigflow.survey.sky import Cuts

__all__ = ["check_degrees", "check_repeats", "check_weights", "could_be_radians"]

_MAX_REPEATED = 0.001  # share of the rows; it adds twice that share to the shot noise
_LEAST_MEAN = 0.85
_MAX_TREND = 0.04  # rms over redshift of the mean weight, relative
_TREND_SHELLS = 10


def check_degrees(path: PathLike, catalog: Catalog, cuts: Cuts) -> None:
    """Refuse angles that look like radians, unless the `cuts` lie that near to 0 too."""
    corners = np.array([cuts.ra, cuts.dec])
    if could_be_radians(catalog.ra, catalog.dec) and not could_be_radians(*corners):
        raise InputError(f"{path}: RA and DEC seem to be in radians: convert them to degrees")


def could_be_radians(ra: np.ndarray, dec: np.ndarray) -> bool:
    """Whether RA stays within -pi to 2 pi, and Dec within pi / 2 of the equator."""
    return bool(np.abs(dec).max() < 1.571 and ((ra + 3.142) % 360).max() < 3 * 3.142)


def check_repeats(path: PathLike, catalog: Catalog) -> None:
    """Refuse rows that share a place on the sky, to single precision, whatever their redshifts."""
    places = np.column_stack([catalog.ra, catalog.dec]).astype(np.float32)[catalog.weight > 0]
    codes = np.sort(places.view(np.int64).ravel())
    repeats = codes[1:][codes[1:] == codes[:-1]]
    if len(repeats) > _MAX_REPEATED * len(codes):
        ra, dec = repeats[:1].view(np.float32)
        raise InputError(
            f"{path}: {len(repeats):,} rows ({len(repeats) / len(codes):.1%}) repeat the RA and "
            f"DEC of another, such as {ra:.5f}, {dec:.5f}: keep one row for each object, with "
            "angles to 4 decimals or more"
        )


def check_weights(
    path: PathLike, names: Sequence[str], catalog: Catalog, max_mean: float = np.inf
) -> None:
    """Refuse weights that are not completeness weights: near 1, and alike at every redshift.

    `names` are the columns that were multiplied. Rows of weight 0 count as absent.
    """
    counted = catalog.weight > 0
    weight, z = catalog.weight[counted], catalog.z[counted]
    if any("fkp" in name.lower() for name in names):
        fault = "holds an FKP weight"
    elif len({name.lower() for name in names}) < len(names):
        fault = "holds a column twice"
    elif not _LEAST_MEAN <= weight.mean() <= max_mean:
        fault = f"has the mean {weight.mean():.3g}, where about 1 is expected"
    elif trend := _trend(weight, z):
        fault = f"changes with redshift, by {trend:.1%} rms"
    else:
        return
    raise InputError(
        f"{path}: the weight {' x '.join(names)} {fault}: name only completeness weights, such as "
        "WEIGHT_SYSTOT and WEIGHT_NOZ. FKP weights are computed, so must not be multiplied in"
    )


def _trend(weight: np.ndarray, z: np.ndarray) -> float:
    """The relative rms of the weight's mean over redshift if it is a real trend, or else 0."""
    if np.ptp(weight) == 0 or len(weight) < 10 * _TREND_SHELLS:
        return 0.0
    shells = np.array_split(weight[np.argsort(z)] / weight.mean(), _TREND_SHELLS)
    between = np.var([shell.mean() for shell in shells])
    within = np.mean([shell.var() for shell in shells])
    # Galaxies of one cluster share their weights, so the noise is well above Poisson's.
    noise = 10 * _TREND_SHELLS * within / len(weight)
    return float(np.sqrt(between)) if between > min(_MAX_TREND**2, within) + noise else 0.0
