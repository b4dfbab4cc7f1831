"""Python files that users name in the config."""

import hashlib
import runpy
from pathlib import Path
from types import SimpleNamespace

from simbigflow.errors import InputError, reading
from simbigflow.parameters import Parameter
from simbigflow.store import PathLike

__all__ = ["load_plugin"]


def load_plugin(path: PathLike, function: str) -> SimpleNamespace:
    """What the file defines, which must include `function`. Its VERSION is its content's hash."""
    with reading(path):
        digest = hashlib.sha256(Path(path).read_bytes()).hexdigest()
    defined = {"PARAMETERS": (), **runpy.run_path(str(path)), "VERSION": digest}
    if not callable(defined.get(function)):
        raise InputError(f"{path}: must define the function {function}")
    parameters = defined["PARAMETERS"]
    if not isinstance(parameters, list | tuple) or {*map(type, parameters)} - {Parameter}:
        raise InputError(f"{path}: PARAMETERS must be a list of simbigflow.Parameter")
    return SimpleNamespace(**defined)
