"""No survey at all: the whole periodic box in redshift space, for forecasts and comparisons."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from simbigflow import store
from simbigflow.cosmology import Cosmology, distance, expansion_rate
from simbigflow.galaxies.catalog import Galaxies
from simbigflow.seeds import Seeds

__all__ = ["BoxCatalog", "BoxSurvey"]


@dataclass(frozen=True)
class BoxCatalog:
    """`positions` (3 x N) are true comoving Mpc/h, with the line of sight along z.

    `stretch` turns them into the lengths that the observer finds, along each axis.
    """

    positions: np.ndarray
    about: Mapping[str, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return self.positions.shape[1]

    @property
    def stretch(self) -> np.ndarray:
        return np.array(self.about.get("stretch", (1.0, 1.0, 1.0)))

    def save(self, path: store.PathLike) -> None:
        about = {**self.about, "units": {"x, y, z": "comoving Mpc/h, redshift space along z"}}
        store.write_columns(
            path, dict(zip("xyz", self.positions, strict=True)), "box catalog", about
        )

    @classmethod
    def load(cls, path: store.PathLike) -> Self:
        columns, about = store.read_columns(path, "box catalog")
        return cls(np.array([columns[name] for name in "xyz"]), about)


@dataclass(frozen=True)
class BoxSurvey:
    """With `random_views`, each draw looks along one of the box's three axes.

    With `fiducial_omega_m`, lengths are those that an observer finds who takes the universe to be
    flat LCDM with that density (Alcock & Paczynski 1979).
    """

    version: ClassVar[int] = 1
    redshift: float
    random_views: bool = False
    fiducial_omega_m: float | None = None

    def observe(self, galaxies: Galaxies, cosmology: Cosmology, seeds: Seeds) -> BoxCatalog:
        axis = seeds.stream("view").integers(3) if self.random_views else 2
        positions = galaxies.position.T[np.roll(np.arange(3), 2 - axis)]
        positions[2] += galaxies.velocity[:, axis] / cosmology.velocity_per_distance(self.redshift)
        positions -= galaxies.box_size * np.floor(positions / galaxies.box_size)
        count = len(galaxies.host)
        about: dict[str, Any] = {"satellites": (count - galaxies.centrals) / max(count, 1)}
        if omega_m := self.fiducial_omega_m:
            z = max(self.redshift, 1e-6)
            across = float(distance(omega_m, z) / cosmology.distance(z))
            along = float(cosmology.expansion_rate(z) / expansion_rate(omega_m, z))
            about["stretch"] = [across, across, along]
        return BoxCatalog(positions, about)
