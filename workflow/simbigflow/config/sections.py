"""The type and range of every setting. config/config.yaml gives their meanings and defaults."""

import re
from collections.abc import Iterator, Mapping
from math import inf
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    Strict,
    model_validator,
)

from simbigflow.errors import InputError
from simbigflow.galaxies.occupation import OCCUPATIONS
from simbigflow.halos.resolution import Resolution
from simbigflow.later_priors import LaterPrior
from simbigflow.parameters import Prior, describe_priors
from simbigflow.seeds import Seeds
from simbigflow.statistics import BUILTIN
from simbigflow.survey.sky import Cuts
from simbigflow.table import Selection

__all__ = ["Analysis", "Config", "Inference", "SuiteSettings"]

DIRECTORIES = ("quijote_dir", "boss_dir", "abacus_dir", "desi_dir")
_SUITES = ("training", "correction", "observation", "held_out")
# Statistics have a folder each in the results, beside these.
_FOLDERS = {
    "benchmarks", "catalogs", "converted", "halos", "inference", "logs", "nbodykit", "records",
    "report", "rockstar", "settings", "survey", "tables",
}  # fmt: skip
# Stored results list their settings under these names, and under the statistics'.
_STAGES = {
    "geometry", "placement", "window", "table", "flow", "posterior", "challenge", "predictive",
}  # fmt: skip


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _prior(value: Any) -> Prior:
    is_list = isinstance(value, list | tuple)
    if (is_list and len(value) not in (2, 3)) or {*map(type, _listed(value))} - {int, float}:
        raise ValueError("must be a number, [low, high] or [low, high, sigma]")
    return Prior.of(value)


def _numbers(entries: Any) -> tuple[int, ...]:
    """From a list of numbers and ranges such as 0-99, or from how many there are."""
    if type(entries) is int and 0 < entries <= 1_000_000:
        return tuple(range(entries))
    if not isinstance(entries, list | tuple):
        raise ValueError("must be a count from 1 to 1,000,000, or a list of numbers and ranges")
    numbers: set[int] = set()
    for entry in entries:
        if not re.fullmatch(r"\d{1,6}( *- *\d{1,6})?", str(entry)):
            raise ValueError(f"{entry} is neither a number under 1,000,000 nor a range like 0-99")
        ends = [int(end) for end in str(entry).split("-")]
        if ends[0] > ends[-1]:
            raise ValueError(f"the range {entry} must rise")
        numbers.update(range(ends[0], ends[-1] + 1))
    return tuple(sorted(numbers))


def _ranges(numbers: tuple[int, ...]) -> list[str]:
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1) if numbers else []
    return [f"{run[0]}-{run[-1]}" for run in runs]


Number = Annotated[float, Strict()]
Whole = Annotated[int, Strict()]
Text = Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)]
Name = Annotated[str, Field(pattern=r"^[A-Za-z]\w*$")]
Url = Annotated[str, Field(pattern="^https?://")]
Wavenumber = Annotated[Number, Field(ge=0.02, le=2)]
Device = Annotated[str, Field(pattern=r"^(cpu|cuda(:\d+)?)$")]
Redshift = Annotated[Number, Field(ge=0, le=5)]
Redshifts = Annotated[
    tuple[Redshift, ...],
    Field(min_length=1, max_length=20),
    BeforeValidator(_listed, json_schema_input_type=float | list[float]),
]
Texts = Annotated[
    tuple[Text, ...], BeforeValidator(_listed, json_schema_input_type=str | list[str])
]
Vector = tuple[Number, Number, Number]
Priors = dict[
    Name,
    Annotated[
        Prior,
        PlainValidator(_prior, json_schema_input_type=float | list[float]),
        PlainSerializer(lambda prior: describe_priors({"": prior})[""]),
    ],
]
Simulations = Annotated[
    tuple[int, ...],
    PlainValidator(_numbers, json_schema_input_type=int | list[int | str]),
    PlainSerializer(_ranges),
]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class OwnFile(Section):
    """A user's statistic or HOD. Its other keys are options for the file's function."""

    model_config = ConfigDict(extra="allow")
    file: Text


