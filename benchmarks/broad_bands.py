"""P0, P2, P4 and B0 of a periodic box in a few broad bands, for comparing two simulations."""

from functools import cache
from itertools import pairwise

import numpy as np

from simbigflow.statistics.bispectrum import bispectrum_in_shells
from simbigflow.statistics.periodic import BoxWindow
from simbigflow.statistics.power import power
from simbigflow.survey.periodic import BoxCatalog

BANDS = np.array([0.03, *np.arange(0.05, 0.501, 0.05)])
TRIANGLE_BANDS = (0.05, 0.15, 0.25, 0.35, 0.5)  # of the longest side
SHELLS = np.append(0, np.arange(0.02, 0.501, 0.04))
SQUEEZED = 0.1  # h/Mpc; triangles whose shortest side is below it
window = cache(BoxWindow)


def seen_along(axis, points, halos):
    """Galaxies or halos, in redshift space."""
    positions = points.position.T[np.roll(np.arange(3), 2 - axis)]
    positions[2] += points.velocity[:, axis] / halos.cosmology.velocity_per_distance(halos.redshift)
    return BoxCatalog(positions % halos.box_size)


def spectra(catalog, box_size):
    """P0, P2 and P4 in BANDS."""
    found = power(window(box_size, 0.5).fluctuation(catalog), 0.5, BANDS)
    return np.array(list(found.vectors.values()))


def bispectra(catalog, box_size):
    """B0 in TRIANGLE_BANDS, for squeezed triangles, the others and all; and its Gaussian error.

    Each is a mean with fixed weights, which are the best ones for galaxies like CMASS's.
    """
    found = bispectrum_in_shells(window(box_size, 0.5).fluctuation(catalog), SHELLS)
    sides, count = np.array([found.labels[f"k{n}"] for n in "123"]), found.labels["triangles"]
    typical = 1.6e4 * (0.1 / np.maximum(sides, 0.04)) ** 1.4
    shape = (typical * np.roll(typical, 1, axis=0)).sum(axis=0)
    weight = count * shape / (typical + 3e3).prod(axis=0) * (sides[2] > SHELLS[1])
    kinds = sides[2] < SQUEEZED, sides[2] > SQUEEZED, True
    weights = np.array(
        [
            [weight * kind * (sides[0] > low) * (sides[0] < high) for kind in kinds]
            for low, high in pairwise(TRIANGLE_BANDS)
        ]
    ).swapaxes(0, 1)
    weights /= weights.sum(axis=-1, keepdims=True)
    powers = np.array([found.terms[f"power{n}"] for n in "123"]) + box_size**3 / len(catalog)
    variance = 2 * box_size**3 * powers.prod(axis=0) / count
    return weights @ found.vectors["b0"], np.sqrt(weights**2 @ variance)


def hod_of(halos, density, satellites=True, width=0.38):
    """That of Reid et al. (2014), moved in mass to put logMmin at `density` halos per (Mpc/h)^3."""
    rank = round(min(density * halos.box_size**3, 0.7 * len(halos.mass)))
    least = float(np.log10(-np.partition(-halos.mass, rank)[rank]))
    return {
        "logMmin": least, "sigma_logM": width, "logM0": least + 0.24,
        "logM1": least + 1.05 if satellites else 20.0, "alpha": 0.76, "A_bias": 0.0,
        "eta_conc": 1.0, "eta_cen": 0.2 * satellites, "eta_sat": 1.0,
    }  # fmt: skip
