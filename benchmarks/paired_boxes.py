"""N-body boxes across the prior that share their phases with built-in ones. Run it to make them.

Each is kept in FOLDER/NUMBER-zREDSHIFT.parquet, and is not made twice.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from simbigflow.cosmology import Cosmology
from simbigflow.halos.catalog import Halos
from simbigflow.halos.nbody import evolve, find_halos, paired_white_modes
from simbigflow.halos.resolution import Resolution
from simbigflow.halos.simulation import simulate
from simbigflow.halos.sources import BuiltinSource

DESIGN = BuiltinSource(suite="paired")
FITTED = range(20)  # boxes that the fit may see; the others judge it
CORE_MOTION = 1.3  # Mpc/h of redshift space, per axis; it matches P2 on the fitted boxes


def load(folder):
    """Each box's number and halos, heaviest first."""
    paths = sorted(Path(folder).glob("[0-9]*-z*.parquet"))
    return [(int(path.name.partition("-")[0]), Halos.load(path)) for path in paths]


def built_in_twin(number, truth, calibration):
    """The built-in box of the same phases, heaviest first."""
    box = truth.box_size, truth.redshift
    halos = simulate(truth.cosmology, DESIGN.stream(number), *box, calibration)
    return halos.take(np.argsort(-halos.mass, kind="stable"))


def with_masses_of(halos, other):
    """Both heaviest first. Matching abundance takes out the difference in what a mass means."""
    count = min(len(halos.mass), len(other.mass))
    own = {name: getattr(other, name)[:count] for name in ("mass", "radius", "concentration")}
    return replace(halos.take(np.arange(count)), **own)


def with_core_motion(halos):
    """Rockstar gives a halo the velocity of its core, and friends-of-friends that of its bulk."""
    spread = CORE_MOTION * halos.cosmology.velocity_per_distance(halos.redshift)
    scatter = np.random.default_rng(0).standard_normal(halos.velocity.shape, np.float32)
    return replace(halos, velocity=halos.velocity + spread * scatter)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("numbers", type=int, nargs="+")
    parser.add_argument("--redshifts", type=float, nargs="+", default=[0.5, 1])
    parser.add_argument("--box-size", type=float, default=500)
    parser.add_argument("--particles", type=int, default=320)
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    side, size = options.box_size, options.particles
    resolution = Resolution(size, 2 * size, options.steps, device=options.device)
    for number in options.numbers:
        paths = {z: options.folder / f"{number}-z{z:g}.parquet" for z in options.redshifts}
        if all(path.exists() for path in paths.values()):
            continue
        cosmology, rng = Cosmology.of(DESIGN.values(number)), DESIGN.stream(number)
        white = paired_white_modes(rng, side, size)
        for particles in evolve(cosmology, white, side, options.redshifts, resolution):
            find_halos(particles, cosmology, side, resolution, rng).save(paths[particles.z])


if __name__ == "__main__":
    main()
