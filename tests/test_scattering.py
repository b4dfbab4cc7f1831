from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from helpers import clumped_catalog, scattered_catalog, wave_vectors
from simbigflow.errors import InputError
from simbigflow.statistics.catalogs import fluctuation_of
from simbigflow.statistics.modes import Modes
from simbigflow.statistics.periodic import BoxWindow
from simbigflow.statistics.scattering import measure, scattering
from simbigflow.survey.periodic import BoxCatalog
from simbigflow.survey.sky import Cuts

SIGHT = (0.6, 0.0, 0.8)


def arch(k, top):
    return np.where((k > top / 2) & (k < top), np.sin(np.pi * np.log2(top / k)), 0)


def test_the_coefficients_equal_direct_convolutions():
    """Each point's wavelet is summed from its waves at every node, with no mesh and no FFT."""
    rng, cuts, top = np.random.default_rng(1), Cuts((10, 25), (0, 14), (0.45, 0.58)), 0.0625
    catalogs = clumped_catalog(cuts, 300, rng), scattered_catalog(cuts, 900, rng)
    survey = fluctuation_of(*catalogs, top, tuple(np.full(len(c), 3e-4) for c in catalogs))
    found = pd.DataFrame(scattering(survey, top, SIGHT).columns())

    mesh, volume = survey.mesh, np.prod(survey.mesh.box)
    grid, k = Modes(mesh, np.array([0, top])).grid, wave_vectors(mesh.box, 0, top)
    steps = np.array(list(product(*map(range, grid)))) / grid
    at_nodes = np.exp(1j * (steps * mesh.box + [mesh.nodes(n)[0] for n in range(3)]) @ k.T)
    randoms = np.exp(-1j * k @ survey.randoms.positions) @ survey.random_weights
    field = np.exp(-1j * k @ survey.galaxies.positions) @ survey.galaxy_weights - randoms
    length = np.linalg.norm(k, axis=1)
    smooth = (at_nodes @ (randoms * np.cos(np.pi / 2 * length / top) ** 2)).real
    mean = np.maximum(smooth + survey.random_weights.sum(), 0) / volume
    angle, envelope, level, expected = np.arccos(np.abs(k @ SIGHT) / length), 0, 0, []
    for direction in (0, np.pi / 2):
        psi = arch(length, top) * np.exp(-0.5 * ((angle - direction) / (np.pi / 4)) ** 2)
        modulus = np.abs(at_nodes @ (field * psi)) / np.sqrt(volume * np.sum(psi**2))
        half, one, two = (
            (
                mean**2
                @ modulus**q
                / np.sum(mean ** (2 + q))
                / stats.halfnorm.expect(lambda x, q=q: x**q)
            )
            ** (2 / q)
            for q in (0.5, 1, 2)
        )
        expected += [half - two, one - two, two - survey.self_count(2) / survey.normalization(2)]
        envelope, level = envelope + modulus, level + mean**2 @ modulus / np.sum(mean**3)
    second = envelope @ at_nodes.conj() / len(envelope) * volume / level - randoms
    power = np.average(np.abs(second) ** 2, weights=arch(length, top / 2) ** 2)
    expected.append(power / survey.normalization(2))
    assert found.layer.tolist() == [1] * 6 + [2]
    assert found.scattering.to_numpy() == pytest.approx(expected, rel=5e-3)


def test_dense_unclustered_points_are_a_gaussian_field_of_shot_noise():
    catalog = BoxCatalog(np.random.default_rng(2).uniform(0, 1000, (3, 1_000_000)))
    found = pd.DataFrame(measure(catalog, BoxWindow(1000, 0.18)).columns())
    first = found[(found.layer == 1) & (found.k_high > 0.1)]
    assert len(first) == 12 and np.abs(first.scattering).max() < 0.05 * 1e9 / len(catalog)


def test_a_lower_k_max_keeps_the_same_coefficients():
    rng = np.random.default_rng(3)
    catalog = BoxCatalog(np.repeat(rng.uniform(0, 500, (3, 3000)), 3, axis=1))
    low, high = (
        pd.DataFrame(measure(catalog, BoxWindow(500, k_max)).columns()) for k_max in (0.13, 0.25)
    )
    assert high.k_high.max() == 0.25 and len(low) == np.sum(high.k_high <= 0.13)
    # The nodes at which the moduli are taken move with the mesh.
    assert low.scattering.to_numpy() == pytest.approx(
        high.scattering[: len(low)], rel=0.05, abs=1e3
    )
    with pytest.raises(InputError, match="at least"):
        measure(catalog, BoxWindow(500, 0.05))
