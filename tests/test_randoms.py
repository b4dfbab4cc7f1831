from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from helpers import CMASS_CUTS, ROOT, as_galaxies, clumped_catalog, scattered_catalog
from inputs import DESI_PATCH, desi_coverage, write_desi
from simbigflow.config.load import load_config
from simbigflow.cosmology import FIDUCIAL
from simbigflow.errors import InputError
from simbigflow.forward.instrument import Instrument
from simbigflow.halos.sources import BuiltinSource
from simbigflow.seeds import Seeds
from simbigflow.statistics.catalogs import fluctuation_of, read_fluctuation
from simbigflow.statistics.power import measure, power
from simbigflow.statistics.window import Window, shell_randoms
from simbigflow.survey.catalog import Catalog, read_sky_table
from simbigflow.survey.collisions import collided
from simbigflow.survey.geometry import Geometry
from simbigflow.survey.observe import SkySurvey
from simbigflow.survey.observed import read_observed
from simbigflow.survey.pair_loss import PairLoss, pair_loss_k_max
from simbigflow.survey.placement import SIMBIG_PLACEMENT
from simbigflow.survey.randoms import matching_files, read_randoms
from simbigflow.survey.sky import Cuts, directions

CUTS = Cuts((-10, 10), (-10, 10), (0.45, 0.55))
AREA = np.pi * np.radians(1) ** 2 * (49 * 0.85 - 1)


def drawn(count, seed=0, by_weight=False):
    """On the made-up footprint, which has a hole and a step in completeness."""
    rng = np.random.default_rng(seed)
    points = scattered_catalog(CUTS, count, rng)
    chance = desi_coverage(points.ra, points.dec)
    if by_weight:
        return replace(points, weight=chance * rng.uniform(1, 3, count)).select(chance > 0)
    return points.select(rng.random(count) < chance)


def save(path, catalog):
    columns = {"RA": catalog.ra, "DEC": catalog.dec, "Z": catalog.z, "W": catalog.weight}
    pd.DataFrame(columns).to_parquet(path)
    return path


def apart(catalog, ra, dec):
    vectors = directions(catalog.ra.astype(float), catalog.dec.astype(float))
    return np.degrees(np.arccos(directions(ra, dec) @ vectors))


@pytest.fixture(scope="module", params=[False, True], ids=["thinned", "weighted"])
def traced(request):
    randoms = drawn(600_000, by_weight=request.param)
    return randoms, Geometry.from_randoms(randoms, CUTS)


@pytest.fixture(scope="module")
def geometry():
    return Geometry.from_randoms(drawn(700_000), CUTS)


def test_mocks_have_the_hole_the_step_and_the_n_of_z(traced):
    geometry = traced[1]
    survey = SkySurvey(
        geometry, SIMBIG_PLACEMENT, 0, 0, selection=np.array(geometry.traced.selection)
    )
    galaxies = as_galaxies(np.random.default_rng(1).uniform(0, 500, (1_500_000, 3)), 500.0)
    mock = survey.observe(galaxies, FIDUCIAL, Seeds(1))
    outside = (apart(mock, 0, 0) > 7.1) | (apart(mock, 2, 1) < 0.9)
    step = np.mean(mock.ra > 180) / 49 / (np.mean(mock.ra < 180) / 47)
    assert outside.mean() < 0.002
    assert step == pytest.approx(0.7, rel=0.03)
    assert geometry.area == pytest.approx(AREA, rel=0.03)
    assert np.bincount(CUTS.shell(mock.z, 4)) / len(mock) == pytest.approx([0.25] * 4, rel=0.03)


def test_the_randoms_noise_stays_out_of_the_completeness(traced):
    """A square degree has over a thousand randoms, so their counts scatter by 3%."""
    points = drawn(100_000, seed=5)
    clear = (apart(points, 0, 0) < 6.8) & (apart(points, 2, 1) > 1.2)
    points = points.select(clear & (np.abs(points.ra - 180) < 179))
    ratio = traced[1].completeness(points.ra, points.dec) / desi_coverage(points.ra, points.dec)
    assert np.mean(ratio == 0) < 0.003
    assert ratio[ratio > 0].std() < 0.012


def test_holes_too_small_to_see_still_count_in_the_area():
    """A fifth of the sky is in holes 0.06 degrees wide, each of which would hold five randoms."""
    randoms = scattered_catalog(CUTS, 700_000, np.random.default_rng(0))
    offsets = np.array([randoms.ra, randoms.dec]) % 0.12 - 0.06
    randoms = randoms.select(np.hypot(*offsets) > 0.0303)
    geometry = Geometry.from_randoms(randoms, CUTS)
    assert geometry.traced.hole > 0.06
    assert geometry.area == pytest.approx(0.8 * CUTS.solid_angle, rel=0.05)


