from dataclasses import replace

import numpy as np
import pytest

from helpers import CMASS_HOD, as_galaxies, scattered_halos
from simbigflow.cosmology import FIDUCIAL, SPEED_OF_LIGHT
from simbigflow.errors import InputError
from simbigflow.forward.epochs import observe_lightcone, running, values_at
from simbigflow.galaxies.occupation import ZHENG07
from simbigflow.galaxies.populate import Hosts
from simbigflow.seeds import Seeds
from simbigflow.survey.catalog import Catalog
from simbigflow.survey.epochs import Epoch, project_epochs
from simbigflow.survey.geometry import Geometry
from simbigflow.survey.lightcone import project
from simbigflow.survey.observe import SkySurvey
from simbigflow.survey.overlap import least_overlap, needed_box_size, overlap
from simbigflow.survey.periodic import BoxSurvey
from simbigflow.survey.placement import SIMBIG_PLACEMENT
from simbigflow.survey.sky import Cuts

CUTS = Cuts((-15, 15), (-15, 15), (0.4, 0.7))
REDSHIFTS = (0.45, 0.55, 0.65)


SURVEY = SkySurvey(Geometry.of_cuts(CUTS), SIMBIG_PLACEMENT, 0, 0, failure_rate=0)


def coasting(halos, z):
    """The same halos at another time, in a new order: dx = v dt / a, and dr = -c dt / a."""
    step = (FIDUCIAL.distance(0.55) - FIDUCIAL.distance(z)) / SPEED_OF_LIGHT
    order = np.random.default_rng(int(100 * z)).permutation(len(halos.mass))
    position = (halos.position + step * halos.velocity) % halos.box_size
    moved = {"position": position[order].astype("f4"), "velocity": halos.velocity[order]}
    return replace(halos, redshift=z, **moved), order


@pytest.mark.parametrize("seed", range(3))
def test_no_halo_is_lost_or_repeated_at_a_seam(seed):
    """Halos are fast and their galaxies far out, so that thousands straddle the seams."""
    rng, halos = np.random.default_rng(seed), scattered_halos(40_000, 400.0, seed)
    halos = replace(halos, velocity=5 * halos.velocity)
    offsets, epochs, names = rng.normal(0, 2, (40_000, 3)), [], []
    for z in REDSHIFTS:
        own, order = coasting(halos, z)
        epochs.append(Epoch(own, as_galaxies(own.position + offsets[order], 400.0)))
        names.append(order)
    view = SIMBIG_PLACEMENT.random_view(400.0, rng)
    *joined, source = project_epochs(epochs, FIDUCIAL, view, CUTS)
    *single, row = project(epochs[1].galaxies, FIDUCIAL, view, CUTS)

    def images(ra, dec, z, name):
        """Each halo's images, told apart by the copy of the box in which they lie."""
        place = Catalog(ra, dec, z, z).positions(FIDUCIAL.omega_m).T
        copy = np.round(((place - view.translation) @ view.rotation - halos.position[name]) / 400)
        inner = Cuts((-14, 14), (-14, 14), (0.42, 0.68)).holds(ra, dec, z)
        codes = name * 100**3 + (copy.astype(int) + 50) @ [1, 100, 100**2]
        return codes, codes[inner]

    found, found_inner = images(*joined, np.concatenate(names)[source])
    wanted, wanted_inner = images(*single, names[1][row])
    assert len(np.unique(found)) == len(found) > 200_000
    assert np.isin(wanted_inner, found).all()
    assert np.isin(found_inner, wanted).all()


def test_each_shell_is_its_own_epoch_in_one_view():
    epochs = []
    for number, z in enumerate(REDSHIFTS):
        halos = replace(scattered_halos(10_000 * (number + 1), 400.0, number), redshift=z)
        epochs.append(Epoch(halos, as_galaxies(halos.position, 400.0, halos.velocity)))
    cone = SURVEY.observe_epochs(epochs, FIDUCIAL, Seeds(3))
    for epoch, z in zip(epochs, REDSHIFTS, strict=True):
        single = SURVEY.observe(epoch.galaxies, FIDUCIAL, Seeds(3))
        ours, theirs = (each.select(np.abs(each.z - z) < 0.04) for each in (cone, single))
        assert len(ours) > 5000
        assert np.array_equal([ours.ra, ours.dec, ours.z], [theirs.ra, theirs.dec, theirs.z])
    assert cone.about["seen_twice"] == pytest.approx(single.about["seen_twice"], abs=0.02)


def test_a_parameter_runs_with_redshift():
    occupation = running(ZHENG07, ["logMmin", "eta_cen"])
    assert [own.name for own in occupation.parameters[-2:]] == ["logMmin_slope", "eta_cen_slope"]
    values = FIDUCIAL.values() | CMASS_HOD | {"logMmin": 13.0, "logM0": 16.0}
    values |= {"logMmin_slope": 3.8, "eta_cen_slope": 5.0}
    assert values_at(values, occupation, -0.1)["eta_cen"] == 0
    halos = scattered_halos(30_000, 400.0, mass=1e13)
    hosts = [Hosts(replace(halos, redshift=z)) for z in REDSHIFTS[::-1]]
    cone = observe_lightcone(SURVEY, hosts, occupation, values, Seeds(1))
    volumes = CUTS.solid_angle * CUTS.shell_volumes(3, FIDUCIAL.omega_m)
    share = np.bincount(CUTS.shell(cone.z, 3)) / volumes / (30_000 / 400**3)
    # (1 + erf(x)) / 2 at x = 1, 0 and -1, since the steps of 0.1 move logMmin by sigma_logM.
    assert share == pytest.approx([0.9214, 0.5, 0.0786], abs=0.015)
    with pytest.raises(InputError, match="logMmax is not one of"):
        running(ZHENG07, ["logMmax"])
    with pytest.raises(InputError, match="geometry: sky"):
        observe_lightcone(BoxSurvey(0.5), hosts, occupation, values, Seeds(1))


def test_the_box_follows_from_the_survey():
    assert needed_box_size(Geometry.of_cuts(Cuts((0, 5), (0, 5), (0.45, 0.5)))) == 1000
    assert needed_box_size(Geometry.of_cuts(Cuts((0, 180), (0, 60), (0.4, 1.1)))) == 2000
    geometry = Geometry.of_cuts(CUTS)
    side = needed_box_size(geometry, 500)
    galaxies = as_galaxies(np.random.default_rng(0).uniform(0, side, (50_000, 3)), side)
    survey = replace(SURVEY, placement=least_overlap(geometry, side))
    assert survey.observe(galaxies, FIDUCIAL, Seeds(1)).about["seen_twice"] < 0.07
    assert overlap(geometry, side - 125, least_overlap(geometry, side - 125).rotation) > 0.05
