"""The suites of mocks that a config describes, and the parts that they are made of."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from statistics import fmean

from simbigflow.config.sections import Analysis, Config, NBody, SuiteSettings
from simbigflow.cosmology import COSMOLOGICAL, LCDM
from simbigflow.errors import InputError
from simbigflow.forward.epochs import running
from simbigflow.galaxies.occupation import OCCUPATIONS, Occupation, load_occupation
from simbigflow.galaxies.populate import IN_THE_HALO
from simbigflow.halos.calibration import CALIBRATIONS, FLOOR
from simbigflow.halos.resolution import Resolution
from simbigflow.halos.sources import SIMULATED, BuiltinSource, FileSource, HaloSource, NBodySource
from simbigflow.halos.validated import largest_k
from simbigflow.parameters import Parameter, Parameters, Prior, with_priors
from simbigflow.standard import STANDARD, declare
from simbigflow.statistics import Statistic, load_statistic
from simbigflow.survey.pair_loss import pair_loss_k_max
from simbigflow.table import Selection

__all__ = [
    "Suite",
    "highest_k",
    "k_limit",
    "k_limits",
    "k_max_of",
    "model_parameters",
    "options_of",
    "selection_of",
    "statistics_of",
    "suites_of",
    "wanted_k_max",
]

MAX_REDSHIFT_GAP = 0.1
MAX_MOCKS = 2_000_000


@dataclass(frozen=True)
class Suite:
    """Boxes of `source`, each with `draws` sets of galaxies. `settings` are as they were typed."""

    name: str
    simulations: tuple[int, ...]
    draws: int
    source: BuiltinSource | FileSource
    occupation: Occupation
    priors: Mapping[str, Prior]
    settings: SuiteSettings

    @property
    def owner(self) -> str:
        """The suite that this is, or is an epoch of."""
        return self.name.partition("-z")[0]

    def parameters(self, statistics: Iterable[Statistic] = ()) -> Parameters:
        return model_parameters(self.source, self.occupation, statistics, self.priors)

    @cached_property
    def epochs(self) -> tuple["Suite", ...]:
        """Itself or, for a lightcone, a suite for each redshift. `source` is then at their mean."""
        redshifts = self.settings.redshift or ()
        if len(redshifts) < 2 and not self.settings.epochs:
            return (self,)
        labels = self.settings.epochs or [""] * len(redshifts)
        return tuple(self._at(*each) for each in zip(redshifts, labels, strict=True))

    def _at(self, z: float, label: str) -> "Suite":
        def filled(pattern: str) -> str:
            pattern = pattern.replace("{epoch}", label)
            return re.sub(r"\{z(?::(\.\df))?\}", lambda m: format(z, m[1] or "g"), pattern)

        own, source = self.settings, replace(self.source, redshift=z)
        if isinstance(source, FileSource):
            source = replace(source, patterns=tuple(map(filled, source.patterns)))
        changes = {
            "redshift": (z,), "epochs": (), "halos": tuple(map(filled, own.halos)),
            "snapshot": own.snapshot and filled(own.snapshot),
        }  # fmt: skip
        name = f"{self.name}-z{z:g}"
        return replace(self, name=name, source=source, settings=own.model_copy(update=changes))


def model_parameters(
    source: HaloSource,
    occupation: Occupation,
    statistics: Iterable[Statistic],
    priors: Mapping[str, Prior],
) -> Parameters:
    """Those that the parts declare, in the order of the chain. A source has its own priors."""
    own = {parameter.name: parameter.prior for parameter in source.parameters}
    nuisance = dict.fromkeys(p for statistic in statistics for p in statistic.parameters)
    declared = [*source.parameters, *occupation.parameters, *IN_THE_HALO, *nuisance]
    return with_priors(declared, {**priors, **own})


def k_limits(config: Config, statistics: Iterable[str]) -> dict[str, float]:
    """For each, in h/Mpc: real data are held to where the mocks are good enough."""
    best = config.correction or config.training
    is_held = config.observation.catalog and best.halos[0] in CALIBRATIONS
    for_pairs = pair_loss_k_max(config.cuts) if config.survey.measures_pairs else inf
    return {name: min(largest_k(name) if is_held else inf, for_pairs) for name in statistics}


def k_limit(config: Config, analysis: Analysis | None = None) -> float:
    """That of the statistic that may reach furthest, in one analysis or in all."""
    names = analysis.statistics if analysis else config.statistic_names
    return max(k_limits(config, names).values())


def selection_of(config: Config, analysis: Analysis) -> Selection:
    return analysis.selection(k_limits(config, analysis.statistics))


def k_max_of(config: Config, analysis: Analysis) -> list[float]:
    """It has a posterior for each."""
    return sorted({min(k, k_limit(config, analysis)) for k in wanted_k_max(config, analysis)})


def wanted_k_max(config: Config, analysis: Analysis) -> list[float]:
    return [analysis.k_max] if isinstance(analysis.k_max, float) else sorted(config.k_max)


def highest_k(config: Config) -> float:
    """That any analysis asks for, whatever `k_limit` allows."""
    return max(max(wanted_k_max(config, analysis)) for analysis in config.analyses)


def options_of(config: Config, name: str | None) -> dict[str, object]:
    """Those of a statistic or an occupation, without its file."""
    section = dict(config.statistics).get(name or "") or config.occupations.get(name or "")
    return section.model_dump(mode="json", exclude={"file"}) if section else {}


def statistics_of(config: Config) -> dict[str, Statistic]:
    """Those that the analyses use."""
    files = {
        name: config.path(own.file) for name, own in (config.statistics.model_extra or {}).items()
    }
    return {
        name: load_statistic(name, files.get(name), **options_of(config, name))
        for name in config.statistic_names
    }


def suites_of(config: Config) -> dict[str, Suite]:
    """Training, any correction, the test suites and, unless it is real, the observation."""
    if config.samples:
        raise InputError(
            f"the config has several samples: choose one of {', '.join(config.samples)}"
        )
    occupations = OCCUPATIONS | {
        name: load_occupation(config.path(own.file), **options_of(config, name))
        for name, own in config.occupations.items()
    }
    parts: list[Occupation | Statistic] = [*occupations.values(), *statistics_of(config).values()]
    parts += [
        running(occupations[_filled_in(config, each).occupation or ""], each.running or ())
        for each in config.suites.values()
    ]
    declared = {p.name: p for part in parts for p in part.parameters}
    suites = {}
    for settings in config.suites.values():
        is_optional = settings in config.test_suites and "{abacus_dir}" in str(settings.halos)
        if config.abacus_dir or not is_optional:
            try:
                suites[settings.name] = _suite(config, settings, occupations, declared)
            except InputError as error:
                raise InputError(f"{settings.name}: {error}") from None
    best = suites.get("correction", suites["training"])
    ours, theirs = suites["training"].parameters(), best.parameters()
    if differ := [name for name in ours | theirs if ours.get(name) != theirs.get(name)]:
        raise InputError(f"correction: needs training's parameters, but differs in {differ[0]}")
    if config.observation.catalog is None:
        suites |= _with_observation(config, best, declared)
    return suites


def _filled_in(config: Config, given: SuiteSettings) -> SuiteSettings:
    """With training's settings where it has none."""
    training = config.training
    usual = {
        "box_size": training.box_size,
        "redshift": training.redshift,
        "occupation": training.occupation or "zheng07",
        "running": (training.running or ()) * (len(given.redshift or training.redshift or ()) > 1),
    }
    return given.model_copy(update={k: v for k, v in usual.items() if getattr(given, k) is None})


