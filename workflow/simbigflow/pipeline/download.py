"""Fetch a public input file."""

import os
from pathlib import Path

import pooch

from simbigflow.errors import InputError
from simbigflow.store import PathLike

__all__ = ["download"]

RETRIES = 4


def download(url: str, path: PathLike) -> None:
    """The file gets its name only once all the bytes that the server announced have come."""
    name = Path(path).name
    source = pooch.Pooch(Path(path).parent, "", {name: None}, {name: url}, retry_if_failed=RETRIES)
    try:
        source.fetch(name, progressbar=True)
    except OSError as error:
        raise InputError(f"{path}: could not be fetched from {url}: {error}") from error
    # pooch's scratch file is private, and keeps its mode when it is renamed.
    os.umask(umask := os.umask(0o077))
    Path(path).chmod(0o666 & ~umask)
