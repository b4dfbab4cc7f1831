import gzip
import shutil
from dataclasses import replace

import h5py
import numpy as np
import pandas as pd
import pytest
from astropy.table import Table
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import CMASS_HOD, scattered_halos, write_rockstar
from inputs import write_fof
from simbigflow.cli import main
from simbigflow.cosmology import FIDUCIAL
from simbigflow.errors import InputError
from simbigflow.galaxies.populate import Hosts
from simbigflow.halos import read
from simbigflow.halos.catalog import Halos
from simbigflow.halos.hosts import is_host
from simbigflow.halos.read import check_halo_file, read_halos
from simbigflow.halos.sources import read_cosmologies
from simbigflow.seeds import Seeds
from simbigflow.survey.observe import SkySurvey
from simbigflow.survey.placement import SIMBIG_PLACEMENT

HALOS = scattered_halos(4000)
EXPECTED = {"redshift": 0.5, "box_size": 250, "cosmology": FIDUCIAL}


def assert_same(halos, names=("mass", "position", "velocity", "radius", "concentration")):
    for name in names:
        np.testing.assert_allclose(
            getattr(halos, name), getattr(HALOS, name), rtol=1e-5, err_msg=name
        )


def brute_force_hosts(position, radius, box_size):
    gap = np.abs(position[:, None] - position)
    apart = np.linalg.norm(np.minimum(gap, box_size - gap), axis=2)
    return ~((apart < radius) & (radius > radius[:, None])).any(axis=1)


@pytest.fixture
def rockstar(tmp_path):
    return write_rockstar(tmp_path / "out_3_pid.list", HALOS, pid=-1)


def test_rockstar_in_any_order_case_and_packing(rockstar, tmp_path):
    assert_same(read_halos(rockstar))
    lines = rockstar.read_text().splitlines()
    flipped = ["#" + " ".join(lines[0][1:].swapcase().split()[::-1]), *lines[1:4]]
    flipped += ["\t".join(line.split()[::-1]) for line in lines[4:]]
    (tmp_path / "other.list.gz").write_bytes(
        gzip.compress("\r\n".join(flipped).encode("utf-8-sig"))
    )
    assert_same(read_halos(tmp_path / "other.list.gz", **EXPECTED))


def test_subhalos_are_dropped_by_pid(tmp_path):
    pid = np.where(np.arange(4000) % 4, -1, 7)
    assert np.array_equal(
        read_halos(write_rockstar(tmp_path / "a.list", HALOS, pid)).mass, HALOS.mass[pid < 0]
    )


@settings(max_examples=20, deadline=None, derandomize=True)
@given(count=st.integers(1, 500), largest=st.floats(0.1, 12), seed=st.integers(0, 99))
def test_hosts_equal_a_brute_force_search(count, largest, seed):
    rng = np.random.default_rng(seed)
    position, radius = rng.uniform(0, 20, (count, 3)), largest * rng.random(count) ** 4
    assert np.array_equal(is_host(position, radius, 20.0), brute_force_hosts(position, radius, 20))


@pytest.mark.parametrize("parts", [1, 5])
def test_fof_groups(parts, tmp_path):
    folder = write_fof(tmp_path / "groups_003", HALOS, parts)
    for path in (folder, folder / "group_tab_003.0"):
        assert_same(read_halos(path, **EXPECTED), ("mass", "position", "velocity", "radius"))
    with pytest.raises(InputError, match="--redshift"):
        read_halos(folder)
    last = folder / f"group_tab_003.{parts - 1}"
    last.write_bytes(last.read_bytes()[:-4])
    with pytest.raises(InputError, match=f"{last.name}.*cut short"):
        read_halos(folder, **EXPECTED)
    last.unlink()
    with pytest.raises(InputError, match=r"is missing|no group_tab"):
        read_halos(folder, **EXPECTED)


@pytest.mark.parametrize("name", ["own.csv", "own.fits", "own.parquet"])
def test_own_tables(name, tmp_path):
    HALOS.save(tmp_path / "ours.parquet")
    table = Table.from_pandas(pd.read_parquet(tmp_path / "ours.parquet").rename(columns=str.upper))
    table.write(tmp_path / name)
    assert_same(read_halos(tmp_path / name, **EXPECTED))


