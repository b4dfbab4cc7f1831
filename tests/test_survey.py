from itertools import product

import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.cosmology import FlatLambdaCDM
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import pdist

from helpers import CMASS_CUTS, as_galaxies
from simbigflow.cosmology import FIDUCIAL, Cosmology, distance
from simbigflow.seeds import Seeds
from simbigflow.statistics.power import power as measure_power
from simbigflow.statistics.window import Window, shell_randoms
from simbigflow.survey.collisions import close_pairs, collided
from simbigflow.survey.geometry import Geometry
from simbigflow.survey.lightcone import project
from simbigflow.survey.observe import SkySurvey
from simbigflow.survey.overlap import least_overlap, overlap
from simbigflow.survey.placement import SIMBIG_PLACEMENT
from simbigflow.survey.sky import Cuts, angles, directions


def uniform_box(count, box_size=1000.0, velocity=0.0):
    return as_galaxies(
        np.random.default_rng(1).uniform(0, box_size, (count, 3)), box_size, velocity
    )


@pytest.fixture
def whole_sky(tmp_path):
    (tmp_path / "sky.ply").write_text("1 polygons\npolygon 0 ( 0 caps, 1 weight, 12.57 str):\n")
    return tmp_path / "sky.ply"


@pytest.mark.parametrize("omega_m", [0.1, 0.5])
def test_distances_match_astropy(omega_m):
    z = np.array([0.01, 0.5, 1.0, 4.0])
    expected = FlatLambdaCDM(100, omega_m).comoving_distance(z).value
    assert distance(omega_m, z) == pytest.approx(expected, rel=1e-6)
    assert distance(omega_m, z[:3]) == pytest.approx(expected[:3], rel=1e-6)


def test_the_remap_to_the_cuboid_is_one_to_one():
    x = np.random.default_rng(2).uniform(0, 1000, (3000, 3))
    images = (x @ SIMBIG_PLACEMENT.rotation.T)[:, None] + SIMBIG_PLACEMENT.image_offsets(1000, 3000)
    axes = np.array([[1, 1, 0], [1, -1, 2], [1, -1, -1]]) / np.sqrt([[2], [6], [3]])
    q = (images - SIMBIG_PLACEMENT.translation) @ SIMBIG_PLACEMENT.rotation @ axes.T
    in_cuboid = ((q >= 0) & (q < [1414.2136, 1224.7449, 577.3503])).all(axis=2)
    assert (in_cuboid.sum(axis=1) == 1).all()


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    ra=st.integers(-180, 359), span=st.integers(5, 360), dec=st.integers(-90, 60),
    z=st.floats(0, 0.3), box=st.sampled_from([300.0, 1000.0]), seed=st.integers(0, 99),
)  # fmt: skip
def test_projection_finds_every_image_that_brute_force_does(ra, span, dec, z, box, seed):
    rng, cuts = np.random.default_rng(seed), Cuts((ra, ra + span), (dec, dec + 30), (z, z + 0.1))
    galaxies = as_galaxies(rng.uniform(-2, box + 2, (400, 3)), box, rng.normal(0, 1500, (400, 3)))
    placement = SIMBIG_PLACEMENT.random_view(box, rng)
    *_, found_z, source = project(galaxies, Cosmology(0.25, 0.05, 0.7, 1, 0.8), placement, cuts)

    x = (galaxies.position @ placement.rotation.T)[:, None] + placement.image_offsets(box, 1500)
    radius, grid = np.linalg.norm(x, axis=2), np.linspace(0, 3, 3001)
    true_z = np.interp(radius, FlatLambdaCDM(100, 0.25).comoving_distance(grid).value, grid)
    radial = np.einsum("ijk,ik->ij", x, galaxies.velocity @ placement.rotation.T) / radius
    seen_z = true_z + (1 + true_z) * radial / 299_792.458
    inside = cuts.holds(*angles(np.moveaxis(x, 2, 0)), seen_z)
    assert source.tolist() == np.nonzero(inside)[0].tolist()
    assert np.sort(found_z) == pytest.approx(np.sort(seen_z[inside]), abs=1e-6)


