"""The real catalog, put through the cuts and masks that the mocks go through.

The flow takes any difference from the mocks' survey for cosmology, so plain ones are refused.
"""

from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np

from simbigflow.cosmology import FIDUCIAL
from simbigflow.errors import InputError
from simbigflow.seeds import Seeds
from simbigflow.store import PathLike
from simbigflow.survey.catalog import Catalog, read_sky_table
from simbigflow.survey.filling import Filling
from simbigflow.survey.geometry import Geometry
from simbigflow.survey.pair_loss import PairLoss
from simbigflow.survey.pair_step import PairStep
from simbigflow.survey.rows import check_degrees, check_repeats, check_weights

__all__ = ["read_observed"]

_MAX_MASKED = 0.03  # share of the galaxies
_MAX_MEAN_WEIGHT = 1.25
_LEAST_OWN_RANDOMS = 10  # for each galaxy
_RANDOMS_PER_GALAXY, _MAX_RANDOMS = 10, 400_000
_SHELL, _SMOOTHING = 0.005, 11  # in redshift, and in shells
_LEAST_DENSITY = 0.1  # of the mean
_MAX_NZ_FACTOR = 2.0  # from constant density; CMASS at z = 0.6 is at 1.5
_DOUBLED, _MAX_EXTRA_DOUBLED = 1.7, 0.025  # times the median weight; share of the galaxies
_STEP_TOLERANCE, _STEP_SIGMAS = 0.05, 4.0


def read_observed(
    path: PathLike,
    weights: Sequence[str],
    geometry: Geometry,
    collision_arcsec: float | None = 62.0,
    collision_rate: float | None = 0.45,
    match_nz: bool = False,
    failure_rate: float = 0.015,
) -> Catalog:
    """The galaxies inside the survey, weighted by the product of the columns `weights`.

    The last four arguments are the mocks' settings, with which the catalog must agree. If the
    radius or the rate is None, it is measured, and `about["pair_loss"]` has a `PairLoss`'s fields.
    """
    whole, _ = read_sky_table(path, weights)
    catalog = _inside(path, whole, geometry)
    check_repeats(path, catalog)
    check_weights(path, weights, catalog, _MAX_MEAN_WEIGHT)
    counted = catalog.select(catalog.weight > 0)
    if geometry.traced and geometry.traced.count < _LEAST_OWN_RANDOMS * len(counted):
        raise InputError(
            f"survey.randoms: too sparse for {path}: inside the cuts there are "
            f"{geometry.traced.count / len(counted):.2g} for each galaxy, and "
            f"{_LEAST_OWN_RANDOMS} are the least. Name more files"
        )
    count = min(_RANDOMS_PER_GALAXY * len(counted), _MAX_RANDOMS)
    sky = geometry.scatter(count, Seeds(0).stream("coverage"))
    randoms = Catalog(*sky, np.linspace(*geometry.cuts.z, count), np.ones(count))
    _check_sky(path, counted, randoms, geometry)
    _check_redshifts(path, counted, randoms, geometry, match_nz)
    if collision_arcsec is None or collision_rate is None:
        loss = PairLoss.measure(counted, collision_arcsec, collision_rate)
        if _collision_weights(weights, counted, failure_rate):
            loss = replace(loss, mean_weight=float(counted.weight.mean()))
        return replace(catalog, about={"pair_loss": asdict(loss)})
    if collision_arcsec > 0:
        _check_close_pairs(path, counted, collision_arcsec, collision_rate)
        if collision_rate > 0 and (fault := _collision_weights(weights, counted, failure_rate)):
            raise InputError(
                f"{path}: the weight {' x '.join(weights)} {fault}. The mocks lose galaxies to "
                "fiber collisions and upweight none: leave that factor out of "
                "observation.weights, or set survey.collision_rate to measured"
            )
    return catalog


def _inside(path: PathLike, whole: Catalog, geometry: Geometry) -> Catalog:
    check_degrees(path, whole, geometry.bounds)
    catalog = whole.select(geometry.cuts.holds(whole.ra, whole.dec, whole.z))
    if not catalog.weight.any():
        raise InputError(f"{path}: no galaxy of weight above 0 is inside survey.cuts")
    unmasked = geometry.completeness(catalog.ra, catalog.dec) > 0
    if 1 - unmasked.mean() > _MAX_MASKED or not catalog.weight[unmasked].any():
        where = "survey.footprint or in a veto: are these the catalog's own masks?"
        if geometry.traced:
            where = "the sky that survey.randoms cover: are these the catalog's own randoms?"
        raise InputError(
            f"{path}: {1 - unmasked.mean():.0%} of its galaxies inside the cuts lie outside {where}"
        )
    return catalog.select(unmasked)