class Mark(Section):
    radius: Number = Field(ge=1, le=50)
    p: Number = Field(ge=-10, le=10)
    delta_s: Number = Field(gt=0)


class Marked(Section):
    marks: tuple[Mark, ...] = Field(min_length=1)


class Skew(Section):
    smoothing: Number = Field(ge=8, le=100)


class Statistics(Section):
    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[Name, OwnFile] = Field(init=False)
    marked: Marked
    skew: Skew


class NBody(Section):
    """Unless told, there is about one particle per (Mpc/h)^3, and a mesh twice as fine."""

    particles: Whole | None = Field(default=None, ge=16, le=1600, multiple_of=2)
    mesh: Whole | None = Field(default=None, ge=16, le=4096, multiple_of=2)
    steps: Whole = Field(default=Resolution.steps, ge=1, le=1000)
    device: Device = "cpu"


class SuiteSettings(Section):
    """Where another suite gives no box size, redshift, HOD or running, it has training's."""

    name: Name = "training"
    halos: Texts = Field(min_length=1)
    snapshot: Text | None = None
    cosmologies: Text | None = None
    simulations: Simulations
    skip: Simulations = ()
    draws: Whole = Field(ge=1, le=1000)
    box_size: Annotated[Number, Field(ge=100, le=10_000)] | Literal["auto"] | None = None
    redshift: Redshifts | None = None
    epochs: tuple[Text, ...] = ()
    running: tuple[Name, ...] | None = None
    min_mass: Number = Field(0.0, ge=0, le=1e15)
    occupation: Name | None = None
    priors: Priors = {}
    nbody: NBody | None = None
    paired_with: Name | None = None


class Analysis(Section):
    """One choice of data and of later priors. `k_max` may differ by statistic."""

    name: Annotated[Text, Field(pattern=r"^\w[\w+-]*$")]
    statistics: Annotated[
        tuple[Name, ...],
        Field(min_length=1),
        BeforeValidator(_listed, json_schema_input_type=str | list[str]),
    ] = ("power",)
    k_min: Number = Field(default=0.0, ge=0, le=2)
    k_max: Wavenumber | dict[Name, Wavenumber] | None = None
    drop: Annotated[
        tuple[Name, ...], BeforeValidator(_listed, json_schema_input_type=str | list[str])
    ] = ()
    priors: dict[
        Name,
        Annotated[
            LaterPrior,
            PlainValidator(LaterPrior.of, json_schema_input_type=list[float] | dict[str, float]),
            PlainSerializer(LaterPrior.describe),
        ],
    ] = {}

    @classmethod
    def named(cls, name: str) -> "Analysis":
        """The plain analysis of statistics joined by +."""
        return cls(name=name, statistics=tuple(name.split("+")))

    @property
    def table(self) -> str:
        return "+".join(self.statistics)

    @property
    def is_plain(self) -> bool:
        return self.name == self.table and not (self.k_min or self.drop or self.priors)

    def selection(self, k_limits: Mapping[str, float]) -> Selection:
        """No statistic reaches past its entry in `k_limits`."""
        own = self.k_max if isinstance(self.k_max, dict) else {}
        held = {name: min(own.get(name, k), k) for name, k in k_limits.items() if k < inf}
        return Selection(self.k_min, tuple(sorted(self.drop)), own | held)


def _analysis(entry: Any) -> Any:
    return {"name": entry, "statistics": entry.split("+")} if isinstance(entry, str) else entry


class Observation(Section):
    catalog: Text | None
    weights: tuple[Text, ...]
    label: Text | None
    blind: bool
    mock: Priors


Longitude = Annotated[Number, Field(ge=-360, le=360)]
Latitude = Annotated[Number, Field(ge=-90, le=90)]


class CutSettings(Section):
    ra: tuple[Longitude, Longitude]
    dec: tuple[Latitude, Latitude]
    z: tuple[Redshift, Redshift]


class OwnPlacement(Section):
    rotation: tuple[Vector, Vector, Vector]
    translation: Vector


