"""Halo files: an only copy survives everything, and no change to one is missed."""

import os
import shutil
import subprocess
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from helpers import ROOT, scattered_halos
from simbigflow import ForwardModel, load_config, store
from simbigflow.cosmology import FIDUCIAL
from simbigflow.halos.catalog import Halos
from simbigflow.pipeline.plan import Plan
from simbigflow.pipeline.progress import Progress
from workflows import ENVIRONMENT, TABLE, Workflow, kill_with_its_jobs

OMEGA_M = [0.21234, 0.31234, 0.41234, 0.26234]
HOD = """from simbigflow import Parameter
PARAMETERS, COLUMNS = [Parameter("share", [0.5, 1])], ["mass"]
def occupation(parameters, halos): return parameters["share"], halos["mass"] / 1e14
"""


def write_box(path, seed):
    """With neither radii nor a cosmology of its own."""
    replace(scattered_halos(1500, seed=seed), radius=None, cosmology=None).save(path)


def write_table(folder, omega_m):
    rows = [FIDUCIAL.values() | {"omega_m": value} for value in omega_m]
    pd.DataFrame(rows).to_csv(folder / "boxes.csv", index=False)


def small_run(folder):
    """Two training boxes and the observation's, in a periodic box and with a quick HOD."""
    return Workflow(
        folder, survey={"geometry": "box"}, occupations={"quick": {"file": "hod.py"}},
        training={"halos": "boxes/{sim}.parquet", "cosmologies": "boxes.csv", "simulations": 3,
                  "draws": 2, "occupation": "quick"},
    )  # fmt: skip


def write_inputs(folder):
    for sim in range(4):
        write_box(folder / f"boxes/{sim}.parquet", sim)
    write_table(folder, OMEGA_M)
    (folder / "hod.py").write_text(HOD)


def fresh_table(workflow, monkeypatch, folder=None, **changes):
    """Made in memory, from the inputs in `folder`."""
    monkeypatch.chdir(folder or workflow.folder)
    config = load_config(ROOT / "config/tiny.yaml", workflow.settings, changes)
    suite = Plan(config).suites["training"]
    return ForwardModel.from_config(config).table(suite.simulations, suite.draws).to_pandas()


def assert_same(workflow, expected):
    found = pd.read_parquet(workflow.results / TABLE)
    pd.testing.assert_frame_equal(found, expected, check_exact=True)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    write_inputs(folder := tmp_path_factory.mktemp("files"))
    small_run(folder).run("tables")
    return folder


@pytest.fixture
def run(finished, tmp_path):
    shutil.copytree(finished, tmp_path / "copy")
    return small_run(tmp_path / "copy")


def test_only_copies_survive_cleaning_forcing_and_another_overlay(run, monkeypatch):
    expected = fresh_table(run, monkeypatch)
    shutil.rmtree(run.folder / "boxes")
    assert run.planned("tables") == {}
    builtin = {"training": {"halos": "builtin", "cosmologies": None}, "keep": {"halos": True}}
    run.run(run.target("halos/training/0.parquet"), **builtin)
    run.run("tables", "--delete-all-output")
    assert not list(run.results.glob("halos/*/*"))
    run.run(run.target(TABLE), "--forceall")
    assert_same(run, expected)


def test_only_copies_serve_a_grown_suite_a_rounded_table_and_a_higher_floor(run, monkeypatch):
    changes = {"training": {"simulations": 4, "min_mass": 3e12}}
    write_table(run.folder, np.round(OMEGA_M, 3))
    expected = fresh_table(run, monkeypatch, **changes)
    for sim in range(3):
        (run.folder / f"boxes/{sim}.parquet").unlink()
    run.run(run.target(TABLE), **changes)
    assert_same(run, expected)
    assert set(expected.sim) == {0, 1, 2}


def test_a_box_converted_by_the_first_release_is_kept_too(run, monkeypatch):
    """It has no second place, and no record."""
    expected = fresh_table(run, monkeypatch)
    for path in run.results.glob("halos/*/*"):
        made = {"paths": ["boxes/{sim}.parquet"], "min_mass": 0, "version": {"halos": 1}}
        Halos.load(path).save(path, {"settings": {"halos": made}})
    for gone in (run.folder / "boxes", run.results / "converted", run.results / "records"):
        shutil.rmtree(gone)
    run.run("tables", "--delete-all-output")
    run.run(run.target(TABLE))
    assert_same(run, expected)


