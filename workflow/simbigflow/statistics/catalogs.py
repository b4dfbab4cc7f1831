"""The fluctuation of a user's galaxies against the user's own randoms."""

import sys
from collections.abc import Sequence

import numpy as np

from simbigflow.cosmology import FIDUCIAL
from simbigflow.errors import InputError
from simbigflow.inputs import require
from simbigflow.statistics.fkp import Fluctuation, Points, fkp_weight
from simbigflow.statistics.mesh import Mesh
from simbigflow.store import PathLike
from simbigflow.survey.area import AREA_PAIRS, MIN_AREA_RANDOMS, effective_area
from simbigflow.survey.catalog import Catalog, read_sky_table
from simbigflow.survey.filling import Filling, thinned
from simbigflow.survey.radial import shell_count
from simbigflow.survey.rows import check_repeats, check_weights, could_be_radians
from simbigflow.survey.sky import Cuts

__all__ = ["effective_area", "fluctuation_of", "read_fluctuation"]

_MAX_OUTSIDE = 0.02  # share of the galaxies
_NBAR_WARNED, _NBAR_REFUSED = 1.03, 1.15  # factors from the randoms' density, besides its noise


def read_fluctuation(
    galaxies_path: PathLike,
    randoms_path: PathLike,
    k_max: float,
    weights: Sequence[str] = (),
    nbar_column: str | None = None,
    omega_m: float = FIDUCIAL.omega_m,
) -> Fluctuation:
    """Read two tables of RA, DEC and Z, and refuse them unless they describe one survey.

    The randoms use those of `weights` that they have.
    """
    extra = [nbar_column] if nbar_column else []
    randoms, random_extra = read_sky_table(randoms_path, optional=weights, extra=extra)
    try:
        galaxies, galaxy_extra = read_sky_table(galaxies_path, required=weights, extra=extra)
    except InputError:
        # Randoms in the galaxies' place often lack their weights.
        _check_order(galaxies_path, read_sky_table(galaxies_path)[0], randoms_path, randoms)
        raise
    for path, catalog in ((galaxies_path, galaxies), (randoms_path, randoms)):
        _check_table(path, catalog)
    check_repeats(galaxies_path, galaxies)
    _check_order(galaxies_path, galaxies, randoms_path, randoms)
    check_weights(galaxies_path, weights, galaxies)
    nbar = None
    if nbar_column:
        nbar = galaxy_extra[nbar_column], random_extra[nbar_column]
        for path, values in zip((galaxies_path, randoms_path), nbar, strict=True):
            good = (values >= 0) & (values < 1) & values.any()
            require(path, nbar_column, values, good, "a density in (h/Mpc)^3")
    try:
        _check_filling(galaxies, randoms)
        if nbar:
            _check_nbar(galaxies, randoms, nbar, omega_m)
        return fluctuation_of(galaxies, randoms, k_max, nbar, omega_m)
    except InputError as error:
        raise InputError(f"{galaxies_path} with {randoms_path}: {error}") from error


def _check_table(path: PathLike, catalog: Catalog) -> None:
    require(path, "Z", catalog.z, catalog.z > 0, "above 0")
    if not catalog.weight.any():
        raise InputError(f"{path}: all weights are 0")
    if could_be_radians(catalog.ra, catalog.dec):
        raise InputError(
            f"{path}: RA and DEC seem to be in radians: convert them to degrees. "
            "If the field really is that near RA 0, Dec 0, add 10 to RA in both files"
        )


def _check_order(
    galaxies_path: PathLike, galaxies: Catalog, randoms_path: PathLike, randoms: Catalog
) -> None:
    if len(randoms) <= len(galaxies):
        raise InputError(
            f"{galaxies_path} has {len(galaxies):,} rows and {randoms_path} only {len(randoms):,}: "
            "are the two swapped? The galaxies come first, and the randoms must outnumber them"
        )


