"""The cost of a survey like DESI's LRGs in the North: 30 million randoms, a million galaxies.

    python benchmarks/large_survey.py SCRATCH_FOLDER

It writes 3.3 GB of made-up randoms there, in two files with rows as wide as DESI's.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from astropy.io import fits
from scene import CMASS_HOD
from timing import Report, cpu, process

from simbigflow.cosmology import FIDUCIAL
from simbigflow.galaxies.populate import Hosts
from simbigflow.halos.sources import BuiltinSource
from simbigflow.seeds import Seeds
from simbigflow.statistics.power import measure
from simbigflow.statistics.window import Window
from simbigflow.survey.geometry import Geometry
from simbigflow.survey.observe import SkySurvey
from simbigflow.survey.placement import SIMBIG_PLACEMENT
from simbigflow.survey.randoms import read_randoms
from simbigflow.survey.sky import Cuts

CUTS, PATCH = Cuts((0, 360), (-90, 90), (0.4, 1.1)), Cuts((130, 230), (-5, 40), (0.4, 1.1))
FILES, ROWS = 2, 15_000_000


def write_randoms(path, rng):
    """Holes 0.1 degrees wide take 5% of the sky, and completeness has steps every 1.5 degrees."""
    ra, dec = PATCH.scatter(int(1.06 * ROWS), rng)
    keep = np.flatnonzero(np.hypot(ra % 0.4 - 0.2, dec % 0.4 - 0.2) > 0.05)[:ROWS]
    names = ("RA", "DEC", "Z", "WEIGHT")
    rows = np.zeros(ROWS, [*((name, ">f8") for name in names), ("OTHERS", "u1", 77)])
    rows["RA"], rows["DEC"] = ra[keep], dec[keep]
    rows["Z"] = np.interp(rng.random(ROWS), [0, 0.24, 0.6, 0.88, 1], [0.4, 0.6, 0.8, 0.95, 1.1])
    tiles = (rows["RA"] // 1.5 + 2 * (rows["DEC"] // 1.5)) % 3
    rows["WEIGHT"] = (0.6 + 0.2 * tiles) * (1 + (rng.random(ROWS) < 0.2))
    fits.writeto(path, rows)


def prepare(folder, piece):
    randoms = read_randoms(sorted(folder.glob("*.fits")), ["WEIGHT"], CUTS)
    if piece == "geometry":
        made = Geometry.from_randoms(randoms, CUTS)
    else:
        geometry, rng = Geometry.load(folder / "geometry"), np.random.default_rng(0)
        made = Window.from_catalog(randoms, geometry, FIDUCIAL.omega_m, 0.25, rng)
    made.save(folder / piece)


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(FILES):
        if not (path := folder / f"{number}.fits").exists():
            write_randoms(path, np.random.default_rng(number))
    report = Report()
    report.section("30 million randoms")
    for piece in ("geometry", "window"):
        report.row(piece, *process(sys.executable, __file__, folder, piece))

    geometry, window = Geometry.load(folder / "geometry"), Window.load(folder / "window")
    survey = SkySurvey(geometry, SIMBIG_PLACEMENT, 170, 0.6, tapered=True, mean_weight=1.0)
    survey = replace(survey, selection=np.array(geometry.traced.selection))
    hosts = Hosts(BuiltinSource(redshift=0.75).halos(0, FIDUCIAL.values()))
    hod = CMASS_HOD | {"logMmin": 12.8}

    def mock():
        galaxies = hosts.populate(hod, np.random.default_rng(0))
        return survey.observe(galaxies, FIDUCIAL, Seeds(0))

    catalog = mock()
    report.row("a mock's catalog", cpu(mock, 2), note=f"{len(catalog):,} galaxies; {geometry}")
    report.row("its P0, P2, P4", cpu(lambda: measure(catalog, window)), note=window.mesh.shape)


if __name__ == "__main__":
    if len(sys.argv) > 2:
        prepare(Path(sys.argv[1]), sys.argv[2])
    else:
        main(Path(sys.argv[1]))