def test_converted_halos_cannot_be_named_as_the_input(run):
    own = {"halos": run.target("halos/training/{sim}.parquet")}
    code, output = run.attempt("tables", training=own)
    assert code != 0 and "among this run's own results" in output
    assert len(list(run.results.glob("halos/training/*"))) == 2


def test_a_halo_file_is_known_by_its_content(run):
    for path in run.folder.glob("boxes/*"):
        path.touch()
    assert run.planned("tables") == {}
    write_box(run.folder / "boxes/1.parquet", 99)
    os.utime(run.folder / "boxes/1.parquet", (1e9, 1e9))
    assert run.planned("tables") == {"halos": 1, "measure_training": 1, "table": 1}


def test_a_folder_and_a_file_yet_to_be_fetched_count_as_inputs(tmp_path):
    (catalog := tmp_path / "galaxies.parquet").mkdir()
    (catalog / "part-0.parquet").write_text("one")
    (mask := tmp_path / "mask.ply").write_text("a mask")
    settings = {"results": tmp_path / "results", "observation": {"catalog": catalog}}

    def job_and_fault(**survey):
        plan = Plan(load_config(settings, {"survey": {"footprint": mask} | survey}))
        job = plan.catalogs("observation", "0")
        return plan, job.results[0], Progress(plan).fault(job)

    plan, result, _ = job_and_fault()
    store.write_json(result.files[0], "catalog", {})
    plan.records.write(result, result.provenance())
    assert job_and_fault()[2] is None
    assert (
        job_and_fault(footprint=tmp_path / "to be fetched.ply")[2] == "a change in geometry.files"
    )
    (catalog / "part-0.parquet").write_text("two")
    assert job_and_fault()[2] == "a change in observed.catalog.file"


def test_a_lower_min_galaxies_measures_only_the_boxes_that_it_admits(run):
    rows = pd.read_parquet(run.results / TABLE)
    limit = {"min_galaxies": int(rows.galaxies.min()) + 1}
    run.run(run.target(TABLE), "--forcerun", "measure_training", measurement=limit)
    assert len(pd.read_parquet(run.results / TABLE)) == len(rows) - 1
    assert run.planned(run.target(TABLE)) == {"measure_training": 1, "table": 1}


EDITS = [
    {"seed": 2}, {"k_max": [0.2]}, {"priors": {"share": [0.2, 0.6]}}, {"priors": {"A_shot": 0}},
    {"analyses": ["power", "power+skew"]},
    {"measurement": {"min_galaxies": 900}, "observation": {"mock": {"share": 1}}},
    {"training": {"simulations": 4}}, {"training": {"draws": 3}}, {"keep": {"catalogs": True}},
]  # fmt: skip


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1])
def test_after_any_edits_kills_and_forced_runs_the_results_are_a_fresh_runs(
    seed, run, tmp_path, monkeypatch
):
    rng, changes, spare = np.random.default_rng(seed), {}, tmp_path / "spare"
    write_inputs(spare)
    actions = ["edit", "edit", "revert", "kill", "kill", "force", "clean", "delete", "replace"]
    for action in rng.permutation(actions):
        sim = rng.integers(3)
        if action in ("edit", "kill"):
            changes = changes | EDITS[rng.integers(len(EDITS))]
        if action == "revert":
            changes = {}
        elif action == "kill":
            forced = ["--forceall"] * rng.integers(2)
            process = subprocess.Popen(
                run.command("tables", *forced, **changes), cwd=run.folder, env=ENVIRONMENT,
                stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
            )  # fmt: skip
            time.sleep(rng.uniform(2, 7))
            kill_with_its_jobs(process)
            changes = changes if rng.integers(2) else {}
        elif action in ("force", "clean"):
            run.run(
                "tables", "--forceall" if action == "force" else "--delete-all-output", **changes
            )
        elif action == "delete":
            (run.folder / f"boxes/{sim}.parquet").unlink()
        elif action == "replace":
            for folder in (run.folder, spare):
                write_box(folder / f"boxes/{sim}.parquet", 50 + sim)
                os.utime(folder / f"boxes/{sim}.parquet", (1e9, 1e9))
        kept = set(run.results.glob("converted/*/*/[!.]*"))
        run.run("tables", **changes)
        assert_same(run, fresh_table(run, monkeypatch, spare, **changes))
        assert len(kept) >= 3 and all(path.exists() for path in kept), action

    (fresh := small_run(spare)).run("tables", **changes)
    for path in (*fresh.results.glob("tables/*/*"), *fresh.results.glob("power/*/*/*")):
        ours = run.results / path.relative_to(fresh.results)
        pd.testing.assert_frame_equal(*map(pd.read_parquet, (ours, path)), check_exact=True)
