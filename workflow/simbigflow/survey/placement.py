"""Where the periodic box lies in the observer's frame."""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

__all__ = ["SIMBIG_PLACEMENT", "Placement"]


@dataclass(frozen=True)
class Placement:
    """A point x of the box is seen at rotation . (x + box_size m) + translation, in Mpc/h.

    Every integer vector m counts, so the images fill space and no survey has a hole. The cuboid
    of Carlson & White (2010) is the special case that keeps one m for each point.
    """

    rotation: np.ndarray
    translation: np.ndarray

    def random_view(self, box_size: float, rng: np.random.Generator) -> Self:
        """The same, after a random shift and one of the cube's 48 symmetries."""
        symmetry = np.eye(3)[rng.permutation(3)] * rng.choice([-1, 1], 3)
        shift = rng.uniform(0, box_size, 3)
        return type(self)(self.rotation @ symmetry, self.translation + self.rotation @ shift)

    def image_offsets(self, box_size: float, reach: float) -> np.ndarray:
        """Where the box's origin is seen (N x 3), for all images that may come within `reach`."""
        observer = -self.rotation.T @ self.translation
        ranges = [
            range(int(np.floor((x - reach) / box_size)), int(np.floor((x + reach) / box_size)) + 1)
            for x in observer
        ]
        return box_size * np.array(list(product(*ranges))) @ self.rotation.T + self.translation


# SimBIG's own: the cuboid of the lattice vectors (1,1,0), (1,0,1), (1,0,0), turned to CMASS South.
_CUBOID_AXES = np.array([[1, 1, 0], [1, -1, 2], [1, -1, -1]]) / np.sqrt([[2], [6], [3]])
_CUBOID_TO_SKY = np.array(
    [
        [-0.029488027, -0.267382502, 0.963139166],
        [0.999565134, -0.007888013, 0.028413430],
        [0.0, 0.963558185, 0.267498829],
    ]
)
SIMBIG_PLACEMENT = Placement(
    _CUBOID_TO_SKY @ _CUBOID_AXES, np.array([1149.967194, -673.489395, -321.935746])
)
