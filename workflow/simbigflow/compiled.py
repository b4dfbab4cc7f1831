"""numba, with its cache on disk made safe for jobs that start at the same moment."""

import os
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numba
from numba.core import event

__all__ = ["inner_kernel", "kernel"]

kernel: Any = partial(numba.njit, cache=True)
# For one that another kernel calls. It is compiled once more within its caller, and which copy runs
# depends on the cache. With all of `fastmath`, the copies would round differently.
inner_kernel: Any = kernel(fastmath={"contract"})


class _Turns(event.Listener):
    """Two processes that save one function's code at once can mix up its versions.

    So a process that has to compile takes this machine's lock, and holds it until it has saved.
    """

    def __init__(self) -> None:
        self._depth = 0
        self._lock: Any = None

    def on_start(self, happening: event.Event) -> None:
        if happening.kind == "numba:compiler_lock":
            self._depth += 1
        elif self._lock is None:
            from filelock import FileLock

            self._lock = FileLock(Path(tempfile.gettempdir(), f"simbigflow-{os.getuid()}.lock"))
            self._lock.acquire()

    def on_end(self, happening: event.Event) -> None:
        self._depth -= happening.kind == "numba:compiler_lock"
        if self._depth == 0 and self._lock is not None:
            self._lock.release()
            self._lock = None


_TURNS = _Turns()
event.register("numba:compiler_lock", _TURNS)
event.register("numba:compile", _TURNS)
