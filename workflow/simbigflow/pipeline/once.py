"""Methods that remember their results."""

from collections.abc import Callable
from functools import cache, cached_property, partial
from typing import TypeVar, cast

__all__ = ["once"]

Method = TypeVar("Method", bound=Callable)


def once(method: Method) -> Method:
    """Equal arguments give the very same result. Unlike `cache`, it keeps no instance alive."""
    return cast(Method, cached_property(lambda self: cache(partial(method, self))))
