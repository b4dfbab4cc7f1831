"""Zheng et al. (2007) with central incompleteness: a colour cut misses some of the centrals."""

from simbigflow import Parameter, Prior
from simbigflow.galaxies.occupation import ZHENG07

PARAMETERS = [
    *ZHENG07.parameters,
    Parameter("f_ic", Prior(0.3, 1), valid=(0, 1), symbol=r"f_\mathrm{ic}"),
]
COLUMNS = ["mass", "concentrated"]


def occupation(parameters, halos):
    centrals, satellites = ZHENG07.means(parameters, halos)
    return parameters["f_ic"] * centrals, satellites
