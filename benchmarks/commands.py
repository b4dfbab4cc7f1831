"""Commands as whole processes, and the readers on large files."""

import numpy as np
from scene import CUTS
from timing import cpu, process

from simbigflow.halos.hosts import is_host
from simbigflow.survey.geometry import Geometry


def commands(scene, report):
    """Commands, as whole processes"""
    report.row("`simbigflow --help`", *process("simbigflow", "--help"))
    if not scene.boss:
        return
    files = scene.boss / "galaxies.fits.gz", scene.boss / "randoms.fits.gz"
    options = "--weights", "WEIGHT_SYSTOT", "--nbar-column", "NZ", "--out", scene.folder / "out.csv"
    for name in ("power", "bispectrum"):
        runs = [process("simbigflow", name, *files, *options) for _ in range(2)]
        report.row(f"`simbigflow {name}` on CMASS", *min(runs))
    report.row(
        "`simbigflow power`, compiling",
        *process("simbigflow", "power", *files, *options, cold=True),
    )


def readers(scene, report):
    """Large input files"""
    halos, path = scene.halos, scene.folder / "out_3_pid.list"
    rows = np.arange(3_000_000) % len(halos.mass)
    columns = [rows, halos.mass[rows], 1e3 * halos.radius[rows], 200 * halos.radius[rows]]
    columns += [*halos.position[rows].T, *halos.velocity[rows].T]
    names = [
        "ID",
        "Mvir",
        "Rvir",
        "Rs",
        "X",
        "Y",
        "Z",
        "VX",
        "VY",
        "VZ",
        *(f"other{i}" for i in range(31)),
        "PID",
    ]
    header = " ".join(names) + "\na = 0.666667\nBox size: 1000 Mpc/h"
    np.savetxt(
        path,
        np.column_stack(columns),
        "%d %.4e" + " %.5f" * 8 + " 1.2345e+10" * 31 + " -1",
        header=header,
    )
    plain = cpu(lambda: np.loadtxt(path, usecols=[*range(1, 10), 41]), 1)
    report.row("`numpy.loadtxt`, 3 million rows of 42 columns", plain, note="the 10 that we use")
    ours = process("simbigflow", "halos", path, "--out", scene.folder / "halos.parquet")
    report.row("`simbigflow halos` on that list", *ours, f"{ours[0] / plain:.2f} times loadtxt")
    position = (halos.position[rows] + 3.0 * (rows != np.arange(len(rows)))[:, None]) % 1000
    report.row(
        "finding its hosts without PID",
        cpu(lambda: is_host(position.astype("f4"), halos.radius[rows], 1000), 2),
    )

    veto, found = scene.veto_file(2_000_000), []
    report.row(
        "indexing 2 million veto polygons",
        cpu(lambda: found.append(Geometry.from_files(scene.masks[0], [veto], CUTS)), 1),
        note="once for a run",
    )
    ra, dec = scene.geometry.bounds.scatter(150_000, np.random.default_rng(0))
    report.row(
        "masking a mock with them",
        cpu(lambda: found[0].completeness(ra, dec)),
        note="150,000 galaxies",
    )
