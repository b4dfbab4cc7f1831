"""A job's log. Its last line is `done` or starts with `error:`, unless it runs or was killed."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from traceback import print_exc

from simbigflow.errors import InputError, plain_errors
from simbigflow.store import PathLike

__all__ = ["logging_to", "trouble_in"]


@contextmanager
def logging_to(log: PathLike) -> Iterator[None]:
    """Send output to `log`. A failure shows both there and on the terminal."""
    with plain_errors(), Path(log).open("w", buffering=1) as file:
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
