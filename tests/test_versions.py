"""A stage's results may change only together with its number in VERSIONS.

These figures are our own output, so they say nothing of whether it is right. If a change moves them
on purpose, raise the stage's version and record its new figures under that version.
"""

import numpy as np
import pytest

from helpers import CMASS_HOD, scattered_halos
from simbigflow.cosmology import FIDUCIAL
from simbigflow.galaxies.populate import Hosts
from simbigflow.halos.calibration import CALIBRATIONS
from simbigflow.halos.simulation import simulate
from simbigflow.pipeline.stamps import VERSIONS
from simbigflow.seeds import Seeds
from simbigflow.statistics import bispectrum, marked, power, skew
from simbigflow.statistics.window import Window, shell_randoms
from simbigflow.survey.observe import SkySurvey
from simbigflow.survey.placement import SIMBIG_PLACEMENT

RECORDED = {
    "simulation": (3, [20470.0, 11767000000000.0, 300.83, 6.3676]),
    "geometry": (2, [0.53123]),
    "catalogs": (2, [24837.0, 471.49, 0.05279]),
    "window": (2, [627.0, 1388.0, 1011.0, 0.22089]),
    "power": (2, [7193.0, 6309.0, 6934.2]),
    "bispectrum": (2, [519730000.0, 30.335]),
    "marked": (2, [12236.0, 3846.0, 4708.2]),
    "skew": (2, [2686.4, 1964.2, 914.43]),
}


@pytest.fixture(scope="module")
def figures(cmass_like):
    halos = simulate(FIDUCIAL, Seeds(1).stream("halos"), 250, 0.5, CALIBRATIONS["builtin"])
    galaxies = Hosts(scattered_halos(5000)).populate(CMASS_HOD, Seeds(1).stream("galaxies"))
    catalog = SkySurvey(cmass_like, SIMBIG_PLACEMENT).observe(galaxies, FIDUCIAL, Seeds(1))
    randoms = shell_randoms(cmass_like, 0.3175, 100_000, Seeds(1).stream("randoms"))
    window = Window.from_randoms(randoms, cmass_like, 0.3175, 0.1)
    mark = {"radius": 20, "p": 1, "delta_s": 0.25}
    measurements = {
        "power": power.measure(catalog, window),
        "bispectrum": bispectrum.measure(catalog, window),
        "marked": marked.measure(catalog, window, [mark]),
        "skew": skew.measure(catalog, window, 10),
    }
    return {
        "simulation": [
            len(halos.mass),
            halos.mass.mean(),
            halos.velocity.std(),
            halos.concentration.mean(),
        ],
        "geometry": [cmass_like.area],
        "catalogs": [len(catalog), galaxies.velocity.std(), catalog.about["collided"]],
        "window": [*window.mesh.box, window.values.mean()],
    } | {
        name: [np.abs(v).mean() for v in found.vectors.values()][:3]
        for name, found in measurements.items()
    }


@pytest.mark.parametrize("stage", RECORDED)
def test_results_change_only_with_their_version(stage, figures):
    version, expected = RECORDED[stage]
    assert VERSIONS[stage] == version
    # Other processors round differently, which moves a few halos and galaxies.
    assert figures[stage] == pytest.approx(expected, rel=5e-3)
