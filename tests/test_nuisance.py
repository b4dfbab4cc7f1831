"""Every statistic's terms of A_shot must be those of one and the same noise."""

from dataclasses import replace

import numpy as np
import pytest

from simbigflow.forward.dataset import Measured, gather
from simbigflow.parameters import Prior, with_priors
from simbigflow.statistics import load_statistic
from simbigflow.statistics.periodic import BoxWindow
from simbigflow.survey.periodic import BoxCatalog

BOX, CLUMPS = 600.0, 20_000
OPTIONS = {"power": {}, "bispectrum": {}, "skew": {"smoothing": 10}, "scattering": {}}


@pytest.fixture(scope="module")
def window():
    return BoxWindow(BOX, 0.2)


def poisson(rng, count=CLUMPS):
    return BoxCatalog(rng.uniform(0, BOX, (3, count)))


def with_terms(name, found, excess):
    statistic = load_statistic(name, **OPTIONS[name])
    values = dict.fromkeys((p.name for p in statistic.parameters), 0.0) | {"A_shot": excess}
    return statistic.nuisance({**found.vectors, **found.terms}, values)


@pytest.mark.parametrize(
    ("name", "vector"), [("power", "p0"), ("bispectrum", "b0"), ("skew", "skew_density")]
)
def test_the_terms_turn_dense_points_into_real_clumps(name, vector, window):
    """Clumps of exponentially distributed sizes have A = 2 / their density."""
    rng, measure = np.random.default_rng(1), load_statistic(name, **OPTIONS[name]).measure
    plain, ratios = measure(poisson(rng, 20 * CLUMPS), window), []
    for _ in range(6):
        sizes = rng.geometric(1 / 20, CLUMPS)
        found = measure(BoxCatalog(np.repeat(poisson(rng).positions, sizes, axis=1)), window)
        excess = BOX**3 * np.sum(sizes * (sizes - 1)) / sizes.sum() ** 2
        weights = found.k**2 * np.prod([found.labels.get(k, 1) for k in ("k2", "k3")], axis=0)
        predicted = with_terms(name, plain, excess)[vector]
        ratios.append(weights @ found.vectors[vector] / (weights @ predicted))
    assert np.mean(ratios) == pytest.approx(1, abs=0.1)  # 1.5 for a constant of A^2


def test_added_noise_cannot_be_told_from_the_galaxies_own(window):
    found = load_statistic("bispectrum").measure(poisson(np.random.default_rng(2)), window)
    moved = replace(
        found,
        vectors=with_terms("bispectrum", found, 3000.0),
        terms={name: power + 3000 for name, power in found.terms.items()},
    )
    twice, once = with_terms("bispectrum", moved, 4000.0), with_terms("bispectrum", found, 7000.0)
    for name in ("b0", "q0"):
        assert twice[name] == pytest.approx(once[name], rel=1e-5)
    p1, p2, p3 = (power + 7000 for power in found.terms.values())
    assert once["q0"] == pytest.approx(once["b0"] / (p1 * p2 + p2 * p3 + p3 * p1))


def test_the_skew_terms_are_sums_over_the_modes(window):
    rng, step = np.random.default_rng(3), 2 * np.pi / BOX
    found = load_statistic("skew", smoothing=10).measure(poisson(rng), window)
    q = step * np.mgrid[-20:21, -20:21, -20:21].reshape(3, -1).T
    k = found.k[8] * np.array([0.36, 0.48, 0.8])
    q1, q2 = np.linalg.norm(q, axis=1), np.linalg.norm(k - q, axis=1)
    q, q1, q2 = (x[(q1 > 0) & (q1 < 0.2) & (q2 < 0.2)] for x in (q, q1, q2))
    mu = (q * (k - q)).sum(axis=1) / (q1 * q2)
    kernels = {"density": 1, "shift": mu / 2 * (q1 / q2 + q2 / q1), "tidal": mu**2 - 1 / 3}
    for name, kernel in kernels.items():
        weight = np.sum(kernel * np.exp(-50 * (q1**2 + q2**2))) / BOX**3
        assert found.terms[f"skew_{name}_weight"][8] == pytest.approx(weight, rel=0.02)
        powers = 3 * weight * BOX**3 / CLUMPS
        assert found.terms[f"skew_{name}_powers"][8] == pytest.approx(powers, rel=0.1)


def test_a_table_has_the_terms_and_their_slopes(window):
    marks = [{"radius": radius, "p": 1, "delta_s": 0.25} for radius in (20, 30)]
    statistics = [load_statistic(name, **own) for name, own in OPTIONS.items()]
    statistics.append(load_statistic("marked", marks=marks))
    values = {"A_shot": 2000.0, "A_envelope": 30.0, "A_mark1": 400.0, "A_mark2": -500.0}
    declared = dict.fromkeys(p for each in statistics for p in each.parameters)
    parameters = with_priors(declared, {name: Prior(x, x) for name, x in values.items()})
    about = {"address": {"seed": 1}, "parameters": {}}
    catalog = replace(poisson(np.random.default_rng(4)), about=about)
    measured = [Measured.of(catalog, each, window, 1) for each in statistics]
    table = gather([measured], statistics, parameters, 1, 0.2)
    row, (power, bispectrum, _, scattering, marked) = (
        table.to_pandas().iloc[0], (each.columns for each in measured),
    )  # fmt: skip
    assert "power1" not in table and "power1" not in table.metadata["vectors"]
    assert row.p0 - power["p0"] == pytest.approx(2000)
    assert row.mark1_p0 - marked["mark1_p0"] == pytest.approx(400)
    assert row.mark2_p0 - marked["mark2_p0"] == pytest.approx(-500)
    assert row.mark2_p2 == pytest.approx(marked["mark2_p2"])
    added = np.where(scattering["layer"] == 2, 30, 2000 * (scattering["exponent"] == 2))
    assert row.scattering - scattering["scattering"] == pytest.approx(added)
    powers = sum(bispectrum[f"power{side}"] + 2000 for side in "123")
    assert row.b0_per_A_shot == pytest.approx(powers, rel=1e-5, abs=0.1)
