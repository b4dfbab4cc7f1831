"""Where a suite's halos come from."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from simbigflow.cosmology import Cosmology
from simbigflow.errors import InputError
from simbigflow.halos.calibration import CALIBRATIONS
from simbigflow.halos.catalog import Halos
from simbigflow.halos.extensions import check_other_columns
from simbigflow.inputs import read_numbers, read_other_numbers, require
from simbigflow.parameters import COSMOLOGICAL, Prior
from simbigflow.seeds import Seeds
from simbigflow.store import PathLike

__all__ = ["BuiltinSource", "FileSource", "HaloSource", "read_cosmologies"]


class HaloSource(Protocol):
    def cosmology(self, simulation: int) -> Cosmology: ...

    def halos(self, simulation: int) -> Halos: ...


@dataclass(frozen=True)
class BuiltinSource:
    """Approximate simulations at the points of a Sobol sequence, which more of them only extend."""

    priors: Mapping[str, Prior]
    seed: int
    suite: str
    box_size: float
    redshift: float
    kind: str = "builtin"

    def cosmology(self, simulation: int) -> Cosmology:
        from scipy.stats import qmc

        sequence = qmc.Sobol(len(COSMOLOGICAL), rng=Seeds(self.seed, self.suite).stream("design"))
        (shares,) = (sequence.fast_forward(simulation) if simulation else sequence).random(1)
        pairs = zip(COSMOLOGICAL, shares.tolist(), strict=True)
        return Cosmology(*(self.priors[name].quantile(share) for name, share in pairs))

    def halos(self, simulation: int) -> Halos:
        from simbigflow.halos.simulation import simulate

        rng = Seeds(self.seed, self.suite, simulation).stream("halos")
        return simulate(
            self.cosmology(simulation), rng, self.box_size, self.redshift, CALIBRATIONS[self.kind]
        )


@dataclass(frozen=True)
class FileSource:
    """A halo finder's files, one for each simulation."""

    paths: Mapping[int, PathLike]
    cosmologies: Mapping[int, Cosmology]
    box_size: float
    redshift: float
    min_mass: float = 0

    def cosmology(self, simulation: int) -> Cosmology:
        if simulation not in self.cosmologies:
            raise InputError(f"the table of cosmologies has no row for simulation {simulation}")
        return self.cosmologies[simulation]

    def halos(self, simulation: int) -> Halos:
        from simbigflow.halos.read import read_halos

        cosmology = self.cosmology(simulation)
        return read_halos(
            self.paths[simulation], self.redshift, self.box_size, cosmology, self.min_mass
        )


def read_cosmologies(path: PathLike) -> dict[int, Cosmology]:
    """A table of the five parameters. Row i is simulation i, unless there is a `sim` column."""
    columns = read_numbers(path, COSMOLOGICAL, ["sim"])
    check_other_columns(path, read_other_numbers(path, COSMOLOGICAL))
    for name in COSMOLOGICAL:
        values = columns[name]
        require(path, name, values, (values > 0) & (values < 3), "between 0 and 3")
    rows = list(zip(*(columns[name].tolist() for name in COSMOLOGICAL), strict=True))
    numbers = columns["sim"].astype(int).tolist() if "sim" in columns else range(len(rows))
    if len(set(numbers)) < len(rows):
        raise InputError(f"{path}: two rows have the same sim")
    return {number: Cosmology(*row) for number, row in zip(numbers, rows, strict=True)}
