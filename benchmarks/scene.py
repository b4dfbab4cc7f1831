"""The inputs that the benchmarks share, each made when first needed."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from simbigflow.cosmology import FIDUCIAL
from simbigflow.galaxies.populate import Hosts
from simbigflow.halos.calibration import Calibration
from simbigflow.halos.simulation import simulate
from simbigflow.halos.sources import BuiltinSource
from simbigflow.seeds import Seeds
from simbigflow.statistics.window import Window, shell_randoms
from simbigflow.survey.footprint import write_builtin_masks
from simbigflow.survey.geometry import Geometry
from simbigflow.survey.observe import SkySurvey
from simbigflow.survey.placement import SIMBIG_PLACEMENT
from simbigflow.survey.sky import Cuts, directions

CUTS = Cuts((-25, 28), (-6, 90), (0.45, 0.6))
DESIGN = BuiltinSource(seed=7, suite="benchmark")
# Reid et al. (2014), with logMmin raised to give CMASS South's 110,000 galaxies.
CMASS_HOD = {
    "logMmin": 13.15, "sigma_logM": 0.38, "logM0": 13.27, "logM1": 14.08, "alpha": 0.76,
    "A_bias": 0.1, "eta_conc": 1.0, "eta_cen": 0.2, "eta_sat": 1.0,
}  # fmt: skip


def many_halos(cosmology):
    """Down to 20 of Quijote's particles: 2.6 million halos in the fiducial cosmology."""
    calibration = replace(Calibration(), least_mass=20 / 64)
    return simulate(cosmology, np.random.default_rng(0), calibration=calibration)


class Scene:
    """`boss` is the folder of the public CMASS sample, or None."""

    def __init__(self, folder: Path, boss: Path | None):
        self.folder, self.boss = folder, boss

    @cached_property
    def masks(self):
        paths = self.folder / "footprint.ply", self.folder / "veto.ply"
        write_builtin_masks(*paths)
        return paths

    @cached_property
    def geometry(self):
        return Geometry.from_files(self.masks[0], self.masks[1:], CUTS)

    @cached_property
    def survey(self):
        return SkySurvey(self.geometry, SIMBIG_PLACEMENT)

    @cached_property
    def window(self):
        return self.window_of(4_000_000)

    @cached_property
    def halos(self):
        return many_halos(FIDUCIAL)

    @cached_property
    def hosts(self):
        return Hosts(self.halos)

    @cached_property
    def catalog(self):
        return self.observe(self.populate(CMASS_HOD))

    def window_of(self, count):
        randoms = shell_randoms(self.geometry, FIDUCIAL.omega_m, count, np.random.default_rng(0))
        return Window.from_randoms(randoms, self.geometry, FIDUCIAL.omega_m, 0.5)

    def populate(self, hod):
        return self.hosts.populate(hod, np.random.default_rng(1))

    def observe(self, galaxies):
        return self.survey.observe(galaxies, FIDUCIAL, Seeds(1))

    def veto_file(self, count):
        """Circles of 10 arcseconds, all within the survey."""
        path = self.folder / f"veto-{count}.ply"
        axes = directions(*self.geometry.bounds.scatter(count, np.random.default_rng(2))).T
        entry = "polygon 0 ( 1 caps, 1 weight, 0 pixel, 7.4e-9 str):\n %.16f %.16f %.16f 1.175e-9"
        np.savetxt(path, axes, entry, header=f"{count} polygons", comments="")
        return path
