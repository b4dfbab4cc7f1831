"""The void probability function: how often a sphere in the survey holds no galaxy."""

import numpy as np
from scipy.spatial import KDTree

from simbigflow.statistics import Measurement


def measure(catalog, window, radii=(30, 25, 20, 16, 13, 10, 8)):
    galaxies = window.fluctuation(catalog).galaxies.positions
    nearest, _ = KDTree(galaxies.T).query(window.probes.T)
    empty = np.array([np.mean(nearest > radius) for radius in radii])
    # A sphere of radius R feels waves down to about k = 2 / R.
    return Measurement(k=2 / np.array(radii), vectors={"void_probability": empty})
