"""Mocks are observed as the real survey was, and their statistics have the true amplitude."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from helpers import CMASS_CUTS, CMASS_HOD, as_galaxies
from inference_helpers import toy_columns, write_toy
from simbigflow.cosmology import FIDUCIAL
from simbigflow.galaxies.populate import Hosts
from simbigflow.halos.calibration import CALIBRATIONS, FLOOR
from simbigflow.halos.simulation import simulate
from simbigflow.seeds import Seeds
from simbigflow.statistics import bispectrum, power, skew
from simbigflow.statistics.periodic import BoxWindow
from simbigflow.statistics.window import Window, shell_randoms
from simbigflow.survey.catalog import read_sky_table
from simbigflow.survey.collisions import close_pairs, inherited_weights
from simbigflow.survey.geometry import Geometry
from simbigflow.survey.observe import SkySurvey
from simbigflow.survey.periodic import BoxCatalog
from simbigflow.survey.placement import SIMBIG_PLACEMENT
from simbigflow.survey.sky import Cuts, directions
from simbigflow.table import Table


def pairs_inside_and_outside(catalog):
    within = [len(close_pairs(catalog.ra, catalog.dec, arcsec)) for arcsec in (45, 61, 63, 80)]
    return np.diff(within)[::2]


def test_mocks_lose_the_targets_that_boss_lost(public_data):
    """The HOD gives CMASS's number of galaxies, and its pairs just outside a fiber's reach."""
    boss = public_data / "boss"
    masks = boss / "boss_geometry_2014_05_28.ply.gz", [boss / "veto_approx.ply.gz"]
    survey = SkySurvey(Geometry.from_files(*masks, CMASS_CUTS), SIMBIG_PLACEMENT)
    hosts = Hosts(simulate(FIDUCIAL, np.random.default_rng(1), 500, 0.5, CALIBRATIONS["builtin"]))
    hod = CMASS_HOD | {"logMmin": 13.15, "logM1": 14.28}
    mocks = [
        survey.observe(hosts.populate(hod, np.random.default_rng(n)), FIDUCIAL, Seeds(n))
        for n in range(4)
    ]
    real, _ = read_sky_table(boss / "galaxies.fits.gz")
    ours, theirs = (
        np.mean([*map(pairs_inside_and_outside, mocks)], 0),
        pairs_inside_and_outside(real),
    )
    count = np.mean([len(mock) for mock in mocks])
    failed, collided = (np.mean([m.about[key] for m in mocks]) for key in ("failed", "collided"))
    assert (count, ours[1]) == pytest.approx((len(real), theirs[1]), rel=0.04)

    assert ours[0] / ours[1] == pytest.approx(theirs[0] / theirs[1], abs=0.03)
    lost = pd.read_csv(boss / "lost_targets.csv.gz").lost.value_counts()
    targets = count / (1 - failed) / (1 - collided)
    assert targets * collided == pytest.approx(lost["collided"], rel=0.1)
    assert targets * (1 - collided) * failed == pytest.approx(lost["failed"], rel=0.15)


def test_the_nearest_neighbour_of_a_failure_takes_its_weight(cmass_like):
    rng = np.random.default_rng(2)
    ra, dec = Cuts((-3, 3), (60, 70), (0, 1)).scatter(500, rng)
    failed, points = rng.random(500) < 0.2, directions(ra, dec).T
    nearest = cdist(points[failed], points[~failed]).argmin(axis=1)
    expected = 1 + np.bincount(nearest, minlength=np.sum(~failed))
    assert inherited_weights(ra, dec, failed).tolist() == expected.tolist()

    galaxies = as_galaxies(rng.uniform(0, 1000, (50_000, 3)), 1000.0)
    whole, plain, weighted = (
        SkySurvey(cmass_like, SIMBIG_PLACEMENT, **own).observe(galaxies, FIDUCIAL, Seeds(1))
        for own in ({"failure_rate": 0}, {}, {"failure_weights": True})
    )
    assert plain.weight.sum() == len(plain) == len(weighted) < len(whole) == weighted.weight.sum()


def amplitudes(geometry):
    """P0 and B0 over their exact values, for unclustered clumps of four galaxies at one point."""
    rng, members, clumps = np.random.default_rng(3), 4, 150_000
    randoms = shell_randoms(geometry, FIDUCIAL.omega_m, 1_500_000, rng)
    window = Window.from_randoms(randoms, geometry, FIDUCIAL.omega_m, 0.3)
    survey, found = SkySurvey(geometry, SIMBIG_PLACEMENT, 0, 0, failure_rate=0), []
    for number in range(4):
        box = as_galaxies(np.repeat(rng.uniform(0, 1000, (clumps, 3)), members, axis=0), 1000.0)
        catalog = survey.observe(box, FIDUCIAL, Seeds(number))
        p, b = power.measure(catalog, window), bispectrum.measure(catalog, window)
        sides = np.array([b.labels[name] for name in ("k1", "k2", "k3")])
        found.append(
            [
                np.average(p.vectors["p0"], weights=p.labels["modes"]),
                np.average(b.vectors["b0"], weights=sides.prod(axis=0) * (sides[2] > 0.02)),
            ]
        )
    nbar = members * clumps / 1e9
    return np.mean(found, axis=0) / [(members - 1) / nbar, (members - 1) * (members - 2) / nbar**2]


@pytest.mark.parametrize("weights", [(1, 1), (0.6, 0.6), (1, 0.3), "mask_DR14_LRG_S"])
def test_amplitudes_do_not_depend_on_completeness(weights, tmp_path, request):
    path, cuts = tmp_path / "halves.ply", Cuts((-20, 20), (-20, 20), (0.45, 0.6))
    if isinstance(weights, str):
        path = request.getfixturevalue("public_data") / f"formats/mangle/{weights}.ply.gz"
        cuts = Cuts((-45, 45), (-10, 40), (0.45, 0.6))
    else:
        halves = "polygon 0 ( 1 caps, {} weight):\n 0 0 1 {}\n"
        path.write_text("2 polygons\n" + "".join(map(halves.format, weights, (1, -1))))
    p0, b0 = amplitudes(Geometry.from_files(path, [], cuts))
    assert p0 == pytest.approx(1, abs=0.015)
    assert b0 == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("stored", [0.08, 0.1])
@pytest.mark.parametrize("statistic", [power, bispectrum, skew])
def test_no_mode_above_k_max_is_used(statistic, stored, tmp_path):
    catalog = BoxCatalog(np.random.default_rng(4).uniform(0, 1000, (3, 500)))
    options = {"smoothing": 10} if statistic is skew else {}
    found = statistic.measure(catalog, BoxWindow(1000, stored), **options)
    name = next(iter(found.vectors))
    columns = {"nbar": toy_columns(1, 1)["nbar"], "s": [found.k], name: [found.vectors[name]]}
    path = write_toy(
        tmp_path / "t",
        columns | {"s_high": [found.labels["k_high"]]},
        vectors={name: "s"},
        k_max=stored,
    )
    table = Table(path)
    # 0.0785 lies above the middle of a bin of each statistic, and below its top.
    layout, width = table.layout(0.0785), {power: 0.005, bispectrum: 0.0135, skew: 0.01}[statistic]
    assert max(layout.scales[name]) // width == 0.0785 // width - 1
    assert table.data(layout).shape == (1, layout.size)


@pytest.mark.parametrize("kind", CALIBRATIONS)
@pytest.mark.parametrize("omega_m", [0.1, 0.5])
def test_built_in_halos_end_at_one_mass(omega_m, kind):
    cosmology = replace(FIDUCIAL, omega_m=omega_m)
    mass = simulate(cosmology, np.random.default_rng(5), 250, 0.5, CALIBRATIONS[kind]).mass
    assert mass.min() == pytest.approx(FLOOR, rel=0.01)
    # Counts in steps of 0.2 dex go on rising down to it.
    assert (np.diff(np.histogram(np.log10(mass / FLOOR), 3, (0, 0.6))[0]) < 0).all()
