"""Check the config once, and refuse it with every fault listed."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import jsonschema
import numpy as np
import yaml

from simbigflow.errors import InputError
from simbigflow.parameters import VALID, parse_priors
from simbigflow.statistics import BUILTIN
from simbigflow.store import PathLike
from simbigflow.survey.sky import Cuts

__all__ = ["DIRECTORIES", "Config", "checked_config", "resolve_path"]

Config = dict[str, Any]
DIRECTORIES = ("quijote_dir", "boss_dir", "abacus_dir")
_TEXT_KEYS = {"results", "label", "name", *DIRECTORIES}
_WORDS = {"true": True, "false": False, "null": None}


def checked_config(config: Mapping[str, Any], schema_path: PathLike) -> Config:
    """The config with its values typed, and k_max as a sorted list."""
    typed = _typed(config)
    validator = jsonschema.Draft202012Validator(yaml.safe_load(Path(schema_path).read_text()))
    faults = [
        f"{error.json_path.removeprefix('$').lstrip('.') or 'top level'}: {error.message}"
        for error in validator.iter_errors(typed)
    ] or list(_contradictions(typed))
    if faults:
        raise InputError("\n  ".join(["the config is not valid:", *faults]))
    Cuts(**typed["survey"]["cuts"])
    typed["k_max"] = sorted(set(np.atleast_1d(typed["k_max"]).tolist()))
    typed["results"] = str(Path(typed["results"]).expanduser())
    return typed


def resolve_path(config: Config, path: str) -> str:
    """`path` with the config's folders and ~ filled in."""
    for key in DIRECTORIES:
        if f"{{{key}}}" in path:
            if config[key] is None:
                raise InputError(f"{path} needs {key}: add --config {key}=FOLDER")
            path = path.replace(f"{{{key}}}", config[key])
    return str(Path(path).expanduser())


def _typed(value: Any, key: str = "") -> Any:
    """YAML reads 1e4 as text, as Snakemake does everything nested in --config."""
    if isinstance(value, Mapping):
        return {name: _typed(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_typed(item) for item in value]
    if isinstance(value, str) and value.lower() in _WORDS:
        return _WORDS[value.lower()]
    if key in _TEXT_KEYS:
        return str(value) if isinstance(value, int | float) else value
    if isinstance(value, str) and re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", value):
        value = float(value)
    if isinstance(value, float) and not np.isfinite(value):
        return str(value)
    # 1000 and 1000.0 are one setting, so that retyping it remakes nothing.
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _contradictions(config: Config) -> Iterator[str]:
    sections = {
        "priors": config["priors"],
        "training.priors": config["training"].get("priors", {}),
        "observation.mock": config["observation"]["mock"],
        **{f"test_suites.{s['name']}.priors": s.get("priors", {}) for s in config["test_suites"]},
    }
    for section, priors in sections.items():
        merged = parse_priors(config["priors"] | priors)
        if merged["omega_b"].high >= merged["omega_m"].low:
            yield f"{section}: every omega_b must be below every omega_m"
        for name, prior in parse_priors(priors).items():
            low, high = VALID[name]
            if not low <= prior.low <= prior.high <= high:
                yield f"{section}.{name}: {priors[name]} must rise, and lie in {low:g} to {high:g}"
            if prior.sigma is not None and prior.sigma <= 0:
                yield f"{section}.{name}: sigma, the third number, must be above 0"

    names = [suite["name"] for suite in config["test_suites"]]
    if len(set(names)) < len(names):
        yield f"test_suites: two have the same name: {names}"
    survey, real = config["survey"], config["observation"]["catalog"] is not None
    if real and survey["footprint"] == "builtin":
        yield "survey.footprint: a real catalog needs its own masks, not the built-in ones"
    if real and survey["geometry"] == "box":
        yield "survey.geometry: a real catalog needs `sky`"
    for name in {name for analysis in config["analyses"] for name in analysis.split("+")}:
        if name not in BUILTIN and name not in config["statistics"]:
            yield f"analyses: {name} is neither one of {', '.join(BUILTIN)} nor under statistics"
    if survey["match_nz"] and not real:
        yield "survey.match_nz: needs observation.catalog"
    if isinstance(survey["placement"], dict):
        rotation = np.array(survey["placement"]["rotation"])
        if not np.allclose(rotation @ rotation.T, np.eye(3), atol=1e-4):
            yield "survey.placement.rotation: its rows must be perpendicular unit vectors"
    if re.search(r"[{}]", config["results"]):
        yield "results: Snakemake cannot use a folder with braces in its name"
