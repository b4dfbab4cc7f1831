import runpy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial import KDTree

from helpers import (
    ROOT,
    as_galaxies,
    clumped_catalog,
    scattered_catalog,
    wave_vectors,
    write_sky_table,
)
from simbigflow.cli import main
from simbigflow.cosmology import FIDUCIAL
from simbigflow.halos.lattice import Lattice
from simbigflow.halos.linear import LinearTheory
from simbigflow.seeds import Seeds
from simbigflow.statistics.bispectrum import SHELL_WIDTH, bispectrum, bispectrum_in_shells
from simbigflow.statistics.catalogs import fluctuation_of
from simbigflow.statistics.marked import local_contrast, marked_power
from simbigflow.statistics.periodic import BoxWindow
from simbigflow.statistics.power import power
from simbigflow.statistics.skew import skew_spectra
from simbigflow.survey.periodic import BoxCatalog, BoxSurvey
from simbigflow.survey.sky import Cuts

CUTS = Cuts((10, 25), (0, 14), (0.45, 0.58))
K_MAX = 0.07


def survey_of(galaxies, randoms, k_max=K_MAX):
    return fluctuation_of(
        galaxies, randoms, k_max, tuple(np.full(len(c), 3e-4) for c in (galaxies, randoms))
    )


@pytest.fixture(scope="module")
def small():
    rng = np.random.default_rng(1)
    return survey_of(clumped_catalog(CUTS, 300, rng), scattered_catalog(CUTS, 900, rng))


@pytest.fixture(scope="module")
def triangles(small):
    """All modes k, F(k) with weights and with squared weights, and all closed triples of modes."""
    k = wave_vectors(small.mesh.box, 0, K_MAX)
    waves = np.exp(-1j * k @ np.hstack([small.galaxies.positions, small.randoms.positions]))
    weight = np.concatenate([small.galaxy_weights, -small.random_weights])
    steps = np.rint(k * small.mesh.box / (2 * np.pi)).astype(int)
    index = np.full((64,) * 3, -1)
    index[tuple(steps.T)] = np.arange(len(k))
    third = index[tuple(-(steps[:, None] + steps).T)]
    return (
        k,
        waves @ weight,
        waves @ weight**2,
        np.array([*np.nonzero(third >= 0), third[third >= 0]]),
    )


def test_the_bispectrum_equals_a_sum_over_triangles(small, triangles):
    k, field, squared, closed = triangles
    shell = (np.linalg.norm(k, axis=1) / SHELL_WIDTH).astype(int)
    found = bispectrum(small, K_MAX).columns()
    sides = np.array([found[name] for name in ("k1", "k2", "k3")]).T // SHELL_WIDTH
    assert len(sides) >= 15
    for wanted, b0, q0 in zip(sides, found["b0"], found["q0"], strict=True):
        triples = field[closed[:, (wanted == shell[closed].T).all(axis=1)]].prod(axis=0)
        pairs = sum(np.mean((field * squared.conj()).real[shell == side]) for side in wanted)
        expected = (triples.real.mean() - pairs + 2 * small.self_count(3)) / small.normalization(3)
        assert b0 == pytest.approx(
            expected, abs=1e-3 * np.abs(triples).mean() / small.normalization(3)
        )
        p = [np.mean(np.abs(field[shell == side]) ** 2) - small.self_count(2) for side in wanted]
        assert q0 == pytest.approx(
            b0 / np.dot(p, np.roll(p, 1)) * small.normalization(2) ** 2, rel=0.01
        )


def test_broad_shells_average_the_same_triangles(small, triangles, monkeypatch):
    monkeypatch.setattr("simbigflow.statistics.bispectrum.NARROW_SHELLS", 2)
    monkeypatch.setattr("simbigflow.statistics.bispectrum.BROADENING", 2)
    k, field, squared, closed = triangles
    shell = (np.linalg.norm(k, axis=1) / (2 * SHELL_WIDTH)).astype(int)
    found = pd.DataFrame(bispectrum(small, K_MAX, broad=True).columns())
    narrow = bispectrum(small, 2 * SHELL_WIDTH).vectors["b0"]
    assert found.b0[: len(narrow)].to_numpy() == pytest.approx(narrow)
    broad = found[len(narrow) :]
    assert len(broad) == 2 and (broad.k_high == 4 * SHELL_WIDTH).all()
    for row in broad.itertuples():
        wanted = np.array([row.k1, row.k2, row.k3]) // (2 * SHELL_WIDTH)
        triples = field[closed[:, (wanted == shell[closed].T).all(axis=1)]].prod(axis=0)
        pairs = sum(np.mean((field * squared.conj()).real[shell == side]) for side in wanted)
        expected = triples.real.mean() - pairs + 2 * small.self_count(3)
        assert row.b0 * small.normalization(3) == pytest.approx(
            expected, abs=1e-3 * np.abs(triples).mean()
        )


