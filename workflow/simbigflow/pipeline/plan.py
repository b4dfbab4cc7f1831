"""A config as jobs. Called without arguments, each method gives its rule's patterns."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from inspect import signature
from pathlib import Path
from urllib.parse import quote

from simbigflow.config.sections import Config
from simbigflow.errors import InputError
from simbigflow.forward.analyses import check_analyses
from simbigflow.forward.box_size import with_box_size
from simbigflow.forward.instrument import Instrument
from simbigflow.forward.suites import (
    highest_k,
    k_limit,
    k_limits,
    k_max_of,
    selection_of,
    statistics_of,
    suites_of,
)
from simbigflow.halos.sources import FileSource, NBodySource
from simbigflow.paths import SUMMARY_FILES, UNBLINDED_FILES, ResultPaths
from simbigflow.pipeline.once import once
from simbigflow.pipeline.provenance import Provenance
from simbigflow.pipeline.records import Records, Result, fingerprint
from simbigflow.store import Metadata
from simbigflow.validation.folds import MIN_TRAINING_SIMULATIONS, fold_count

__all__ = ["Job", "Plan"]

ANALYSIS, K_MAX, SIM = "{analysis}", "{k_max}", "{sim}"


@dataclass(frozen=True, eq=False)
class Job:
    """`needs` gives the jobs whose results it reads, and `sources` the user's own files."""

    rule: str
    name: str
    results: Sequence[Result]
    needs: Callable[[], Iterable["Job"]]
    sources: Callable[[], Iterable[str | None]]

    @cached_property
    def outputs(self) -> list[str]:
        return [file for result in self.results for file in result.files]


