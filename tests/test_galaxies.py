from dataclasses import replace

import numpy as np
import pytest
from astropy import constants, units
from halotools.empirical_models import (
    AssembiasZheng07Cens,
    AssembiasZheng07Sats,
    BiasedNFWPhaseSpace,
    NFWProfile,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from helpers import CMASS_HOD, scattered_halos
from simbigflow.errors import InputError
from simbigflow.galaxies.populate import Hosts
from simbigflow.standard import HOD, PAPER_PRIORS


@pytest.fixture(scope="module")
def halos():
    return scattered_halos(400_000)


def counts_per_halo(halos, hod):
    galaxies = Hosts(halos).populate(hod, np.random.default_rng(1))
    parts = np.split(galaxies.host, [galaxies.centrals])
    return [np.bincount(hosts, minlength=len(halos.mass)) for hosts in parts]


def test_the_expected_density_is_that_of_the_galaxies(halos):
    count = sum(counts_per_halo(halos, CMASS_HOD)).sum()
    expected = Hosts(halos).density(CMASS_HOD) * halos.box_size**3
    assert count == pytest.approx(expected, abs=4 * np.sqrt(expected))


@pytest.mark.parametrize("strength", [-0.6, 0.0, 0.8])
def test_occupations_match_halotools_halo_by_halo(halos, strength):
    hod = CMASS_HOD | {"A_bias": strength}
    models = (
        AssembiasZheng07Cens(assembias_strength=strength),
        AssembiasZheng07Sats(assembias_strength=strength, modulate_with_cenocc=True),
    )
    groups = 2 * np.digitize(np.log10(halos.mass), [12.8, 13.1, 13.4, 14]) + (
        halos.concentration > 6
    )
    for model, counts in zip(models, counts_per_halo(halos, hod), strict=True):
        model.param_dict.update({key: hod[key] for key in model.param_dict if key in hod})
        mean = model.mean_occupation(
            prim_haloprop=halos.mass.astype(float), sec_haloprop=halos.concentration
        )
        expected, found = np.bincount(groups, mean), np.bincount(groups, counts)
        assert (np.abs(found - expected) <= 4 * np.sqrt(expected) + 0.003 * expected).all()


def test_counts_are_bernoulli_and_poisson_about_the_formula():
    mass = 10**13.4
    hod = CMASS_HOD | {"logMmin": 13.35, "logM0": 13.0, "logM1": 13.0}
    centrals, satellites = counts_per_halo(scattered_halos(200_000, mass=mass), hod)
    mean_centrals = (1 + special.erf(0.05 / 0.38)) / 2
    mean_satellites = mean_centrals * (mass / 1e13 - 1) ** 0.76
    assert centrals.max() == 1
    assert centrals.mean() == pytest.approx(mean_centrals, rel=0.01)
    without_central = satellites[centrals == 0]
    assert [without_central.mean(), satellites.var()] == pytest.approx(
        [mean_satellites] * 2, rel=0.02
    )


def identical_clusters(concentration, **changes):
    """Offsets over Rvir, and velocities over Vvir, of centrals and of satellites."""
    halos = scattered_halos(20_000, mass=1e15)
    halos = replace(halos, concentration=np.full(20_000, concentration, np.float32))
    galaxies = Hosts(halos).populate(CMASS_HOD | changes, np.random.default_rng(2))
    physical = float(halos.radius[0]) / 1.5 * units.Mpc
    circular = np.sqrt(constants.G * 1e15 * units.Msun / physical).to_value("km/s")
    offset = (galaxies.position - halos.position[galaxies.host]) / halos.radius[0]
    motion = (galaxies.velocity - halos.velocity[galaxies.host]) / circular
    return [np.split(values, [galaxies.centrals]) for values in (offset, motion)]


@pytest.mark.parametrize(("concentration", "eta"), [(4.3, 1.0), (9.7, 0.2), (6.1, 2.0)])
def test_satellites_follow_the_nfw_profile_to_the_comoving_radius(concentration, eta):
    (_, offset), _ = identical_clusters(concentration, eta_conc=eta)
    radius = np.linalg.norm(offset, axis=1).astype(float)
    enclosed = NFWProfile().cumulative_mass_PDF(radius, eta * concentration)
    assert stats.kstest(enclosed, "uniform").pvalue > 1e-3
    assert stats.kstest(offset[:, 2] / radius, "uniform", (-1, 2)).pvalue > 1e-3


@pytest.mark.parametrize(("concentration", "eta"), [(4.3, 1.0), (9.7, 0.3), (6.1, 2.0)])
def test_satellite_velocities_match_halotools(concentration, eta):
    (_, offset), (_, motion) = identical_clusters(concentration, eta_conc=eta, eta_sat=1.4)
    radius, grid = np.linalg.norm(offset, axis=1), np.geomspace(1e-3, 1, 60)
    jeans = BiasedNFWPhaseSpace().dimensionless_radial_velocity_dispersion(grid, concentration, eta)
    scaled = motion / (1.4 * np.interp(radius, grid, jeans))[:, None]
    for low, high in ((0, 0.2), (0.2, 0.6), (0.6, 1)):
        assert scaled[(radius > low) & (radius < high)].std() == pytest.approx(1, abs=0.015)


def test_centrals_sit_at_the_centre_and_move():
    (offset, _), (motion, _) = identical_clusters(5.0, eta_cen=0.35)
    assert not offset.any()
    assert motion.std(axis=0) == pytest.approx([0.35] * 3, rel=0.02)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(
    st.fixed_dictionaries({n: st.floats(PAPER_PRIORS[n].low, PAPER_PRIORS[n].high) for n in HOD})
)
def test_any_hod_in_the_prior_gives_finite_galaxies_inside_their_hosts(hod):
    halos = scattered_halos(3000)
    galaxies = Hosts(halos).populate(hod, np.random.default_rng(3))
    reach = np.linalg.norm(galaxies.position - halos.position[galaxies.host], axis=1)
    assert (reach <= halos.radius[galaxies.host] + 1e-4).all()
    assert np.isfinite(galaxies.velocity).all()


def test_an_absurd_number_of_galaxies_is_refused(halos):
    with pytest.raises(InputError, match="satellites, and the limit"):
        Hosts(halos).populate(CMASS_HOD | {"logM1": 10, "alpha": 3}, np.random.default_rng(4))
