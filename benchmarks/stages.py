"""Each stage as a function, already compiled, at k_max = 0.5."""

import tracemalloc
from dataclasses import replace
from functools import partial

import numpy as np
from scene import CMASS_HOD, CUTS, DESIGN
from timing import cpu

from simbigflow.cosmology import FIDUCIAL
from simbigflow.galaxies.populate import Hosts
from simbigflow.halos.simulation import simulate
from simbigflow.standard import HOD, PAPER_PRIORS
from simbigflow.statistics import bispectrum, marked, power, scattering, skew
from simbigflow.survey.catalog import Catalog
from simbigflow.survey.geometry import Geometry


def peak(work):
    """MB of numpy's arrays; those that numba makes are not seen."""
    tracemalloc.start()
    work()
    size = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return size / 1e6


def whole_mock(scene, hod):
    catalog = scene.observe(scene.populate(hod))
    power.measure(catalog, scene.window)
    return len(catalog)


def stages(scene, report):
    """Each stage in the process"""
    simulate(FIDUCIAL, np.random.default_rng(0), 100)
    # Each is new to CAMB, whose results are cached.
    boxes = [partial(DESIGN.halos, number, DESIGN.values(number)) for number in range(100, 104)]
    times = [cpu(box, 1) for box in boxes]
    spread = f"{min(times) / report.unit:.1f} to {max(times) / report.unit:.1f}"
    report.row("built-in box, mean of 4 cosmologies", np.mean(times), peak(boxes[0]), spread)
    report.row(
        "group a box's halos",
        cpu(lambda: Hosts(scene.halos)),
        note=f"{len(scene.halos.mass):,} halos",
    )
    galaxies, window = scene.populate(CMASS_HOD), scene.window
    report.row(
        "populate", cpu(lambda: scene.populate(CMASS_HOD)), note=f"{len(galaxies.host):,} galaxies"
    )
    report.row(
        "observe", cpu(lambda: scene.observe(galaxies)), note=f"{len(scene.catalog):,} galaxies"
    )
    report.row("P_ell", cpu(lambda: power.measure(scene.catalog, window)), note="randoms included")
    report.row("halos to P_ell", cpu(lambda: whole_mock(scene, CMASS_HOD)))

    rng = np.random.default_rng(3)
    hods = [{name: PAPER_PRIORS[name].quantile(rng.random()) for name in HOD} for _ in range(20)]
    times = [cpu(partial(whole_mock, scene, hod), 1) for hod in hods]
    report.row("the same, mean of 20 prior draws", np.mean(times))
    extremes = {
        "sparsest": {"logMmin": 14, "sigma_logM": 0.1, "logM0": 15, "logM1": 15},
        "densest": {"logMmin": 12, "sigma_logM": 0.6, "logM0": 13, "logM1": 13, "alpha": 1.5},
    }
    for name, changes in extremes.items():
        mock = partial(whole_mock, scene, CMASS_HOD | changes)
        report.row(f"the same, {name} HOD", cpu(mock, 1), peak(mock), f"{mock():,} galaxies")


def statistics(scene, report):
    """The other statistics, at CMASS density"""
    mark = {"radius": 20, "p": 1, "delta_s": 0.25}
    for name, measure in (
        ("bispectrum, as in a run", bispectrum.measure),
        ("bispectrum, narrow shells", lambda c, w: bispectrum.bispectrum(w.fluctuation(c), 0.5)),
        ("marked spectra, one mark", partial(marked.measure, marks=[mark])),
        ("skew spectra", partial(skew.measure, smoothing=10)),
        ("scattering", scattering.measure),
    ):
        work = partial(measure, scene.catalog, scene.window)
        memory = peak(work)
        report.row(name, cpu(work, 2), memory, f"{len(work().k):,} entries a vector")


def scaling(scene, report):
    """Ten times the input"""

    def galaxies(count):
        rng = np.random.default_rng(4)
        catalog = Catalog(
            *scene.geometry.scatter(count, rng), rng.uniform(*CUTS.z, count), np.ones(count)
        )
        return partial(power.measure, catalog, scene.window)

    def halos(count):
        names = ("mass", "position", "velocity", "radius", "concentration")
        some = replace(scene.halos, **{name: getattr(scene.halos, name)[:count] for name in names})
        return lambda: scene.observe(Hosts(some).populate(CMASS_HOD, np.random.default_rng(5)))

    def polygons(count):
        return partial(Geometry.from_files, scene.masks[0], [scene.veto_file(count)], CUTS)

    for name, prepare, count in (
        ("galaxies: P_ell", galaxies, 110_000),
        ("randoms: draw and paint", lambda count: partial(scene.window_of, count), 1_000_000),
        ("halos: populate and observe", halos, 260_000),
        ("polygons: read and index", polygons, 50_000),
    ):
        small, large = prepare(count), prepare(10 * count)
        seconds, memory = (cpu(small, 2), cpu(large, 1)), (peak(small), peak(large))
        note = f"time x {seconds[1] / seconds[0]:.1f}, memory x {memory[1] / memory[0]:.1f}"
        report.row(f"{10 * count:,} {name}", seconds[1], memory[1], note)
