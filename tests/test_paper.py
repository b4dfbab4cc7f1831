"""config/paper.yaml on a miniature Quijote and BOSS, with its downloads from a local server."""

import gzip
import os
import re
import shutil
import threading
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest
import yaml

from helpers import ROOT, scattered_halos, write_rockstar
from inputs import VETOES, write_boss, write_fof, write_snapshot
from simbigflow import store
from simbigflow.cosmology import FIDUCIAL, Cosmology
from simbigflow.errors import InputError
from simbigflow.halos.finder import PROGRAM
from simbigflow.pipeline import download
from workflows import TABLE, Workflow

COSMOLOGIES = [
    Cosmology(0.15 + 0.05 * i, 0.035 + 0.004 * i, 0.85 - 0.04 * i, 0.85 + 0.03 * i, 0.65 + 0.04 * i)
    for i in range(7)
]
HAS_ROCKSTAR = shutil.which(PROGRAM) is not None


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@contextmanager
def serving(folder, handler=Quiet):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def miniature(folder):
    """Box 6 has only a snapshot, and a suite of its own.

    One veto and the cosmologies are only on the server.
    """
    quijote, boss, web = folder / "Quijote files", folder / "boss", folder / "web"
    for number, cosmology in enumerate(COSMOLOGIES[:6]):
        halos = scattered_halos(6000, seed=number, cosmology=cosmology)
        name = "out_3.list" if number == 1 else "out_3_pid.list"
        path = quijote / f"Halos/Rockstar/latin_hypercube_HR/{number}/{name}"
        write_rockstar(path, halos, pid=None if number == 1 else -1)
    path.with_suffix(".list.gz").write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()
    write_snapshot(quijote / "Snapshots/latin_hypercube_HR/6/snapdir_003", COSMOLOGIES[6], 250)
    fiducial = scattered_halos(6000, seed=9, cosmology=FIDUCIAL)
    write_rockstar(quijote / "Halos/Rockstar/fiducial_HR/0/out_3_pid.list", fiducial, pid=-1)
    write_fof(quijote / "Halos/FoF/fiducial_HR/0/groups_003", fiducial, parts=3)
    catalog = write_boss(boss)
    web.mkdir()
    (boss / VETOES[2]).rename(web / VETOES[2])
    rows = [list(cosmology.values().values()) for cosmology in COSMOLOGIES]
    np.savetxt(
        web / "latin_hypercube_params.txt",
        rows,
        header="Omega_m Omega_b h n_s sigma_8",
        comments="#",
    )
    return catalog


def paper(folder, url):
    tiny, full = (
        yaml.safe_load((ROOT / f"config/{n}.yaml").read_text()) for n in ("tiny", "paper")
    )
    return Workflow(
        folder,
        "paper",
        quijote_dir="Quijote files",
        boss_dir="boss",
        downloads=dict.fromkeys(full["downloads"], url),
        training={"simulations": ["0-5"], "draws": 3, "box_size": 250},
        test_suites=[suite | {"simulations": 1, "draws": 2} for suite in full["test_suites"]]
        + [full["training"] | {"name": "found", "simulations": [6], "draws": 3}] * HAS_ROCKSTAR,
        **{key: tiny[key] for key in ("k_max", "measurement", "inference", "validation")},
    )


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    catalog = miniature(folder)
    with serving(folder / "web", Quiet) as url:
        workflow = paper(folder, url)
        workflow.catalog, workflow.checked = catalog, workflow.run("check")
        workflow.run("all", "tables")
    return workflow


