"""The area that a catalog of randoms covers, from the number of its close pairs."""

import numpy as np

from simbigflow.errors import InputError
from simbigflow.survey.catalog import Catalog
from simbigflow.survey.collisions import close_pairs, separations

__all__ = ["AREA_PAIRS", "MIN_AREA_RANDOMS", "effective_area"]

AREA_PAIRS = 200_000
MIN_AREA_RANDOMS = 1000


def effective_area(randoms: Catalog, most_pairs: int = AREA_PAIRS) -> float:
    """(integral of c)^2 / integral of c^2 in steradians, for randoms of surface density c.

    It comes from the number of close pairs, extrapolated to zero separation so that edges and
    holes do not count. For a mask like CMASS's, with its many small holes, 160,000 randoms give it
    to about 3%.
    """
    sky, place = np.unique(randoms.ra + 1j * randoms.dec, return_inverse=True)
    if len(sky) < MIN_AREA_RANDOMS:
        raise InputError("under 1,000 randoms are too few to give the area: name an nbar column")
    wanted = min(most_pairs, len(sky) / 2)
    arcsec = 0.2
    while len(pairs := close_pairs(sky.real, sky.imag, arcsec)) < wanted:
        arcsec *= min(1.1 * np.sqrt(wanted / (len(pairs) + 1)), 30)
    reach = separations(sky.real, sky.imag, pairs) / arcsec
    weight = np.bincount(place, randoms.weight)
    # This kernel has mean 1 over the disc, and is blind to a loss of pairs that grows with reach.
    at_zero = np.sum(weight[pairs].prod(axis=1) * (9 - 12 * reach))
    all_pairs = (weight.sum() ** 2 - np.sum(weight**2)) / 2
    return float(all_pairs * np.pi * np.radians(arcsec / 3600) ** 2 / at_zero)