class SurveySettings(Section):
    geometry: Literal["sky", "box"]
    cuts: CutSettings
    footprint: Text
    vetoes: tuple[Text, ...]
    randoms: Texts
    random_weights: Texts
    fiducial_distances: bool
    placement: Literal["auto", "simbig"] | OwnPlacement
    random_views: bool
    collision_arcsec: Annotated[Number, Field(ge=0, le=600)] | Literal["measured"]
    collision_rate: Annotated[Number, Field(ge=0, le=1)] | Literal["measured"]
    failure_rate: Number = Field(ge=0, le=0.5)
    failure_weights: bool | Literal["auto"]
    match_nz: bool


class MeasurementSettings(Section):
    fiducial_omega_m: Number = Field(gt=0, le=1)
    randoms: Whole = Field(ge=10_000, le=500_000_000)
    stored_k_max: Wavenumber
    min_galaxies: Whole = Field(ge=2)


class Search(Section):
    jobs: Whole = Field(ge=0, le=1000)
    trials: Whole = Field(ge=1, le=1000)


class Inference(Section):
    recipe: Literal["default", "paper"]
    seed: Whole | None = Field(ge=0)
    max_epochs: Whole | None = Field(ge=1)
    device: Device
    samples: Whole = Field(ge=100, le=10_000_000)
    held_out: Number = Field(gt=0, le=0.5)
    search: Search


class Predictive(Section):
    simulations: Whole = Field(ge=1, le=1000)
    draws: Whole = Field(ge=1, le=100)


class Validation(Section):
    samples: Whole = Field(ge=100, le=100_000)
    predictive: Predictive


class Downloads(Section):
    catalog: Url | None
    footprint: Url | None
    vetoes: Url | None
    cosmologies: Url | None


class Keep(Section):
    halos: bool
    catalogs: bool