def test_the_papers_config_runs_to_a_posterior(finished):
    assert f"{VETOES[2]}: will be fetched" in finished.checked
    assert "All inputs are in order" in finished.checked
    tables = finished.results / "tables/power"
    training = pd.read_parquet(tables / "training.parquet")
    assert (training.omega_m == [COSMOLOGIES[sim].omega_m for sim in training.sim]).all()
    floor = store.read_metadata(tables / "training.parquet")["mass_floor"]
    assert [floor["lowest"], floor["highest"]] == pytest.approx([10**12.3] * 2, rel=0.03)
    assert f"training: the boxes' halos end at {floor['lowest']:.2e}" in finished.checked
    assert pd.read_parquet(tables / "fof.parquet").eta_cen.tolist() == [0.2, 0.2]
    assert pd.read_parquet(tables / "rockstar.parquet").logMmin.between(13.027, 13.033).all()

    observed = pd.read_parquet(finished.results / "catalogs/observation/0/0.parquet")
    real = finished.catalog[(finished.catalog["Z"] > 0.45) & (finished.catalog["Z"] < 0.6)]
    weight = np.asarray(real["WEIGHT_SYSTOT"] * real["WEIGHT_NOZ"])
    assert np.sort(observed.weight) == pytest.approx(np.sort(weight))
    assert not store.read_metadata(finished.results / "inference/power/kmax-0.1/posterior.parquet")[
        "approximate"
    ]
    assert finished.planned() == {}


@pytest.mark.skipif(not HAS_ROCKSTAR, reason="rockstar-galaxies is not on PATH")
def test_a_finished_rockstar_list_is_never_made_or_deleted_again(finished, tmp_path):
    shutil.copytree(finished.folder, tmp_path / "copy")
    copy = paper(tmp_path / "copy", None)
    (found,) = copy.results.rglob("*.list")
    assert "rockstar" not in copy.planned("--forceall")
    copy.run("--delete-all-output")
    assert found.exists() and not list(copy.results.glob("halos/*/*"))


@pytest.mark.skipif(not HAS_ROCKSTAR, reason="rockstar-galaxies is not on PATH")
def test_a_box_goes_from_its_snapshot_through_rockstar(finished):
    halos = pd.read_parquet(finished.results / "halos/found/6.parquet")
    assert np.sum(halos.mass > 2e14) == pytest.approx(300, abs=3)
    assert (finished.results / "power/found/6/2.parquet").exists()


def test_missing_sources_never_keep_old_settings_alive(finished, tmp_path):
    shutil.copytree(finished.folder, tmp_path / "copy")
    copy = paper(tmp_path / "copy", None)
    shutil.rmtree(copy.folder / "Quijote files/Halos/Rockstar/latin_hypercube_HR/0")
    shutil.rmtree(copy.folder / "Quijote files/Snapshots")
    assert copy.planned() == {}
    status, output = copy.attempt("-n", survey={"vetoes": ["mistyped.ply"]})
    assert status != 0 and "mistyped.ply: no such file" in output
    for target in ("check", copy.target("catalogs/training/0/0.parquet")):
        status, output = copy.attempt(target, training={"redshift": 0.51})
        assert status != 0 and ".parquet: was converted with other settings" in output


def test_nbodykit_is_handed_the_points_that_we_measure(finished):
    from simbigflow.report.nbodykit import plot_crosscheck
    from simbigflow.statistics.fkp import Fluctuation, Points
    from simbigflow.statistics.power import power as measure_power
    from simbigflow.statistics.window import Window

    assert finished.planned("nbodykit") == {
        "nbodykit_points": 1,
        "nbodykit_power": 1,
        "nbodykit": 1,
    }
    finished.run(finished.target("nbodykit/points.npz"))
    points, mesh = (
        np.load(finished.results / "nbodykit/points.npz"),
        Window.load(finished.results / "survey/window.arrow").mesh,
    )
    fkp = {kind: 1 / (1 + 1e4 * points[f"{kind}_nbar"]) for kind in ("galaxy", "random")}
    alpha = points["galaxy_weight"].sum() / points["random_weight"].sum()
    fluctuation = Fluctuation(
        mesh, Points(points["galaxy_position"].T), points["galaxy_weight"] * fkp["galaxy"],
        Points(points["random_position"].T), alpha * points["random_weight"] * fkp["random"],
        points["random_nbar"] * fkp["random"],
    )  # fmt: skip
    again, ours = (
        measure_power(fluctuation, 0.15).columns(),
        finished.results / "power/observation/0/0.parquet",
    )
    assert again["p2"] == pytest.approx(pd.read_parquet(ours).p2.to_numpy(), abs=1)
    store.write_csv(finished.folder / "again.csv", again)
    plot_crosscheck(ours, finished.folder / "again.csv", finished.folder / "comparison.png")
    assert (finished.folder / "comparison.png").stat().st_size > 10_000


