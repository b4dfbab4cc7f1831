"""A survey's mean density against redshift."""

import numpy as np

from simbigflow.cosmology import FIDUCIAL
from simbigflow.survey.catalog import Catalog
from simbigflow.survey.sky import Cuts

__all__ = ["SHELL_WIDTH", "radial_selection", "shell_count"]

SHELL_WIDTH = 0.005  # in redshift
_SMOOTHING = 15  # shells


def shell_count(cuts: Cuts) -> int:
    return max(1, round((cuts.z[1] - cuts.z[0]) / SHELL_WIDTH))


def radial_selection(catalog: Catalog, cuts: Cuts) -> np.ndarray:
    """Each shell's density over the peak's. It is smoothed, so real structure is not copied."""
    from scipy.signal import savgol_filter

    shells = shell_count(cuts)
    counts = np.bincount(cuts.shell(catalog.z, shells), catalog.weight, minlength=shells)
    nbar = counts / cuts.shell_volumes(shells, FIDUCIAL.omega_m)
    span = min(shells, _SMOOTHING)
    smooth = np.maximum(savgol_filter(nbar, span, min(2, span - 1)), 0)
    return smooth / smooth.max()
