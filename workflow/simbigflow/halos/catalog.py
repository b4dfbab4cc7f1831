"""The halos of one box, in memory and on disk."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from simbigflow import store
from simbigflow.cosmology import Cosmology
from simbigflow.halos.formats import phase_space
from simbigflow.halos.summary import BoxSummary, summarize

__all__ = ["Halos", "mean_concentration"]

UNITS = {
    "mass": "Msun/h",
    "x, y, z, radius, box_size": "comoving Mpc/h",
    "vx, vy, vz": "peculiar km/s",
}


@dataclass(frozen=True)
class Halos:
    """Host halos, as float32 arrays in `UNITS`. Positions and velocities are N x 3.

    `radius` is Rvir. It and `cosmology` are None until known, for a file that states neither.
    `stated` is what that file's header did say. `extra` has further columns of that file.
    """

    mass: np.ndarray
    position: np.ndarray
    velocity: np.ndarray
    radius: np.ndarray | None
    concentration: np.ndarray
    box_size: float
    redshift: float
    cosmology: Cosmology | None = None
    approximate: bool = False
    stated: Mapping[str, float] = field(default_factory=dict)
    extra: Mapping[str, np.ndarray] = field(default_factory=dict)

    @cached_property
    def summary(self) -> BoxSummary:
        return summarize(self.mass, self.position)

    def above(self, mass: float) -> Self:
        """Those of at least `mass` Msun/h."""
        return self.take(self.mass >= mass)

    def take(self, keep: np.ndarray) -> Self:
        """Those of these indices, or where this mask is true."""
        arrays: dict[str, Any] = {
            name: x[keep] for name, x in vars(self).items() if isinstance(x, np.ndarray)
        }
        return replace(self, extra={name: x[keep] for name, x in self.extra.items()}, **arrays)

    def save(self, path: store.PathLike, provenance: Mapping[str, Any] | None = None) -> None:
        columns = {
            "mass": self.mass,
            **phase_space(self.position, self.velocity),
            "concentration": self.concentration,
            **({} if self.radius is None else {"radius": self.radius}),
            **self.extra,
        }
        metadata = {
            **(provenance or {}),
            "units": UNITS,
            "box_size": self.box_size,
            "redshift": self.redshift,
            "cosmology": self.cosmology.values() if self.cosmology else None,
            "approximate": self.approximate,
            "stated": dict(self.stated),
            "extra": list(self.extra),
        }
        store.write_columns(path, columns, "halos", metadata)

    @classmethod
    def load(cls, path: store.PathLike) -> Self:
        columns, metadata = store.read_columns(path, "halos")
        return cls(
            mass=columns["mass"],
            position=np.column_stack([columns[name] for name in ("x", "y", "z")]),
            velocity=np.column_stack([columns[name] for name in ("vx", "vy", "vz")]),
            radius=columns.get("radius"),
            concentration=columns["concentration"],
            box_size=metadata["box_size"],
            redshift=metadata["redshift"],
            cosmology=Cosmology(**metadata["cosmology"]) if metadata["cosmology"] else None,
            approximate=metadata["approximate"],
            stated=metadata["stated"],
            extra={name: columns[name] for name in metadata.get("extra", [])},
        )


def mean_concentration(mass: np.ndarray, z: float) -> np.ndarray:
    """Rvir / Rs for a virial mass in Msun/h: Dutton & Maccio (2014), for Planck and z < 5."""
    slope = -0.097 + 0.024 * z
    at_pivot = 0.537 + (1.025 - 0.537) * np.exp(-0.718 * z**1.08)
    return float(10**at_pivot) * (mass / 1e12) ** slope
