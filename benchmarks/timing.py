"""CPU time in units of F, and peak memory."""

import os
import subprocess
import sys
import time
from pathlib import Path

import ducc0
import numpy as np

ENVIRONMENT = os.environ | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
}


def cpu(work, repeats=3):
    """The least CPU seconds of several calls."""
    times = []
    for _ in range(repeats):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return min(times)


def unit():
    """F: the 15 transforms that P0, P2 and P4 of CMASS South take at k_max = 0.5, done plainly."""
    field = np.random.default_rng(0).random((135, 288, 216), np.float32)
    return cpu(lambda: [ducc0.fft.r2c(field).size for _ in range(15)], 5)


# A child starts with its parent's peak memory, so a small launcher stands between them.
_LAUNCHER = """
import os, subprocess, sys
child = subprocess.Popen(sys.argv[1:], stdout=sys.stderr)
_, status, usage = os.wait4(child.pid, 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def process(*command, cwd=None, cache=None, status=0):
    """CPU seconds of a command with its children, and the largest one's peak in MB.

    `cache` is a folder for compiled code: an empty one gives a cold start. `status` is the exit
    status that it must have.
    """
    done = subprocess.run(
        [sys.executable, "-c", _LAUNCHER, *map(str, command)], cwd=cwd, text=True,
        env=ENVIRONMENT | ({"NUMBA_CACHE_DIR": str(cache)} if cache else {}), capture_output=True,
    )  # fmt: skip
    if done.returncode != status:
        raise RuntimeError(done.stderr[-3000:])
    return tuple(map(float, done.stdout.split()))


class Report:
    """Prints Markdown rows. F is timed anew for each section."""

    def section(self, title):
        self.unit = unit()
        print(
            f"\n{title}; F = {self.unit:.3f} s\n\n| what | F | peak MB | note |\n|---|---|---|---|"
        )

    def row(self, what, seconds, megabytes=None, note=""):
        memory = "" if megabytes is None else f"{megabytes:.0f}"
        print(f"| {what} | {seconds / self.unit:.3g} | {memory} | {note} |", flush=True)