def test_the_window_measures_as_the_randoms_themselves_do(traced, tmp_path):
    randoms, geometry = traced
    rng = np.random.default_rng(2)
    galaxies = clumped_catalog(CUTS, 30_000, rng)
    chance = np.repeat(rng.random(10_000), 3)
    galaxies = galaxies.select(chance < desi_coverage(galaxies.ra, galaxies.dec))
    geometry.save(tmp_path / "geometry")
    geometry = Geometry.load(tmp_path / "geometry")
    Window.from_catalog(randoms, geometry, FIDUCIAL.omega_m, 0.2, rng).save(tmp_path / "window")
    window = Window.load(tmp_path / "window")

    shell, totals = window.by_shell(galaxies)
    own = CUTS.shell(randoms.z, len(totals))
    randoms = replace(
        randoms, weight=randoms.weight * (totals / np.bincount(own, randoms.weight))[own]
    )
    mean = (47 + 49 * 0.7**2) / (47 + 49 * 0.7)
    nbar = window.local_nbar(totals)
    # The area comes from 100,000 pairs, which give it to 1%.
    volumes = AREA * CUTS.shell_volumes(len(totals), FIDUCIAL.omega_m)
    assert nbar == pytest.approx(mean * totals / volumes, rel=0.03)
    direct = fluctuation_of(galaxies, randoms, 0.2, (nbar[shell], nbar[own]))
    assert window.fluctuation(galaxies).self_count(2) == pytest.approx(
        direct.self_count(2), rel=1e-4
    )
    found, wanted = (
        np.average(each.vectors["p0"], weights=each.labels["modes"])
        for each in (measure(galaxies, window), power(direct, 0.2))
    )
    # The window draws distances anew, which moves this mean of 3,000 modes by 0.8% rms.
    assert found == pytest.approx(wanted, rel=0.02)


def test_unclustered_mocks_have_no_power(traced):
    randoms, geometry = traced
    rng = np.random.default_rng(3)
    window = Window.from_catalog(randoms, geometry, FIDUCIAL.omega_m, 0.2, rng)
    # So many that the shot noise is the randoms' own, which must be subtracted rightly.
    mock = Catalog(*geometry.scatter(500_000, rng), rng.uniform(*CUTS.z, 500_000), np.ones(500_000))
    found, fluctuation = measure(mock, window), window.fluctuation(mock)
    shot = fluctuation.self_count(2) / fluctuation.normalization(2)
    assert abs(np.average(found.vectors["p0"], weights=found.labels["modes"])) < 0.06 * shot


def test_several_files_are_one_catalog(tmp_path):
    randoms = drawn(100_000, by_weight=True)
    for number in range(3):
        save(tmp_path / f"r{number}.parquet", randoms.select(slice(number, None, 3)))
    found = read_randoms(matching_files(f"{tmp_path}/r*.parquet"), ["w"], replace(CUTS, dec=(0, 9)))
    wanted = randoms.select(randoms.dec > 0)
    assert np.allclose(np.sort(found.z * found.weight), np.sort(wanted.z * wanted.weight))


def tilted(r):
    return r.select((r.dec < 0) | (r.z < 0.5) | (np.arange(len(r)) % 2 == 0))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda r: r.select(slice(5000)), "too sparse: 5,000"),
        (lambda r: r.select(slice(15_000)), r"too sparse to trace the footprint: 1\d\d a square"),
        (lambda r: r.select(r.z < 0.52), "do not fill survey.cuts.z.*0.520 and 0.550"),
        (lambda r: r.select(np.arange(len(r)) // 2), "repeat the RA and DEC"),
        (lambda r: replace(r, ra=np.radians(r.ra), dec=np.radians(r.dec)), "radians"),
        (lambda r: replace(r, dec=r.dec + 40), "no random of weight above 0"),
        (tilted, r"n\(z\) changes over the sky"),
    ],
)
def test_bad_randoms_are_refused(change, cause, tmp_path):
    path = save(tmp_path / "randoms.parquet", change(drawn(200_000)))
    with pytest.raises(InputError, match=cause):
        Geometry.from_randoms(read_randoms([path], ["W"], CUTS), CUTS)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda g: g, None),
        (lambda g: drawn(100_000, seed=1), "too sparse for .* for each galaxy"),
        (lambda g: replace(g, dec=g.dec + 1), "outside the sky that survey.randoms cover"),
        (lambda g: g.select(g.dec < 4), "does not fill the footprint.*survey.randoms"),
        (lambda g: g.select((g.ra > 180) | (np.arange(len(g)) % 10 < 7)), "random_weights"),
        (lambda g: replace(g, z=0.45 + 0.1 * (10 * g.z - 4.5) ** 0.7), "not that of survey.rand"),
    ],
)
def test_galaxies_must_match_their_randoms(change, cause, geometry, tmp_path):
    path = save(tmp_path / "galaxies.parquet", change(drawn(60_000, seed=1)))
    if cause is None:
        assert len(read_observed(path, [], geometry, 0)) > 0.99 * len(pd.read_parquet(path))
    else:
        with pytest.raises(InputError, match=cause):
            read_observed(path, [], geometry, 0)


