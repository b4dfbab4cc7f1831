"""Judge `nbody`, and the built-in halos, by Quijote's own at z = 0.

QUIJOTE is a folder with halo_power_z0.csv and halo_bispectrum_z0.csv, the means of 15,000 boxes
(Hahn et al. 2020; Hahn & Villaescusa-Navarro 2021), and heaviest_halos_z0.parquet.
"""

import argparse
import resource
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from broad_bands import TRIANGLE_BANDS, seen_along, window
from colossus.lss.mass_function import modelWatson13
from quijote_phases import white_modes
from scipy.spatial import KDTree
from timing import unit

from simbigflow.cosmology import FIDUCIAL, Cosmology
from simbigflow.halos.catalog import Halos
from simbigflow.halos.linear import LinearTheory
from simbigflow.halos.nbody import evolve, find_halos, run_nbody
from simbigflow.halos.resolution import Resolution
from simbigflow.halos.sources import BuiltinSource
from simbigflow.statistics.bispectrum import bispectrum_in_shells
from simbigflow.statistics.power import power

DESIGN = BuiltinSource(suite="fiducial", redshift=0)
FUNDAMENTAL, COUNT = 2 * np.pi / 1000, 156_000
POWER_BANDS = FUNDAMENTAL * np.array([8, 24, 40, 56, 79])
SHELLS = np.append(0, 3 * FUNDAMENTAL * (np.arange(27) + 0.5))


def against_quijote(halos, folder, k_max=0.5):
    """P0's ratio, P2's gap over P0, and the median of B0's ratio, in bands; over three views."""
    spectra, triangles = (pd.read_csv(folder / f"halo_{n}_z0.csv") for n in ("power", "bispectrum"))
    shells = SHELLS[: np.searchsorted(SHELLS, k_max) + 1]
    triangles = triangles[triangles.k1 < shells[-1]]
    modes = np.histogram(spectra.k, POWER_BANDS, weights=spectra.k**2)[0]
    p0, p2 = (
        np.histogram(spectra.k, POWER_BANDS, weights=spectra.k**2 * spectra[name])[0] / modes
        for name in ("p0", "p2")
    )
    heaviest, found = halos.take(np.argsort(-halos.mass, kind="stable")[:COUNT]), []
    for axis in range(3):
        fluctuation = window(1000.0, 0.5).fluctuation(seen_along(axis, heaviest, halos))
        ours = power(fluctuation, 0.5, POWER_BANDS).vectors
        b0 = bispectrum_in_shells(fluctuation, shells)
        sides = [b0.labels[f"k{n}"] for n in "123"], triangles[["k1", "k2", "k3"]].to_numpy().T
        own, theirs = (zip(*np.searchsorted(shells, each), strict=True) for each in sides)
        by_sides = dict(zip(own, b0.vectors["b0"], strict=True))
        ratios = np.array([by_sides[each] for each in theirs]) / triangles.b0
        found.append([*ours["p0"] / p0, *(ours["p2"] - p2) / p0, *ratios])
    p0, p2, ratios = np.split(np.mean(found, axis=0), [4, 8])
    bands = [triangles.k1.between(*band) for band in pairwise(TRIANGLE_BANDS) if band[0] < k_max]
    return p0, p2, np.array([np.median(ratios[band]) for band in bands])


def print_against_quijote(title, boxes, folder, k_max=0.5):
    print(f"\n{title}: P in bands {POWER_BANDS.round(2)}, B0 in {TRIANGLE_BANDS}")
    found = zip(*(against_quijote(halos, folder, k_max) for halos in boxes), strict=True)
    for name, values in zip(("P0", "P2", "B0"), found, strict=True):
        error = np.std(values, axis=0) / np.sqrt(max(len(values) - 1, 1))
        print(name, np.mean(values, axis=0).round(3), "+-", error.round(3), flush=True)


def print_counts(halos):
    """Watson et al. (2013) correct masses as Warren et al. (2006) do, so we do too."""
    theory, particle = LinearTheory(FIDUCIAL, 0), Resolution().particle_mass(FIDUCIAL.omega_m, 1000)
    print("above 3.2e13 Msun/h, over Quijote's count:", np.sum(halos.mass > 3.2e13) / COUNT)
    for least in (100, 300, 1000):
        mass = np.geomspace(particle * (least - 0.5) * (1 - least**-0.6), 1e16, 200)
        sigma = theory.sigma(theory.lagrangian_radius(mass))
        per_log = modelWatson13(sigma, 0, "fof") * FIDUCIAL.matter_density / mass
        expected = 1e9 * np.trapezoid(per_log, -np.log(sigma))
        found = np.sum(halos.mass > particle * (least - 0.5))
        print(f"from {least} particles, over Watson's count: {found / expected:.3f}")


def print_heaviest(folder, size, device):
    """Quijote's box 0, from its own random numbers."""
    theirs = pd.read_parquet(folder / "heaviest_halos_z0.parquet").query("sim == 0")
    cosmology = Cosmology(*np.loadtxt(folder / "latin_hypercube_params.txt")[0].tolist())
    resolution = Resolution(size, 2 * size, device=device)
    (particles,) = evolve(cosmology, white_modes(0, size) * 1e9**-0.5, 1000.0, [0], resolution)
    ours = find_halos(particles, cosmology, 1000.0, resolution, np.random.default_rng(0))
    gap, twin = KDTree(ours.position[:15_000] % 1000, boxsize=1000).query(theirs[[*"xyz"]] % 1000)
    near, velocity = gap < 3, theirs[["vx", "vy", "vz"]].to_numpy()
    print(f"\n{near.mean():.1%} have a twin within 3 Mpc/h, at a median {np.median(gap):.2f}")
    print("their mass over Quijote's:", np.median((ours.mass[twin] / theirs.mass)[near]))
    pairs = velocity[near].ravel(), ours.velocity[twin[near]].ravel()
    print("velocities: slope", np.polyfit(*pairs, 1)[0], "correlation", np.corrcoef(*pairs)[0, 1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("quijote", type=Path)
    parser.add_argument("--nbody", type=Path, help="a full box: it is made if it is not there")
    parser.add_argument("--heaviest", type=int, metavar="PARTICLES")
    parser.add_argument("--built-in", type=int, metavar="BOXES")
    parser.add_argument("--device", default="cpu", help="for --heaviest")
    options = parser.parse_args()
    if options.nbody:
        if not options.nbody.exists():
            began = time.process_time()
            run_nbody(FIDUCIAL, DESIGN.stream(0), 1000.0, 0, Resolution()).save(options.nbody)
            seconds, peak = time.process_time() - began, resource.getrusage(0).ru_maxrss / 1e6
            print(f"{seconds / unit():.0f} F, {peak:.1f} GB")
        print_against_quijote("N-body", [halos := Halos.load(options.nbody)], options.quijote)
        print_counts(halos)
    if options.heaviest:
        print_heaviest(options.quijote, options.heaviest, options.device)
    if options.built_in:
        boxes = (DESIGN.halos(10 + n, FIDUCIAL.values()) for n in range(options.built_in))
        print_against_quijote("Built-in", boxes, options.quijote, 0.25)


if __name__ == "__main__":
    main()
