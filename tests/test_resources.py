"""What the largest jobs ask for."""

import re

import h5py

from inputs import write_snapshot
from simbigflow.cosmology import FIDUCIAL
from simbigflow.halos import finder
from workflows import Workflow


def test_what_rockstar_and_the_search_ask_for(tmp_path):
    for number in range(7):
        folder = tmp_path / f"snapshots/{number}"
        write_snapshot(folder, FIDUCIAL, 250, clumps=1, blocks=1)
        with h5py.File(folder / "snap_003.0.hdf5", "r+") as file:
            file["Header"].attrs["NumPart_Total"] = [0, 1024**3 if number else 512**3, 0, 0, 0, 0]
    workflow = Workflow(
        tmp_path,
        training={
            "halos": "{sim}.list",
            "snapshot": "snapshots/{sim}",
            "simulations": 7,
            "draws": 10,
        },
        priors=FIDUCIAL.values(),
        inference={"recipe": "paper", "search": {"jobs": 1, "trials": 1000}},
    )
    jobs = re.findall(r"(?s)rule (\w+):.*?resources: ([^\n]*)", workflow.run("-n", "posteriors"))
    asked = {
        (rule, *(int(re.search(rf"\b{key}=(\d+)", line)[1]) for key in ("mem_mb", "runtime")))
        for rule, line in jobs
        if rule in ("rockstar", "search")
    }
    small, large, search = sorted(asked)
    assert search[2] == 24 * 60
    assert 97 * 512**3 < 1e6 * small[1] < 97 * 1024**3 < 1e6 * large[1]
    assert 60 * large[2] > finder.BASE_SECONDS + finder.SECONDS_PER_PARTICLE * 1024**3

    # These snapshots are not whole, so each job fails as soon as it starts.
    halos = [workflow.target(f"halos/training/{number}.parquet") for number in (1, 2)]
    _, output = workflow.attempt(*halos, "--keep-going", "--printshellcmds", "--cores", "16")
    assert re.findall("(local|Error in )rule rockstar:", output) == ["local", "Error in "] * 2
