"""A real catalog is held against the survey of the mocks."""

import numpy as np
import pandas as pd
import pytest
from astropy.table import Table

from helpers import CMASS_CUTS
from inputs import VETOES, write_boss
from simbigflow.cosmology import Cosmology
from simbigflow.errors import InputError
from simbigflow.galaxies.populate import Hosts
from simbigflow.halos.simulation import simulate
from simbigflow.seeds import Seeds
from simbigflow.standard import HOD, PAPER_PRIORS
from simbigflow.survey.collisions import close_pairs, collided
from simbigflow.survey.geometry import Geometry
from simbigflow.survey.observe import SkySurvey
from simbigflow.survey.observed import read_observed
from simbigflow.survey.pair_step import PairStep
from simbigflow.survey.placement import SIMBIG_PLACEMENT
from simbigflow.survey.sky import Cuts


@pytest.fixture
def read(tmp_path):
    def saved_and_read(table, geometry, weights=("W",), **settings):
        table.to_parquet(tmp_path / "real.parquet")
        return read_observed(tmp_path / "real.parquet", weights, geometry, **settings)

    return saved_and_read


@pytest.fixture(scope="module")
def boss(public_data):
    footprint, veto = "boss_geometry_2014_05_28.ply.gz", "veto_approx.ply.gz"
    folder = public_data / "boss"
    return Geometry.from_files(folder / footprint, [folder / veto], CMASS_CUTS)


@pytest.fixture(scope="module")
def cmass(public_data):
    table = Table.read(public_data / "boss/galaxies.fits.gz").to_pandas().astype(float)
    return table.rename(columns={"WEIGHT_SYSTOT": "W"})


def chance(table):
    return np.random.default_rng(0).random(len(table))


@pytest.mark.parametrize("match_nz", [False, True])
@pytest.mark.parametrize("weights", [[], ["W"], ["W", "NOZ"]])
def test_real_cmass_passes_unchanged(weights, match_nz, cmass, boss, read):
    table = cmass.assign(NOZ=1.0 + (chance(cmass) < 0.018))
    found = read(table, boss, weights, match_nz=match_nz)
    kept = table[boss.completeness(table.RA, table.DEC) > 0]
    assert len(kept) > 0.995 * len(table)
    assert np.array_equal(found.z, kept.Z)
    assert np.array_equal(found.weight, kept[weights].prod(axis=1))


@pytest.mark.parametrize("decimals", [3, 4])
def test_rounded_redshifts_are_not_gaps(decimals, cmass, boss, read):
    read(cmass.round({"RA": 4, "DEC": 4, "Z": decimals}), boss)


def without_close_pairs(t):
    return t.drop(close_pairs(t.RA, t.DEC, 62)[:, 0])


def in_patch(t):
    return t.RA.between(5, 9) & t.DEC.between(10, 14)


