"""How much it matters that the mocks' loss of close pairs has a simple shape in angle.

    python benchmarks/pair_loss.py

The stand-in for a real survey loses 70% of the pairs that one fiber could reach, whose patch is
180 arcseconds wide. The same galaxies then lose pairs as `PairLoss` measures on it.
"""

from dataclasses import replace

import numpy as np
from scene import CMASS_HOD

from simbigflow.cosmology import FIDUCIAL
from simbigflow.galaxies.populate import Hosts
from simbigflow.halos.sources import BuiltinSource
from simbigflow.seeds import Seeds
from simbigflow.statistics.power import measure
from simbigflow.statistics.window import Window, shell_randoms
from simbigflow.survey.collisions import close_pairs, collided, inherited_weights, separations
from simbigflow.survey.geometry import Geometry
from simbigflow.survey.observe import SkySurvey
from simbigflow.survey.pair_loss import PairLoss, pair_loss_k_max
from simbigflow.survey.placement import SIMBIG_PLACEMENT
from simbigflow.survey.sky import Cuts

CUTS = Cuts((-20, 20), (-15, 15), (0.6, 0.8))
BANDS, DRAWS = (0.02, 0.1, 0.17, 0.24, 0.32, 0.4), 12


def shared_fibers(catalog, rng):
    pairs = close_pairs(catalog.ra, catalog.dec, 180)
    x = np.minimum(separations(catalog.ra, catalog.dec, pairs) / 180, 1)
    chance = 0.7 * 2 / np.pi * (np.arccos(x) - x * np.sqrt(1 - x**2))  # the overlap of two discs
    pairs, lost = pairs[rng.random(len(pairs)) < chance], np.zeros(len(catalog), bool)
    lost[pairs[np.arange(len(pairs)), rng.integers(2, size=len(pairs))]] = True
    return lost


def without(catalog, lost):
    weight = inherited_weights(catalog.ra, catalog.dec, lost)
    return replace(catalog.select(~lost), weight=weight / weight.mean())


def in_bands(catalog, window):
    own = measure(catalog, window)
    modes = own.labels["modes"]
    sums = [np.histogram(own.k, BANDS, weights=modes * own.vectors[p])[0] for p in ("p0", "p2")]
    return sums / np.histogram(own.k, BANDS, weights=modes)[0]


def main():
    geometry, rng = Geometry.of_cuts(CUTS), np.random.default_rng(0)
    randoms = shell_randoms(geometry, FIDUCIAL.omega_m, 2_000_000, rng)
    window = Window.from_randoms(randoms, geometry, FIDUCIAL.omega_m, BANDS[-1])
    hosts = Hosts(BuiltinSource(redshift=0.7).halos(0, FIDUCIAL.values()))
    survey, changes = SkySurvey(geometry, SIMBIG_PLACEMENT, 0, 0, failure_rate=0), []
    for draw in range(DRAWS):
        galaxies = hosts.populate(CMASS_HOD | {"logMmin": 12.9}, rng)
        targets = survey.observe(galaxies, FIDUCIAL, Seeds(1, draw=draw))
        real = without(targets, shared_fibers(targets, rng))
        loss = PairLoss.measure(real)
        lost = collided(targets.ra, targets.dec, loss.arcsec, loss.rate, rng, loss.tapered)
        mock = without(targets, lost)
        print(f"{loss}: of {len(targets)}, {len(real)} remain, and {len(mock)} in the mock")
        wanted = in_bands(real, window)
        changes.append([(in_bands(each, window) - wanted) / wanted[0] for each in (mock, targets)])
    print(f"in percent of P0, between k = {BANDS}; the limit is {pair_loss_k_max(CUTS)}")
    means, errors = 100 * np.mean(changes, 0), 100 * np.std(changes, 0, ddof=1) / DRAWS**0.5
    for name, mean, error in zip(("as measured", "no loss"), means, errors, strict=True):
        print(f"{name}: P0 {mean[0].round(1)}, P2 {mean[1].round(1)}, +- {error.max(1).round(1)}")


if __name__ == "__main__":
    main()
