"""A job's log. Its last line is `done` or starts with `error:`, unless it runs or was killed."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from functools import cache
from pathlib import Path
from traceback import print_exc
from typing import TextIO

from simbigflow.errors import InputError, plain_errors
from simbigflow.store import PathLike

__all__ = ["logging_to", "trouble_in"]


@cache
def _stream() -> TextIO:
    """One for all of a process's jobs, since libraries keep the first that they see."""
    return Path(os.devnull).open("w", buffering=1)


@contextmanager
def logging_to(log: PathLike) -> Iterator[None]:
    """Send output to `log`. A failure shows both there and on the terminal."""
    with plain_errors():
        with Path(log).open("w") as own:
            os.dup2(own.fileno(), (file := _stream()).fileno())
        print(time.strftime("started: %Y-%m-%d %H:%M:%S"), file=file)
        try:
            with redirect_stdout(file), redirect_stderr(file):
                yield
        except Exception as error:
            if not isinstance(error, InputError | OSError):
                print_exc(file=file)
            print("\nerror:", *(str(error) or repr(error)).split(), file=file)
            raise
        print("\ndone", file=file)


def trouble_in(log: PathLike) -> str | None:
    """What became of a job that has started and not succeeded."""
    text = Path(log).read_text(errors="replace") if Path(log).exists() else ""
    last = text.rstrip().rpartition("\n")[2]
    if last.startswith("error: "):
        return f"Failed: {log}: {last.removeprefix('error: ')}"
    is_well = not last or last.startswith("done")
    return None if is_well else f"Running, or killed (by a limit on time or memory?): {log}"