def _check_sky(path: PathLike, catalog: Catalog, randoms: Catalog, geometry: Geometry) -> None:
    if region := Filling(catalog, randoms).on_sky():
        settings = "survey.footprint and survey.vetoes"
        if geometry.traced:
            settings = "survey.randoms and survey.random_weights"
        raise InputError(
            f"{path}: does not fill the footprint: {region}. Restore the rows or weights that "
            f"are missing, or make survey.cuts, {settings} describe it"
        )


def _check_redshifts(
    path: PathLike, catalog: Catalog, randoms: Catalog, geometry: Geometry, match_nz: bool
) -> None:
    """Gaps and dips are judged against the catalog's own n(z), smoothed by a running median."""
    cuts = geometry.cuts
    from scipy.ndimage import median_filter

    shells = int(np.clip(np.ptp(cuts.z) / _SHELL, 1, max(len(catalog) / 100, 1)))
    volumes = cuts.shell_volumes(shells, FIDUCIAL.omega_m)
    density = np.bincount(cuts.shell(catalog.z, shells), catalog.weight, shells) / volumes
    least = _LEAST_DENSITY * np.average(density, weights=volumes)
    edges = cuts.shell_edges(shells)
    volume = cuts.shell_volumes(len(randoms), FIDUCIAL.omega_m)

    def against(model: np.ndarray) -> Filling:
        nbar = np.interp(randoms.z, (edges[1:] + edges[:-1]) / 2, np.maximum(model, least))
        return Filling(catalog, replace(randoms, weight=nbar * volume))

    # A mirror carries the density into an empty end, while the nearest value follows a steep one.
    region = against(median_filter(density, _SMOOTHING, mode="mirror")).redshift_gap()
    region = region or against(median_filter(density, _SMOOTHING, mode="nearest")).redshift_slice()
    if region:
        raise InputError(
            f"{path}: its n(z) does not fill the cuts: {region}. Restore the rows or weights that "
            "are missing, or narrow survey.cuts.z"
        )
    if geometry.traced:
        selection = np.maximum(geometry.traced.selection, 1e-6)
        own = replace(randoms, weight=selection[cuts.shell(randoms.z, len(selection))] * volume)
        if region := Filling(catalog, own).redshift_slice():
            raise InputError(
                f"{path}: its n(z) is not that of survey.randoms: {region}. Are these the "
                "catalog's own randoms, with redshifts drawn from its galaxies?"
            )
    elif not match_nz and (
        region := against(np.full(shells, least)).redshift_slice(_MAX_NZ_FACTOR)
    ):
        raise InputError(
            f"{path}: its n(z) is far from the mocks' constant density: {region}. "
            "Set survey.match_nz to true, or narrow survey.cuts.z"
        )


def _check_close_pairs(path: PathLike, catalog: Catalog, arcsec: float, rate: float) -> None:
    step = PairStep.measure(catalog.ra, catalog.dec, arcsec)
    if step.sigmas_from(1 - rate - _STEP_TOLERANCE, 1 - rate + _STEP_TOLERANCE) > _STEP_SIGMAS:
        raise InputError(
            f"{path}: {step.surviving:.0%} of its close pairs survive inside {arcsec:g} arcsec, "
            f"but {1 - rate:.0%} do in the mocks. Use the catalog as it was observed, with no "
            "collided galaxy put back or taken out, or set survey.collision_arcsec and "
            f"survey.collision_rate (about {max(1 - step.surviving, 0):.2f}) to its own"
        )


def _collision_weights(names: Sequence[str], catalog: Catalog, failure_rate: float) -> str | None:
    """The sign, if there is one, that galaxies take the weight of neighbours that got no fiber."""
    doubled = np.mean(catalog.weight > _DOUBLED * np.median(catalog.weight))
    limit = failure_rate + _MAX_EXTRA_DOUBLED
    if "weight_cp" in map(str.lower, names):
        return "holds WEIGHT_CP"
    if doubled > limit + 3 * np.sqrt(limit / len(catalog)):
        return (
            f"is doubled for {doubled:.1%} of the galaxies, where survey.failure_rate explains "
            f"{failure_rate:.1%}, so it seems to hold WEIGHT_CP"
        )
    return None
