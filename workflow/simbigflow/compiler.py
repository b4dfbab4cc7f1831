"""numba, with a cache on disk that is safe for jobs that start at the same moment."""

import os
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numba
from numba.core import event
from numba.extending import lower_builtin, type_callable

from simbigflow.compiled import accumulate

__all__ = ["compile_on_use"]

# Never with `fastmath`: its rounding depends on what else the process has compiled before.
compile_on_use: Any = partial(numba.njit, cache=True, fastmath=False)


@type_callable(accumulate)
def _type_of_sum(context: Any) -> Any:
    return lambda total, first, second: total if total == first == second else None


@lower_builtin(accumulate, *[numba.types.Float] * 3)
def _emit_sum(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    product = builder.fmul(*values[1:], flags=["contract"])
    return builder.fadd(values[0], product, flags=["contract", "reassoc"])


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
