import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from astropy.cosmology import FlatLambdaCDM
from astropy.table import Table
from scipy.special import eval_legendre

from helpers import CMASS_CUTS, clumped_catalog, scattered_catalog, wave_vectors, write_sky_table
from simbigflow.cli import main
from simbigflow.cosmology import FIDUCIAL, distance
from simbigflow.errors import InputError
from simbigflow.statistics.catalogs import effective_area, fluctuation_of
from simbigflow.statistics.fkp import Fluctuation, Points
from simbigflow.statistics.power import power as measure_power
from simbigflow.statistics.window import Window, shell_randoms
from simbigflow.survey.catalog import Catalog
from simbigflow.survey.sky import Cuts, angles

PATCHES = {
    "through RA = 0": (Cuts((-10, 10), (0, 15), (0.45, 0.52)), 0.5),
    "southern": (Cuts((200, 230), (-60, -45), (0.2, 0.3)), 0.5),
    "polar cap": (Cuts((0, 360), (78, 90), (0.3, 0.4)), 0.3),
    "nearby and wide": (Cuts((100, 250), (0, 60), (0.02, 0.07)), 0.4),
    "whole sky": (Cuts((0, 360), (-90, 90), (0.015, 0.06)), 0.3),
    "distant": (Cuts((40, 48), (-4, 4), (1.0, 1.2)), 0.2),
    "large scales only": (Cuts((-25, 28), (-6, 35), (0.45, 0.6)), 0.05),
}