def test_a_mock_from_text_equals_one_from_parquet(rockstar, cmass_like, tmp_path):
    main(["halos", str(rockstar), "--out", str(tmp_path / "halos.parquet")])
    catalogs = []
    for path in (rockstar, tmp_path / "halos.parquet"):
        galaxies = Hosts(read_halos(path, **EXPECTED)).populate(CMASS_HOD, Seeds(1).stream("hod"))
        catalogs.append(
            SkySurvey(cmass_like, SIMBIG_PLACEMENT).observe(galaxies, FIDUCIAL, Seeds(1))
        )
    assert len(catalogs[0]) > 1000
    assert all(np.array_equal(*(getattr(c, name) for c in catalogs)) for name in ("ra", "dec", "z"))
    with pytest.raises(InputError, match=r"omega_m = 0\.3175"):
        read_halos(tmp_path / "halos.parquet", cosmology=replace(FIDUCIAL, omega_m=0.2))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"position": HALOS.position * 1000}, "inside the box.*kpc"),
        ({"position": HALOS.position * [1, 1, 0.5]}, "has no halos: is a part missing"),
        ({"velocity": HALOS.velocity * np.nan}, "vx must be a finite number"),
        ({"mass": np.log10(HALOS.mass)}, "not its logarithm"),
        ({"radius": HALOS.radius / 1000}, "kpc mixed with Mpc"),
        ({"redshift": 1.0}, "redshift = 1, not 0.5"),
        ({"box_size": 500.0}, "box_size = 500, not 250"),
        ({"cosmology": replace(FIDUCIAL, h=0.7)}, "h = 0.7, not 0.6711"),
    ],
)
def test_wrong_content_is_named(changes, message, tmp_path):
    path = write_rockstar(tmp_path / "bad.list", replace(HALOS, **changes), pid=-1)
    with pytest.raises(InputError, match=f"bad.list.*{message}"):
        read_halos(path, **EXPECTED)


@pytest.mark.parametrize("whole", [True, False])
@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("a.list", lambda data: b"", "empty"),
        ("a.list", lambda data: data[:-30], "cut short"),
        ("a.list", lambda data: data.replace(b" VY ", b" V ", 1), "column vy"),
        ("a.list.gz", lambda data: gzip.compress(data)[:-2000], "cannot be read"),
    ],
)
def test_damaged_lists_fail_the_check(
    name, damage, message, whole, rockstar, tmp_path, monkeypatch
):
    monkeypatch.setattr(read, "_READ_WHOLE_BYTES", np.inf if whole else -1)
    check_halo_file(rockstar, **EXPECTED, min_mass=0)
    (tmp_path / name).write_bytes(damage(rockstar.read_bytes()))
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        check_halo_file(tmp_path / name, **EXPECTED, min_mass=0)


def rows_of(halos, rows):
    names = ("mass", "position", "velocity", "radius", "concentration")
    return replace(halos, **{name: getattr(halos, name)[rows] for name in names})


@pytest.mark.parametrize(("axis", "start"), [(0, 100), (1, 0), (2, 248)])
def test_a_thin_missing_slab_is_found(axis, start, tmp_path):
    halos = scattered_halos(100_000)
    halos.save(tmp_path / "whole.parquet")
    replace(halos, position=halos.position.round()).save(tmp_path / "rounded.parquet")
    rows_of(halos, (halos.position[:, axis] - start) % 250 > 0.5).save(tmp_path / "cut.parquet")
    for name in ("whole", "rounded"):
        assert len(read_halos(tmp_path / f"{name}.parquet").mass) == 100_000
    with pytest.raises(InputError, match=f"the slab from {'xyz'[axis]} = .* has no halos"):
        read_halos(tmp_path / "cut.parquet")


def test_repeated_rows_are_refused(tmp_path):
    path = write_rockstar(tmp_path / "a.list", rows_of(HALOS, np.r_[:4000, 10:30]))
    with pytest.raises(InputError, match="20 rows are repeated"):
        check_halo_file(path, **EXPECTED, min_mass=0)


@pytest.mark.parametrize("whole", [True, False])
@pytest.mark.parametrize("factor", [0, 1000, 0.01, 1 / 88, 10, [1, 1, 0]])
def test_velocities_must_be_in_km_per_s(factor, whole, tmp_path, monkeypatch):
    monkeypatch.setattr(read, "_READ_WHOLE_BYTES", np.inf if whole else -1)
    path = write_rockstar(tmp_path / "a.list", replace(HALOS, velocity=HALOS.velocity * factor))
    with pytest.raises(InputError, match=r"a\.list: v[xz] .*km/s"):
        check_halo_file(path, **EXPECTED, min_mass=0)


@pytest.mark.parametrize("name", ["a.list", "a.list.gz"])
def test_a_large_list_is_sampled_all_over(name, tmp_path, monkeypatch):
    monkeypatch.setattr(read, "_READ_WHOLE_BYTES", -1)
    halos = scattered_halos(20_000)
    path = write_rockstar(tmp_path / name, rows_of(halos, np.argsort(-halos.mass)), pid=-1)
    floors = [check_halo_file(path, **EXPECTED, min_mass=m).mass_floor for m in (0, 1e13)]
    assert floors == pytest.approx([10**12.3, 1e13], rel=0.03)
    write_rockstar(path, rows_of(halos, np.abs(halos.position[:, 1] - 100) > 6), pid=-1)
    with pytest.raises(InputError, match="the slab from y = 9"):
        check_halo_file(path, **EXPECTED, min_mass=0)