DAMAGE = {
    "an RA strip": (lambda t: t[~t.RA.between(10, 10.2)], "RA 10.00 to 10.20, has no galaxies"),
    "a strip through RA 0": (lambda t: t[t.RA.between(0.5, 359.5)], "RA 359.50 to 0.50"),
    "a Dec strip": (lambda t: t[~t.DEC.between(20, 20.2)], "Dec 20.00 to 20.20"),
    "a strip of weight 0": (
        lambda t: t.assign(W=t.W * ~t.DEC.between(3, 4)), "Dec 3.00 to 4.00, has no galaxies of",
    ),
    "cut short": (lambda t: t.sort_values("RA")[:-5000], "does not fill the footprint"),
    "a patch": (lambda t: t[~in_patch(t)], "does not fill the footprint"),
    "many holes": (lambda t: t[(t.RA // 3 + t.DEC // 3) % 2 == 0], "does not fill the footprint"),
    "a sparse half": (lambda t: t[(t.RA < 100) | (chance(t) < 0.7)], "times the density"),
    "a heavy strip": (lambda t: t.assign(W=t.W * (1 + t.DEC.between(5, 10))), "times the density"),
    "a slice": (lambda t: t[~t.Z.between(0.5, 0.501)], r"n\(z\) does not fill.*z 0.5000 to 0.5010"),
    "a sparse slice": (
        lambda t: t[~t.Z.between(0.5, 0.51) | (chance(t) < 0.2)], r"n\(z\) does not fill",
    ),
    "too shallow": (lambda t: t[t.Z < 0.595], r"n\(z\) does not fill.*z 0.5950 to 0.6000"),
    "half as deep": (lambda t: t[t.Z > 0.52], r"n\(z\) does not fill.*z 0.4500 to 0.5200"),
    "every row twice": (lambda t: pd.concat([t, t]), r"\(50.0%\) repeat"),
    "some rows twice": (lambda t: pd.concat([t, t[:300].assign(Z=0.5)]), "300 rows .* repeat"),
    "FKP": (lambda t: t.assign(W=t.W / (1 + 1e4 * t.NZ)), "has the mean 0.23.*FKP"),
    "FKP of mean 1": (lambda t: t.assign(W=4.3 * t.W / (1 + 1e4 * t.NZ)), "changes with redshift"),
    "all 2": (lambda t: t.assign(W=2.0), "has the mean 2,"),
    "the column Z": (lambda t: t.assign(W=t.Z), "has the mean 0.52"),
    "collision weights": (
        lambda t: t.assign(W=t.W * (1 + (chance(t) < 0.05))), "seems to hold WEIGHT_CP",
    ),
    "no close pairs": (without_close_pairs, r"\b0% of its close pairs survive"),
    "radians": (lambda t: t.assign(RA=np.radians(t.RA), DEC=np.radians(t.DEC)), "radians"),
    "other masks": (lambda t: t.assign(DEC=t.DEC + 1), "lie outside survey.footprint"),
    "elsewhere": (lambda t: t.assign(RA=150.0), "no galaxy"),
}  # fmt: skip


@pytest.mark.parametrize("fault", DAMAGE)
def test_damage_to_cmass_is_refused_with_its_cause(fault, cmass, boss, read):
    damage, message = DAMAGE[fault]
    with pytest.raises(InputError, match=f"real.parquet: .*{message}"):
        read(damage(cmass), boss, match_nz=True)


def test_a_steep_nz_needs_match_nz(cmass, boss, read):
    steep = cmass[chance(cmass) < np.interp(cmass.Z, [0.5, 0.6], [1, 0.25])]
    read(steep, boss, match_nz=True)
    with pytest.raises(InputError, match=r"Set survey\.match_nz"):
        read(steep, boss)


def test_collisions_must_be_those_of_the_mocks(cmass, boss, read):
    with pytest.raises(InputError, match=r"5\d% of its close pairs survive .* 100% do"):
        read(cmass, boss, collision_rate=0)


def test_a_catalog_without_collisions_needs_mocks_without(cmass_like, read):
    rng = np.random.default_rng(1)
    ra, dec = cmass_like.scatter(100_000, rng)
    table = pd.DataFrame({"RA": ra, "DEC": dec, "Z": rng.uniform(0.45, 0.6, len(ra)), "W": 1.0})
    read(table, cmass_like, collision_rate=0)
    with pytest.raises(InputError, match="close pairs survive inside 62 arcsec, but 55% do"):
        read(table, cmass_like)


@pytest.mark.parametrize("rate", [0, 0.45, 0.8])
def test_the_step_in_pairs_is_the_collision_rate_despite_clustering(rate):
    rng = np.random.default_rng(2)
    ra, dec = Cuts((10, 70), (-15, 15), (0, 1)).scatter(60_000, rng)
    # Companions whose surface density falls as 1 / angle.
    offset = rng.uniform(0, 300 / 3600, len(ra)) * np.exp(2j * np.pi * rng.random(len(ra)))
    ra, dec = np.append(ra, ra + offset.real), np.append(dec, dec + offset.imag)
    kept = ~collided(ra, dec, 62, rate, rng)
    assert PairStep.measure(ra[kept], dec[kept], 62).surviving == pytest.approx(1 - rate, abs=0.06)


def test_weights_are_judged_by_name_too(tmp_path):
    write_boss(tmp_path)
    vetoes = [tmp_path / name for name in VETOES]
    geometry = Geometry.from_files(tmp_path / "mask_DR12v5_CMASS_South.ply", vetoes, CMASS_CUTS)
    path, good = tmp_path / "galaxy_DR12v5_CMASS_South.fits.gz", ["WEIGHT_SYSTOT", "WEIGHT_NOZ"]
    read_observed(path, good, geometry)
    for name, message in (("WEIGHT_CP", "holds WEIGHT_CP"), ("WEIGHT_NOZ", "a column twice")):
        with pytest.raises(InputError, match=message):
            read_observed(path, [*good, name], geometry)


def test_fifty_good_mocks_pass(builtin_masks, read):
    cuts = Cuts((-10, 10), (0, 20), (0.45, 0.55))
    geometry = Geometry.from_files(builtin_masks[0], builtin_masks[1:], cuts)
    rng = np.random.default_rng(3)
    for box, (omega_m, sigma_8) in enumerate([(0.15, 0.95), (0.45, 0.7)]):
        cosmology = Cosmology(omega_m, 0.049, 0.67, 0.96, sigma_8)
        hosts = Hosts(simulate(cosmology, rng, box_size=400))
        for draw in range(25):
            hod = {name: PAPER_PRIORS[name].quantile(rng.random()) for name in HOD}
            survey = SkySurvey(geometry, SIMBIG_PLACEMENT, failure_weights=draw % 2 == 0)
            mock = survey.observe(hosts.populate(hod, rng), cosmology, Seeds(0, "", box, draw))
            table = pd.DataFrame({"RA": mock.ra, "DEC": mock.dec, "Z": mock.z, "W": mock.weight})
            assert len(read(table, geometry)) >= len(mock) - 2
