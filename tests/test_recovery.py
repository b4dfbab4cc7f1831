import resource
import shutil
import subprocess
import time

import numpy as np
import pandas as pd
import psutil
import pytest

from simbigflow import store
from workflows import ENVIRONMENT, TABLE, Workflow, kill_with_its_jobs


def start(workflow):
    return subprocess.Popen(
        workflow.command(workflow.target(TABLE)), cwd=workflow.folder, env=ENVIRONMENT,
        stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
    )  # fmt: skip


@pytest.mark.slow
def test_runs_killed_at_ten_moments_resume_to_the_same_table(tmp_path):
    workflow, began = Workflow(tmp_path, training={"simulations": 3}), time.monotonic()
    assert start(workflow).wait() == 0
    duration, expected = time.monotonic() - began, pd.read_parquet(workflow.results / TABLE)
    interrupted = 0
    for moment in (np.arange(10) + np.random.default_rng(1).random(10)) / 10:
        for folder in (workflow.results, tmp_path / ".snakemake"):
            shutil.rmtree(folder)
        process, began = start(workflow), time.monotonic()
        try:
            process.wait(0.9 * moment * duration)
            duration = time.monotonic() - began  # the machine has become less busy
        except subprocess.TimeoutExpired:
            interrupted += 1
        kill_with_its_jobs(process)
        workflow.run(workflow.target(TABLE))
        pd.testing.assert_frame_equal(
            pd.read_parquet(workflow.results / TABLE), expected, check_exact=True
        )
        assert not list(workflow.results.rglob(".partial*"))
    assert interrupted >= 6


def test_a_second_run_is_kept_out_only_while_the_first_lives(tmp_path):
    workflow = Workflow(tmp_path)
    first, target = start(workflow), workflow.target("survey/geometry.arrow")
    while not (workflow.results / "logs").exists():
        assert first.poll() is None
        time.sleep(0.05)
    psutil.Process(first.pid).suspend()
    status, output = workflow.attempt(target)
    kill_with_its_jobs(first)
    assert status != 0 and "another run is at work" in output
    workflow.run(target)


def test_a_write_that_runs_out_of_room_keeps_the_old_file(tmp_path):
    path = tmp_path / "result.parquet"
    store.write_columns(path, {"x": np.ones(3)}, "test", {})
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000_000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            store.write_columns(path, {"x": np.ones(2_000_000)}, "test", {})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(tmp_path.iterdir()) == [path]
    assert len(store.read_columns(path, "test")[0]["x"]) == 3
