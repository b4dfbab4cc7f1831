"""Processes that run one job after another, so that imports and compiled code are loaded once.

Each job reads its settings and inputs anew. A job that fails or is killed ends its own process.
"""

import atexit
import ctypes
import os
import platform
import resource
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from queue import Empty, LifoQueue
from typing import NamedTuple

__all__ = ["Usage", "run_in_worker"]

JOBS_PER_WORKER = 100  # then it is replaced, so that nothing that jobs leave behind can pile up
_LIBRARIES = ("OMP", "OPENBLAS", "MKL", "NUMEXPR")
_ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in _LIBRARIES} | {"VECLIB_MAXIMUM_THREADS": "1"}
# Else glibc hands each large array back to the system, which costs a tenth of a job.
# Before version 2.35 it refuses so high a threshold.
_MALLOC = {"MALLOC_MMAP_THRESHOLD_": str(2**28), "MALLOC_TRIM_THRESHOLD_": str(2**30)}
_LIBC, _LIBC_VERSION = platform.libc_ver()
_KEEPS_MEMORY = _LIBC == "glibc" and [*map(int, _LIBC_VERSION.split(".")[:2])] >= [2, 35]


class Usage(NamedTuple):
    """Of one job. Its peak memory includes what the process still holds from earlier jobs."""

    seconds: float
    cpu_seconds: float
    megabytes: float


class _Worker:
    def __init__(self) -> None:
        self.jobs, (self.connection, theirs) = 0, Pipe()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()],
                env=(_MALLOC if _KEEPS_MEMORY else {}) | os.environ | _ONE_THREAD,
            )  # fmt: skip

    def stop(self) -> int:
        self.connection.close()
        return self.process.wait()


_IDLE: LifoQueue[_Worker] = LifoQueue()


def run_in_worker(
    settings: Mapping[str, object], rule: str, wildcards: Mapping[str, str], log: str
) -> Usage:
    """`run_job` on one thread, in an idle process or a new one. Threads may call it at once."""
    try:
        worker = _IDLE.get_nowait()
    except Empty:
        worker = _Worker()
    if worker.process.poll() is not None:  # it was killed while it was idle
        return run_in_worker(settings, rule, wildcards, log) if worker.jobs else _fail(worker, log)
    try:
        worker.connection.send((settings, rule, wildcards, log))
        usage = Usage(*worker.connection.recv())
    except (EOFError, OSError):
        return _fail(worker, log)
    worker.jobs += 1
    if worker.jobs < JOBS_PER_WORKER:
        _IDLE.put(worker)
    else:
        worker.stop()
    return usage


def _fail(worker: _Worker, log: str) -> Usage:
    raise subprocess.CalledProcessError(worker.stop(), f"the job of {log}") from None


@atexit.register
def _stop_idle() -> None:
    while not _IDLE.empty():
        _IDLE.get().stop()


def _serve(connection: Connection) -> None:
    """Until the other end closes, as it does however the run ends."""
    from simbigflow.pipeline.work import run_job

    while True:
        try:
            settings, rule, wildcards, log = connection.recv()
        except EOFError:
            return
        with suppress(OSError):  # Linux then counts the peak memory anew
            Path("/proc/self/clear_refs").write_text("5")
        began, used = time.monotonic(), time.process_time()
        try:
            run_job(settings, rule, wildcards, log, threads=1)
        except (Exception, SystemExit):
            print(file=sys.stderr)  # so that the message does not share the progress line
            raise
        if _KEEPS_MEMORY:
            ctypes.CDLL(None).malloc_trim(0)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
        connection.send((time.monotonic() - began, time.process_time() - used, megabytes))


if __name__ == "__main__":
    try:
        _serve(Connection(int(sys.argv[1])))
    except (KeyboardInterrupt, BrokenPipeError):
        sys.exit(130)