def _check_redshifts(config: Config, settings: SuiteSettings, redshifts: tuple[float, ...]) -> None:
    low, high = config.survey.cuts.z
    for z in redshifts if config.survey.geometry == "sky" else ():
        if not low - MAX_REDSHIFT_GAP <= z <= high + MAX_REDSHIFT_GAP:
            raise InputError(f"redshift: {z} is far from survey.cuts.z")
    if settings.epochs and len(settings.epochs) != len(redshifts):
        raise InputError("epochs: needs one label for each redshift")
    if len(redshifts) == 1:
        if settings.running:
            raise InputError("running: needs a list of redshifts")
    elif config.survey.geometry == "box" or len(set(redshifts)) < len(redshifts):
        raise InputError("redshift: a lightcone needs different ones, and survey.geometry: sky")
    elif settings.halos[0] not in SIMULATED:
        for path in filter(None, (*settings.halos, settings.snapshot)):
            if "{z" not in path and not (settings.epochs and "{epoch}" in path):
                raise InputError(f"{path}: for a lightcone it needs {{z}}, or {{epoch}} and epochs")


def _suite(
    config: Config,
    given: SuiteSettings,
    occupations: Mapping[str, Occupation],
    declared: Parameters,
) -> Suite:
    settings = _filled_in(config, given)
    if not isinstance(settings.box_size, float):
        raise InputError("box_size: only training's can be `auto`")
    assert settings.redshift and settings.occupation
    simulations = tuple(sorted(set(settings.simulations) - set(settings.skip)))
    if not 0 < len(simulations) * settings.draws <= MAX_MOCKS:
        raise InputError(f"simulations x draws must be from 1 to {MAX_MOCKS:,}")
    if config.survey.geometry == "box" and settings.box_size != config.training.box_size:
        raise InputError("box_size: with survey.geometry: box, all must be the same")
    _check_redshifts(config, settings, settings.redshift)

    occupation = running(occupations[settings.occupation], settings.running or ())
    box = settings.box_size, round(fmean(settings.redshift), 9)
    priors = config.priors | settings.priors
    of_boxes = _box_parameters(config, settings, declared)
    source: BuiltinSource | FileSource
    if settings.halos[0] in SIMULATED:
        if occupation.extra_columns:
            raise InputError(f"built-in halos have no column {occupation.extra_columns[0]}")
        source = _simulated(config, settings, of_boxes, *box)
    else:
        if len(simulations) > 1 and not all("{sim" in path for path in settings.halos):
            raise InputError(
                f"halos: must be `builtin`, `nbody` or have {{sim}}, but is {settings.halos[0]}"
            )
        patterns = tuple(map(config.path, settings.halos))
        table = settings.cosmologies and config.path(settings.cosmologies)
        source = FileSource(
            patterns, table, of_boxes, *box, settings.min_mass, occupation.extra_columns
        )
    suite = Suite(settings.name, simulations, settings.draws, source, occupation, priors, settings)
    _check_priors(suite, declared)
    return suite


