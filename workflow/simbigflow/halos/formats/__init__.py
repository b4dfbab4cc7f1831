"""One reader for each halo finder's files. Each returns a `HaloFile`."""

from dataclasses import dataclass, field

import numpy as np

__all__ = ["PHASE_SPACE", "HaloFile", "concentration", "phase_space"]

PHASE_SPACE = ("x", "y", "z", "vx", "vy", "vz")


@dataclass(frozen=True)
class HaloFile:
    """A file's content in Msun/h, comoving Mpc/h and peculiar km/s, not yet checked.

    `columns` has mass and PHASE_SPACE, and may have radius, concentration and pid (-1 for hosts).
    `stated` has those of redshift, box_size and the cosmological parameters that the file gives.
    `has_subhalos` says that subhalos are listed too. `extra` has the further columns asked for.
    """

    columns: dict[str, np.ndarray]
    stated: dict[str, float] = field(default_factory=dict)
    has_subhalos: bool = False
    approximate: bool = False
    extra: dict[str, np.ndarray] = field(default_factory=dict)


def concentration(radius: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Rvir / Rs, or 0 where a finder gave no Rs."""
    return np.divide(radius, scale, np.zeros_like(scale), where=scale != 0)


def phase_space(position: np.ndarray, velocity: np.ndarray) -> dict[str, np.ndarray]:
    """Two N x 3 arrays as named columns."""
    return dict(zip(PHASE_SPACE, [*position.T, *velocity.T], strict=True))
