import os
import shutil
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from inputs import write_snapshot
from simbigflow.cosmology import FIDUCIAL
from simbigflow.errors import InputError
from simbigflow.halos import finder
from simbigflow.halos.snapshot import checked_blocks


@pytest.fixture
def snapshot(tmp_path):
    write_snapshot(tmp_path / "box/snapdir_003", FIDUCIAL, 100, clumps=5, blocks=3)
    return tmp_path / "box/snapdir_003"


def test_a_snapshot_is_checked_before_rockstar_sees_it(snapshot):
    assert checked_blocks(snapshot, 0.5, 100, FIDUCIAL)[1] == 5250
    with pytest.raises(InputError, match="box_size = 100, not 1000"):
        checked_blocks(snapshot, 0.5, 1000, FIDUCIAL)
    np.savetxt(snapshot.parent / "Cosmo_params.dat", [[0.3175, 0.049, 0.6711, 0.9624, 0.834]])
    with pytest.raises(InputError, match=r"Cosmo_params\.dat.*sigma_8"):
        checked_blocks(snapshot, 0.5, 100, replace(FIDUCIAL, sigma_8=0.7))
    block = snapshot / "snap_003.2.hdf5"
    block.write_bytes(block.read_bytes()[:-1000])
    with pytest.raises(InputError, match=r"snap_003\.2\.hdf5.*truncated"):
        checked_blocks(snapshot, 0.5, 100, FIDUCIAL)
    block.unlink()
    with pytest.raises(InputError, match=r"snap_003\.2\.hdf5: no such file"):
        checked_blocks(snapshot, 0.5, 100, FIDUCIAL)


@pytest.mark.parametrize(
    ("behaviour", "message"),
    [
        ("wait", "did nothing for"),
        ("while sleep 0.1; do echo busy; done", "ran for over"),
        ("exit 3", "status 3"),
    ],
)
def test_the_watchdog_ends_a_stuck_finder(behaviour, message, snapshot, tmp_path, monkeypatch):
    program = tmp_path / finder.PROGRAM
    program.write_text(f"#!/bin/sh\nsleep 60 &\necho $! > '{tmp_path}/child'\n{behaviour}\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setattr(finder, "STALL_SECONDS", 1)
    monkeypatch.setattr(finder, "BASE_SECONDS", 2)
    with pytest.raises(InputError, match=message):
        finder.run_rockstar(snapshot, tmp_path / "out/0.list", 0.5, 100, FIDUCIAL)
    assert not list((tmp_path / "out").iterdir())
    child = int((tmp_path / "child").read_text())
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(child)
        psutil.wait_procs([process], timeout=1)  # a kill takes a moment
        assert process.status() == psutil.STATUS_ZOMBIE


@pytest.mark.parametrize("holder", ["this machine", "this SLURM job"])
def test_too_little_memory_is_refused(holder, snapshot, tmp_path, monkeypatch):
    monkeypatch.setattr(finder.shutil, "which", lambda name: name)
    if holder == "this machine":
        monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=5e5))
    else:
        monkeypatch.setenv("SLURM_MEM_PER_NODE", "0.4")
    with pytest.raises(InputError, match=rf"needs 0\.000509 GB .* 5,250 particles, and {holder}"):
        finder.run_rockstar(snapshot, tmp_path / "0.list", 0.5, 100, FIDUCIAL)


@pytest.mark.skipif(not shutil.which(finder.PROGRAM), reason="rockstar-galaxies is not on PATH")
def test_rockstar_finds_the_planted_clumps(tmp_path):
    from simbigflow.halos.read import read_halos

    centres = write_snapshot(tmp_path / "a snapshot", FIDUCIAL, 150, clumps=60)
    finder.run_rockstar(tmp_path / "a snapshot", tmp_path / "0.list", 0.5, 150, FIDUCIAL)
    halos = read_halos(tmp_path / "0.list", 0.5, 150, FIDUCIAL, min_mass=2e14)
    assert len(halos.mass) == 60
    gap = np.abs(centres[:, None] - halos.position)
    assert (
        np.linalg.norm(np.minimum(gap, 150 - gap), axis=2).min(axis=1).max() < 1.5
    )  # Mpc/h; the clumps' radius
