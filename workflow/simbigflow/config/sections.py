"""The type and range of every setting. config/config.yaml gives their meanings and defaults."""

from collections.abc import Mapping
from math import inf
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    model_validator,
)

from simbigflow.config.contradictions import contradictions
from simbigflow.config.values import (
    Device,
    Latitude,
    Longitude,
    Name,
    Names,
    Number,
    Priors,
    Redshift,
    Redshifts,
    Simulations,
    Text,
    Texts,
    Url,
    Vector,
    Wavenumber,
    Whole,
    listed,
)
from simbigflow.errors import InputError
from simbigflow.halos.resolution import MAX_PARTICLES, Resolution
from simbigflow.later_priors import LaterPrior
from simbigflow.seeds import Seeds
from simbigflow.survey.sky import Cuts
from simbigflow.table import Selection

__all__ = ["Analysis", "Config", "Inference", "SuiteSettings"]

DIRECTORIES = ("quijote_dir", "boss_dir", "abacus_dir", "desi_dir")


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

    particles: Whole | None = Field(default=None, ge=16, le=MAX_PARTICLES, multiple_of=2)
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
        BeforeValidator(listed, json_schema_input_type=str | list[str]),
    ] = ("power",)
    k_min: Number = Field(default=0.0, ge=0, le=2)
    k_max: Wavenumber | dict[Name, Wavenumber] | None = None
    drop: Names = ()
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

    @property
    def mock_medians(self) -> dict[str, float]:
        return {name: prior.quantile(0.5) for name, prior in self.mock.items()}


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

    @property
    def measures_pairs(self) -> bool:
        """Whether the mocks' loss of close pairs is fitted to the real catalog."""
        return "measured" in (self.collision_arcsec, self.collision_rate)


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
        BeforeValidator(listed, json_schema_input_type=float | list[float]),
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
        if faults := [] if self.samples else list(contradictions(self)):
            raise ValueError("\n  ".join(faults))
        _ = self.cuts
        return self
