"""Lay overlays over the defaults, and refuse the result with every fault listed."""

import math
import re
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from pydantic import ValidationError

from simbigflow.config.sections import DIRECTORIES, Config
from simbigflow.errors import InputError, reading
from simbigflow.halos.sources import SIMULATED
from simbigflow.store import PathLike
from simbigflow.workdir import WORKFLOW

__all__ = ["load_config", "merged", "parse_config", "repeatable_config", "schema"]

_TEXT_KEYS = {"results", "label", "name", *DIRECTORIES}
_PATH_KEYS = {
    "halos",
    "snapshot",
    "cosmologies",
    "catalog",
    "footprint",
    "vetoes",
    "randoms",
    "file",
    *DIRECTORIES,
}
_PACKAGES = (
    "simbigflow", "snakemake", "sbi", "torch", "zuko", "halotools", "camb", "colossus", "astropy",
    "ducc0", "numba", "numpy", "scipy",
)  # fmt: skip
_WORDS = {"true": True, "false": False, "null": None}


def load_config(*overlays: PathLike | Mapping[str, object]) -> Config:
    """The config of `snakemake --configfile OVERLAYS` in this folder. Each is a file or a dict."""
    own = [path for path in [Path("config/config.yaml")] if path.exists()]
    settings: Mapping[str, object] = {}
    for overlay in (WORKFLOW / "config/config.yaml", *own, *overlays):
        settings = merged(settings, overlay if isinstance(overlay, Mapping) else _read(overlay))
    return parse_config(settings)


def parse_config(settings: Mapping[str, object]) -> Config:
    """From every setting, as Snakemake has merged them."""
    try:
        return Config.model_validate(_as_meant(settings))
    except ValidationError as error:
        faults = dict.fromkeys(map(_describe, error.errors()))
        raise InputError("\n  ".join(["the config is not valid:", *faults])) from None


def schema() -> str:
    """The text of config/schema.yaml, a JSON schema."""
    text = yaml.safe_dump(Config.model_json_schema(), default_flow_style=None, width=100)
    return "# Made from simbigflow/config/sections.py by `make schema`.\n" + text


def repeatable_config(config: Config) -> str:
    """Every setting as YAML, with absolute paths to the inputs, under the libraries' versions."""

    def located(value: Any, key: str = "") -> Any:
        if isinstance(value, dict) and key != "downloads":
            return {name: located(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [located(item, key) for item in value]
        is_path = key in _PATH_KEYS and isinstance(value, str) and value not in SIMULATED
        if is_path and not value.startswith(tuple(f"{{{name}}}" for name in DIRECTORIES)):
            return str(Path(value).expanduser().absolute())
        return value

    versions = "".join(f"#   {name}=={version(name)}\n" for name in _PACKAGES)
    settings = located(config.model_dump(mode="json"))
    text = yaml.safe_dump(settings, default_flow_style=None, sort_keys=False, allow_unicode=True)
    return f"# `snakemake --configfile THIS` repeats the run. It was made with:\n{versions}{text}"


def _read(path: PathLike) -> Mapping[str, object]:
    with reading(path):
        try:
            return dict((yaml.safe_load(Path(path).read_bytes()) or {}).items())
        except (yaml.YAMLError, AttributeError) as error:
            raise InputError(f"{path}: is not a YAML mapping: {error}") from error


def merged(below: Any, above: Any) -> Any:
    """Mappings are merged key by key; anything else in `above` replaces what is below."""
    if not (isinstance(below, Mapping) and isinstance(above, Mapping)):
        return above
    return {**below, **{key: merged(below.get(key), value) for key, value in above.items()}}


def _as_meant(value: Any, key: str = "") -> Any:
    """YAML reads 1e4 as text, as Snakemake does everything nested in --config."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {name: _as_meant(item, name) for name, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_as_meant(item) for item in value]
    if isinstance(value, str) and value.lower() in _WORDS:
        return _WORDS[value.lower()]
    if isinstance(value, Path) or (key in _TEXT_KEYS and value is not None):
        return str(value)
    if isinstance(value, str) and re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", value):
        value = float(value)
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    # 1000 and 1000.0 are one setting, so that retyping it remakes nothing.
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _describe(error: Mapping[str, Any]) -> str:
    # Pydantic also names the kinds of value that it tried.
    keys = (key for key in error["loc"] if not re.match(r"constrained-|literal\[", str(key)))
    place = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys)
    message = error["msg"].removeprefix("Value error, ").replace("Input should", "must")
    if error["type"] == "extra_forbidden":
        message = "is not a setting"
    elif error["type"] != "value_error" and not isinstance(error["input"], dict):
        message += f", but is {error['input']!r}"
    return f"{place[1:]}: {message}" if place else message