@pytest.mark.parametrize(
    ("arcsec", "rate", "tapered"),
    [(62, 0.45, False), (140, 0.2, False), (150, 0.7, True), (90, 0, False)],
)
def test_a_loss_of_close_pairs_is_measured(arcsec, rate, tapered):
    rng = np.random.default_rng(0)
    catalog = scattered_catalog(CUTS, 120_000, rng)
    catalog = catalog.select(~collided(catalog.ra, catalog.dec, arcsec, rate, rng, tapered))
    # A taper is smooth, so clustering can partly stand in for it.
    found, wanted = PairLoss.measure(catalog), pytest.approx(rate, abs=0.08 if tapered else 0.04)
    assert found.rate == wanted
    assert found.tapered == tapered
    assert not rate or found.arcsec == pytest.approx(arcsec, abs=10 if tapered else 3)
    assert PairLoss.measure(catalog, arcsec).rate == wanted


def test_the_measured_loss_of_cmass_is_that_of_its_fibers(public_data):
    found = PairLoss.measure(read_sky_table(public_data / "boss/galaxies.fits.gz")[0])
    assert found.arcsec == pytest.approx(62, abs=1)
    assert found.rate == pytest.approx(0.45, abs=0.06)


def test_the_limit_on_k_falls_with_depth():
    # 180 arcseconds are 1.34 and 2.13 Mpc/h at these redshifts.
    assert [pair_loss_k_max(replace(CUTS, z=(0.4, z))) for z in (0.6, 1.1)] == [0.3, 0.19]


@pytest.fixture(scope="module")
def desi(tmp_path_factory):
    return write_desi(tmp_path_factory.mktemp("desi"))


def test_nx_gives_the_fkp_weights_of_desi(desi):
    galaxies = desi / "LRG_SGC_clustering.dat.fits"
    found = read_fluctuation(
        galaxies, desi / "LRG_SGC_0_clustering.ran.fits", 0.05, ["WEIGHT"], "NX"
    )
    wanted, _ = read_sky_table(galaxies, ["WEIGHT", "WEIGHT_FKP"])
    assert np.allclose(found.galaxy_weights, wanted.weight)
    with pytest.raises(InputError, match="only completeness weights"):
        read_randoms([galaxies], ["WEIGHT", "WEIGHT_FKP"], DESI_PATCH)


def test_the_desi_overlay_gives_mocks_like_the_catalog(desi):
    overlay = {"desi_dir": str(desi), "training": {"box_size": 500}}
    instrument = Instrument(load_config(ROOT / "config/desi_lrg.yaml", overlay))
    assert len(instrument.mask_files) == 4
    assert instrument.needs_catalog
    real, loss = instrument.observed, instrument.pair_loss
    assert instrument.geometry.area == pytest.approx(AREA, rel=0.05)
    assert (loss.arcsec, loss.rate) == (pytest.approx(100, abs=8), pytest.approx(0.3, abs=0.08))

    galaxies = as_galaxies(np.random.default_rng(1).uniform(0, 500, (120_000, 3)), 500.0)
    mock = instrument.survey(BuiltinSource(box_size=500)).observe(galaxies, FIDUCIAL, Seeds(1))
    assert mock.weight.mean() == pytest.approx(real.weight.mean(), rel=1e-4)
    assert mock.weight.max() > 1.8
    assert np.mean(mock.ra > 180) == pytest.approx(np.mean(real.ra > 180), abs=0.02)
    for catalog in (real, mock):
        found = measure(catalog, instrument.window)
        p0 = np.average(found.vectors["p0"], weights=found.labels["modes"])
        assert abs(p0) * instrument.window.nbar(catalog) < 0.2


def test_real_cmass_by_randoms_alone_has_the_power_of_its_masks(public_data):
    boss, rng = public_data / "boss", np.random.default_rng(0)
    files = boss / "boss_geometry_2014_05_28.ply.gz", [boss / "veto_approx.ply.gz"]
    masks, path = Geometry.from_files(*files, CMASS_CUTS), boss / "galaxies.fits.gz"
    z = rng.choice(read_sky_table(path)[0].z, 2_200_000)
    randoms = Catalog(*masks.scatter(len(z), rng), z, np.ones(len(z)))
    own = Geometry.from_randoms(randoms, CMASS_CUTS)
    drawn = shell_randoms(masks, FIDUCIAL.omega_m, len(z), rng)
    routes = {
        "masks": (masks, Window.from_randoms(drawn, masks, FIDUCIAL.omega_m, 0.25)),
        "randoms": (own, Window.from_catalog(randoms, own, FIDUCIAL.omega_m, 0.25, rng)),
    }
    bands = []
    for geometry, window in routes.values():
        found = measure(read_observed(path, ["WEIGHT_SYSTOT"], geometry), window)
        edges, modes = [0.02, 0.1, 0.18, 0.25], found.labels["modes"]
        sums = np.histogram(found.k, edges, weights=modes * found.vectors["p0"])[0]
        bands.append(sums / np.histogram(found.k, edges, weights=modes)[0])
    assert bands[1] == pytest.approx(bands[0], rel=0.015)
    with pytest.raises(InputError, match=r"too sparse.* 8\d a square degree"):
        Geometry.from_randoms(read_randoms([boss / "randoms.fits.gz"], [], CMASS_CUTS), CMASS_CUTS)
