"""Compiled loops. numba is loaded when the first one runs, so that planning a run does without."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

__all__ = ["accumulate", "kernel"]


def kernel(function: Callable | None = None, **options: Any) -> Any:
    """A decorator like `numba.njit`, with a cache on disk, and results that repeat bit for bit."""
    return _Kernel(function, options) if function else partial(kernel, **options)


def accumulate(total: Any, first: Any, second: Any) -> Any:
    """total + first * second. A kernel's loop may keep several such sums in a vector register."""
    return total + first * second


class _Kernel:
    def __init__(self, function: Callable, options: dict[str, Any]) -> None:
        self._function, self._options = function, options

    def __call__(self, *arguments: Any) -> Any:
        return self._compiled(*arguments)

    def __getattr__(self, name: str) -> Any:
        """numba asks for these where one kernel calls another."""
        return getattr(self._compiled, name)

    @cached_property
    def _compiled(self) -> Any:
        from simbigflow.compiler import compile_on_use

        return compile_on_use(self._function, **self._options)
