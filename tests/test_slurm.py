import subprocess
import time

import pandas as pd
import pytest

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
    with (tmp_path / "output").open("w") as output:
        command = ["snakemake", "--profile", "slurm"]
        run = subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, stdout=output, stderr=output)
        deadline = time.monotonic() + 1500
        while run.poll() is None and time.monotonic() < deadline:
            if not killed and list(results.glob("power/training/*/0.parquet")):
                running = queue("--states=RUNNING", "--format=%i|%k")
                (killed,) = (job.split("|")[0] for job in running if "boxes" in job)
                subprocess.run(["scancel", "--full", "--signal=KILL", killed], check=True)
            time.sleep(0.2)
        run.kill()
    printed = (tmp_path / "output").read_text()
    assert run.wait() == 0, printed[-6000:]
    assert killed and "Trying to restart" in printed
    jobs = [line.split("|") for line in queue("--states=all", "--sort=i", "--format=%k|%m|%C")]
    first, second = (job for job in jobs if "boxes" in job[0])
    assert (first[1:], second[1:]) == (["3000M", "1"], ["6000M", "1"])
    assert (results / "inference/power/kmax-0.1/corner.png").exists()
    assert (results / "report/index.html").exists()

    local = Workflow(tmp_path)
    local.run("tables")
    tables = (pd.read_parquet(path / TABLE) for path in (results, local.results))
    pd.testing.assert_frame_equal(*tables, check_exact=True)
