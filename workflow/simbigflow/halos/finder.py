"""Find a snapshot's halos with Rockstar (Behroozi et al. 2013), on one machine."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import hdf5plugin
import psutil

from simbigflow.cosmology import Cosmology
from simbigflow.errors import InputError
from simbigflow.halos.memory import usable_memory
from simbigflow.halos.snapshot import checked_blocks
from simbigflow.halos.summary import BoxSummary
from simbigflow.store import PathLike

__all__ = ["BYTES_PER_PARTICLE", "PROGRAM", "expected_summary", "run_rockstar"]

PROGRAM = "rockstar-galaxies"
BYTES_PER_PARTICLE = 97  # measured at 128^3 and 224^3
FEWEST_PARTICLES = 20  # in a halo
STALL_SECONDS = 600  # with no CPU used and nothing printed
BASE_SECONDS = 1200
SECONDS_PER_PARTICLE = 4e-5  # 12 hours for 1024^3
# Fewer than 8 writers is an error in a periodic box. The last two are SimBIG's choices.
_CONFIG = """\
FILE_FORMAT = "AREPO"
AREPO_LENGTH_CONVERSION = 1e-3
AREPO_MASS_CONVERSION = 1e10
INBASE = "."
FILENAME = "snapshot.<block>.hdf5"
NUM_BLOCKS = {blocks}
OUTBASE = "."
PERIODIC = 1
PARALLEL_IO = 1
PARALLEL_IO_SERVER_INTERFACE = "lo"
NUM_WRITERS = 8
FORK_READERS_FROM_WRITERS = 1
FORK_PROCESSORS_PER_MACHINE = 8
FORCE_RES = 0.05
MIN_HALO_OUTPUT_SIZE = {fewest}
"""


def expected_summary(
    particles: int, box_size: float, cosmology: Cosmology, min_mass: float
) -> BoxSummary:
    """What is known of a snapshot's halos before Rockstar has run."""
    particle_mass = cosmology.matter_density * box_size**3 / particles
    return BoxSummary(None, max(FEWEST_PARTICLES * particle_mass, min_mass))


def run_rockstar(
    snapshot: PathLike, out: PathLike, redshift: float, box_size: float, cosmology: Cosmology
) -> None:
    """Write the list of halos and subhalos. It varies slightly from run to run."""
    blocks, particles = checked_blocks(snapshot, redshift, box_size, cosmology)
    if not shutil.which(PROGRAM):
        raise InputError(f"{snapshot}: needs {PROGRAM}: put it on PATH, or add --sdm conda")
    needed, (usable, holder) = BYTES_PER_PARTICLE * particles, usable_memory()
    if needed > usable:
        raise InputError(
            f"{snapshot}: Rockstar needs {needed / 1e9:.3g} GB of memory for {particles:,} "
            f"particles, and {holder} has {usable / 1e9:.3g} GB to give. Use a larger machine or, "
            "on a cluster, raise rockstar's mem_mb in profiles/slurm/resources.yaml"
        )
    Path(out).parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=Path(out).parent, prefix=".partial-") as name:
        folder = Path(name)
        for number, block in enumerate(blocks):
            (folder / f"snapshot.{number}.hdf5").symlink_to(block.resolve())
        (folder / "server.cfg").write_text(
            _CONFIG.format(blocks=len(blocks), fewest=FEWEST_PARTICLES)
        )
        fault = _supervise(folder, BASE_SECONDS + SECONDS_PER_PARTICLE * particles)
        if fault or not (folder / "out_0.list").exists():
            raise InputError(f"{snapshot}: Rockstar {fault or 'wrote no list'}; see the job's log")
        (folder / "out_0.list").replace(out)


def _supervise(folder: Path, time_limit: float) -> str | None:
    """Run the server and its workers, echo what they print, and return any fault."""
    started = last_sign = time.monotonic()
    processes: list[subprocess.Popen] = []
    cpu_seconds = 0.0
    previous = signal.signal(signal.SIGTERM, lambda *_: sys.exit("terminated"))
    with (
        (folder / "output").open("a") as sink,
        (folder / "output").open(errors="replace") as output,
    ):

        def start(config: str) -> None:
            environment = os.environ | {"HDF5_PLUGIN_PATH": hdf5plugin.PLUGIN_PATH}
            process = subprocess.Popen(
                [PROGRAM, "-c", config], cwd=folder, env=environment, stdin=subprocess.DEVNULL,
                stdout=sink, stderr=sink, start_new_session=True,
            )  # fmt: skip
            processes.append(process)

        try:
            start("server.cfg")
            while True:
                time.sleep(0.5)
                statuses, now = [process.poll() for process in processes], time.monotonic()
                print(text := output.read(), end="")
                if statuses[0] == 0:
                    return None
                if any(statuses):
                    return f"failed with status {next(filter(None, statuses))}"
                if len(processes) == 1 and (folder / "auto-rockstar.cfg").exists():
                    time.sleep(0.5)  # for the server to finish writing it
                    start("auto-rockstar.cfg")
                if abs((used := _cpu_seconds(processes)) - cpu_seconds) > 5 or text:
                    last_sign, cpu_seconds = now, used
                if now - last_sign > STALL_SECONDS:
                    return f"did nothing for {STALL_SECONDS} s and was stopped"
                if now - started > time_limit:
                    return f"ran for over {time_limit:.0f} s and was stopped"
        finally:
            signal.signal(signal.SIGTERM, previous)
            for process in processes:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()


def _cpu_seconds(processes: list[subprocess.Popen]) -> float:
    total = 0.0
    for process in processes:
        with suppress(psutil.Error):
            parent = psutil.Process(process.pid)
            total += sum(sum(p.cpu_times()[:2]) for p in (parent, *parent.children(recursive=True)))
    return total