def _simulated(
    config: Config,
    settings: SuiteSettings,
    parameters: tuple[Parameter, ...],
    box_size: float,
    redshift: float,
) -> BuiltinSource:
    kind = settings.halos[0]
    if settings.cosmologies or settings.snapshot or (settings.min_mass and kind != "nbody"):
        raise InputError("cosmologies, snapshot and min_mass need halo files here")
    common = (
        parameters,
        config.seed,
        settings.paired_with or settings.name,
        box_size,
        redshift,
        kind,
    )
    patch = config.sample or ""  # so that samples share no cosmic variance
    if kind != "nbody":
        return BuiltinSource(*common, patch)
    own = settings.nbody or NBody()
    resolution = Resolution.of_box(box_size, **own.model_dump(exclude_none=True))
    source = NBodySource(*common, patch, resolution, settings.min_mass or FLOOR)
    if config.observation.catalog:
        source.require_accuracy()
    return source


def _box_parameters(
    config: Config, settings: SuiteSettings, declared: Parameters
) -> tuple[Parameter, ...]:
    """LCDM's, and each prior that no other part declares: an extension or a label of the boxes."""
    priors = config.priors | settings.priors
    further = [
        declare(name, priors[name]) for name in priors if name not in (*COSMOLOGICAL, *declared)
    ]
    further = [parameter for parameter in further if parameter.role == "cosmology"]
    for name in {parameter.name for parameter in further} - set(STANDARD):
        has_table = config.training.cosmologies or settings.cosmologies
        if not has_table or name.lower() in map(str.lower, (*STANDARD, *declared)):
            raise InputError(
                f"priors: {name} is not one of {', '.join({**STANDARD, **declared})}, nor can it "
                "be a column of a table of cosmologies"
            )
    is_fixed = settings.name not in ("training", "correction") and not settings.cosmologies
    if is_fixed:
        # What this suite cannot vary is as in LCDM or, for a label, unknown.
        inherited = {parameter.name for parameter in further} - set(settings.priors)
        priors = {name: prior for name, prior in priors.items() if name not in inherited}
        further = [p for p in further if p.name in STANDARD or p.name not in inherited]
    return tuple(with_priors([*LCDM, *further], priors).values())


def _check_priors(suite: Suite, declared: Parameters) -> None:
    parameters = suite.parameters()
    for name in suite.priors.keys() & {**STANDARD, **declared}.keys():
        (parameters.get(name) or declared.get(name) or STANDARD[name]).check(suite.priors[name])
    if parameters["omega_b"].prior.high >= parameters["omega_m"].prior.low:
        raise InputError("priors: every omega_b must be below every omega_m")


def _with_observation(config: Config, training: Suite, declared: Parameters) -> dict[str, Suite]:
    """What the mock does not fix is at its prior's middle. A box of files leaves its suite."""
    known = {**STANDARD, **declared, **training.parameters()}
    if unknown := set(config.observation.mock) - set(known):
        raise InputError(f"observation.mock: {unknown.pop()} is not one of {', '.join(known)}")
    priors = {
        name: Prior.of(training.priors.get(name, parameter.prior).quantile(0.5))
        for name, parameter in known.items()
    } | config.observation.mock
    observation = replace(training, name="observation", simulations=(0,), draws=1, priors=priors)
    try:
        if isinstance(source := training.source, BuiltinSource):
            names = {parameter.name for parameter in source.parameters} | set(
                config.observation.mock
            )
            of_box = with_priors(
                [p for p in known.values() if p.name in names and p.role == "cosmology"], priors
            )
            if isinstance(source, NBodySource):  # its floor follows from the whole prior
                source = replace(source, min_mass=source.floor)
            source = replace(source, parameters=tuple(of_box.values()), suite="observation")
            observation = replace(observation, source=source)
        else:
            observation = replace(observation, simulations=training.simulations[-1:])
            training = replace(training, simulations=training.simulations[:-1])
        _check_priors(observation, declared)
    except InputError as error:
        raise InputError(f"observation.mock: {error}") from None
    return {training.name: training, "observation": observation}
