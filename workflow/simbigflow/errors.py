"""The one error that users are meant to read."""

import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

__all__ = ["InputError", "plain_errors", "reading"]


class InputError(ValueError):
    """A file or setting that cannot be used. The message names it and the cause."""


@contextmanager
def plain_errors() -> Iterator[None]:
    """End the process with the message, and no traceback, on bad input or a failed write."""
    try:
        yield
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")


@contextmanager
def reading(path: object) -> Iterator[None]:
    """Turn a library's complaint about a file into an `InputError` that names the file."""
    try:
        yield
    except InputError:
        raise
    except FileNotFoundError as error:
        raise InputError(f"{path}: no such file") from error
    except (OSError, ValueError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: cannot be read: {error}") from error
