import subprocess
import time

import pandas as pd
import pytest

from helpers import ROOT, scattered_halos
from inputs import write_snapshot
from simbigflow.cosmology import FIDUCIAL
from simbigflow.workdir import init
from workflows import ENVIRONMENT, TABLE, Workflow


def queue(*options):
    return subprocess.check_output(["squeue", "--noheader", *options], text=True).split()


@pytest.mark.slurm
def test_the_profile_survives_a_killed_job_and_gives_the_local_table(tmp_path):
    folder = tmp_path / "cluster"
    init(folder)
    (folder / "config/tiny.yaml").replace(folder / "config/config.yaml")
    results, killed = folder / "results/tiny", None
    steps = set()
    with (tmp_path / "output").open("w") as output:
        command = ["snakemake", "--profile", "slurm"]
        run = subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, stdout=output, stderr=output)
        deadline = time.monotonic() + 1500
        while run.poll() is None and time.monotonic() < deadline:
            if not killed and list(results.glob("power/training/*/0.parquet")):
                running = queue("--states=RUNNING", "--format=%i|%k")
                (killed,) = (job.split("|")[0] for job in running if "boxes_training" in job)
                subprocess.run(["scancel", "--full", "--signal=KILL", killed], check=True)
            steps.update(queue("--steps", "--format=%i"))
            time.sleep(0.2)
        run.kill()
    printed = (tmp_path / "output").read_text()
    assert run.wait() == 0, printed[-6000:]
    assert killed and "Trying to restart" in printed
    jobs = [line.split("|") for line in queue("--states=all", "--sort=i", "--format=%k|%m|%C")]
    first, second = (job for job in jobs if "boxes_training" in job[0])
    assert (first[1:], second[1:]) == (["3000M", "1"], ["6000M", "1"])
    # A submission is one job step, in which one Snakemake works through all its boxes.
    assert {step.partition(".")[2] for step in steps} <= {"batch", "0"}
    assert (results / "inference/power/kmax-0.1/corner.png").exists()
    assert (results / "report/index.html").exists()

    local = Workflow(tmp_path)
    local.run("tables")
    tables = (pd.read_parquet(path / TABLE) for path in (results, local.results))
    pd.testing.assert_frame_equal(*tables, check_exact=True)


@pytest.mark.slurm
def test_neither_a_failing_rockstar_nor_a_large_suite_burdens_other_boxes(tmp_path):
    write_snapshot(tmp_path / "snapshots/1", FIDUCIAL, 250, clumps=1, blocks=2)
    (tmp_path / "snapshots/1/snap_003.1.hdf5").unlink()
    for name, size in (("0", 250), ("2", 250), ("3", 250), ("large", 2000)):
        scattered_halos(1500, size, seed=len(name) + size).save(tmp_path / f"{name}.parquet")
    large = {"name": "large", "halos": "large.parquet", "box_size": 2000, "simulations": 1}
    workflow = Workflow(
        tmp_path, results="results", priors=FIDUCIAL.values(), test_suites=[large | {"draws": 1}],
        training={"halos": "{sim}.parquet", "snapshot": "snapshots/{sim}", "simulations": 4},
    )  # fmt: skip
    before = set(queue("--states=all", "--format=%i|%k|%m"))
    boxes = [
        f"results/halos/{box}.parquet"
        for box in ("training/0", "training/1", "training/2", "large/0")
    ]
    status, output = workflow.attempt(
        *boxes, "--profile", ROOT / "profiles/slurm", "--retries", "0"
    )
    assert status != 0 and "rockstar" in output
    assert [(tmp_path / box).exists() for box in boxes] == [True, False, True, True]
    jobs = [job.split("|") for job in set(queue("--states=all", "--format=%i|%k|%m")) - before]
    assert sorted(memory for _, name, memory in jobs if "boxes" in name) == ["24000M", "3000M"]
