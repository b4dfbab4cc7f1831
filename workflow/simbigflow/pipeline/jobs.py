"""What every job of the workflow does around its work, and what its log then says."""

import re
import resource
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from traceback import print_exc

from simbigflow.errors import InputError, plain_errors
from simbigflow.pipeline.stamps import Settings, read_settings
from simbigflow.store import PathLike

__all__ = ["failure_in", "is_unfinished", "job", "usage_in"]


@contextmanager
def job(log: PathLike, stamps: Iterable[PathLike] = ()) -> Iterator[Settings]:
    """Yield the settings in `stamps`, and send output to `log`. A failure shows in both places.

    The log's last line starts with `done:` or `error:`, unless the job is running or was killed.
    """
    with plain_errors(), Path(log).open("w", buffering=1) as file:
        print(time.strftime("started: %Y-%m-%d %H:%M:%S"), file=file)
        try:
            with redirect_stdout(file), redirect_stderr(file):
                yield read_settings(stamps)
        except Exception as error:
            if not isinstance(error, InputError | OSError):
                print_exc(file=file)
            print("\nerror:", *(str(error) or repr(error)).split(), file=file)
            raise
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        megabytes = peak / (1e6 if sys.platform == "darwin" else 1e3)
        print(f"\ndone: {time.process_time():.1f} s of CPU, {megabytes:.0f} MB", file=file)


def is_unfinished(log: PathLike) -> bool:
    """Whether the job has started and not succeeded: it failed, was killed, or is running."""
    return bool(_last_line(log)) and usage_in(log) is None


def _last_line(log: PathLike) -> str:
    text = Path(log).read_text(errors="replace") if Path(log).exists() else ""
    return text.rstrip().rpartition("\n")[2]


def failure_in(log: PathLike) -> str | None:
    line = _last_line(log)
    return line.removeprefix("error: ") if line.startswith("error:") else None


def usage_in(log: PathLike) -> tuple[float, float] | None:
    """A finished job's CPU seconds and peak MB."""
    match = re.match(r"done: ([\d.]+) s of CPU, (\d+) MB", _last_line(log))
    return (float(match[1]), float(match[2])) if match else None
