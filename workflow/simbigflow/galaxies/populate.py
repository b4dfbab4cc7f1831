"""Draw the galaxies of a box from the nine-parameter halo occupation model."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from simbigflow.cosmology import GRAVITY
from simbigflow.errors import InputError
from simbigflow.galaxies import nfw
from simbigflow.galaxies.catalog import Galaxies
from simbigflow.galaxies.occupation import Occupation, decorated_zheng07
from simbigflow.halos.catalog import Halos

__all__ = ["Hosts"]

MASS_STEP = 0.002  # dex; halos within a step share their mean occupation
STEPS_PER_RANKING = 25  # concentrations are ranked within 0.05 dex of mass, as in halotools
MAX_GALAXIES = 2e8


class Hosts:
    """A box's halos, grouped once by mass and concentration so that each draw is quick."""

    def __init__(self, halos: Halos) -> None:
        if halos.radius is None:
            raise InputError("the halos have no radii: read them with their cosmology")
        self.halos, self._radius = halos, halos.radius
        step = np.floor(np.log10(halos.mass) / MASS_STEP).astype(np.int16)
        group = 2 * step + _above_median(halos.concentration, step // STEPS_PER_RANKING)
        self._order = np.argsort(group, kind="stable")
        counts = np.bincount(group)
        groups = np.flatnonzero(counts)
        self._counts = counts[groups]
        self._starts = np.cumsum(self._counts) - self._counts
        self._mass = np.bincount(group, halos.mass)[groups] / self._counts
        self._concentrated = groups % 2 == 1

    def populate(
        self,
        hod: Mapping[str, float],
        rng: np.random.Generator,
        occupation: Occupation = decorated_zheng07,
    ) -> Galaxies:
        """Centrals are Bernoulli; satellites are Poisson, with or without a central."""
        mean_centrals, mean_satellites = occupation(hod, self._mass, self._concentrated)
        expected = mean_satellites * self._counts
        if not expected.sum() < MAX_GALAXIES:
            raise InputError(
                f"the HOD {dict(hod)} gives {expected.sum():.1e} satellites, and the limit is "
                f"{MAX_GALAXIES:.0e}: check the priors and the unit of the halo masses"
            )
        chance = np.repeat(mean_centrals.astype(np.float32), self._counts)
        with_central = np.flatnonzero(rng.random(len(chance), np.float32) < chance)
        group = np.repeat(np.arange(len(expected)), rng.poisson(expected))
        with_satellite = self._starts[group] + rng.integers(self._counts[group])
        host = self._order[np.concatenate([with_central, with_satellite])]
        return self._place(host, len(with_central), hod, rng)

    def _place(
        self, host: np.ndarray, centrals: int, hod: Mapping[str, float], rng: np.random.Generator
    ) -> Galaxies:
        halos = self.halos
        position, velocity = halos.position.take(host, axis=0), halos.velocity.take(host, axis=0)
        radius = self._radius[host]
        spread = np.sqrt(GRAVITY * (1 + halos.redshift) * halos.mass[host] / radius)
        spread[:centrals] *= hod["eta_cen"]

        concentration = halos.concentration[host[centrals:]].astype(float)
        depth = nfw.radius_quantile(rng.random(len(concentration)), hod["eta_conc"] * concentration)
        spread[centrals:] *= hod["eta_sat"] * nfw.dispersion(depth, concentration, hod["eta_conc"])
        direction = rng.standard_normal((len(depth), 3), np.float32)
        length = np.sqrt(np.einsum("ij,ij->i", direction, direction))
        position[centrals:] += direction * (depth * radius[centrals:] / length)[:, None]
        velocity += spread[:, None] * rng.standard_normal((len(host), 3), np.float32)
        return Galaxies(position, velocity, host, centrals, halos.box_size)


def _above_median(values: np.ndarray, bins: np.ndarray) -> np.ndarray:
    """Whether each value is in the upper half of its bin. Ties are split, so halves stay halves."""
    order = np.argsort(bins, kind="stable")
    upper = np.zeros(len(values), dtype=bool)
    for start, stop in pairwise([0, *np.cumsum(np.bincount(bins))]):
        if stop > start:
            members, half = order[start:stop], (stop - start) // 2
            upper[members[np.argpartition(values[members], half)[half:]]] = True
    return upper