def test_an_hlist_states_one_epoch(tmp_path):
    path, header = tmp_path / "hlist.list", "#scale(0) mvir(1) rvir(2) x y z vx vy vz\n"
    path.write_text(header + "0.5 1e13 450 1 2 3 100 0 0\n")
    assert read_halos(path, box_size=100).redshift == 1
    path.write_text(path.read_text() + "0.25 1e13 450 4 5 6 100 0 0\n")
    with pytest.raises(InputError, match="several epochs"):
        read_halos(path, box_size=100)
    (tmp_path / "hlist.csv").write_text("scale,mass,x,y,z,vx,vy,vz\n1,1e13,1,2,3,100,0,0\n")
    with pytest.raises(InputError, match=r"redshift = 0, not 0\.5"):
        read_halos(tmp_path / "hlist.csv", 0.5, 100)


@pytest.mark.parametrize("whole", [True, False])
def test_formats_that_are_not_read_are_named(whole, tmp_path, monkeypatch):
    monkeypatch.setattr(read, "_READ_WHOLE_BYTES", np.inf if whole else -1)
    (tmp_path / "groups_003").mkdir()
    for name in ("groups_003/fof_subhalo_tab_003.0.hdf5", "renamed"):
        with h5py.File(tmp_path / name, "w") as file:
            file["Group/GroupMass"] = [1.0]
    (tmp_path / "a.list").write_text("#ID(1)\thostHalo(2)\tnumSubStruct(3)\tMvir(4)\n1 0 0 1e13\n")
    (tmp_path / "b.txt").write_text("# Group catalog for redshift 0.5 and minimal mass of 10\n1\n")
    (tmp_path / "pinocchio.0.5000.run.catalog.out").write_bytes(bytes(100))
    for name, kind in {
        "groups_003": "Gadget-4", "groups_003/fof_subhalo_tab_003.0.hdf5": "Gadget-4",
        "renamed": "HDF5", "a.list": "AHF", "b.txt": "PINOCCHIO",
        "pinocchio.0.5000.run.catalog.out": "PINOCCHIO",
    }.items():  # fmt: skip
        with pytest.raises(InputError, match=f"{name}: is an? {kind}.*does not read"):
            check_halo_file(tmp_path / name, **EXPECTED, min_mass=0)


def test_the_public_cases(public_data):
    cases = public_data / "cases"
    assert read_halos(cases / "hlist_1.00000.list").redshift == 0
    assert len(read_halos(cases / "hash_names.csv.gz", 0.5, 250).mass) == 1500
    for name, box_size, message in [
        ("hlist_1.00000.list", 100, r"redshift = 0, not 0\.5"),
        ("missing_slab.csv.gz", 500, r"slab from x = (199\.9|200\.0) to 262\.[56]"),
        ("velocity_unit.csv.gz", 250, r"vx\[100km/s\] has the wrong unit"),
    ]:
        with pytest.raises(InputError, match=message):
            read_halos(cases / name, 0.5, box_size)


def test_public_rockstar_lists(public_data):
    path = public_data / "formats/rockstar/out_163.list.gz"
    rows = np.loadtxt(path)
    hosts = brute_force_hosts(rows[:, 8:11], rows[:, 5] / 1000, 25) & (rows[:, 2] > 0)
    halos = read_halos(path)
    assert (len(rows), halos.box_size, halos.redshift) == (4764, 25, 0)
    assert halos.mass == pytest.approx(rows[hosts, 2])

    path = public_data / "formats/rockstar/really_consistent_14.list"
    assert read_halos(path, 0, 50).mass == pytest.approx([1.877e13, 3.091e11, 1.661e11])


def test_public_abacus_box(public_data, tmp_path):
    pytest.importorskip("abacusnbody", reason="the abacus extra is not installed")
    shutil.copytree(
        public_data / "formats/abacus", tmp_path / "abacus", copy_function=shutil.copyfile
    )
    folder = tmp_path / "abacus/Mini_N64_L32/halos/z0.000"
    main(["halos", str(folder), "--out", str(tmp_path / "halos.parquet")])
    halos = Halos.load(tmp_path / "halos.parquet")
    assert (len(halos.mass), halos.box_size) == (380, 32)  # cleaning merges one of the 381 away
    assert halos.mass[0] == pytest.approx(93 * 1.088239739e10)
    assert len(read_halos(folder, min_mass=1e12).mass) == np.sum(halos.mass >= 1e12)
    (folder / "halo_info").chmod(0o755)
    (folder / "halo_info/halo_info_002.asdf").unlink()
    with pytest.raises(InputError, match="missing: halo_info_002"):
        read_halos(folder)


def test_quijotes_table_of_cosmologies(public_data):
    cosmologies = read_cosmologies(public_data / "quijote/latin_hypercube_params.txt")
    assert len(cosmologies) == 2000
    assert (cosmologies[1]["omega_m"], cosmologies[1]["sigma_8"]) == pytest.approx((0.2139, 0.8619))
