"""A lightcone of built-in boxes against its single epochs, and the pairs across its seams.

python benchmarks/lightcone.py
"""

import numpy as np
from scene import CMASS_HOD
from scipy.spatial import KDTree

from simbigflow.cosmology import FIDUCIAL
from simbigflow.forward.epochs import observe_lightcone
from simbigflow.galaxies.occupation import ZHENG07
from simbigflow.galaxies.populate import Hosts
from simbigflow.halos.sources import BuiltinSource
from simbigflow.seeds import Seeds
from simbigflow.survey.geometry import Geometry
from simbigflow.survey.observe import SkySurvey
from simbigflow.survey.placement import SIMBIG_PLACEMENT
from simbigflow.survey.sky import Cuts

CUTS = Cuts((-25, 25), (-20, 20), (0.42, 0.68))
REDSHIFTS, DRAWS = (0.45, 0.55, 0.65), 8
RADII = (0, 2, 8, 20)  # Mpc/h
# The middle of a shell in z, its half width, and the epochs with whose mean it is compared.
SHELLS = [(z, 0.025, [n]) for n, z in enumerate(REDSHIFTS)]
SHELLS += [(0.5, 0.005, [0, 1]), (0.6, 0.005, [1, 2])]


def counts(catalog, z, half):
    """The galaxies of a shell, and their pairs between each two RADII."""
    tree = KDTree(catalog.select(np.abs(catalog.z - z) < half).positions(FIDUCIAL.omega_m).T)
    return np.array([tree.n, *np.diff(tree.count_neighbors(tree, RADII))])


def main():
    survey = SkySurvey(Geometry.of_cuts(CUTS), SIMBIG_PLACEMENT)
    values = FIDUCIAL.values() | CMASS_HOD
    hosts = [Hosts(BuiltinSource(redshift=z).halos(0, values)) for z in REDSHIFTS]
    ratios = []
    for draw in range(DRAWS):
        seeds = Seeds(1, draw=draw)
        cone = observe_lightcone(survey, hosts, ZHENG07, values, seeds)
        rng = seeds.stream("other galaxies")
        single = [survey.observe(each.populate(values, rng), FIDUCIAL, seeds) for each in hosts]
        ratios.append(
            [
                counts(cone, z, half) / np.mean([counts(single[n], z, half) for n in own], axis=0)
                for z, half, own in SHELLS
            ]
        )
    print(f"lightcone from single epochs, in percent: galaxies, then pairs between {RADII} Mpc/h")
    means, errors = 100 * (np.mean(ratios, 0) - 1), 100 * np.std(ratios, 0, ddof=1) / DRAWS**0.5
    for (z, half, _), *row in zip(SHELLS, means, errors, strict=True):
        print(f"z = {z} +- {half}:", *(f"{x:+.1f} ({e:.1f})" for x, e in zip(*row, strict=True)))


if __name__ == "__main__":
    main()