def _check_filling(galaxies: Catalog, randoms: Catalog) -> None:
    filling = Filling(galaxies, randoms)
    if region := filling.on_sky():
        raise InputError(
            f"the galaxies and the randoms do not fill the same sky: {region}. "
            "Apply the same cuts and masks to both"
        )
    if region := filling.redshift_gap() or filling.redshift_slice():
        raise InputError(
            f"the galaxies and the randoms do not have the same n(z): {region}. "
            "Apply the same cuts to both, and draw the randoms' redshifts from the galaxies'"
        )


def _check_nbar(
    galaxies: Catalog, randoms: Catalog, nbar: tuple[np.ndarray, np.ndarray], omega_m: float
) -> None:
    """P0 is inversely proportional to the randoms' nbar, so hold that against their density."""
    sample = thinned(randoms, 2 * AREA_PAIRS)
    if len(np.unique(sample.dec)) < MIN_AREA_RANDOMS:
        return
    weights = sample.weight * (galaxies.weight.sum() / sample.weight.sum())
    measured = np.average(_estimate_nbar(galaxies, sample, weights, omega_m)[1], weights=weights)
    noise = 3 * 3 / np.sqrt(len(sample) / 2)  # 3 sigma, for a kernel whose rms is 3
    for name, catalog, values in (("randoms", randoms, nbar[1]), ("galaxies", galaxies, nbar[0])):
        ratio = np.average(values, weights=catalog.weight) / measured
        off = max(ratio, 1 / max(ratio, 1e-30)) - noise
        found = f"the nbar column of the {name} is {ratio:.3g} times the density that is measured"
        if off > _NBAR_REFUSED:
            raise InputError(
                f"{found}. It must be the local density of the weighted galaxies in (h/Mpc)^3, "
                "completeness included: correct it, or leave out --nbar-column"
            )
        if off > _NBAR_WARNED and catalog is randoms:
            print(f"warning: {found}, so P0 is {1 / ratio:.2f} times its value", file=sys.stderr)


def fluctuation_of(
    galaxies: Catalog,
    randoms: Catalog,
    k_max: float,
    nbar: tuple[np.ndarray, np.ndarray] | None = None,
    omega_m: float = FIDUCIAL.omega_m,
) -> Fluctuation:
    """`nbar` is the mean density at each galaxy and each random; if None, it is estimated."""
    galaxy_positions, random_positions = galaxies.positions(omega_m), randoms.positions(omega_m)
    random_weights = randoms.weight * (galaxies.weight.sum() / randoms.weight.sum())
    galaxy_nbar, random_nbar = nbar or _estimate_nbar(galaxies, randoms, random_weights, omega_m)
    random_weights = random_weights * fkp_weight(random_nbar)
    mesh = Mesh.around(random_positions, k_max, random_weights)
    stray = mesh.cells_outside(galaxy_positions)
    if (outside := np.mean(stray > 0)) > _MAX_OUTSIDE:
        raise InputError(f"{outside:.0%} of the galaxies lie outside the volume of the randoms")
    return Fluctuation(
        mesh.widened(stray.max()), Points(galaxy_positions),
        galaxies.weight * fkp_weight(galaxy_nbar),
        Points(random_positions), random_weights, random_nbar * fkp_weight(random_nbar),
    )  # fmt: skip


def _estimate_nbar(
    galaxies: Catalog, randoms: Catalog, random_weights: np.ndarray, omega_m: float
) -> tuple[np.ndarray, np.ndarray]:
    if np.ptp(randoms.z) == 0:
        raise InputError("all randoms have the same redshift")
    cuts = Cuts((0, 360), (-90, 90), (randoms.z.min(), randoms.z.max()))
    shells = shell_count(cuts)
    shell = cuts.shell(randoms.z, shells)
    volumes = effective_area(randoms) * cuts.shell_volumes(shells, omega_m)
    nbar = np.bincount(shell, random_weights, minlength=shells) / volumes
    return nbar[cuts.shell(galaxies.z, shells)], nbar[shell]