def direct_multipoles(fluctuation, k):
    """P0, P2 and P4 with shot noise, summed point by point over the wave vectors `k`."""
    x = np.hstack([fluctuation.galaxies.positions, fluctuation.randoms.positions])
    weight = np.concatenate([fluctuation.galaxy_weights, -fluctuation.random_weights])
    total = np.zeros(3)
    for part in np.array_split(k, len(k) // 200 + 1):
        phase = part @ x
        mu = phase / np.linalg.norm(part, axis=1)[:, None] / np.linalg.norm(x, axis=0)
        waves = weight * np.exp(1j * phase)
        moments = [(waves * eval_legendre(order, mu)).sum(axis=1) for order in (0, 2, 4)]
        total += [np.vdot(moment, moments[0]).real for moment in moments]
    return total * [1, 5, 9] / len(k) / fluctuation.normalization(2)


@pytest.mark.parametrize("patch", PATCHES)
def test_multipoles_equal_a_direct_sum(patch):
    (cuts, k_max), rng = PATCHES[patch], np.random.default_rng(1)
    galaxies, randoms = clumped_catalog(cuts, 450, rng), scattered_catalog(cuts, 900, rng)
    nbar = np.full(450, 3e-4), np.full(900, 3e-4)
    fluctuation = fluctuation_of(galaxies, randoms, k_max, nbar)
    power = measure_power(fluctuation, k_max).columns()
    shot = fluctuation.self_count(2) / fluctuation.normalization(2)

    for row in (3, len(power["k"]) // 3, -1):
        k = wave_vectors(fluctuation.mesh.box, power["k_low"][row], power["k_low"][row] + 0.005)
        p0, p2, p4 = direct_multipoles(fluctuation, k)
        assert power["modes"][row] == len(k)
        assert power["k"][row] == pytest.approx(np.linalg.norm(k, axis=1).mean())
        assert power["p0"][row] + shot == pytest.approx(p0, rel=1e-3)
        assert [power["p2"][row], power["p4"][row]] == pytest.approx([p2, p4], abs=3e-3 * p0)


def test_command_matches_the_reference_for_cmass(public_data, tmp_path):
    boss, out = public_data / "boss", tmp_path / "power.csv"
    files = [str(boss / "galaxies.fits.gz"), str(boss / "randoms.fits.gz"), "--out", str(out)]
    main(["power", *files, "--weights", "WEIGHT_SYSTOT", "--nbar-column", "NZ"])
    ours, reference = pd.read_csv(out), pd.read_csv(boss / "power_reference.csv")
    assert list(ours) == list(reference)
    assert ours.modes.equals(reference.modes)
    errors = (ours - reference).abs().div(reference.p0 + 5388.27, axis=0)[reference.k > 0.01]
    assert errors.p0.max() < 1e-3
    assert max(errors.p2.max(), errors.p4.max()) < 3e-3

    main(["power", *files, "--weights", "weight_systot", "--k-max", "0.2"])
    estimated = pd.read_csv(out)
    assert np.median(estimated.p0 / reference.p0[:40]) == pytest.approx(1, abs=0.03)


@pytest.fixture(scope="module")
def randoms(cmass_like):
    return shell_randoms(cmass_like, FIDUCIAL.omega_m, 600_000, np.random.default_rng(2))


@pytest.fixture(scope="module")
def window(randoms, cmass_like):
    return Window.from_randoms(randoms, cmass_like, FIDUCIAL.omega_m, 0.2)


def unclustered(geometry, count, seed):
    """Points whose density falls with redshift."""
    rng = np.random.default_rng(seed)
    z = 0.45 + 0.15 * rng.beta(1, 1.3, count)
    return Catalog(*geometry.scatter(count, rng), z, rng.uniform(0.5, 1.5, count))


def test_unclustered_points_have_no_signal(cmass_like, window):
    fluctuation = window.fluctuation(unclustered(cmass_like, 100_000, 3))
    power = measure_power(fluctuation, 0.2).columns()
    shot = fluctuation.self_count(2) / fluctuation.normalization(2)
    for name, order in (("p0", 0), ("p2", 2), ("p4", 4)):
        # The survey fills a third of its box, so only a third of the modes are independent.
        error = shot * np.sqrt(2 * (2 * order + 1) * 3 / power["modes"])
        assert np.abs(power[name] / error)[2:].max() < 4
        mean = np.average(power[name], weights=power["modes"])
        assert abs(mean) < 4 * np.sum(error**-2) ** -0.5


def test_painted_shells_equal_explicit_randoms(cmass_like, randoms, window, tmp_path):
    window.save(tmp_path / "window.arrow")
    catalog = unclustered(cmass_like, 20_000, 4)
    by_shells = Window.load(tmp_path / "window.arrow").fluctuation(catalog)
    by_points = Fluctuation(
        window.mesh, by_shells.galaxies, by_shells.galaxy_weights, Points(randoms.reshape(3, -1)),
        np.repeat(by_shells.random_weights, randoms.shape[2]),
        np.repeat(by_shells.weighted_nbar, randoms.shape[2]),
    )  # fmt: skip
    first, second = (measure_power(each, 0.2).vectors for each in (by_shells, by_points))
    for name in first:
        assert first[name] == pytest.approx(second[name], abs=2.0)  # the shot noise is 2e4


def test_nbar_is_the_weighted_count_over_the_volume(cmass_like, window):
    catalog = unclustered(cmass_like, 5000, 5)
    volume = np.diff(FlatLambdaCDM(100, FIDUCIAL.omega_m).comoving_volume([0.45, 0.6]).value)[0]
    expected = catalog.weight.sum() / (volume * cmass_like.area / (4 * np.pi))
    assert window.nbar(catalog) == pytest.approx(expected, rel=1e-5)


def test_randoms_fill_the_cuts_and_no_more(randoms):
    x = randoms.reshape(3, -1).astype(float)
    radius = np.linalg.norm(x, axis=0)
    assert [radius.min(), radius.max()] == pytest.approx(distance(0.3175, [0.45, 0.6]), abs=0.02)
    assert CMASS_CUTS.holds_sky(*angles(x), 1e-4, 1e-4).all()


def test_area_is_found_from_the_randoms(cmass_like):
    found = effective_area(unclustered(cmass_like, 500_000, 6))
    assert found == pytest.approx(cmass_like.area, rel=0.03)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["galaxies.csv", "randoms.csv", "--weights", "W,NOZ"], "galaxies.csv: has no column NOZ"),
        (["galaxies.csv", "elsewhere.csv"], "do not fill the same sky"),
        (["galaxies.csv", "randoms.csv", "--nbar-column", "W"], "must be a density"),
        (["absent.csv", "randoms.csv"], "absent.csv: no such file"),
        (["galaxies.csv", "randoms.csv", "--k-max", "5"], "mesh cells"),
    ],
)
def test_command_explains_bad_input(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(7)
    elsewhere = Cuts((100, 130), (0, 30), (0.45, 0.6))
    for name, cuts in (("galaxies", CMASS_CUTS), ("randoms", CMASS_CUTS), ("elsewhere", elsewhere)):
        count = 2000 if name == "galaxies" else 4000
        write_sky_table(f"{name}.csv", scattered_catalog(cuts, count, rng), W=np.full(count, 1.1))
    with pytest.raises(SystemExit, match=message):
        main(["power", *arguments, "--out", "power.csv"])
    assert not list(tmp_path.glob("*power*"))


def test_area_allows_for_completeness_in_the_weights():
    randoms = scattered_catalog(CMASS_CUTS, 200_000, np.random.default_rng(8))
    weighted = replace(randoms, weight=np.where(randoms.ra > 100, 0.2, 1.0))
    share = (25 * 0.2 + 28) ** 2 / (25 * 0.2**2 + 28) / 53
    assert effective_area(weighted) == pytest.approx(share * CMASS_CUTS.solid_angle, rel=0.04)


def test_galaxies_beyond_the_mesh_are_refused():
    rng, elsewhere = np.random.default_rng(9), Cuts((100, 130), (0, 30), (0.45, 0.6))
    catalogs = (scattered_catalog(cuts, 2000, rng) for cuts in (CMASS_CUTS, elsewhere))
    with pytest.raises(InputError, match="outside the volume of the randoms"):
        fluctuation_of(*catalogs, 0.1)


@pytest.fixture(scope="module")
def cmass(public_data):
    tables = (Table.read(public_data / f"boss/{name}.fits.gz") for name in ("galaxies", "randoms"))
    return [table.to_pandas().astype(float) for table in tables]


def in_radians(table):
    return table.assign(RA=np.radians(table.RA), DEC=np.radians(table.DEC))


def with_nbar(factor):
    return lambda *both: [table.assign(NZ=factor * table.NZ) for table in both]


def weighted_by(factor):
    return lambda g, r: (g.assign(WEIGHT_SYSTOT=factor(g)), r)


MISMATCHES = {
    "half the sky": (lambda g, r: (g[g.RA < 100], r), "same sky.*at RA 335.* no galaxies"),
    "a strip": (lambda g, r: (g[~g.DEC.between(10, 10.2)], r), "Dec 10.00 to 10.20"),
    "a strip of randoms": (lambda g, r: (g, r[~r.RA.between(5, 6)]), "outside the randoms, at RA"),
    "a patch of randoms": (
        lambda g, r: (g, r[~(r.RA.between(5, 10) & r.DEC.between(5, 10))]), "same sky",
    ),
    "half the redshifts": (lambda g, r: (g[g.Z < 0.52], r), r"same n\(z\).*z 0.5200 to 0.6000"),
    "shallow randoms": (lambda g, r: (g, r[r.Z < 0.59]), "outside the randoms, at z 0.59"),
    "another n(z)": (lambda g, r: (g[(g.Z < 0.52) | (g.index % 2 == 0)], r), r"same n\(z\)"),
    "swapped": (lambda g, r: (r, g), "swapped"),
    "swapped, with weights": (lambda g, r: (r.assign(WEIGHT_SYSTOT=1), g), "swapped"),
    "one file twice": (lambda g, r: (g, g), "must outnumber"),
    "radians": (lambda g, r: (in_radians(g), in_radians(r)), "galaxies.parquet.*radians"),
    "randoms in radians": (lambda g, r: (g, in_radians(r)), "randoms.parquet.*radians"),
    "nbar in 1/Mpc^3": (with_nbar(0.6711**3), r"nbar column of the randoms is 0.[23]\d* times"),
    "nbar in 1e-4": (with_nbar(1e4), "must be a density"),
    "nbar without completeness": (with_nbar(1 / 0.75), "completeness included"),
    "nbar of the galaxies": (lambda g, r: (g.assign(NZ=g.NZ * 0.3), r), "column of the galaxies"),
    "FKP": (weighted_by(lambda g: 1 / (1 + 1e4 * g.NZ)), "has the mean 0.23"),
    "FKP of mean 1": (weighted_by(lambda g: 4.3 / (1 + 1e4 * g.NZ)), "changes with redshift"),
    "repeated rows": (lambda g, r: (pd.concat([g, g[:1000]]), r), "1,000 rows .* repeat"),
}  # fmt: skip


def run_on(tables, command="power"):
    for name, table in zip(("galaxies", "randoms"), tables, strict=True):
        table.to_parquet(f"{name}.parquet")
    options = ["--weights", "WEIGHT_SYSTOT", "--nbar-column", "NZ", "--k-max", "0.05"]
    main([command, "galaxies.parquet", "randoms.parquet", "--out", "out.csv", *options])


@pytest.mark.parametrize("command", ["power", "bispectrum"])
@pytest.mark.parametrize("fault", MISMATCHES)
def test_galaxies_and_randoms_must_be_one_survey(fault, command, cmass, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    damage, message = MISMATCHES[fault]
    with pytest.raises(SystemExit, match=message):
        run_on(damage(*cmass), command)


def test_an_nbar_column_that_is_a_little_off_is_reported(cmass, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run_on(cmass)
    assert "warning" not in capsys.readouterr().err
    right = pd.read_csv("out.csv")
    run_on(with_nbar(1.12)(*cmass))
    stated = float(re.search(r"P0 is (\S+) times", capsys.readouterr().err)[1])
    assert stated == pytest.approx(np.median(pd.read_csv("out.csv").p0 / right.p0), abs=0.04)


def test_measuring_imports_neither_halotools_nor_torch():
    code = (
        "import sys; from simbigflow.statistics import catalogs, power;"
        "sys.exit('halotools' in sys.modules or 'torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
