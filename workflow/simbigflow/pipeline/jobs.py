"""What every job of the workflow does around its work."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from traceback import print_exc

from simbigflow.errors import InputError, plain_errors
from simbigflow.pipeline.stamps import Settings, read_settings
from simbigflow.store import PathLike

__all__ = ["job"]


@contextmanager
def job(log: PathLike, stamps: Iterable[PathLike] = ()) -> Iterator[Settings]:
    """Yield the settings in `stamps`, and send output to `log`. A failure shows in both places."""
    with plain_errors(), Path(log).open("w", buffering=1) as file:
        try:
            with redirect_stdout(file), redirect_stderr(file):
                yield read_settings(stamps)
        except (InputError, OSError) as error:
            print(f"\nerror: {error}", file=file)
            raise
        except Exception:
            print_exc(file=file)
            raise
