"""All that each result depends on, by stage. Results store it, and are remade when it changes."""

from dataclasses import asdict, dataclass
from pathlib import Path

from simbigflow.config.sections import Config
from simbigflow.forward.instrument import Instrument
from simbigflow.forward.suites import Suite, options_of, selection_of
from simbigflow.galaxies import populate
from simbigflow.halos.sources import BuiltinSource, FileSource, NBodySource
from simbigflow.parameters import describe_priors, names_of
from simbigflow.pipeline.once import once
from simbigflow.pipeline.originals import BoxFiles
from simbigflow.pipeline.records import Records, fingerprint
from simbigflow.standard import describe
from simbigflow.statistics import Statistic
from simbigflow.store import Metadata
from simbigflow.survey.observe import SkySurvey
from simbigflow.survey.periodic import BoxSurvey

__all__ = ["VERSIONS", "Provenance"]

# Raise a number when a change in the code alters that stage's results: they are then made again.
# Halo sources, occupations, surveys and statistics have their own. See tests/test_versions.py.
VERSIONS = {
    "geometry": 2, "placement": 1, "window": 2, "observed": 2, "table": 3, "flow": 5,
    "posterior": 3, "challenge": 2, "predictive": 1, "joint": 1,
}  # fmt: skip
_PACKAGE = Path(__file__).parent.parent
_LOSSES = {"collision_arcsec", "collision_rate", "failure_rate", "match_nz"}


