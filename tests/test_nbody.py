from dataclasses import replace

import numpy as np
import pytest
import torch
from colossus.cosmology import cosmology as colossus
from colossus.lss import mass_function
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from helpers import ROOT
from simbigflow.config.load import load_config
from simbigflow.cosmology import FIDUCIAL
from simbigflow.errors import InputError
from simbigflow.forward.suites import suites_of
from simbigflow.halos import nbody
from simbigflow.halos.friends import find_groups
from simbigflow.halos.lattice import Lattice
from simbigflow.halos.linear import LinearTheory
from simbigflow.halos.particle_mesh import force, greens_function
from simbigflow.halos.particle_mesh_gpu import DeviceForce
from simbigflow.halos.resolution import Resolution
from simbigflow.halos.sources import BuiltinSource, NBodySource

BOX = 187.5
DARK = replace(FIDUCIAL, w0=-0.7, wa=0.3)


def reference(c):
    return colossus.setCosmology(
        "test", flat=True, H0=100 * c.h, Om0=c.omega_m, Ob0=c.omega_b, sigma8=c.sigma_8, ns=c.n_s,
        de_model="w0wa", w0=c.w0, wa=c.wa, relspecies=False, persistence="",
    )  # fmt: skip


@pytest.fixture(scope="module")
def halos():
    source = NBodySource(box_size=BOX, redshift=0, resolution=Resolution(96, 192), min_mass=0)
    return nbody.run_nbody(FIDUCIAL, source.stream(0), BOX, 0, source.resolution)


@pytest.mark.parametrize("seed", range(4))
def test_groups_are_those_of_a_graph_of_all_close_pairs(seed):
    rng = np.random.default_rng(seed)
    centres = np.vstack([rng.uniform(0, 20, (30, 3)), [[0, 0, 0], [0, 7, 0], [9, 0, 5]]])
    points = np.vstack(
        [rng.normal(centres, 0.3, (150, 33, 3)).reshape(-1, 3), rng.uniform(0, 20, (3000, 3))]
    )
    points = (points % 20).astype(np.float32) % np.float32(20)
    velocity, link = rng.normal(size=points.shape).astype(np.float32), rng.uniform(0.15, 0.4)
    tree = KDTree(points, boxsize=20)
    labels = connected_components(tree.sparse_distance_matrix(tree, link))[1]
    counts = np.bincount(labels)

    groups = find_groups(points.T.copy(), velocity.T.copy(), 20.0, link, 5)
    assert groups.particles.tolist() == sorted(counts[counts >= 5], reverse=True)
    for label in np.flatnonzero(counts > 50):
        members = points[labels == label]
        centre = members[0] + ((members - members[0] + 10) % 20 - 10).mean(axis=0)
        gaps = np.abs((groups.position - centre + 10) % 20 - 10).max(axis=1)
        assert gaps.min() < 1e-4
        mean = velocity[labels == label].mean(axis=0)
        assert groups.velocity[gaps.argmin()] == pytest.approx(mean, abs=1e-5)


def test_a_point_mass_pulls_as_newton_says():
    lattice, rng = Lattice(96, 96), np.random.default_rng(0)
    offsets = rng.normal(size=(3, 400))
    offsets *= rng.uniform(3, 12, 400) / np.linalg.norm(offsets, axis=0)
    place = (np.column_stack([np.zeros(3), offsets]) + 40.3).astype(np.float32)
    mass = np.append(1, np.zeros(400)).astype(np.float32)
    pull = force(lattice, place, mass, greens_function(lattice, nbody.SHARPENING))
    radius = np.linalg.norm(offsets, axis=0)
    # Less the mean density's share.
    expected = 1 / (4 * np.pi * radius**2) - radius / (3 * 96**3)
    ratio = -(pull[:, 1:] * offsets).sum(axis=0) / radius / expected
    assert ratio.mean() == pytest.approx(1, abs=0.02)
    assert ratio.std() < 0.08
    assert pull[:, 0] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("device", ["cpu", *["cuda"] * torch.cuda.is_available()])
def test_the_force_through_torch_is_the_same(device):
    lattice = Lattice(16, 10)
    green = greens_function(lattice, 0.25)
    place = np.random.default_rng(0).uniform(-5, 20, (3, 512)).astype(np.float32)
    through_torch = DeviceForce(16, green, device)
    found = through_torch(through_torch.upload(place)).cpu().numpy()
    assert found == pytest.approx(
        force(lattice, place, np.full(512, 8, np.float32), green), abs=1e-4
    )


@pytest.mark.parametrize("cosmology", [FIDUCIAL, DARK])
def test_growth_matches_colossus(cosmology):
    z, theory = np.array([0, 0.5, 1, 9]), reference(cosmology)
    growth, rate = cosmology.growth_and_rate(z)
    assert growth == pytest.approx(theory.growthFactor(z), rel=2e-3)
    expected = -(1 + z) * theory.growthFactor(z, derivative=1) / theory.growthFactor(z)
    assert rate == pytest.approx(expected, rel=5e-3)