class Plan:
    def __init__(self, config: Config) -> None:
        self.paths = ResultPaths(config.results)
        self.records = Records(self.paths, config.measurement.min_galaxies)
        self.config = config = with_box_size(config, partial(self._box_record, config))
        self.suites, self.statistics = suites_of(config), statistics_of(config)
        # Halos are by these names: a lightcone has a set for each of its redshifts.
        self.epochs = {each.name: each for suite in self.suites.values() for each in suite.epochs}
        self.instrument = Instrument(config)
        self.made_with = Provenance(
            config, self.instrument, self.suites | self.epochs, self.statistics, self.records
        )
        self.test_suites = tuple(s.name for s in config.test_suites if s.name in self.suites)
        # The flow learns from these in turn, and is tested on boxes of the last that it never saw.
        self.training_suites = ("training", *["correction"] * bool(config.correction))
        self.suite_names = (*self.training_suites, *self.test_suites, "observation")
        self.posteriors = list(
            dict.fromkeys((a.name, str(k)) for a in config.analyses for k in k_max_of(config, a))
        )
        self.tables = list(dict.fromkeys(analysis.table for analysis in config.analyses))
        is_held = highest_k(config) > min(k_limits(config, self.statistics).values())
        self.notes = [self._held_to_limit] if is_held else []
        check_analyses(config, self.suites["training"], self.statistics)
        linked = Path(self.paths.halos("_", 0)).parent.parent.resolve()
        for name, suite in self.epochs.items():
            for pattern in suite.source.patterns if isinstance(suite.source, FileSource) else ():
                if Path(pattern).resolve().is_relative_to(linked):
                    raise InputError(
                        f"{name}.halos: {pattern} is among this run's own results. Name the halo "
                        "files as before: their conversions stand in for any that are gone"
                    )

    def job(self, rule: str, wildcards: Mapping[str, str]) -> Job:
        stage, _, suite = rule.partition("_")
        if stage in ("catalogs", "measure"):
            return getattr(self, stage)(suite, wildcards["sim"])
        method = getattr(self, rule)
        return method(*(wildcards[name] for name in signature(method).parameters))

    def trained_as(self, analysis: str, k_max: str) -> tuple[str, str]:
        """Analyses that differ only in their later priors share the flow of one without any."""

        def data(name: str) -> tuple[str, object]:
            return (own := self.config.analysis(name)).table, selection_of(self.config, own)

        same = [name for name, k in self.posteriors if k == k_max and data(name) == data(analysis)]
        owner = min(same or [analysis], key=lambda name: bool(self.config.analysis(name).priors))
        return owner, k_max

    def simulations(self, suite: str) -> list[str]:
        """A real observation is simulation 0, draw 0."""
        return list(map(str, self.suites[suite].simulations)) if suite in self.suites else ["0"]

    def draws(self, suite: str) -> int:
        return self.suites[suite].draws if suite in self.suites else 1

    @cached_property
    def downloads(self) -> dict[str, str]:
        """The address of each input that is missing and can be fetched."""
        masks, first_veto = self.instrument.mask_files, not self.instrument.has_builtin_masks
        inputs: dict[str, Sequence[str | None]] = {
            "catalog": [self.instrument.catalog_file],
            "footprint": masks[:first_veto],
            "vetoes": masks[first_veto:],
            "cosmologies": list(map(self._cosmologies, self.suites)),
        }
        return {
            path: f"{folder.rstrip('/')}/{quote(Path(path).name)}"
            for kind, folder in self.config.downloads
            for path in inputs[kind]
            if folder and path and not Path(path).exists()
        }

    @cached_property
    def snapshots(self) -> dict[str, tuple[str, str]]:
        """The suite and box of each list that Rockstar has yet to make, by the list's name."""
        return {
            box.rockstar_name(): (name, sim)
            for name, suite in self.epochs.items()
            for sim in (map(str, suite.simulations) if suite.settings.snapshot else ())
            if (box := self.made_with.box_files(name, sim)) and box.snapshot
        }

    @once
    def geometry(self) -> Job:
        files = [*self.paths.builtin_masks * self.instrument.has_builtin_masks, self.paths.geometry]
        masks = self.instrument.mask_files
        return _job("geometry", "", files, self.made_with.geometry, sources=lambda: masks)

    @once
    def placement(self, box_size: str = "{box_size}") -> Job:
        files = [self.paths.placement(box_size)]
        return _job("placement", box_size, files, self.made_with.placement, self._masks)

    @once
    def window(self) -> Job:
        files, randoms = [self.paths.window], self.instrument.random_files
        return _job("window", "", files, self.made_with.window, self._masks, lambda: randoms)

    @once
    def halos(self, suite: str = "{suite}", sim: str = SIM) -> Job:
        def sources() -> list[str | None]:
            if not (box := self.made_with.box_files(suite, sim)):
                return []
            file = box.file or (box.snapshot and self.paths.rockstar(box.rockstar_name()))
            if not (file or box.converted):
                raise InputError(f"{box.missing}. The target `check` lists all that is.")
            return [self._cosmologies(suite), file]

        name, files = f"halos/{suite}/{sim}", [self.paths.halos(suite, sim)]
        result = Result(name, files, partial(self.made_with.halos, suite, sim), of_one_box=True)
        return Job("halos", name, [result], list, sources)

    @once
    def catalogs(self, suite: str, sim: str = SIM) -> Job:
        made_with = partial(self.made_with.catalogs, suite, sim)
        result = self._per_draw("catalogs", suite, sim, made_with)
        real = [] if suite in self.suites else [self.instrument.catalog_file]
        needs = partial(self._for_mocks, suite, [sim])
        return Job(f"catalogs_{suite}", result.name, [result], needs, lambda: real)

    @once
    def measure(self, suite: str, sim: str = SIM) -> Job:
        def needs() -> list[Job]:
            if self.stores_catalogs(suite):
                return [*self._window, self.catalogs(suite, sim)]
            return [*self._window, *self._for_mocks(suite, [sim])]

        results = [
            self._per_draw(name, suite, sim, partial(self.made_with.measurement, name, suite, sim))
            for name in self.statistics
        ]
        return Job(f"measure_{suite}", f"measure/{suite}/{sim}", results, needs, list)

    @once
    def table(self, statistics: str = "{statistics}", suite: str = "{suite}") -> Job:
        return _job(
            "table", f"{statistics}/{suite}", [self.paths.table(statistics, suite)],
            partial(self.made_with.table, statistics, suite),
            lambda: [self.measure(suite, sim) for sim in self.simulations(suite)],
        )  # fmt: skip

    @once
    def search(self, analysis: str = ANALYSIS, k_max: str = K_MAX, job: str = "{job}") -> Job:
        needs = partial(self._for_training, analysis, k_max, searches=0)
        return self._inference(
            f"search/{job}", analysis, k_max, [f"search/{job}.json"], self.made_with.flow, needs
        )

    @once
    def flow(self, analysis: str = ANALYSIS, k_max: str = K_MAX) -> Job:
        needs = partial(self._for_training, analysis, k_max, self.config.inference.search.jobs)
        return self._inference("flow", analysis, k_max, ["flow.npz"], self.made_with.flow, needs)

    @once
    def fold(self, analysis: str = ANALYSIS, k_max: str = K_MAX, fold: str = "{fold}") -> Job:
        kinds = ["npz"] * bool(self.config.sample) + ["parquet"]  # a joint test needs the flow
        files, needs = [f"folds/{fold}.{kind}" for kind in kinds], self.flow(analysis, k_max).needs
        return self._inference(
            f"fold/{fold}", analysis, k_max, files, self.made_with.challenge, needs
        )

    @once
    def posterior(self, analysis: str = ANALYSIS, k_max: str = K_MAX) -> Job:
        def needs() -> list[Job]:
            tables = self._tables(analysis, *self.training_suites, "observation")
            return [self.flow(*self.trained_as(analysis, k_max)), *tables]

        files = ["fit.parquet", "posterior.parquet"]
        return self._inference("posterior", analysis, k_max, files, self.made_with.posterior, needs)

    @once
    def challenge(self, analysis: str = ANALYSIS, k_max: str = K_MAX) -> Job:
        def needs() -> list[Job]:
            folds = [self.fold(analysis, k_max, str(number)) for number in range(1, self.folds)]
            tables = self._tables(analysis, self.training_suites[-1], *self.test_suites)
            return [self.flow(analysis, k_max), *tables, *folds]

        made_with = partial(self.made_with.challenge, suites=self.test_suites)
        return self._inference(
            "challenge", analysis, k_max, ["challenge.parquet"], made_with, needs
        )

    @once
    def predictive(self, analysis: str = ANALYSIS, k_max: str = K_MAX) -> Job:
        def needs() -> list[Job]:
            best = self.training_suites[-1]
            boxes = self._for_mocks(best, self.simulations(best) * self.has_fixed_boxes(best))
            return [*self._for_draws(analysis, k_max), *self._window, *boxes]

        files = ["predictive.parquet", "predictive_catalog.parquet"]
        return self._inference(
            "predictive", analysis, k_max, files, self.made_with.predictive, needs
        )

    @once
    def summary(self, analysis: str = ANALYSIS, k_max: str = K_MAX) -> Job:
        def needs() -> list[Job]:
            challenge = self.challenge(*self.trained_as(analysis, k_max))
            return [*self._for_draws(analysis, k_max), challenge]

        files = SUMMARY_FILES + UNBLINDED_FILES * (not self.config.observation.blind)
        made_with = partial(self.made_with.summary, suites=self.test_suites)
        return self._inference("summary", analysis, k_max, files, made_with, needs)

    @once
    def report(self) -> Job:
        plain = [each for each in self.posteriors if self.config.analysis(each[0]).is_plain]
        jobs = [self.summary(*each) for each in self.posteriors]
        jobs += [self.predictive(*each) for each in plain]

        def needs() -> list[Job]:
            tables = [self.table(table, name) for table in self.tables for name in self.suite_names]
            return [*jobs, *(each for job in jobs for each in job.needs()), *tables, self.observed]

        def made_with() -> Metadata:
            own = {"notes": self.notes, "order": self.posteriors}
            return {job.name: job.results[0].provenance() for job in jobs} | own

        compares = len(self.posteriors) > 1
        figures = ["spectra", *["galaxies", "sky"] * (not self.instrument.is_periodic)]
        figures += ["comparison"] * compares + [f"predictive-{name}-{k}" for name, k in plain]
        names = [f"{figure}.{kind}" for figure in figures for kind in ("png", "pdf")]
        names += ["comparison.csv"] * compares + ["config.yaml", "index.html"]
        return _job("report", "", list(map(self.paths.report, names)), made_with, needs)

    @once
    def nbodykit_points(self) -> Job:
        def needs() -> list[Job]:
            return [self.geometry(), self.window(), self.observed]

        sim = self.simulations("observation")[0]
        made_with = partial(self.made_with.measurement, "power", "observation", sim)
        return _job("nbodykit_points", "", [self.paths.nbodykit("points.npz")], made_with, needs)

    @property
    def folds(self) -> int:
        boxes = len(self.simulations(self.training_suites[-1]))
        return fold_count(boxes, self.config.inference.held_out)

    def has_fixed_boxes(self, suite: str) -> bool:
        """Whether another box is impossible or too dear to make."""
        return isinstance(self.suites[suite].source, FileSource | NBodySource)

    def stores_halos(self, suite: str) -> bool:
        return suite in self.suites and (self.has_fixed_boxes(suite) or self.config.keep.halos)

    def stored_halos(self, suite: str, sim: str) -> list[Job]:
        epochs = self.suites[suite].epochs if self.stores_halos(suite) else ()
        return [self.halos(each.name, sim) for each in epochs]

    def stores_catalogs(self, suite: str) -> bool:
        return suite == "observation" or self.config.keep.catalogs

    @property
    def observed(self) -> Job:
        return self.catalogs("observation", self.simulations("observation")[0])

    @property
    def _window(self) -> list[Job]:
        return [] if self.instrument.is_periodic else [self.window()]

    @property
    def _held_to_limit(self) -> str:
        limits = k_limits(self.config, self.statistics)
        held = ", ".join(f"{k:g} h/Mpc for {name}" for name, k in limits.items())
        cause = "`measured` close pairs" if self.config.survey.measures_pairs else "built-in halos"
        return f"k_max is held to {held}: mocks with {cause} are not proved beyond that."

    def _box_record(self, config: Config) -> str:
        digests = list(map(self.records.digest, Instrument(config).mask_files))
        return self.paths.record(f"box/{fingerprint([config.survey.cuts.model_dump(), digests])}")

    def _masks(self) -> list[Job]:
        return [self.geometry()]

    def _cosmologies(self, suite: str) -> str | None:
        return (table := self.made_with.suites[suite].settings.cosmologies) and self.config.path(
            table
        )

    def _tables(self, analysis: str, *suites: str) -> list[Job]:
        return [self.table(self.config.analysis(analysis).table, suite) for suite in suites]

    def _for_draws(self, analysis: str, k_max: str) -> list[Job]:
        """A blinded posterior is drawn anew by each job that needs it."""
        posterior: Job = self.posterior(analysis, k_max)
        return [posterior, *posterior.needs()]

    def _for_mocks(self, suite: str, sims: Iterable[str]) -> list[Job]:
        jobs = [job for sim in sims for job in self.stored_halos(suite, sim)]
        if not self.instrument.is_periodic:
            jobs.append(self.geometry())
            if suite in self.suites:
                size = str(self.suites[suite].source.box_size).removesuffix(".0")
                jobs.append(self.placement(size))
                jobs += [self.observed] * self.instrument.needs_catalog
        return jobs

    def _for_training(self, analysis: str, k_max: str, searches: int) -> list[Job]:
        for suite in self.training_suites:
            count = len(self.simulations(suite))
            if count * (1 - self.config.inference.held_out) < MIN_TRAINING_SIMULATIONS:
                raise InputError(
                    f"{suite}.simulations: a flow needs {MIN_TRAINING_SIMULATIONS} beside those "
                    f"held out, and there are {count} in all. The target `tables` needs no flow."
                )
        if float(k_max) > k_limit(self.config, self.config.analysis(analysis)):
            raise InputError(self._held_to_limit)
        jobs = [self.search(analysis, k_max, str(number)) for number in range(searches)]
        return [*self._tables(analysis, *self.training_suites), *jobs]

    def _per_draw(
        self, kind: str, suite: str, sim: str, made_with: Callable[[], Metadata]
    ) -> Result:
        files = [self.paths.mock(kind, suite, sim, draw) for draw in range(self.draws(suite))]
        return Result(f"{kind}/{suite}/{sim}", files, made_with, of_one_box=True)

    def _inference(
        self, step: str, analysis: str, k_max: str, names: Iterable[str],
        made_with: Callable[[str], Metadata], needs: Callable[[], Iterable[Job]],
    ) -> Job:  # fmt: skip
        rule, slash, number = step.partition("/")
        files = [self.paths.inference(analysis, k_max, name) for name in names]
        label = f"{analysis}/kmax-{k_max}{slash}{number}"
        return _job(rule, label, files, partial(made_with, analysis), needs)


def _job(
    rule: str,
    label: str,
    files: Sequence[str],
    made_with: Callable[[], Metadata],
    needs: Callable[[], Iterable[Job]] = list,
    sources: Callable[[], Iterable[str | None]] = list,
) -> Job:
    name = f"{rule}/{label}" if label else rule
    return Job(rule, name, [Result(name, files, made_with)], needs, sources)