@pytest.mark.parametrize("random_views", [False, True])
@pytest.mark.parametrize("omega_m", [0.1, 0.5])
def test_the_box_fills_the_whole_survey(cmass_like, omega_m, random_views):
    survey = SkySurvey(cmass_like, SIMBIG_PLACEMENT, 0, 0, random_views)
    catalog = survey.observe(uniform_box(600_000), Cosmology(omega_m, 0.05, 0.7, 1, 0.8), Seeds(3))

    ra, dec = cmass_like.scatter(500_000, np.random.default_rng(4))
    edges = [np.linspace(0, 53, 7), np.linspace(-6, 30, 6)]
    share = np.histogram2d((ra + 25) % 360, dec, edges)[0] / len(ra)
    shells = np.linspace(0.45, 0.6, 6)
    volumes = np.diff(FlatLambdaCDM(100, omega_m).comoving_volume(shells).value)
    density = 6e-4 * (1 - survey.failure_rate)
    expected = density * share[..., None] * volumes * cmass_like.area / (4 * np.pi)
    sample = np.column_stack([(catalog.ra + 25) % 360, catalog.dec, catalog.z])
    found = np.histogramdd(sample, [*edges, shells])[0]
    assert np.abs((found - expected) / np.sqrt(expected)).max() < 4.5
    assert found.sum() == pytest.approx(expected.sum(), rel=0.01)
    assert (catalog.about["seen_twice"] > 0) == (omega_m == 0.1)


def test_galaxies_and_randoms_are_thinned_by_completeness(tmp_path):
    (tmp_path / "halves.ply").write_text(
        "2 polygons\npolygon 0 ( 1 caps, 1 weight, 0 pixel, 6.28 str):\n 0 0 1 1\n"
        "polygon 1 ( 1 caps, 0.4 weight, 0 pixel, 6.28 str):\n 0 0 1 -1\n"
    )
    cuts = Cuts((0, 40), (-20, 20), (0.45, 0.6))
    geometry = Geometry.from_files(tmp_path / "halves.ply", [], cuts)
    catalog = SkySurvey(geometry, SIMBIG_PLACEMENT).observe(
        uniform_box(200_000), FIDUCIAL, Seeds(5)
    )
    assert geometry.area == pytest.approx(0.7 * cuts.solid_angle, rel=2e-3)
    for dec in (catalog.dec, geometry.scatter(50_000, np.random.default_rng(6))[1]):
        assert np.sum(dec < 0) / np.sum(dec > 0) == pytest.approx(0.4, abs=0.015)


def test_a_selection_shapes_the_redshifts(cmass_like):
    counts = []
    for selection in (None, np.array([1.0, 0.5, 0.2])):
        survey = SkySurvey(cmass_like, SIMBIG_PLACEMENT, 0, 0, selection=selection)
        catalog = survey.observe(uniform_box(200_000), FIDUCIAL, Seeds(7))
        counts.append(np.histogram(catalog.z, 3, CMASS_CUTS.z)[0])
    assert counts[1] / counts[0] == pytest.approx([1, 0.5, 0.2], abs=0.015)


