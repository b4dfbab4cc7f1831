"""Galaxies as a survey lists them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from simbigflow import store
from simbigflow.cosmology import distance
from simbigflow.inputs import read_numbers, require
from simbigflow.survey.sky import directions

__all__ = ["Catalog", "read_sky_table"]

UNITS = {"ra, dec": "degrees", "z": "observed redshift"}


@dataclass(frozen=True)
class Catalog:
    """RA and Dec in degrees, redshift, and a completeness weight. `about` says what made it."""

    ra: np.ndarray
    dec: np.ndarray
    z: np.ndarray
    weight: np.ndarray
    about: Mapping[str, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.z)

    def select(self, keep: np.ndarray) -> Self:
        return type(self)(
            self.ra[keep], self.dec[keep], self.z[keep], self.weight[keep], self.about
        )

    def positions(self, omega_m: float) -> np.ndarray:
        """Equatorial x, y, z (3 x N) in Mpc/h, for a flat cosmology."""
        return directions(self.ra, self.dec) * distance(omega_m, self.z).astype(self.ra.dtype)

    def save(self, path: store.PathLike) -> None:
        """Weights are left out where all are 1."""
        columns = {"ra": self.ra, "dec": self.dec, "z": self.z}
        if (self.weight != 1).any():
            columns["weight"] = self.weight
        store.write_columns(path, columns, "catalog", {**self.about, "units": UNITS})

    @classmethod
    def load(cls, path: store.PathLike) -> Self:
        columns, about = store.read_columns(path, "catalog")
        return cls(**{"weight": np.ones_like(columns["z"]), **columns}, about=about)


def read_sky_table(
    path: store.PathLike,
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
    extra: Sequence[str] = (),
) -> tuple[Catalog, dict[str, np.ndarray]]:
    """A user's RA, DEC and Z, and its `extra` columns.

    The weight is the product of the `required` columns and of the `optional` ones that exist.
    """
    columns = read_numbers(path, ["RA", "DEC", "Z", *required, *extra], optional)
    ra, dec, z = columns["RA"], columns["DEC"], columns["Z"]
    require(path, "RA", ra, np.abs(ra) <= 360, "in degrees")
    require(path, "DEC", dec, np.abs(dec) <= 90, "in degrees, from -90 to 90")
    require(path, "Z", z, (z > -0.1) & (z < 10), "a redshift")
    weight = np.ones(len(z))
    for name in (*required, *optional):
        if name in columns:
            require(path, name, columns[name], columns[name] >= 0, "0 or more")
            weight *= columns[name]
    return Catalog(ra % 360, dec, z, weight), {name: columns[name] for name in extra}
