from dataclasses import replace

import numpy as np
import pytest
from colossus.cosmology import cosmology as colossus
from colossus.halo import concentration, mass_so
from colossus.lss import bias, mass_function
from scipy import stats
from scipy.spatial import KDTree

from simbigflow.cosmology import COSMOLOGICAL, FIDUCIAL, Cosmology
from simbigflow.halos.calibration import Calibration, Trend
from simbigflow.halos.lattice import Lattice
from simbigflow.halos.linear import LinearTheory
from simbigflow.halos.motion import Bodies, move
from simbigflow.halos.simulation import simulate
from simbigflow.halos.sources import BuiltinSource
from simbigflow.standard import PAPER_PRIORS

BOX = 625.0
COSMOLOGIES = [
    FIDUCIAL,
    Cosmology(0.14, 0.04, 0.8, 1.1, 0.7),
    Cosmology(0.48, 0.06, 0.55, 0.85, 0.97),
]


def reference(c, **options):
    return colossus.setCosmology(
        "test", flat=True, H0=100 * c.h, Om0=c.omega_m, Ob0=c.omega_b, sigma8=c.sigma_8, ns=c.n_s,
        persistence="", **({"relspecies": False} | options),
    )  # fmt: skip


@pytest.fixture(scope="module", params=COSMOLOGIES, ids=["fiducial", "light", "heavy"])
def halos(request):
    return simulate(request.param, np.random.default_rng(1), BOX)


@pytest.fixture(scope="module")
def long_waves(halos):
    """Wave vectors under 0.07 h/Mpc, and the linear modes that the simulation started from."""
    lattice = Lattice(160, BOX)
    power = LinearTheory(halos.cosmology, 0.5).power(lattice.k)
    modes = lattice.white_modes(np.random.default_rng(1))
    lattice.filter(modes, np.sqrt(power))
    steps = np.array([n for n in np.ndindex(13, 13, 7) if n[2]]) - [6, 6, 0]
    steps = steps[np.linalg.norm(steps, axis=1) < 0.07 * BOX / (2 * np.pi)]
    return 2 * np.pi / BOX * steps, modes[tuple(steps.T)]


def fourier(k, position, weight=1.0):
    return np.array([np.mean(weight * np.exp(-1j * (position @ vector))) for vector in k])


@pytest.mark.parametrize("cosmology", COSMOLOGIES)
def test_linear_theory_matches_colossus(cosmology):
    theory, k = LinearTheory(cosmology, 0.5), np.geomspace(0.01, 3, 200)
    today = reference(cosmology, relspecies=True).matterPowerSpectrum(k, model="camb", kmax=20)
    assert theory.power(k) == pytest.approx(
        today * reference(cosmology).growthFactor(0.5) ** 2, rel=0.01
    )
    radius = mass_so.M_to_R(1e14, 0.5, "vir") * 1.5 / 1000
    assert cosmology.virial_radius(np.array(1e14), 0.5) == pytest.approx(radius, rel=1e-3)


def test_the_gaussian_field_has_the_wanted_spectrum():
    lattice = Lattice(64, 500)
    power = LinearTheory(FIDUCIAL, 0.5).power(lattice.k)
    white = lattice.white_modes(np.random.default_rng(2))
    field = lattice.smoothed_sum((white, white), (0.25, 0.75), np.sqrt(power))
    assert field.var() == pytest.approx(lattice.variance(power), rel=0.02)
    modes = np.fft.rfftn(field, norm="forward")[1:20, 1:20, 1:20]
    squares = (np.indices(modes.shape) + 1) ** 2
    scaled = np.abs(modes) ** 2 * 500**3 / power[squares.sum(axis=0)]
    assert stats.kstest(scaled.ravel(), "expon").pvalue > 1e-3


def test_second_order_source_of_two_crossed_waves():
    lattice = Lattice(16, 100)
    x, y, _ = np.indices((16,) * 3) * (2 * np.pi / 16)
    first, second = np.cos(x), np.cos(x + y)
    source = lattice.second_order_source(lattice.modes((first + second).astype(np.float32)))
    # Two plane waves at an angle give their product times its sine squared.
    assert source == pytest.approx(lattice.modes(0.5 * first * second), abs=1e-6)


def test_a_sphere_falls_in_as_the_exact_solution_says():
    lattice, still = (
        Lattice(64, 250),
        Calibration(log_motion=Trend(-30), infall=Trend(0), sharpening=Trend(0.102)),
    )
    offset = (np.indices((64,) * 3) - 32) * lattice.cell
    square = (offset**2).sum(axis=0) / 50**2
    # The mean of this over a sphere is 1.4 exp(-square), and over the box it is 0.
    linear = 1.4 * (1 - 2 / 3 * square) * np.exp(-square)
    owner = np.full((64,) * 3, -1, dtype=np.int32)
    owner[32, 32, [38, 40]] = 0, 1
    nearly_all_matter = replace(FIDUCIAL, omega_m=0.999)
    modes = lattice.modes(linear.astype(np.float32))
    position, velocity = move(
        lattice, (modes, lattice.second_order_source(modes)), Bodies(owner, 2),
        LinearTheory(nearly_all_matter, 0), still, np.random.default_rng(0),
    )  # fmt: skip

    start = np.array([6, 8]) * lattice.cell
    inside = 1.4 * np.exp(-((start / 50) ** 2))
    angle = np.linspace(0.01, 2 * np.pi, 10_000)
    angle = np.interp(inside, 0.15 * (6 * (angle - np.sin(angle))) ** (2 / 3), angle)
    radius = start * 0.3 * (1 - np.cos(angle)) / inside
    speed = 1.5 * np.sin(angle) * (angle - np.sin(angle)) / (1 - np.cos(angle)) ** 2 - 1
    # Second-order theory alone is 5 to 7% short in the shift, and 14 to 21% in the velocity.
    assert position[2] - 125 - start == pytest.approx(radius - start, rel=0.045)
    assert velocity[2] == pytest.approx(100 * radius * speed, rel=0.06)