def test_redshift_space_gives_kaisers_quadrupole(whole_sky):
    """Unbiased tracers in the Zel'dovich approximation: P2 / P0 depends on f alone.

    The spectrum is weak, so that it stays linear. It is flat and the survey is deep, so that the
    window takes only about 2% off P2.
    """
    geometry = Geometry.from_files(whole_sky, [], Cuts((-22, 22), (-10, 30), (0.35, 0.7)))
    rng, size, growth_rate = np.random.default_rng(8), 128, 0.75
    k = np.array(np.meshgrid(*[2 * np.pi * np.fft.fftfreq(size, 1000 / size)] * 3, indexing="ij"))
    square = np.maximum((k**2).sum(axis=0), 1e-12)
    modes = np.fft.fftn(rng.normal(size=(size,) * 3))
    modes *= (size**3 * 150 * (size / 1000) ** 3) ** 0.5 / np.abs(modes) * (square < 0.25**2)
    shift = np.fft.ifftn(1j * k / square * modes, axes=(1, 2, 3)).real.reshape(3, -1).T
    position = np.indices((size,) * 3).reshape(3, -1).T * (1000 / size) + shift
    velocity = growth_rate * FIDUCIAL.velocity_per_distance(0.525) * shift

    randoms = shell_randoms(geometry, FIDUCIAL.omega_m, 2_000_000, rng)
    window = Window.from_randoms(randoms, geometry, FIDUCIAL.omega_m, 0.2)
    survey = SkySurvey(geometry, SIMBIG_PLACEMENT, 0, 0)
    total = np.zeros(2)
    # The undisturbed lattice has noise that is not Poisson, so it is measured and taken off.
    boxes = {1: as_galaxies(position, 1000.0, velocity), -1: as_galaxies(position - shift, 1000.0)}
    for view, sign in product(range(2), boxes):
        catalog = survey.observe(boxes[sign], FIDUCIAL, Seeds(view))
        power = measure_power(window.fluctuation(catalog), 0.2).columns()
        weights = power["modes"] * (power["k"] > 0.12)
        total += [sign * np.average(power[name], weights=weights) / 2 for name in ("p0", "p2")]
    f = growth_rate
    monopole, quadrupole = 1 + 2 * f / 3 + f**2 / 5, 4 * f / 3 + 4 * f**2 / 7
    assert total[1] / total[0] == pytest.approx(quadrupole / monopole, rel=0.06)
    assert total[0] == pytest.approx(150 * monopole, rel=0.06)


@pytest.mark.parametrize(
    "cuts",
    [
        Cuts((-0.4, 0.4), (-0.4, 0.4), (0, 1)),
        Cuts((0, 360), (89.5, 90), (0, 1)),
        Cuts((89.6, 90.4), (-0.4, 0.4), (0, 1)),
    ],
)
def test_collisions_match_a_brute_force_search(cuts):
    rng = np.random.default_rng(9)
    ra, dec = cuts.scatter(2500, rng)
    apart = np.degrees(2 * np.arcsin(pdist(directions(ra, dec).T) / 2)) * 3600
    expected = np.column_stack(np.triu_indices(len(ra), 1))[apart < 62]
    assert close_pairs(ra, dec, 62).tolist() == expected.tolist()

    partners = np.bincount(expected.ravel(), minlength=len(ra))
    lost = np.mean([collided(ra, dec, 62, 0.6, rng) for _ in range(40)], axis=0)
    assert not lost[partners == 0].any()
    assert lost.mean() == pytest.approx(np.mean(1 - 0.7**partners), abs=0.005)


def test_directions_are_equatorial():
    ra, dec = np.array([350.0, 20.0, 181.0]), np.array([-5.0, 33.0, 80.0])
    vectors = SkyCoord(ra, dec, unit="deg").cartesian.xyz.value
    assert directions(ra, dec) == pytest.approx(vectors)
    assert np.array(angles(3 * vectors)) == pytest.approx(np.array([ra, dec]))


def test_random_views_are_the_48_symmetries():
    rng = np.random.default_rng(10)
    views = [SIMBIG_PLACEMENT.random_view(1000, rng).rotation.round(5) for _ in range(2000)]
    _, counts = np.unique(views, axis=0, return_counts=True)
    assert len(counts) == 48
    assert stats.chisquare(counts).pvalue > 1e-3


def test_a_placement_is_found_for_a_new_footprint(cmass_like, whole_sky):
    assert least_overlap(cmass_like, 1000) is SIMBIG_PLACEMENT
    geometry = Geometry.from_files(whole_sky, [], Cuts((20, 70), (-60, -20), (0.4, 0.6)))
    found = least_overlap(geometry, 800)
    assert overlap(geometry, 800, found.rotation) < overlap(
        geometry, 800, SIMBIG_PLACEMENT.rotation
    )
    catalog = SkySurvey(geometry, found).observe(uniform_box(50_000, 800.0), FIDUCIAL, Seeds(11))
    expected = overlap(geometry, 800, found.rotation)
    assert catalog.about["seen_twice"] == pytest.approx(expected, abs=0.03)
