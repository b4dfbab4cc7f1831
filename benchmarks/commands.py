"""Commands as whole processes, and the readers on large files."""

import numpy as np
import pandas as pd
from scene import CMASS_HOD, CUTS
from timing import cpu, process

from simbigflow.cosmology import FIDUCIAL
from simbigflow.halos.hosts import is_host
from simbigflow.survey.geometry import Geometry


def commands(scene, report):
    """Commands, as whole processes"""
    report.row("`simbigflow --help`", *process("simbigflow", "--help"))
    report.row("`simbigflow init`", *process("simbigflow", "init", scene.folder / "new"))
    table = scene.folder / "row.csv"
    pd.DataFrame([FIDUCIAL.values() | CMASS_HOD]).to_csv(table, index=False)
    cases = {"box-power": ("one row", table)}
    if scene.boss:
        files = scene.boss / "galaxies.fits.gz", scene.boss / "randoms.fits.gz"
        cmass = "CMASS", *files, "--weights", "WEIGHT_SYSTOT", "--nbar-column", "NZ"
        cases |= {"power": cmass, "bispectrum": cmass}
    for name, (what, *arguments) in cases.items():
        out = scene.folder / f"{name}.out"
        cold, *warm = (
            process("simbigflow", name, *arguments, "--out", out, cache=scene.folder / name)
            for _ in range(3)
        )
        note = f"{cold[0] / report.unit:.3g} F with nothing compiled"
        report.row(f"`simbigflow {name}` on {what}", *min(warm), note)


def readers(scene, report):
    """Large input files"""
    halos, path = scene.halos, scene.folder / "out_3_pid.list"
    rows = np.arange(3_000_000) % len(halos.mass)
    # A halo that is used twice is moved, since repeated rows are refused.
    position = (halos.position[rows] + 3.0 * (rows != np.arange(len(rows)))[:, None]) % 1000
    columns = [
        np.arange(len(rows)),
        halos.mass[rows],
        1e3 * halos.radius[rows],
        200 * halos.radius[rows],
    ]
    columns += [*position.T, *halos.velocity[rows].T]
    names = "ID Mvir Rvir Rs X Y Z VX VY VZ " + "".join(f"other{i} " for i in range(31)) + "PID"
    header = names + "\na = 0.666667\nBox size: 1000 Mpc/h"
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
