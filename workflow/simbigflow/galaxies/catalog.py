"""The galaxies of one box."""

from dataclasses import dataclass

import numpy as np

__all__ = ["Galaxies"]


@dataclass(frozen=True)
class Galaxies:
    """Centrals, then satellites. `host` indexes the halos.

    Positions (comoving Mpc/h) and velocities (km/s) are N x 3. Satellites may lie just outside the
    box, which is periodic.
    """

    position: np.ndarray
    velocity: np.ndarray
    host: np.ndarray
    centrals: int
    box_size: float
