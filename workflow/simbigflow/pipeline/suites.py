"""The suites of mocks that a config describes."""

import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from simbigflow.errors import InputError
from simbigflow.halos.calibration import CALIBRATIONS
from simbigflow.parameters import COSMOLOGICAL, parse_priors
from simbigflow.pipeline.config import Config, resolve_path

__all__ = ["Suite", "suites_of"]

MAX_REDSHIFT_GAP = 0.1
MAX_MOCKS = 2_000_000
MAX_BUILTIN_BOX = 2000  # Mpc/h


@dataclass(frozen=True)
class Suite:
    """Simulations, each with `draws` HODs from `priors`.

    `halos` lists where a simulation's file may be, with {sim} for its number. It is empty for
    the built-in simulation. `typed` is the same before the config's folders are filled in.
    """

    name: str
    simulations: list[int]
    draws: int
    priors: dict[str, Any]
    box_size: float
    redshift: float
    halos: list[str]
    typed: list[str]
    cosmologies: str | None
    snapshot: str | None
    typed_snapshot: str | None
    results: str
    min_mass: float
    kind: str
    occupation: str

    def halo_file(self, simulation: int | str) -> str:
        """The first place that has it, gzipped or not, or Rockstar's list; else the first."""
        paths = [_numbered(path, simulation) + end for path in self.halos for end in ("", ".gz")]
        paths += [self.rockstar_list(simulation)] * bool(self.snapshot)
        return next((path for path in paths if Path(path).exists()), paths[0])

    def rockstar_list(self, simulation: int | str) -> str:
        """It takes hours to make, so each pattern of snapshots has a folder that stays."""
        pattern = zlib.crc32(str(self.typed_snapshot).encode())
        return f"{self.results}/rockstar/{self.name}/{pattern:08x}/{simulation}.list"

    def snapshot_for(self, simulation: int | str) -> str | None:
        """The simulation's snapshot, if it has one and no halo file."""
        if not self.snapshot or Path(self.halo_file(simulation)).exists():
            return None
        folder = _numbered(self.snapshot, simulation)
        return folder if Path(folder).exists() else None

    def missing(self, simulation: int | str) -> str:
        advice = f"fetch it, or add {simulation} to the suite's skip"
        return f"{self.halo_file(simulation)}: is missing: {advice}"


def _numbered(pattern: str, simulation: int | str) -> str:
    return re.sub(r"\{sim(?::(\d+d))?\}", lambda m: format(int(simulation), m[1] or ""), pattern)


def suites_of(config: Config) -> dict[str, Suite]:
    """Training, the test suites, and the observation. A real one is simulation 0, draw 0."""
    training = _suite(config, {**config["training"], "name": "training"})
    tests = [
        _suite(config, settings)
        for settings in config["test_suites"]
        if config["abacus_dir"] or "{abacus_dir}" not in str(settings["halos"])
    ]
    mock = config["observation"]["mock"]
    observation = replace(training, name="observation", simulations=[0], draws=1, priors=mock)
    if config["observation"]["catalog"] is not None:
        observation = replace(
            observation, priors={}, halos=[], typed=[], cosmologies=None, snapshot=None
        )
    elif training.halos:
        *kept, held_out = training.simulations
        training = replace(training, simulations=kept)
        priors = mock | {name: training.priors[name] for name in COSMOLOGICAL}
        observation = replace(observation, simulations=[held_out], priors=priors)
    return {suite.name: suite for suite in (training, *tests, observation)}


def _suite(config: Config, settings: dict[str, Any]) -> Suite:
    name, wanted, halos = settings["name"], settings["simulations"], settings["halos"]
    numbers = set(range(wanted)) if isinstance(wanted, int) else _numbers(name, wanted)
    is_builtin = str(halos) in CALIBRATIONS
    typed = [] if is_builtin else [halos] if isinstance(halos, str) else halos
    table, snapshot = settings.get("cosmologies"), settings.get("snapshot")
    suite = Suite(
        name=name,
        simulations=sorted(numbers - _numbers(name, settings.get("skip", []))),
        draws=settings["draws"],
        priors=config["priors"] | settings.get("priors", {}),
        box_size=settings.get("box_size", config["training"]["box_size"]),
        redshift=settings.get("redshift", config["training"]["redshift"]),
        halos=[resolve_path(config, path) for path in typed],
        typed=typed,
        cosmologies=resolve_path(config, table) if table else None,
        snapshot=resolve_path(config, snapshot) if snapshot else None,
        typed_snapshot=snapshot,
        results=config["results"],
        min_mass=settings.get("min_mass", 0),
        kind=halos if is_builtin else "files",
        occupation=settings.get("occupation", "zheng07"),
    )
    priors = parse_priors(suite.priors)
    varies = any(priors[key].low < priors[key].high for key in COSMOLOGICAL)
    if not 0 < len(suite.simulations) * suite.draws <= MAX_MOCKS:
        raise InputError(f"{name}: simulations x draws must be from 1 to {MAX_MOCKS:,}")
    if not typed and (table or snapshot or suite.min_mass):
        raise InputError(f"{name}.halos: cosmologies, snapshot and min_mass need halo files here")
    low, high = config["survey"]["cuts"]["z"]
    if config["survey"]["geometry"] == "box":
        if suite.box_size != config["training"]["box_size"]:
            raise InputError(f"{name}.box_size: with survey.geometry: box, all must be the same")
    elif not low - MAX_REDSHIFT_GAP <= suite.redshift <= high + MAX_REDSHIFT_GAP:
        raise InputError(f"{name}.redshift: {suite.redshift} is far from survey.cuts.z")
    if typed and varies and not table:
        raise InputError(f"{name}.cosmologies: halo files need this table, or a fixed cosmology")
    if len(suite.simulations) > 1 and not all("{sim" in path for path in typed):
        raise InputError(f"{name}.halos: must be `builtin` or have {{sim}} in it, but is {halos}")
    if not typed and suite.box_size > MAX_BUILTIN_BOX:
        raise InputError(f"{name}.box_size: a built-in box is at most {MAX_BUILTIN_BOX} Mpc/h")
    return suite


def _numbers(suite: str, entries: Iterable[int | str]) -> set[int]:
    numbers: set[int] = set()
    for entry in entries:
        ends = [int(end) for end in str(entry).split("-")]
        if ends[0] > ends[-1]:
            raise InputError(f"{suite}: the range of simulations {entry} must rise")
        numbers.update(range(ends[0], ends[-1] + 1))
    return numbers
