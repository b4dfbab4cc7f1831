"""Where a suite's halos come from."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Protocol

from simbigflow.cosmology import COSMOLOGICAL, EXTENSIONS, LCDM, Cosmology
from simbigflow.errors import InputError
from simbigflow.halos.calibration import CALIBRATIONS
from simbigflow.halos.catalog import Halos
from simbigflow.halos.extensions import check_other_columns
from simbigflow.inputs import read_numbers, read_other_numbers, require
from simbigflow.parameters import Parameter
from simbigflow.seeds import Seeds
from simbigflow.store import PathLike

__all__ = ["BuiltinSource", "FileSource", "HaloSource", "numbered", "read_cosmologies"]

MAX_BUILTIN_BOX = 2000  # Mpc/h


class HaloSource(Protocol):
    """Numbered boxes of side `box_size` (Mpc/h), each at its own `values` of `parameters`."""

    @property
    def parameters(self) -> tuple[Parameter, ...]: ...

    @property
    def box_size(self) -> float: ...

    @property
    def redshift(self) -> float: ...

    def values(self, simulation: int) -> dict[str, float]: ...

    def halos(self, simulation: int, values: Mapping[str, float]) -> Halos:
        """That box, at these values if the source can make any, and else at its own."""


@dataclass(frozen=True)
class BuiltinSource:
    """Approximate simulations at the points of a Sobol sequence, which more of them only extend."""

    version: ClassVar[int] = 3
    parameters: tuple[Parameter, ...] = LCDM
    seed: int = 1
    suite: str = "training"
    box_size: float = 1000.0
    redshift: float = 0.5
    kind: str = "builtin"

    def __post_init__(self) -> None:
        for parameter in self.parameters:
            if parameter.name not in COSMOLOGICAL and parameter not in EXTENSIONS:
                raise InputError(
                    f"the built-in simulation is flat LCDM and cannot vary {parameter.name}: use "
                    "halo files, with a column for it in their table of cosmologies"
                )
        if self.box_size > MAX_BUILTIN_BOX:
            raise InputError(f"box_size: a built-in box is at most {MAX_BUILTIN_BOX} Mpc/h")

    def values(self, simulation: int) -> dict[str, float]:
        from scipy.stats import qmc

        sequence = qmc.Sobol(len(COSMOLOGICAL), rng=Seeds(self.seed, self.suite).stream("design"))
        (point,) = (sequence.fast_forward(simulation) if simulation else sequence).random(1)
        shares = dict(zip(COSMOLOGICAL, point.tolist(), strict=True))
        return {p.name: p.prior.quantile(shares.get(p.name, 0)) for p in self.parameters}

    def halos(self, simulation: int, values: Mapping[str, float]) -> Halos:
        from simbigflow.halos.simulation import simulate

        rng = Seeds(self.seed, self.suite, simulation).stream("halos")
        calibration = CALIBRATIONS[self.kind]
        return simulate(Cosmology.of(values), rng, self.box_size, self.redshift, calibration)


@dataclass(frozen=True)
class FileSource:
    """A halo finder's files. `patterns` are the places to look, with {sim} for the box's number.

    `cosmologies` is a table of the `parameters`; without one, all must be fixed. `columns` are
    further columns of the halos to read.
    """

    version: ClassVar[int] = 2
    patterns: tuple[str, ...]
    cosmologies: PathLike | None
    parameters: tuple[Parameter, ...] = LCDM
    box_size: float = 1000.0
    redshift: float = 0.5
    min_mass: float = 0
    columns: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not self.cosmologies and (free := [p.name for p in self.parameters if p.prior.is_free]):
            raise InputError(f"cosmologies: halo files need this table, or else a fixed {free[0]}")

    def file(self, simulation: int) -> str:
        """The first place that has it, gzipped or not; else the first."""
        paths = [numbered(path, simulation) + end for path in self.patterns for end in ("", ".gz")]
        return next((path for path in paths if Path(path).exists()), paths[0])

    def values(self, simulation: int) -> dict[str, float]:
        fixed = {parameter.name: parameter.prior.low for parameter in self.parameters}
        if self.cosmologies and simulation not in self._table:
            raise InputError(f"{self.cosmologies}: has no row for simulation {simulation}")
        return fixed | (self._table[simulation] if self.cosmologies else {})

    def halos(self, simulation: int, values: Mapping[str, float]) -> Halos:
        if values != (own := self.values(simulation)):
            raise InputError(f"the halo file of box {simulation} is at {own}, and at nothing else")
        return self.read(self.file(simulation), simulation)

    def read(self, path: PathLike, simulation: int) -> Halos:
        from simbigflow.halos.read import read_halos

        cosmology = Cosmology.of(self.values(simulation))
        return read_halos(
            path, self.redshift, self.box_size, cosmology, self.min_mass, self.columns
        )

    @cached_property
    def _table(self) -> dict[int, dict[str, float]]:
        return read_cosmologies(str(self.cosmologies), self.parameters)


def numbered(pattern: str, simulation: int) -> str:
    """`pattern` with {sim}, or such as {sim:03d}, filled in."""
    return re.sub(r"\{sim(?::(\d+d))?\}", lambda m: format(simulation, m[1] or ""), pattern)


def read_cosmologies(
    path: PathLike, parameters: Sequence[Parameter] = LCDM
) -> dict[int, dict[str, float]]:
    """Row i is simulation i, unless there is a `sim` column. Fixed extensions need no column."""
    names = [p.name for p in parameters if p.name in COSMOLOGICAL or p.prior.is_free]
    fixed = [p.name for p in parameters if p.name not in names]
    columns = read_numbers(path, names, ["sim", *fixed])
    check_other_columns(path, read_other_numbers(path, [name for name in columns if name != "sim"]))
    for name in COSMOLOGICAL:
        values = columns[name]
        require(path, name, values, (values > 0) & (values < 3), "between 0 and 3")
    count = len(columns[names[0]])
    numbers = columns.pop("sim").astype(int).tolist() if "sim" in columns else range(count)
    if len(set(numbers)) < count:
        raise InputError(f"{path}: two rows have the same sim")
    rows = zip(*(values.tolist() for values in columns.values()), strict=True)
    return {n: dict(zip(columns, row, strict=True)) for n, row in zip(numbers, rows, strict=True)}
