"""Summary statistics of a survey catalog, behind one interface.

A statistic is a module or a file with a function `measure(catalog, window, **options)` that
returns a `Measurement`. It may have PARAMETERS, which `nuisance(vectors, parameters)` applies.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module

import numpy as np

from simbigflow.errors import InputError
from simbigflow.parameters import Parameter
from simbigflow.plugins import load_plugin
from simbigflow.store import PathLike

__all__ = ["BUILTIN", "UNITS", "Measurement", "Statistic", "load_statistic"]

BUILTIN = ("power", "bispectrum", "marked", "skew", "scattering")  # each is a module
UNITS = {"k": "h/Mpc", "nbar": "(h/Mpc)^3", "spectra": "powers of Mpc/h"}
Vectors = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Measurement:
    """Named `vectors`, and the scale `k` (h/Mpc) of each entry, which k_max is held against.

    `k` must be the same for every catalog. `labels` are further columns, stored but not learned.
    The labels `k_low` and `k_high`, the ends of each entry's scales, are held against k_min and
    k_max in place of `k`. `terms` are columns that `nuisance` needs: it gets them with the vectors.
    """

    k: np.ndarray
    vectors: Vectors
    labels: Vectors = field(default_factory=dict)
    terms: Vectors = field(default_factory=dict)

    def columns(self) -> dict[str, np.ndarray]:
        return {**self.labels, "k": self.k, **self.vectors, **self.terms}


@dataclass(frozen=True)
class Statistic:
    """`function(catalog, window)` measures. `nuisance` adds the terms of `parameters` after it."""

    name: str
    function: Callable[..., Measurement]
    parameters: tuple[Parameter, ...] = ()
    nuisance: Callable[[Vectors, Mapping[str, float]], Vectors] | None = None
    version: int | str = 0

    def measure(self, catalog: object, window: object) -> Measurement:
        found = self.function(catalog, window)
        if not isinstance(found, Measurement):
            raise InputError(f"{self.name}: must return a simbigflow.statistics.Measurement")
        for name, values in found.columns().items():
            if np.shape(values) != (np.size(found.k),) or not np.isfinite(values).all():
                raise InputError(f"{self.name}: {name} must be a finite number for each entry of k")
        # A box that is stretched to fiducial distances has other modes in each bin.
        common = getattr(window, "on_common_scales", None)
        return common(found, self, catalog) if common else found


def load_statistic(name: str, /, file: PathLike | None = None, **options: object) -> Statistic:
    """The built-in statistic of that name, or the one in `file`. `options` go to its `measure`."""
    if not file and name not in BUILTIN:
        raise InputError(f"{name} is neither one of {', '.join(BUILTIN)} nor has it a file")
    own = load_plugin(file, "measure") if file else import_module(f"{__name__}.{name}")
    declared = own.PARAMETERS(**options) if callable(own.PARAMETERS) else own.PARAMETERS
    parameters = tuple(replace(p, role="nuisance") for p in declared)
    if parameters and not hasattr(own, "nuisance"):
        raise InputError(f"{file}: has PARAMETERS, so it must define nuisance(vectors, parameters)")
    nuisance = own.nuisance if parameters else None
    return Statistic(name, partial(own.measure, **options), parameters, nuisance, own.VERSION)