@pytest.mark.parametrize("cosmology", [FIDUCIAL, DARK])
def test_long_waves_grow_and_flow_as_linear_theory_says(cosmology):
    box, size = 3000.0, 32
    white = Lattice(size, box).white_modes(np.random.default_rng(1))
    steps = np.array([n for n in np.ndindex(3, 3, 3) if n[2]])
    k, phases = 2 * np.pi / box * steps, white[tuple(steps.T)]
    for particles in nbody.evolve(cosmology, white, box, [1, 0], Resolution(size, 2 * size, 10)):
        z, theory = particles.z, reference(cosmology)
        linear = phases * np.sqrt(LinearTheory(cosmology, z).power(np.linalg.norm(k, axis=1)))
        waves = np.exp(-1j * k @ particles.position)
        assert np.vdot(linear, waves.mean(axis=1)) / np.vdot(linear, linear) == pytest.approx(
            1, abs=0.02
        )
        rate = -theory.growthFactor(z, derivative=1) / theory.growthFactor(z) * 100 * theory.Ez(z)
        flow = 1j * rate * k[:, 2] / (k**2).sum(axis=1) * linear
        found = (waves * particles.velocity[2]).mean(axis=1)
        assert np.vdot(flow, found) / np.vdot(flow, flow) == pytest.approx(1, abs=0.03)


def test_abundance_follows_watson(halos):
    particle = Resolution(96, 192).particle_mass(FIDUCIAL.omega_m, BOX)
    reference(FIDUCIAL)
    for least in (50, 100, 300):
        # Their masses have the correction of Warren et al. (2006).
        mass = np.geomspace(particle * (least - 0.5) * (1 - least**-0.6), 1e16, 100)
        per_log = mass_function.massFunction(mass, 0, mdef="fof", model="watson13", q_out="dndlnM")
        expected = np.trapezoid(per_log, np.log(mass)) * BOX**3
        found = np.sum(halos.mass > particle * (least - 0.5))
        assert found == pytest.approx(expected, abs=0.07 * expected + 2 * expected**0.5)


def test_the_built_in_box_of_the_same_number_has_the_same_clusters(halos):
    source = BuiltinSource(box_size=BOX, redshift=0)
    shares = []
    for number in (0, 1):
        twin = source.halos(number, FIDUCIAL.values())
        heavy = KDTree(twin.position[np.argsort(-twin.mass)[:600]] % BOX, boxsize=BOX)
        shares.append(np.mean(heavy.query(halos.position[:100] % BOX)[0] < 5))
    assert shares[0] > 0.7 > 0.15 > shares[1]
    assert not halos.approximate


def test_a_suite_varies_w0_and_has_one_floor():
    suite = {"halos": "nbody", "box_size": 100, "nbody": {"particles": 48, "steps": 8}}
    config = load_config({"training": suite, "priors": {"w0": [-1.3, -0.7]}, "test_suites": []})
    source = suites_of(config)["training"].source
    assert np.ptp([source.values(number)["w0"] for number in range(8)]) > 0.4
    assert source.floor == pytest.approx(21.5 * 0.5 * 2.775e11 * (100 / 48) ** 3, rel=0.01)
    found = source.halos(0, source.values(0))
    assert found.cosmology.w0 == source.values(0)["w0"]
    assert source.floor <= found.mass.min() < 1.1 * source.floor


def test_paired_suites_share_their_boxes_and_others_do_not():
    suites = [
        {"name": name, "halos": halos, "simulations": 2, "draws": 1, "box_size": 200, **more}
        for name, halos, more in [
            ("a", "builtin", {}),
            ("b", "nbody", {"paired_with": "a"}),
            ("c", "nbody", {}),
        ]
    ]
    found = suites_of(load_config({"test_suites": suites, "training": {"box_size": 200}}))
    a, b, c = ((found[n].source.values(1), found[n].source.stream(1).random()) for n in "abc")
    assert a == b != c


@pytest.mark.parametrize(
    ("suite", "cause"),
    [
        ({"nbody": {"particles": 64}}, "needs `halos: nbody`"),
        ({"halos": "nbody", "nbody": {"particles": 64, "mesh": 96}}, "must be a multiple"),
        ({"halos": "nbody", "box_size": 2000}, "at most 1600"),
        ({"paired_with": "other_model"}, "only two test suites"),
    ],
)
def test_settings_that_cannot_work_are_refused(suite, cause):
    with pytest.raises(InputError, match=cause):
        suites_of(load_config({"training": {"box_size": 500} | suite}))


def test_a_box_too_large_for_the_memory_is_refused_at_once(monkeypatch):
    monkeypatch.setattr(nbody, "usable_memory", lambda: (8e9, "this machine"))
    with pytest.raises(InputError, match=r"needs 14\.5 GB, and this machine has 8\.0"):
        nbody.run_nbody(FIDUCIAL, np.random.default_rng(0), 1000, 0, Resolution())


@pytest.mark.parametrize(
    ("settings", "cause"), [({"particles": 512}, r"end at 2\.2e\+13"), ({"steps": 5}, "20 steps")]
)
def test_coarse_runs_cannot_vouch_for_real_data(settings, cause):
    better = {"halos": "nbody", "nbody": settings, "simulations": 9, "draws": 1}
    with pytest.raises(InputError, match=cause):
        suites_of(load_config(ROOT / "config/laptop.yaml", {"boss_dir": "b", "correction": better}))


def test_a_correction_has_the_training_priors_and_gives_the_mock_observation():
    training = {"box_size": 200, "priors": {"alpha": [0.3, 1]}}
    better = {"halos": "nbody", "simulations": 9, "draws": 1}
    suites = suites_of(load_config({"training": training, "correction": better}))
    assert suites["correction"].parameters()["alpha"].prior.low == 0.3
    assert isinstance(suites["observation"].source, NBodySource)
