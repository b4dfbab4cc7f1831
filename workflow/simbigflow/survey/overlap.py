"""How much of a survey sees the same part of a periodic box twice, and how to make that least."""

import numpy as np

from simbigflow.cosmology import FIDUCIAL, distance
from simbigflow.seeds import Seeds
from simbigflow.survey.geometry import Geometry
from simbigflow.survey.placement import SIMBIG_PLACEMENT, Placement
from simbigflow.survey.sky import angles, directions

__all__ = ["least_overlap", "needed_box_size", "overlap"]

_POINTS = 1500
_TRIALS = 400
_MAX_OVERLAP = 0.05
_WORTHWHILE = 0.02  # SimBIG's own placement stays unless another gains this share of the survey
_BOX_STEP = 125  # Mpc/h
_NEIGHBOURS = np.array([m for m in np.ndindex(5, 5, 5) if m != (2, 2, 2)]) - 2


class _Probe:
    """Points spread through the survey's volume, in the fiducial cosmology."""

    def __init__(self, geometry: Geometry, box_size: float) -> None:
        rng = Seeds(0).stream("overlap")
        self.geometry = geometry
        self.range = distance(FIDUCIAL.omega_m, geometry.cuts.z)
        radius = np.cbrt(rng.uniform(self.range[0] ** 3, self.range[1] ** 3, _POINTS))
        self.points = radius * directions(*geometry.scatter(_POINTS, rng))
        steps = box_size * _NEIGHBOURS
        self.steps = steps[
            np.linalg.norm(steps, axis=1) < np.linalg.norm(np.ptp(self.points, axis=1))
        ]

    def overlap(self, rotation: np.ndarray) -> float:
        twins = self.points[:, :, None] + (rotation @ self.steps.T)[:, None]
        radius = np.sqrt(np.einsum("ijk,ijk->jk", twins, twins))
        point, step = np.nonzero((radius > self.range[0]) & (radius < self.range[1]))
        ra, dec = angles(twins[:, point, step])
        seen = self.geometry.cuts.holds_sky(ra, dec) & (self.geometry.completeness(ra, dec) > 0)
        return len(np.unique(point[seen])) / _POINTS


def overlap(geometry: Geometry, box_size: float, rotation: np.ndarray) -> float:
    """The share of the survey's volume with a twin in it, up to two boxes away; good to 0.01."""
    return _Probe(geometry, box_size).overlap(rotation)


def least_overlap(geometry: Geometry, box_size: float) -> Placement:
    """The best of some hundreds of random rotations. The translation makes no difference."""
    from scipy.spatial.transform import Rotation

    probe = _Probe(geometry, box_size)
    to_beat = probe.overlap(SIMBIG_PLACEMENT.rotation) - _WORTHWHILE
    if to_beat < 0 or _volume(geometry) > 3 * box_size**3:
        return SIMBIG_PLACEMENT
    rotations = Rotation.random(_TRIALS, rng=Seeds(0).stream("rotations")).as_matrix()
    best = min(rotations, key=probe.overlap)
    return Placement(best, np.zeros(3)) if probe.overlap(best) < to_beat else SIMBIG_PLACEMENT


def needed_box_size(geometry: Geometry, smallest: float = 1000, largest: float = 2000) -> float:
    """The least side (Mpc/h) of a box of which at most 5% of the survey sees a part twice.

    It is a multiple of 125, or one of the two limits. Distances are the fiducial cosmology's.
    """
    least = max(np.ceil(np.cbrt(_volume(geometry)) / _BOX_STEP) * _BOX_STEP, smallest)
    for side in np.arange(least, largest, _BOX_STEP).tolist():
        if overlap(geometry, side, least_overlap(geometry, side).rotation) <= _MAX_OVERLAP:
            return side
    return float(largest)


def _volume(geometry: Geometry) -> float:
    return float(geometry.area * geometry.cuts.shell_volumes(1, FIDUCIAL.omega_m)[0])