def test_check_lists_every_fault_at_once_and_a_run_names_the_first(tmp_path):
    miniature(tmp_path)
    lists = tmp_path / "Quijote files/Halos/Rockstar/latin_hypercube_HR"
    shutil.copy(tmp_path / "web/latin_hypercube_params.txt", tmp_path / "Quijote files")
    shutil.rmtree(lists / "0")
    (lists / "2/out_3_pid.list").write_bytes((lists / "2/out_3_pid.list").read_bytes()[:-40])
    shutil.copy(lists / "4/out_3_pid.list", lists / "3")
    (tmp_path / "Quijote files/Halos/FoF/fiducial_HR/0/groups_003/group_tab_003.1").unlink()
    (tmp_path / "boss" / VETOES[0]).write_text("")
    workflow = paper(tmp_path, None)

    status, output = workflow.attempt("check")
    assert status != 0
    for fault in (
        "6 fault(s)", "0/out_3_pid.list: is missing", "2/out_3_pid.list: a row is damaged",
        "3/out_3_pid.list: its header contradicts", "group_tab_003.1: this part",
        f"{VETOES[0]}: is empty", f"{VETOES[2]}: no such file",
    ):  # fmt: skip
        assert fault in output

    status, more = workflow.attempt(workflow.target("halos/training/3.parquet"))
    assert status != 0
    assert "3/out_3_pid.list: its header contradicts" in more
    assert "Traceback" not in output + more
    assert not list(workflow.results.rglob("*.parquet"))


@pytest.mark.parametrize("fault", ["identical", "mass floor differs"])
def test_boxes_are_compared_by_check_and_by_the_run(fault, tmp_path):
    first = scattered_halos(3000)
    second = first if fault == "identical" else scattered_halos(3000, seed=1, mass=1e13)
    for number, halos in enumerate([first, second, scattered_halos(3000, seed=2)]):
        write_rockstar(tmp_path / f"{number}.list", halos, pid=-1)
    workflow = Workflow(
        tmp_path,
        training={"halos": "{sim}.list", "simulations": 3, "draws": 1},
        priors=FIDUCIAL.values(),
        survey={"geometry": "box"},
    )
    for target in ("check", workflow.target(TABLE)):
        status, output = workflow.attempt(target)
        assert status != 0 and re.search(f"training: .*{fault}", output), output[-3000:]


def test_check_compares_the_boxes_with_the_prior(tmp_path):
    boxes = [replace(box, h=0.66 + 0.006 * number) for number, box in enumerate(COSMOLOGIES)]
    pd.DataFrame(box.values() for box in boxes).to_csv(tmp_path / "boxes.csv")
    training = {"halos": "{sim}.list", "cosmologies": "boxes.csv", "simulations": 7}
    status, output = Workflow(tmp_path, training=training).attempt("check")
    assert status != 0 and "boxes.csv: h does not follow its prior [0.5, 0.9]" in output


def test_a_download_follows_the_umask(tmp_path):
    (tmp_path / "mask.ply").write_text("0 polygons")
    previous = os.umask(0o027)
    try:
        with serving(tmp_path) as url:
            download.download(url + "mask.ply", tmp_path / "boss/mask.ply")
    finally:
        assert os.umask(previous) == 0o027
    assert (tmp_path / "boss/mask.ply").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("failures", [1, 99])
def test_a_broken_download_is_retried_and_never_kept(failures, tmp_path, monkeypatch):
    monkeypatch.setattr(download, "RETRIES", 1)
    content, remaining = bytes(range(256)) * 400, [failures]

    class Flaky(Quiet):
        def copyfile(self, source, target):
            remaining[0] -= 1
            target.write(source.read(5000 if remaining[0] >= 0 else -1))

    (tmp_path / "mask.ply").write_bytes(content)
    with serving(tmp_path, Flaky) as url:
        if failures == 1:
            download.download(url + "mask.ply", tmp_path / "boss/mask.ply")
        else:
            with pytest.raises(InputError, match="could not be fetched"):
                download.download(url + "mask.ply", tmp_path / "boss/mask.ply")
    assert [path.read_bytes() for path in (tmp_path / "boss").iterdir()] == [content] * (
        failures == 1
    )
