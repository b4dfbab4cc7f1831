"""SimBIG (Hahn et al., arXiv:2211.00723): from dark-matter halos to a posterior on cosmology."""

from importlib import import_module
from typing import Any

# Each is imported when first used, so that the command and the jobs start quickly.
_HOMES = {
    "ForwardModel": "forward.model", "Parameter": "parameters", "Prior": "parameters",
    "Selection": "table", "Table": "table", "infer": "analysis", "load_config": "config.load",
}  # fmt: skip
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'simbigflow' has no attribute {name!r}")
    return getattr(import_module(f"simbigflow.{_HOMES[name]}"), name)
