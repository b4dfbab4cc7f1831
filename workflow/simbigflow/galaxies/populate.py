"""Draw the galaxies of a box from an occupation model."""

from collections.abc import Mapping
from functools import cached_property
from itertools import pairwise

import numpy as np

from simbigflow.cosmology import GRAVITY
from simbigflow.errors import InputError
from simbigflow.galaxies import nfw
from simbigflow.galaxies.catalog import Galaxies
from simbigflow.galaxies.occupation import ZHENG07, Occupation
from simbigflow.halos.catalog import Halos
from simbigflow.halos.formats import phase_space
from simbigflow.parameters import Parameter, Prior

__all__ = ["IN_THE_HALO", "VERSION", "Hosts"]

VERSION = 1
# Where galaxies sit and how they move, whatever the occupation.
IN_THE_HALO = (
    Parameter(
        "eta_conc",
        Prior(0.2, 2),
        (0.001, 20),
        r"\eta_\mathrm{conc}",
        meaning="satellites' concentration over their halo's",
    ),
    Parameter(
        "eta_cen",
        Prior(0, 0.7),
        (0, 10),
        r"\eta_\mathrm{cen}",
        meaning="centrals' speed over their halo's virial speed",
    ),
    Parameter(
        "eta_sat",
        Prior(0.2, 2),
        (0, 10),
        r"\eta_\mathrm{sat}",
        meaning="satellites' speed over that in equilibrium",
    ),
)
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
        mass = np.bincount(group, halos.mass)[groups] / self._counts
        self._groups = {"mass": mass, "concentrated": groups % 2 == 1}

    @cached_property
    def _columns(self) -> dict[str, np.ndarray]:
        halos, concentrated = self.halos, np.empty(len(self._order), bool)
        concentrated[self._order] = np.repeat(self._groups["concentrated"], self._counts)
        return {
            **halos.extra, **phase_space(halos.position, halos.velocity), "mass": halos.mass,
            "radius": self._radius, "concentration": halos.concentration,
            "concentrated": concentrated,
        }  # fmt: skip

    def populate(
        self,
        hod: Mapping[str, float],
        rng: np.random.Generator,
        occupation: Occupation = ZHENG07,
    ) -> Galaxies:
        """Centrals are Bernoulli; satellites are Poisson, with or without a central."""
        columns, order, starts, counts = self._grouped(occupation)
        mean_centrals, mean_satellites = occupation.means(hod, columns)
        expected = mean_satellites * counts
        if not expected.sum() < MAX_GALAXIES:
            raise InputError(
                f"the HOD {dict(hod)} gives {expected.sum():.1e} satellites, and the limit is "
                f"{MAX_GALAXIES:.0e}: check the priors and the unit of the halo masses"
            )
        chance = np.repeat(mean_centrals.astype(np.float32), counts)
        with_central = np.flatnonzero(rng.random(len(chance), np.float32) < chance)
        group = np.repeat(np.arange(len(expected)), rng.poisson(expected))
        with_satellite = starts[group] + rng.integers(counts[group])
        host = order[np.concatenate([with_central, with_satellite])]
        return self._place(host, len(with_central), hod, rng)

    def density(self, hod: Mapping[str, float], occupation: Occupation = ZHENG07) -> float:
        """The galaxies that `populate` gives on average, per (Mpc/h)^3."""
        columns, _, _, counts = self._grouped(occupation)
        return float(np.add(*occupation.means(hod, columns)) @ counts) / self.halos.box_size**3

    def _grouped(
        self, occupation: Occupation
    ) -> tuple[dict[str, np.ndarray], np.ndarray, np.ndarray, np.ndarray]:
        """Groups of halos that are alike to it: their columns, halos, first places and sizes."""
        if set(occupation.columns) <= set(self._groups):
            return self._groups, self._order, self._starts, self._counts
        if missing := set(occupation.columns) - set(self._columns):
            raise InputError(f"the HOD needs {', '.join(sorted(missing))}, which the halos lack")
        # Each halo is a group. In float64, since a mass squared overflows float32.
        own = {name: self._columns[name] for name in occupation.columns}
        columns = {name: x if x.dtype == bool else x.astype(float) for name, x in own.items()}
        each = np.arange(len(self._order))
        return columns, each, each, np.ones_like(each)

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
