"""The fluctuation of a user's galaxies against the user's own randoms."""

from collections.abc import Sequence

import numpy as np

from simbigflow.cosmology import FIDUCIAL
from simbigflow.errors import InputError
from simbigflow.inputs import require
from simbigflow.statistics.fkp import Fluctuation, Points, fkp_weight
from simbigflow.statistics.mesh import Mesh
from simbigflow.statistics.window import shell_count
from simbigflow.store import PathLike
from simbigflow.survey.catalog import Catalog, read_sky_table
from simbigflow.survey.collisions import close_pairs
from simbigflow.survey.sky import Cuts, directions

__all__ = ["effective_area", "fluctuation_of", "read_fluctuation"]

_MAX_OUTSIDE = 0.02  # share of the galaxies
_AREA_PAIRS = 200_000


def read_fluctuation(
    galaxies_path: PathLike,
    randoms_path: PathLike,
    k_max: float,
    weights: Sequence[str] = (),
    nbar_column: str | None = None,
    omega_m: float = FIDUCIAL.omega_m,
) -> Fluctuation:
    """Read two tables of RA, DEC and Z. The randoms use those of `weights` that they have."""
    extra = [nbar_column] if nbar_column else []
    galaxies, galaxy_extra = read_sky_table(galaxies_path, required=weights, extra=extra)
    randoms, random_extra = read_sky_table(randoms_path, optional=weights, extra=extra)
    for path, catalog in ((galaxies_path, galaxies), (randoms_path, randoms)):
        require(path, "Z", catalog.z, catalog.z > 0, "above 0")
        if not catalog.weight.any():
            raise InputError(f"{path}: all weights are 0")
    nbar = None
    if nbar_column:
        nbar = galaxy_extra[nbar_column], random_extra[nbar_column]
        for path, values in zip((galaxies_path, randoms_path), nbar, strict=True):
            good = (values >= 0) & (values < 1) & values.any()
            require(path, nbar_column, values, good, "a density in (h/Mpc)^3")
    try:
        return fluctuation_of(galaxies, randoms, k_max, nbar, omega_m)
    except InputError as error:
        raise InputError(f"{galaxies_path} with {randoms_path}: {error}") from error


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


def effective_area(randoms: Catalog) -> float:
    """(integral of c)^2 / integral of c^2 in steradians, for randoms of surface density c.

    It comes from the number of close pairs, extrapolated to zero separation so that edges and
    holes do not count. It is good to about 3% for a mask like CMASS's, with its many small holes.
    """
    sky = np.unique(randoms.ra + 1j * randoms.dec)
    if len(sky) < 1000:
        raise InputError("under 1,000 randoms are too few to give the area: name an nbar column")
    wanted = min(_AREA_PAIRS, len(sky) / 2)
    angle = 1e-6
    while len(pairs := close_pairs(sky.real, sky.imag, np.degrees(angle) * 3600)) < wanted:
        angle *= min(1.1 * np.sqrt(wanted / (len(pairs) + 1)), 30)
    first, second = (directions(sky.real[side], sky.imag[side]) for side in pairs.T)
    reach = np.linalg.norm(first - second, axis=0) / angle
    # This kernel has mean 1 over the disc, and is blind to a loss of pairs that grows with reach.
    at_zero = np.sum(9 - 12 * reach)
    return float(len(sky) * (len(sky) - 1) / 2 * np.pi * angle**2 / at_zero)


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
