"""Mean numbers of galaxies per halo: the halo occupation distribution (HOD)."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from simbigflow.errors import InputError
from simbigflow.parameters import Parameter, Prior
from simbigflow.plugins import load_plugin
from simbigflow.store import PathLike

__all__ = [
    "HALO_COLUMNS",
    "OCCUPATIONS",
    "ZHENG07",
    "Occupation",
    "from_halotools",
    "load_occupation",
]

Values = Mapping[str, float]
Columns = Mapping[str, np.ndarray]
Means = tuple[np.ndarray, np.ndarray]
# What every box has. `concentrated` is whether a halo is above the median for its mass.
HALO_COLUMNS = ("mass", "concentrated", "concentration", "radius", "x", "y", "z", "vx", "vy", "vz")


@dataclass(frozen=True)
class Occupation:
    """`function(parameters, halos)` gives each halo's mean numbers of centrals and satellites.

    `halos` has the `columns` that are asked for: of HALO_COLUMNS, in Msun/h, comoving Mpc/h and
    km/s, or any other of the halo files, in their units. With only `mass` and `concentrated`,
    like halos share one evaluation, which is far faster.
    """

    function: Callable[[Values, Columns], Means]
    parameters: tuple[Parameter, ...]
    columns: tuple[str, ...] = HALO_COLUMNS
    version: int | str = 0

    @property
    def extra_columns(self) -> tuple[str, ...]:
        return tuple(name for name in self.columns if name not in HALO_COLUMNS)

    def means(self, parameters: Values, halos: Columns) -> Means:
        shape = next(iter(halos.values())).shape
        centrals, satellites = (np.broadcast_to(x, shape) for x in self.function(parameters, halos))
        if not (np.all((centrals > -1e-6) & (centrals < 1 + 1e-6)) and np.all(satellites > -1e-6)):
            raise InputError(
                f"the HOD at {dict(parameters)} must give means from 0 to 1 for centrals, and of 0 "
                "or more for satellites"
            )
        return centrals, np.maximum(satellites, 0)


def from_halotools(centrals: Any, satellites: Any, parameters: Values, halos: Columns) -> Means:
    """The means of two of halotools' occupation components, with `parameters` by their names."""
    percentile = np.where(halos["concentrated"], 0.75, 0.25)
    means = []
    for model in (centrals, satellites):
        model.param_dict.update(
            {key: parameters[key] for key in model.param_dict if key in parameters}
        )
        means.append(
            model.mean_occupation(prim_haloprop=halos["mass"], sec_haloprop_percentile=percentile)
        )
    return means[0], means[1]


def _decorated_zheng07(parameters: Values, halos: Columns) -> Means:
    """Zheng et al. (2007) with the assembly bias of Hearin et al. (2016)."""
    from halotools.empirical_models import AssembiasZheng07Cens, AssembiasZheng07Sats

    centrals = AssembiasZheng07Cens(assembias_strength=parameters["A_bias"])
    satellites = AssembiasZheng07Sats(
        assembias_strength=parameters["A_bias"], modulate_with_cenocc=True
    )
    return from_halotools(centrals, satellites, parameters, halos)


def _incomplete_zheng07(parameters: Values, halos: Columns) -> Means:
    """The same, thinned below 10^13.6 Msun/h in the manner of More et al. (2015).

    No draw of the usual model can imitate it, so it tests a posterior's robustness.
    """
    centrals, satellites = _decorated_zheng07(parameters, halos)
    share = np.clip(1 + 0.5 * (np.log10(halos["mass"]) - 13.6), 0, 1)
    return share * centrals, share * satellites


ZHENG07 = Occupation(
    _decorated_zheng07,
    (
        Parameter(
            "logMmin",
            Prior(12, 14),
            (9, 16),
            r"\log M_\mathrm{min}",
            meaning="log10 of the halo mass (Msun/h) at which half have a central galaxy",
        ),
        Parameter(
            "sigma_logM",
            Prior(0.1, 0.6),
            (0.001, 3),
            r"\sigma_{\log M}",
            meaning="width of that step, in log10 of mass",
        ),
        Parameter(
            "logM0",
            Prior(13, 15),
            (0, 17),
            r"\log M_0",
            meaning="log10 of the least halo mass (Msun/h) with satellites",
        ),
        Parameter(
            "logM1",
            Prior(13, 15),
            (10, 17),
            r"\log M_1",
            meaning="log10 of the further mass (Msun/h) that brings one satellite",
        ),
        Parameter(
            "alpha",
            Prior(0, 1.5),
            (0, 3),
            r"\alpha",
            meaning="power of the mass with which satellites increase",
        ),
        Parameter(
            "A_bias",
            Prior(-1, 1, 0.2),
            (-1, 1),
            r"A_\mathrm{bias}",
            meaning="how much galaxies prefer concentrated halos",
        ),
    ),
    columns=("mass", "concentrated"),
    version=1,
)
OCCUPATIONS = {"zheng07": ZHENG07, "incomplete": replace(ZHENG07, function=_incomplete_zheng07)}


def load_occupation(file: PathLike, **options: object) -> Occupation:
    """From a file with PARAMETERS, `occupation(parameters, halos, **options)` and maybe COLUMNS."""
    own = load_plugin(file, "occupation")
    parameters = tuple(replace(parameter, role="galaxies") for parameter in own.PARAMETERS)
    columns = tuple(getattr(own, "COLUMNS", HALO_COLUMNS))
    return Occupation(partial(own.occupation, **options), parameters, columns, own.VERSION)