def test_shells_of_ones_own_count_their_triangles(small, triangles):
    k, _, _, closed = triangles
    edges = np.array([0, 0.03, 0.05, 0.06])
    found = bispectrum_in_shells(small, edges).labels
    shell = np.digitize(np.linalg.norm(k, axis=1), edges)[closed].T
    sides = np.digitize([found[name] for name in ("k1", "k2", "k3")], edges).T
    assert found["triangles"] == pytest.approx([(shell == s).all(1).sum() for s in sides], 1e-3)


def test_unclustered_points_have_no_bispectrum():
    rng, means = np.random.default_rng(2), []
    for _ in range(12):
        fluctuation = survey_of(
            scattered_catalog(CUTS, 400, rng), scattered_catalog(CUTS, 1200, rng), 0.2
        )
        found = bispectrum(fluctuation, 0.2)
        shot = fluctuation.self_count(3) / fluctuation.normalization(3)
        means.append(
            np.average(found.vectors["b0"], weights=np.prod(list(found.labels.values()), axis=0))
            / shot
        )
    error = np.std(means) / np.sqrt(len(means))
    assert abs(np.mean(means)) < 3 * error < 0.15  # without the subtraction it would be 1


def test_the_bispectrum_of_an_lpt_field_follows_tree_level_theory():
    """The mean of a field and its negative has no term odd in the field, and so far less noise."""
    lattice, theory = Lattice(64, 1000.0), LinearTheory(FIDUCIAL, 4.0)
    linear = lattice.white_modes(np.random.default_rng(3))
    linear /= np.maximum(np.abs(linear), 1e-20) * 1000**1.5
    lattice.filter(linear, np.sqrt(theory.power(lattice.k)) * (lattice.k < 0.095))
    first, second = (
        np.array([lattice.potential_derivative(modes, axis).ravel().copy() for axis in range(3)])
        for modes in (linear, lattice.second_order_source(linear))
    )
    start, window = np.indices((64,) * 3).reshape(3, -1) * (1000 / 64), BoxWindow(1000, 0.095)
    b0 = 0
    for sign in (1, -1):
        fluctuation = window.fluctuation(BoxCatalog((start - sign * first - 3 / 7 * second) % 1000))
        found, p0 = bispectrum(fluctuation, 0.095), theory.power
        k1, k2, k3 = (found.labels[name] for name in ("k1", "k2", "k3"))
        # A lattice has no shot noise, so what was subtracted for it goes back.
        nbar = 64**3 / 1e9
        measured = power(fluctuation, 0.095, SHELL_WIDTH * np.arange(8)).vectors["p0"]
        shot = sum(measured[(k // SHELL_WIDTH).astype(int)] for k in (k1, k2, k3)) / nbar + nbar**-2
        b0 += (found.vectors["b0"] + shot) / 2

    # Theory, averaged over a sample of the triangles in each bin.
    k = wave_vectors([1000] * 3, 0, 7 * SHELL_WIDTH)
    q1, q2 = k[np.random.default_rng(4).integers(len(k), size=(2, 2_000_000))]
    lengths = np.sort(np.linalg.norm([q1, q2, q1 + q2], axis=2), axis=0)[::-1]
    a, b, c = lengths[:, (lengths[0] < 7 * SHELL_WIDTH) & (lengths[2] > 0)]

    def term(a, b, c):
        mu = (c**2 - a**2 - b**2) / (2 * a * b)
        return 2 * (5 / 7 + mu / 2 * (a / b + b / a) + 2 / 7 * mu**2) * p0(a) * p0(b)

    bins, ours = (
        np.array(sides).T // SHELL_WIDTH @ [49, 7, 1] for sides in ((a, b, c), (k1, k2, k3))
    )
    tree = pd.Series(term(a, b, c) + term(b, c, a) + term(c, a, b)).groupby(bins).mean()
    ratio = (b0 / tree.reindex(ours).to_numpy())[k3 > 0.03]
    assert len(ratio) > 20
    assert np.median(ratio) == pytest.approx(1, abs=0.03)
    assert np.std(ratio) < 0.15  # one box's sample variance, where B itself varies far more
    assert b0[k3 > 0.03].max() > 4 * b0[k3 > 0.03].min()


def test_skew_spectra_equal_direct_sums(small, triangles):
    k, field, _, (first, second, third) = triangles
    length = np.linalg.norm(k, axis=1)
    q1, q2 = length[first], length[second]
    mu = (k[first] * k[second]).sum(axis=1) / (q1 * q2)
    triples = (field[first] * field[second] * field[third]).real * np.exp(
        -(q1**2 + q2**2) * 12**2 / 2
    )
    kernels = {
        "skew_density": 1,
        "skew_shift": mu / 2 * (q1 / q2 + q2 / q1),
        "skew_tidal": mu**2 - 1 / 3,
    }
    bins, found = (length / 0.01).astype(int), skew_spectra(small, K_MAX, 12)
    modes = np.bincount(bins)
    for name, kernel in kernels.items():
        sums = np.bincount(bins[third], kernel * triples)[modes > 0] / modes[modes > 0]
        expected = sums / small.normalization(3) / np.prod(small.mesh.box)
        assert found.vectors[name] == pytest.approx(expected, abs=1e-3 * np.abs(expected).max())


def test_a_mark_of_one_gives_the_power_spectrum(small):
    plain, marked = power(small, K_MAX), marked_power(small, K_MAX, radius=20, p=0, delta_s=0.25)
    for name, values in plain.vectors.items():
        assert marked.vectors[name] == pytest.approx(values)
    assert marked_power(small, K_MAX, 20, 1, 0.25).vectors["p0"] != pytest.approx(
        plain.vectors["p0"], rel=0.01
    )


def test_the_local_contrast_equals_counts_in_spheres():
    rng = np.random.default_rng(4)
    fluctuation = survey_of(
        clumped_catalog(CUTS, 1500, rng), scattered_catalog(CUTS, 200_000, rng), 0.3
    )
    galaxies, sums = fluctuation.galaxies.positions.T, []
    for sample, weights in (
        ("galaxies", fluctuation.galaxy_weights),
        ("randoms", fluctuation.random_weights),
    ):
        near = KDTree(getattr(fluctuation, sample).positions.T).query_ball_point(galaxies, 25)
        sums.append(np.array([weights[members].sum() for members in near]))
    error = np.abs((1 + local_contrast(fluctuation, 25)) / (sums[0] / sums[1]) - 1)
    assert np.median(error) < 0.02
    assert error.max() < 0.15


def test_a_periodic_box_has_the_spectrum_of_a_direct_sum():
    rng = np.random.default_rng(5)
    galaxies = as_galaxies(
        np.repeat(rng.uniform(0, 300, (200, 3)), 3, axis=0), 300.0, rng.normal(0, 500, (600, 3))
    )
    catalog = BoxSurvey(0.5).observe(galaxies, FIDUCIAL, Seeds(0))
    shifted = galaxies.position[:, 2] + galaxies.velocity[:, 2] * 1.5 / (100 * 1.32442)
    assert catalog.positions[2] == pytest.approx(shifted % 300, abs=0.01)

    fluctuation = BoxWindow(300, 0.3).fluctuation(catalog)
    found, k = power(fluctuation, 0.3).vectors, wave_vectors([300] * 3, 0.295, 0.3)
    direct = np.abs(np.exp(1j * k @ catalog.positions).sum(axis=1)) ** 2 * 300**3 / 600**2
    quadrupole = np.mean(direct * 2.5 * (3 * k[:, 2] ** 2 / (k**2).sum(axis=1) - 1))
    expected = [direct.mean() - 300**3 / 600, quadrupole]
    assert [found["p0"][-1], found["p2"][-1]] == pytest.approx(expected, abs=1e-3 * direct.mean())

    neighbours = KDTree(catalog.positions.T, boxsize=300).query_ball_point(
        catalog.positions.T, 30, return_length=True
    )
    mean = 600 * 4 / 3 * np.pi * 0.1**3
    assert local_contrast(fluctuation, 30) == pytest.approx(neighbours / mean - 1)


def test_the_example_gives_poissons_void_probability():
    measure = runpy.run_path(str(ROOT / "docs/examples/void_probability.py"))["measure"]
    catalog = BoxCatalog(np.random.default_rng(6).uniform(0, 1000, (3, 200_000)))
    found = measure(catalog, BoxWindow(1000, 0.1))
    expected = np.exp(-2e-4 * 4 / 3 * np.pi * (2 / found.k) ** 3)
    assert found.vectors["void_probability"] == pytest.approx(expected, abs=0.01)


def test_the_bispectrum_command(tmp_path):
    rng = np.random.default_rng(7)
    galaxies = clumped_catalog(CUTS, 300, rng)
    catalogs = {
        "galaxies": replace(galaxies, dec=galaxies.dec + rng.normal(0, 0.02, 300)),
        "randoms": scattered_catalog(CUTS, 900, rng),
    }
    paths = [
        str(write_sky_table(tmp_path / f"{name}.csv", c, W=c.weight, NZ=np.full(len(c), 3e-4)))
        for name, c in catalogs.items()
    ]
    main(
        [
            "bispectrum",
            *paths,
            "--out",
            str(tmp_path / "b.csv"),
            "--k-max",
            "0.07",
            "--weights",
            "W",
            "--nbar-column",
            "NZ",
        ]
    )
    table = pd.read_csv(tmp_path / "b.csv")
    assert list(table) == ["k1", "k2", "k3", "b0", "q0"]
    assert table.b0.to_numpy() == pytest.approx(
        bispectrum(survey_of(*catalogs.values()), K_MAX).vectors["b0"], rel=1e-3
    )