def test_no_halo_lies_inside_a_larger_one(halos):
    largest = np.argsort(-halos.mass)[:20_000]
    tree = KDTree(halos.position % BOX, boxsize=BOX)
    inside = tree.query_ball_point(halos.position[largest], 0.999 * halos.radius[largest])
    assert all(len(found) == 1 for found in inside)


def test_abundance_follows_the_mass_function(halos):
    reference(halos.cosmology)
    for low in (13.0, 13.5, 14.0):
        mass = np.logspace(low, low + 0.5, 20)
        per_log = mass_function.massFunction(
            mass, 0.5, mdef="vir", model="tinker08", q_out="dndlnM"
        )
        expected = np.trapezoid(per_log, np.log(mass)) * BOX**3
        found = np.sum((halos.mass > mass[0]) & (halos.mass < mass[-1]))
        assert found == pytest.approx(expected, rel=0.08, abs=4 * np.sqrt(expected))


def test_bias_follows_tinker(halos, long_waves):
    (k, linear), _ = long_waves, reference(halos.cosmology)
    for chosen in np.split(np.argsort(-halos.mass), [10_000, 40_000, 120_000])[:3]:
        modes = fourier(k, halos.position[chosen])
        found = np.vdot(linear, modes).real / np.vdot(linear, linear).real
        expected = bias.haloBias(halos.mass[chosen[::50]].astype(float), 0.5, "vir").mean()
        assert found == pytest.approx(expected, rel=0.1)


def test_velocities_follow_linear_theory(halos, long_waves):
    (k, linear), theory = long_waves, reference(halos.cosmology)
    growth_rate = -1.5 * theory.growthFactor(0.5, derivative=1) / theory.growthFactor(0.5)
    expected = 1j * growth_rate * 100 * theory.Ez(0.5) / 1.5 * k[:, 2] / (k**2).sum(axis=1) * linear
    found = fourier(k, halos.position[::10], halos.velocity[::10, 2])
    assert np.vdot(expected, found).real / np.vdot(expected, expected).real == pytest.approx(
        1, abs=0.08
    )


def test_concentrations_follow_a_published_model(halos):
    reference(halos.cosmology)
    for mass in (1e13, 1e14):
        near = np.abs(np.log10(halos.mass / mass)) < 0.15
        expected = concentration.concentration(mass, "vir", 0.5, model="ishiyama21")
        assert np.median(halos.concentration[near]) == pytest.approx(expected, rel=0.15)
        assert 0.1 < np.log10(halos.concentration[near]).std() < 0.2


def test_halos_are_in_the_box_and_labelled_approximate(halos):
    assert halos.approximate
    assert ((halos.position >= 0) & (halos.position <= BOX)).all()


@pytest.mark.parametrize(
    "corner", [(0.1, 0.07, 0.5, 0.8, 0.6), (0.5, 0.03, 0.9, 1.2, 1.0), (0.1, 0.07, 0.5, 0.8, 1.0)]
)
def test_corners_of_the_prior_can_be_simulated(corner):
    halos = simulate(Cosmology(*corner), np.random.default_rng(3), 200.0)
    assert len(halos.mass) > 100
    assert np.isfinite([halos.position, halos.velocity]).all()


@pytest.mark.parametrize(("omega_m", "z"), [(0.5, 0.6), (0.9, 0), (0.3175, 2)])
def test_epochs_of_nearly_all_matter_can_be_simulated(omega_m, z):
    cosmology = replace(FIDUCIAL, omega_m=omega_m)
    halos = simulate(cosmology, np.random.default_rng(3), 300.0, z)
    reference(cosmology)
    mass = np.geomspace(4e13, 1e16, 50)
    per_log = mass_function.massFunction(mass, z, mdef="vir", model="despali16", q_out="dndlnM")
    expected = np.trapezoid(per_log, np.log(mass)) * 300**3
    assert np.sum(halos.mass > mass[0]) == pytest.approx(expected, rel=0.3)


def test_the_design_fills_the_prior_evenly_at_every_length():
    source = BuiltinSource(seed=1, suite="training", box_size=1000, redshift=0.5)
    design = [source.values(number) for number in range(64)]
    for name in COSMOLOGICAL:
        for length in (16, 64):
            values = [row[name] for row in design[:length]]
            counts, _ = np.histogram(
                values, length, (PAPER_PRIORS[name].low, PAPER_PRIORS[name].high)
            )
            assert (counts == 1).all()