@dataclass(frozen=True, eq=False)
class Provenance:
    config: Config
    instrument: Instrument
    suites: dict[str, Suite]
    statistics: dict[str, Statistic]
    records: Records

    @property
    def versions(self) -> str:
        """Of all the code that a job may run."""
        parts = [part for each in self.suites.values() for part in (each.source, each.occupation)]
        numbers = [part.version for part in (*parts, *self.statistics.values(), SkySurvey)]
        return fingerprint([VERSIONS, numbers, populate.VERSION])

    def box_files(self, suite: str, sim: int | str) -> BoxFiles | None:
        """None for a box of the built-in simulation."""
        if not isinstance(source := (own := self.suites[suite]).source, FileSource):
            return None
        snapshots = own.settings.snapshot and self.config.path(own.settings.snapshot)
        return BoxFiles(own, source, int(sim), self.records, snapshots)

    def geometry(self) -> Metadata:
        if self.instrument.is_periodic:
            own: Metadata = {"periodic": True, "version": BoxSurvey.version}
            if self.config.survey.fiducial_distances:
                own["fiducial_omega_m"] = self.config.measurement.fiducial_omega_m
            return {"geometry": own}
        survey = self.config.survey
        return _stage(
            "geometry", cuts=survey.cuts.model_dump(mode="json"),
            builtin=self.instrument.has_builtin_masks,
            files=list(map(self.records.digest, self.instrument.mask_files)),
            **({"weights": survey.random_weights} if survey.randoms else {}),
        )  # fmt: skip

    def placement(self) -> Metadata:
        own = self.config.survey.model_dump(mode="json", include={"placement"})
        return self.geometry() | _stage("placement", **own)

    def window(self) -> Metadata:
        own = self.config.measurement.model_dump(include={"fiducial_omega_m", "randoms"})
        k_max = self.instrument.stored_k_max
        return self.geometry() | _stage("window", **own, seed=self.config.seed, k_max=k_max)

    def halos(self, suite: str, sim: int | str | None = None) -> Metadata:
        """Without `sim`, what all of the suite's boxes share."""
        source, epochs = self.suites[suite].source, self.suites[suite].epochs
        if epochs[0].name != suite:
            each = {epoch.name: self.halos(epoch.name, sim)["halos"] for epoch in epochs}
            return {"halos": {"box_size": source.box_size, "redshift": source.redshift, **each}}
        own: Metadata = {
            "box_size": source.box_size, "redshift": source.redshift, "version": source.version,
        }  # fmt: skip
        if isinstance(source, BuiltinSource):
            priors = describe_priors({p.name: p.prior for p in source.parameters})
            own |= {"kind": source.kind, "seed": source.seed, "suite": source.suite}
            own |= {"priors": priors} | ({"patch": source.patch} if source.patch else {})
            if isinstance(source, NBodySource):  # either device gives the same box
                own |= asdict(source.resolution) | {"device": None, "min_mass": source.min_mass}
        else:
            own |= {"min_mass": source.min_mass, "columns": source.columns}
            if sim is not None and (box := self.box_files(suite, sim)):
                own |= {"source": box.digest(), "cosmology": source.values(box.sim)}
        return {"halos": own}

    def catalogs(self, suite: str, sim: int | str | None = None) -> Metadata:
        shared = self._catalogs(suite)
        return shared | self.halos(suite, sim) if suite in self.suites else shared

    @once
    def _catalogs(self, suite: str) -> Metadata:
        survey, real = self.config.survey, self.instrument.catalog_file
        catalog = real and {
            "file": self.records.digest(real),
            "weights": self.config.observation.weights,
        }
        if suite not in self.suites:
            losses = survey.model_dump(include=_LOSSES)
            return self.geometry() | _stage("observed", catalog=catalog, **losses)
        own = self.suites[suite]
        priors = {
            name: own.parameters()[name].prior for name in names_of(own.parameters(), "galaxies")
        }
        name = own.settings.occupation
        catalogs = {
            "seed": self.config.mock_seed, "suite": suite, "priors": describe_priors(priors),
            "occupation": {"name": name, **options_of(self.config, name)},
            "version": [own.occupation.version, populate.VERSION, SkySurvey.version],
            **survey.model_dump(include={"random_views", *_LOSSES}),
            "failure_weights": self.instrument.failure_weights,
            "catalog": catalog if self.instrument.needs_catalog else None,
        }  # fmt: skip
        return self.placement() | {"catalogs": catalogs}

    @once
    def estimator(self, *statistics: str) -> Metadata:
        return self.window() | {
            name: {
                "options": options_of(self.config, name),
                "version": self.statistics[name].version,
            }
            for name in statistics
        }

    def measurement(self, statistic: str, suite: str, sim: int | str) -> Metadata:
        return self.catalogs(suite, sim) | self.estimator(statistic)

    @once
    def table(self, statistics: str, suite: str) -> Metadata:
        names, own = statistics.split("+"), self.suites.get(suite)
        table: Metadata = {"min_galaxies": self.config.measurement.min_galaxies}
        if own:
            boxes = {sim: self.halos(suite, sim) for sim in own.simulations}
            table |= describe(own.parameters(self.statistics[name] for name in names))
            table |= {"boxes": fingerprint(boxes), "simulations": len(boxes), "draws": own.draws}
        if suite == "observation":
            table["label"] = self.label
        elif own and isinstance(own.source, FileSource):  # its mass floors are judged by this
            table["reference"] = describe_priors(self.config.observation.mock)
        return self.catalogs(suite) | self.estimator(*names) | _stage("table", **table)

    @property
    def label(self) -> str:
        real = self.instrument.catalog_file
        return self.config.observation.label or (Path(real).name if real else "mock observation")

    @property
    def inference_seed(self) -> int:
        return self.config.seed if (own := self.config.inference.seed) is None else own

    def flow(self, analysis: str) -> Metadata:
        own, chosen = self.config.inference, self.config.analysis(analysis)
        settings = own.model_dump(include={"recipe", "max_epochs", "held_out", "search"})
        settings |= {"seed": self.inference_seed, **asdict(selection_of(self.config, chosen))}
        if self.config.correction:
            settings["correction"] = fingerprint(self.table(chosen.table, "correction"))
        return self.table(chosen.table, "training") | _stage("flow", **settings)

    def draws(self, analysis: str) -> Metadata:
        """Of the posterior, whether they are stored or blinded."""
        chosen = self.config.analysis(analysis)
        return self.flow(analysis) | _stage(
            "posterior", samples=self.config.inference.samples,
            observation=fingerprint(self.table(chosen.table, "observation")),
            priors=chosen.model_dump(mode="json")["priors"],
        )  # fmt: skip

    def posterior(self, analysis: str) -> Metadata:
        return self.draws(analysis) | {"blind": self.config.observation.blind}

    def challenge(self, analysis: str, suites: tuple[str, ...] = ()) -> Metadata:
        table = self.config.analysis(analysis).table
        tables = [(name, fingerprint(self.table(table, name))) for name in suites]
        own = _stage("challenge", samples=self.config.validation.samples, suites=tables)
        return self.flow(analysis) | own

    def predictive(self, analysis: str) -> Metadata:
        own = self.config.validation.predictive.model_dump()
        return self.draws(analysis) | _stage("predictive", **own)

    def summary(self, analysis: str, suites: tuple[str, ...]) -> Metadata:
        """Summaries and reports take seconds, so any change in their code makes them again."""
        code = [
            *_PACKAGE.glob("report/*.*"),
            *_PACKAGE.glob("validation/*.py"),
            _PACKAGE / "derived.py",
            _PACKAGE / "halos/validated.py",
        ]
        own = {"report": {"version": fingerprint(sorted(file.read_text("utf-8") for file in code))}}
        return self.posterior(analysis) | self.challenge(analysis, suites) | own


def _stage(name: str, /, **settings: object) -> Metadata:
    return {name: settings | {"version": VERSIONS[name]}}
