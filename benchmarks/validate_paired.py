"""Judge the built-in simulation by the N-body boxes of paired_boxes.py that are not in its fit.

Both get galaxies like CMASS's, at matched abundance, seen along three axes. The N-body halos get
the motion of their cores. Each figure is the built-in box's over the N-body box's, less 1; for P2
and P4, their gap over P0.
"""

import argparse
from itertools import pairwise

import numpy as np
import paired_boxes
import pandas as pd
from broad_bands import BANDS, TRIANGLE_BANDS, bispectra, hod_of, seen_along, spectra, window

from simbigflow.config.load import load_config
from simbigflow.forward.suites import statistics_of
from simbigflow.galaxies.populate import Hosts
from simbigflow.halos.calibration import CALIBRATIONS

DENSITY = 2.8e-4  # of halos above logMmin, (h/Mpc)^3
OTHERS = statistics_of(load_config({"analyses": ["marked", "skew", "scattering"]}))
SHOWN = ("mark1_p0", "skew_density", "skew_shift", "skew_tidal")


def in_bands(k, values):
    bands = [(k > low) & (k < high) for low, high in pairwise(TRIANGLE_BANDS)]
    return np.array([np.average(values[band], weights=k[band] ** 2) for band in bands])


def measure(halos, hod, others):
    """By name, the mean over three views in each of TRIANGLE_BANDS, or in each of its own bins."""
    hosts, size, views = Hosts(halos), halos.box_size, []
    for axis in range(3):
        catalog = seen_along(axis, hosts.populate(hod, np.random.default_rng(axis)), halos)
        middles = (BANDS[1:] + BANDS[:-1]) / 2
        found = {f"P{2 * n}": in_bands(middles, p) for n, p in enumerate(spectra(catalog, size))}
        found["B0"] = bispectra(catalog, size)[0][2]
        for name, statistic in others.items():
            own = statistic.measure(catalog, window(size, 0.5))
            for vector, values in own.vectors.items():
                if vector in SHOWN or name == "scattering":
                    found[vector] = in_bands(own.k, values) if vector in SHOWN else values
        views.append(found)
    return {name: np.mean([view[name] for view in views], axis=0) for name in views[0]}


def compare(number, truth):
    twin = paired_boxes.built_in_twin(number, truth, CALIBRATIONS["builtin"])
    matched = paired_boxes.with_masses_of(truth, twin)
    hod = hod_of(matched, DENSITY)
    pair = twin.take(np.arange(len(matched.mass))), paired_boxes.with_core_motion(matched)
    ours, theirs = (measure(each, hod, OTHERS if truth.redshift == 0.5 else {}) for each in pair)
    gaps = {
        name: (ours[name] - theirs[name]) / theirs["P0" if name in ("P2", "P4") else name]
        for name in ours
    }
    # Scattering coefficients are too many to list, so their row has the quartiles of the gaps.
    for name in [name for name in gaps if name not in ("P0", "P2", "P4", "B0", *SHOWN)]:
        gaps[name] = np.quantile(np.abs(gaps[name]), [0.25, 0.5, 0.75, 1])
    gaps["B0, bulk velocities"] = ours["B0"] / measure(matched, hod, {})["B0"] - 1
    # Without matching: friends-of-friends masses are not virial ones.
    heavy = 10 ** hod["logMmin"] * 2
    gaps["counts"] = np.full(4, np.sum(twin.mass > heavy) / np.sum(truth.mass > heavy) - 1)
    about = f"{number}: {truth.cosmology.omega_m:.2f}, {truth.cosmology.sigma_8:.2f}"
    return pd.concat({(truth.redshift, about): pd.DataFrame(gaps).T}, names=["z", "box", "what"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("boxes", help="the folder of paired_boxes.py")
    boxes = paired_boxes.load(parser.parse_args().boxes)
    table = pd.concat(compare(*box) for box in boxes if box[0] not in paired_boxes.FITTED)
    table.columns = [f"{low}-{high}" for low, high in pairwise(TRIANGLE_BANDS)]
    groups = table.groupby(["z", "what"], sort=False)
    for title, part in (
        ("Each", table.query("what in ['P0', 'B0']")),
        ("Mean", groups.mean()),
        ("Its error", groups.sem()),
    ):
        print(f"\n{title}, in %\n{(100 * part).round(1).to_string()}")


if __name__ == "__main__":
    main()