class Config(Section):
    """The settings of config.yaml, which explains them. Keys that are not here are errors."""

    results: Annotated[Text, AfterValidator(lambda path: str(Path(path).expanduser()))]
    replace_hours: Number = Field(ge=0)
    seed: Whole = Field(ge=0)
    k_max: Annotated[
        tuple[Wavenumber, ...],
        Field(min_length=1),
        BeforeValidator(_listed, json_schema_input_type=float | list[float]),
    ]
    analyses: tuple[
        Annotated[Analysis, BeforeValidator(_analysis, json_schema_input_type=str | Analysis)], ...
    ] = Field(min_length=1)
    statistics: Statistics
    occupations: dict[Name, OwnFile]
    quijote_dir: Text | None
    boss_dir: Text | None
    abacus_dir: Text | None
    desi_dir: Text | None
    priors: Priors
    training: SuiteSettings
    correction: SuiteSettings | None
    test_suites: tuple[SuiteSettings, ...]
    observation: Observation
    survey: SurveySettings
    samples: dict[Name, dict[str, Any]] = Field(max_length=6)
    shared_hod: bool
    sample: Name | None = None  # the one of several that this config is for
    measurement: MeasurementSettings
    inference: Inference
    validation: Validation
    downloads: Downloads
    keep: Keep

    def path(self, typed: str) -> str:
        """`typed` with the config's folders and ~ filled in."""
        for key in DIRECTORIES:
            if f"{{{key}}}" in typed:
                if getattr(self, key) is None:
                    raise InputError(f"{typed} needs {key}: add --config {key}=FOLDER")
                typed = typed.replace(f"{{{key}}}", getattr(self, key))
        return str(Path(typed).expanduser())

    @property
    def cuts(self) -> Cuts:
        return Cuts(**dict(self.survey.cuts))

    @property
    def rule_prefix(self) -> str:
        return f"{self.sample}__" if self.sample else ""

    @property
    def mock_seed(self) -> int:
        """Samples with HODs of their own draw them apart."""
        if self.sample is None or self.shared_hod:
            return self.seed
        return int(Seeds(self.seed).stream(f"sample {self.sample}").integers(2**31))

    @property
    def suites(self) -> dict[str, SuiteSettings]:
        """Training, any correction and the test suites."""
        as_training = {"name": "correction", "priors": self.training.priors}
        better = [self.correction.model_copy(update=as_training)] if self.correction else []
        return {each.name: each for each in (self.training, *better, *self.test_suites)}

    @property
    def statistic_names(self) -> list[str]:
        return list(dict.fromkeys(name for each in self.analyses for name in each.statistics))

    def analysis(self, name: str) -> Analysis:
        return {each.name: each for each in self.analyses}.get(name) or Analysis.named(name)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if len(self.samples) == 1:
            raise ValueError("samples: needs two or more; one sample needs no entry here")
        # Each sample is checked once its own settings are laid over these.
        if faults := [] if self.samples else list(self._contradictions()):
            raise ValueError("\n  ".join(faults))
        _ = self.cuts
        return self

    def _contradictions(self) -> Iterator[str]:
        if len({each.name for each in self.analyses}) < len(set(map(repr, self.analyses))):
            yield "analyses: two have the same name"
        known = {*BUILTIN, *(self.statistics.model_extra or {})}
        for each in self.analyses:
            if each.name != each.table and {*each.name.split("+")} <= known:
                yield f"analyses: {each.name} is named after statistics, so list those in it"
        names = [suite.name for suite in self.test_suites]
        if len({*names, *_SUITES}) < len(names) + len(_SUITES):
            yield f"test_suites: each needs a name of its own, and none of {', '.join(_SUITES)}"
        if self.correction and self.correction.priors:
            yield "correction.priors: it must have training's, so leave these out"
        if self.training.name != "training" or None in (
            self.training.box_size,
            self.training.redshift,
        ):
            yield "training: needs box_size and redshift, and takes no name"
        for suite in self.suites.values():
            if suite.nbody and suite.halos != ("nbody",):
                yield f"{suite.name}.nbody: needs `halos: nbody`"
            if suite.paired_with and not {suite.name, suite.paired_with} <= {*names}:
                yield f"{suite.name}.paired_with: only two test suites can be paired"
            if suite.occupation not in (None, *OCCUPATIONS, *self.occupations):
                yield f"{suite.name}.occupation: is neither built in nor under occupations"
        own = set(self.statistics.model_extra or {})
        for name in own & {*BUILTIN, *_FOLDERS, *_STAGES} | set(self.occupations) & set(
            OCCUPATIONS
        ):
            yield f"statistics or occupations: the name {name} is taken"
        for name in set(self.statistic_names) - own - set(BUILTIN):
            yield f"analyses: {name} is neither one of {', '.join(BUILTIN)} nor under statistics"
        survey, real = self.survey, self.observation.catalog is not None
        if survey.randoms and (survey.footprint != "builtin" or survey.vetoes):
            yield "survey.randoms: they stand in for footprint and vetoes, so leave those out"
        if survey.randoms and survey.geometry == "box":
            yield "survey.randoms: need `geometry: sky`"
        if "measured" in (survey.collision_arcsec, survey.collision_rate) and not real:
            yield "survey: close pairs can only be `measured` on an observation.catalog"
        if (
            survey.fiducial_distances
            and survey.geometry == "box"
            and "marked" in self.statistic_names
        ):
            yield "survey.fiducial_distances: marks cannot be found in a stretched box"
        if real and survey.footprint == "builtin" and not survey.randoms:
            yield "survey.footprint: a real catalog needs its own masks, or survey.randoms"
        if real and survey.geometry == "box":
            yield "survey.geometry: a real catalog needs `sky`"
        if survey.match_nz and not real:
            yield "survey.match_nz: needs observation.catalog"
        if len(set(self.observation.weights)) < len(self.observation.weights):
            yield "observation.weights: names a column twice"
        if isinstance(survey.placement, OwnPlacement):
            rotation: np.ndarray = np.array(survey.placement.rotation)
            if not np.allclose(rotation @ rotation.T, np.eye(3), atol=1e-4):
                yield "survey.placement.rotation: its rows must be perpendicular unit vectors"
        if re.search(r"[{}]", self.results):
            yield "results: Snakemake cannot use a folder with braces in its name"
