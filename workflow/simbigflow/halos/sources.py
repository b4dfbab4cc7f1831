"""Where a suite's halos come from."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import ClassVar, Protocol

import numpy as np

from simbigflow.cosmology import COSMOLOGICAL, EXTENSIONS, LCDM, Cosmology
from simbigflow.errors import InputError
from simbigflow.halos.calibration import CALIBRATIONS, FLOOR
from simbigflow.halos.catalog import Halos
from simbigflow.halos.extensions import check_other_columns
from simbigflow.halos.resolution import LEAST_PARTICLES, Resolution
from simbigflow.inputs import read_numbers, read_other_numbers, require
from simbigflow.parameters import Parameter
from simbigflow.seeds import Seeds
from simbigflow.store import PathLike

__all__ = [
    "SIMULATED", "BuiltinSource", "FileSource", "HaloSource", "Lightcone", "NBodySource",
    "joined", "numbered", "read_cosmologies",
]  # fmt: skip

SIMULATED = (*CALIBRATIONS, "nbody")  # what a suite's `halos` may be, other than files
MAX_BUILTIN_BOX = 2000  # Mpc/h
LEAST_STEPS = 20
HIGHEST_FLOOR = 8e12  # Msun/h; it loses a fifth of CMASS's galaxies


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
    """Approximate simulations at the points of a Sobol sequence, which more of them only extend.

    `seed` and `suite` set the cosmologies and the phases. Another `patch` has other phases only.
    """

    version: ClassVar[int] = 5
    varies: ClassVar[tuple[str, ...]] = COSMOLOGICAL
    parameters: tuple[Parameter, ...] = LCDM
    seed: int = 1
    suite: str = "training"
    box_size: float = 1000.0
    redshift: float = 0.5
    kind: str = "builtin"
    patch: str = ""

    def __post_init__(self) -> None:
        for parameter in self.parameters:
            if parameter.name not in self.varies and parameter not in EXTENSIONS:
                raise InputError(
                    f"`halos: {self.kind}` cannot vary {parameter.name}: use `halos: nbody` for w0 "
                    "and wa, or else halo files, with a column for it in their table of cosmologies"
                )
        if self.box_size > MAX_BUILTIN_BOX:
            raise InputError(f"box_size: a simulated box is at most {MAX_BUILTIN_BOX} Mpc/h")

    def values(self, simulation: int) -> dict[str, float]:
        from scipy.stats import qmc

        names = [*COSMOLOGICAL]
        names += [p.name for p in self.parameters if p.prior.is_free and p.name not in names]
        sequence = qmc.Sobol(len(names), rng=Seeds(self.seed, self.suite).stream("design"))
        (point,) = (sequence.fast_forward(simulation) if simulation else sequence).random(1)
        shares = dict(zip(names, point.tolist(), strict=True))
        return {p.name: p.prior.quantile(shares.get(p.name, 0)) for p in self.parameters}

    def halos(self, simulation: int, values: Mapping[str, float]) -> Halos:
        from simbigflow.halos.simulation import simulate

        rng, calibration = self.stream(simulation), CALIBRATIONS[self.kind]
        return simulate(Cosmology.of(values), rng, self.box_size, self.redshift, calibration)

    def stream(self, simulation: int) -> np.random.Generator:
        """The random numbers that a box starts from."""
        return Seeds(self.seed, self.suite, simulation).stream(f"halos{self.patch}")


@dataclass(frozen=True)
class NBodySource(BuiltinSource):
    """N-body runs with the cosmologies and phases of the `BuiltinSource` of the same settings."""

    version: ClassVar[int] = 1
    varies: ClassVar[tuple[str, ...]] = (*COSMOLOGICAL, "w0", "wa")
    kind: str = "nbody"
    resolution: Resolution = field(default_factory=Resolution)
    min_mass: float = FLOOR

    @property
    def floor(self) -> float:
        """In Msun/h: one for all boxes, which the heaviest particles of the prior can resolve."""
        omega_m = next(p.prior.high for p in self.parameters if p.name == "omega_m")
        least = float(self.resolution.halo_mass(LEAST_PARTICLES, omega_m, self.box_size))
        return max(self.min_mass, least * (1 - 1e-6))

    def require_accuracy(self) -> None:
        """Refuse runs that are coarser than those that were compared with Quijote."""
        own = self.resolution
        if own.mesh < 2 * own.particles or own.steps < LEAST_STEPS:
            raise InputError(
                f"nbody: real data need {LEAST_STEPS} steps, and a mesh of twice the particles"
            )
        if self.floor > HIGHEST_FLOOR:
            raise InputError(
                f"nbody: its halos end at {self.floor:.1e} Msun/h, and real data need "
                f"{HIGHEST_FLOOR:.0e} or less: raise nbody.particles, or lower min_mass"
            )

    def halos(self, simulation: int, values: Mapping[str, float]) -> Halos:
        from simbigflow.halos.nbody import run_nbody

        box = self.box_size, self.redshift, self.resolution
        return run_nbody(Cosmology.of(values), self.stream(simulation), *box).above(self.floor)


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


@dataclass(frozen=True)
class Lightcone:
    """The same boxes at several redshifts. As a `HaloSource` it gives the middle one's halos."""

    epochs: tuple[HaloSource, ...]

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return self.epochs[0].parameters

    @property
    def box_size(self) -> float:
        return self.epochs[0].box_size

    @property
    def redshift(self) -> float:
        return round(fmean(each.redshift for each in self.epochs), 9)

    def values(self, simulation: int) -> dict[str, float]:
        return self.epochs[0].values(simulation)

    def halos(self, simulation: int, values: Mapping[str, float]) -> Halos:
        return self.epochs[len(self.epochs) // 2].halos(simulation, values)


def joined(epochs: Sequence[HaloSource]) -> HaloSource:
    return Lightcone(tuple(epochs)) if len(epochs) > 1 else epochs[0]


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
