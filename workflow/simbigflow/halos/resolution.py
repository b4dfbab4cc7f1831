"""How finely an N-body box is simulated, and what that costs."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from simbigflow.cosmology import CRITICAL_DENSITY
from simbigflow.errors import InputError

__all__ = ["LEAST_PARTICLES", "MAX_PARTICLES", "Resolution"]

LEAST_PARTICLES = 15  # in a halo; it then has the mass of 22
MAX_PARTICLES = 1600  # a side; they are numbered in 32 bits


@dataclass(frozen=True)
class Resolution:
    """`particles`^3 feel gravity on a `mesh`^3 grid, in `steps` steps. All three are per box.

    `device` is cpu or cuda.
    """

    particles: int = 512
    mesh: int = 1024
    steps: int = 30
    device: str = "cpu"

    def __post_init__(self) -> None:
        if self.particles > MAX_PARTICLES:
            raise InputError(f"nbody.particles: a box has at most {MAX_PARTICLES} a side")
        if self.mesh % self.particles:
            raise InputError(
                f"nbody.mesh: must be a multiple of the {self.particles} particles a side, or "
                "their lattice beats against it"
            )

    @classmethod
    def of_box(cls, box_size: float, **given: Any) -> Self:
        """Unless told, that of Quijote's high-resolution boxes, which hold CMASS's halos."""
        particles = given.pop("particles", 16 * round(box_size * 1.024 / 16))
        return cls(particles, given.pop("mesh", 2 * particles), **given)

    def particle_mass(self, omega_m: float, box_size: float) -> float:
        """In Msun/h."""
        return CRITICAL_DENSITY * omega_m * (box_size / self.particles) ** 3

    def halo_mass(self, count: ArrayLike, omega_m: float, box_size: float) -> np.ndarray:
        """What a tree code and a link of 0.2 spacings would find, for a group of `count`.

        The mesh leaves small halos too loose to link in full. The correction is fitted to the
        counts of Watson et al. (2013) and of Quijote, for a mesh of twice the particles.
        """
        count = np.asarray(count, dtype=float)
        return count * (1 + 2.9 * count**-0.7) * self.particle_mass(omega_m, box_size)

    @property
    def bytes(self) -> float:
        """At most, in main memory: the mesh twice and three vectors a particle, or the finder."""
        return max(8 * self.mesh**3 * (self.device == "cpu"), 24 * self.particles**3) + (
            44 * self.particles**3
        )
