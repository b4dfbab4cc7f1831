"""A stage's results may change only together with its version.

These figures are our own output, so they say nothing of whether it is right. If a change moves them
on purpose, raise the stage's version and record its new figures under that version.
"""

from dataclasses import replace

import numpy as np
import pytest

from helpers import CMASS_CUTS, CMASS_HOD, clumped_catalog, scattered_halos, write_rockstar
from inference_helpers import toy_columns, write_toy
from simbigflow import ForwardModel
from simbigflow.cosmology import FIDUCIAL, LCDM
from simbigflow.galaxies import populate
from simbigflow.galaxies.occupation import ZHENG07
from simbigflow.halos.sources import BuiltinSource, FileSource
from simbigflow.inference import train
from simbigflow.inference.challenge import challenge
from simbigflow.inference.sampling import draw_posterior
from simbigflow.parameters import with_priors
from simbigflow.pipeline.provenance import VERSIONS
from simbigflow.seeds import Seeds
from simbigflow.statistics import load_statistic
from simbigflow.statistics.window import Window, shell_randoms
from simbigflow.survey.collisions import collided
from simbigflow.survey.observe import SkySurvey
from simbigflow.survey.placement import SIMBIG_PLACEMENT
from simbigflow.table import Table

RECORDED = {
    "simulation": (5, [20330, 2.252e14, 154.66, 241.11, 1.573, 6.0722]),
    "halos": (2, [4999, 2.0519e14, 157.93, 248.44, 1.3925, 8.0843]),
    "occupation": (1, [0.8183, 1.2699]),
    "galaxies": (1, [159.59, 334.1]),
    "geometry": (2, [0.53123]),
    "survey": (2, [199579, 169.94, 0.5298, 0.39973]),
    "window": (2, [627, 1388, 1011, 0.22089, 0.98527]),
    "power": (2, [58495, 22682, 27634]),
    "bispectrum": (4, [2.4729e09, 0.47062]),
    "marked": (3, [35058, 31322, 29185]),
    "skew": (4, [31256, 24135, 11536]),
    "table": (3, [-6972.6, 4.9788e-05, -6972.6]),
    "flow": (5, [0.70758, 0.89611]),
    "posterior": (3, [0.554, 4496.3]),
    "challenge": (2, [0.65857, 0.14964, 0.66129]),
}
OPTIONS = {
    "power": {}, "bispectrum": {}, "marked": {"marks": [{"radius": 20, "p": 1, "delta_s": 0.25}]},
    "skew": {"smoothing": 10},
}  # fmt: skip


def signed(values):
    """A mean that changes with the sign and the order of the values, and is never near 0."""
    values = np.ravel(values).astype(float)
    return np.mean(np.abs(values) + values / 2 * (1 + np.cos(np.arange(len(values)))) / 2)


def of_halos(halos):
    first = np.argsort(-halos.mass)[:200]
    arrays = halos.mass, halos.position, halos.velocity, halos.radius, halos.concentration
    return [len(halos.mass), *(signed(x[first]) for x in arrays)]


@pytest.fixture(scope="module")
def figures(cmass_like, tmp_path_factory):
    folder, builtin = tmp_path_factory.mktemp("versions"), BuiltinSource(box_size=250)
    path = write_rockstar(folder / "0.list", scattered_halos(5000))
    files = FileSource(
        (str(path),), None, tuple(with_priors(LCDM, FIDUCIAL.values()).values()), 250
    )
    randoms = shell_randoms(cmass_like, 0.3175, 100_000, Seeds(1).stream("randoms"))
    window = Window.from_randoms(randoms, cmass_like, 0.3175, 0.1)
    statistics = [load_statistic(name, **options) for name, options in OPTIONS.items()]
    model = ForwardModel(
        files, SkySurvey(cmass_like, SIMBIG_PLACEMENT), window, statistics=statistics
    )
    # A galaxy that another processor rounds across an edge shifts the random numbers of all later
    # ones. So mocks are only averaged, and what is noisier is measured on fixed points.
    catalogs = [model.mock(CMASS_HOD, draw=draw) for draw in range(8)]
    points = clumped_catalog(CMASS_CUTS, 30_000, np.random.default_rng(2))
    seen = cmass_like.completeness(points.ra, points.dec) > 0
    catalog = replace(points.select(seen), about=catalogs[0].about)
    loss = model.survey.collision_arcsec, model.survey.collision_rate
    lost = collided(points.ra, points.dec, *loss, np.random.default_rng(3))
    ra, z = np.mean([(each.ra.mean(), each.z.mean()) for each in catalogs], axis=0)
    halos = files.halos(0, files.values(0))
    galaxies = populate.Hosts(halos).populate(CMASS_HOD, np.random.default_rng(1))
    measured, row = model.measure(catalog), model.observation(catalog).to_pandas().iloc[0]

    table = Table(write_toy(folder / "toy.parquet", toy_columns(30, 4)))
    flow = train(table, 0.1, max_epochs=2, held_out=0.2)
    summary = flow.estimator.summary(flow.data(table)[:5])
    samples, _ = draw_posterior(flow, table.split(0.01)[1], 200, 0)
    mocks = challenge(flow, table, {}, samples=100).to_pandas()
    masses = {"mass": np.geomspace(1e12, 1e15, 20), "concentrated": np.arange(20) % 2 == 1}
    return {
        "simulation": (builtin.version, of_halos(builtin.halos(0, FIDUCIAL.values()))),
        "halos": (files.version, of_halos(halos)),
        "occupation": (
            ZHENG07.version,
            [*map(signed, ZHENG07.means(CMASS_HOD | {"A_bias": 0.3}, masses))],
        ),
        "galaxies": (populate.VERSION, [signed(galaxies.position), signed(galaxies.velocity)]),
        "geometry": (VERSIONS["geometry"], [cmass_like.area]),
        "survey": (SkySurvey.version, [sum(map(len, catalogs)), ra, z, lost.mean()]),
        "window": (
            VERSIONS["window"],
            [*window.mesh.box, window.values.mean(), window.completeness],
        ),
        **{
            s.name: (s.version, [*map(signed, measured[s.name].vectors.values())])
            for s in statistics
        },
        "table": (
            VERSIONS["table"],
            [row.A_shot, row.nbar, np.mean(row.p0 - measured["power"].vectors["p0"])],
        ),
        "flow": (VERSIONS["flow"], [signed(summary.mean.detach()), signed(summary.scale.detach())]),
        "posterior": (
            VERSIONS["posterior"],
            [signed(samples[name]) for name in ("omega_m", "A_shot")],
        ),
        "challenge": (
            VERSIONS["challenge"],
            [signed(mocks[name]) for name in ("omega_m_pit", "h_sigma", "tarp")],
        ),
    }


@pytest.mark.parametrize("stage", RECORDED)
def test_results_change_only_with_their_version(stage, figures):
    (version, found), (recorded_version, expected) = figures[stage], RECORDED[stage]
    assert version == recorded_version
    # Other processors round differently, which moves a few halos and galaxies.
    assert found == pytest.approx(expected, rel=5e-3)


def test_a_flipped_sign_would_be_noticed():
    values = np.sin(np.arange(30)) + 0.1
    assert signed(-values) != pytest.approx(signed(values), rel=5e-3)
