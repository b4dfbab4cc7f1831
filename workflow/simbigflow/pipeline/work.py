"""What each job does. Heavy libraries are imported only by the jobs that use them."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow.parquet as pq
from tqdm import tqdm

from simbigflow import store
from simbigflow.config.load import parse_config
from simbigflow.errors import InputError
from simbigflow.forward.dataset import Measured, gather
from simbigflow.forward.predictive import predictive_mocks
from simbigflow.halos.sources import FileSource
from simbigflow.pipeline.logs import logging_to
from simbigflow.pipeline.plan import Job, Plan
from simbigflow.pipeline.records import fingerprint
from simbigflow.pipeline.stored import StoredInstrument, stored_model
from simbigflow.statistics.fkp import AnyCatalog
from simbigflow.survey.catalog import Catalog
from simbigflow.survey.periodic import BoxCatalog
from simbigflow.validation.boxes import CMASS

if TYPE_CHECKING:
    from simbigflow.inference import Model

__all__ = ["run_job"]


def run_job(
    settings: Mapping[str, object], rule: str, wildcards: Mapping[str, str], log: str, threads: int
) -> None:
    """Make what is out of date of the job's results or, if it was forced, all; then record them."""
    with logging_to(log):
        plan = Plan(parse_config(settings))
        if (
            os.environ.get("SIMBIGFLOW_VERSIONS", plan.made_with.versions)
            != plan.made_with.versions
        ):
            raise InputError(
                "this job has another version of simbigflow, or of a file of yours, than the run "
                "started with: start it again and, with --sdm conda, first delete .snakemake/conda"
            )
        job = plan.job(rule, wildcards)
        results = [result for result in job.results if plan.records.fault(result)] or job.results
        work = _Work(plan, replace(job, results=results), threads)
        for result in results:
            plan.records.erase(result)
        stage, _, suite = rule.partition("_")
        if stage in ("catalogs", "measure"):
            getattr(work, stage)(suite, **wildcards)
        else:
            getattr(work, rule)(**wildcards)
        for result, provenance in zip(results, work.provenances, strict=True):
            plan.records.write(result, provenance, work.most_unmeasured)


class _Work:
    """A method for each rule, which takes its wildcards."""

    def __init__(self, plan: Plan, job: Job, threads: int) -> None:
        self.plan, self.job, self.threads = plan, job, threads
        self.config, self.paths, self.out = plan.config, plan.paths, job.outputs[-1]
        self.instrument, self.seed = (
            StoredInstrument(plan.config, plan),
            plan.made_with.inference_seed,
        )
        self.provenances = [result.provenance() for result in job.results]
        self.about, self.most_unmeasured = {"settings": self.provenances[0]}, -1

    def geometry(self) -> None:
        from simbigflow.survey.geometry import Geometry
        from simbigflow.survey.pymangle_check import compare_with_pymangle

        footprint, *vetoes = self.instrument.masks(*self.paths.builtin_masks)
        geometry = Geometry.from_files(footprint, vetoes, self.config.cuts)
        print(f"{geometry.area * (180 / np.pi) ** 2:.1f} square degrees, weighted by completeness")
        print(compare_with_pymangle(geometry, footprint, vetoes))
        geometry.save(self.out)

    def placement(self, box_size: str) -> None:
        from simbigflow.survey.overlap import overlap

        found = replace(self.instrument, making="placement").placement(float(box_size))
        content = {name: values.tolist() for name, values in vars(found).items()}
        content["seen_twice"] = overlap(self.instrument.geometry, float(box_size), found.rotation)
        store.write_json(self.out, "placement", content)

    def window(self) -> None:
        replace(self.instrument, making="window").window.save(self.out)  # type: ignore[attr-defined]

    def halos(self, suite: str, sim: str) -> None:
        if box := self.plan.made_with.box_files(suite, sim):
            box.convert(self.out, self.provenances[0])
        else:
            source = self.plan.suites[suite].source
            source.halos(int(sim), source.values(int(sim))).save(self.out, self.about)

    def catalogs(self, suite: str, sim: str) -> None:
        for catalog, path in zip(self._catalogs(suite, sim), self.job.outputs, strict=True):
            replace(catalog, about={"approximate": False, **catalog.about, **self.about}).save(path)

    def measure(self, suite: str, sim: str) -> None:
        catalogs, least = self._catalogs(suite, sim), self.config.measurement.min_galaxies
        if self.plan.stores_catalogs(suite):
            kind = BoxCatalog if self.instrument.is_periodic else Catalog
            catalogs = map(kind.load, self.plan.catalogs(suite, sim).outputs)
        for draw, catalog in enumerate(
            tqdm(catalogs, total=self.plan.draws(suite), unit="catalog")
        ):
            if len(catalog) < least:
                self.most_unmeasured = max(self.most_unmeasured, len(catalog))
            for result, provenance in zip(self.job.results, self.provenances, strict=True):
                statistic = self.plan.statistics[result.name.partition("/")[0]]
                measured = Measured.of(catalog, statistic, self.instrument.window, least)
                measured.save(result.files[draw], {"settings": provenance})

    def table(self, analysis: str, suite: str) -> None:
        plan, names, own = self.plan, analysis.split("+"), self.plan.suites.get(suite)

        def measurements() -> Iterator[list[Measured]]:
            for sim in tqdm(plan.simulations(suite), unit="box"):
                wanted = {
                    name: fingerprint(plan.made_with.measurement(name, suite, sim))
                    for name in names
                }
                for draw in range(plan.draws(suite)):
                    paths = {name: self.paths.mock(name, suite, sim, draw) for name in names}
                    found = {name: Measured.load(path) for name, path in paths.items()}
                    for name, each in found.items():
                        if fingerprint(each.about["settings"]) != wanted[name]:
                            raise InputError(
                                f"{paths[name]}: was made with other settings: delete it"
                            )
                    yield list(found.values())

        statistics = [plan.statistics[name] for name in names]
        mock = {name: prior.quantile(0.5) for name, prior in self.config.observation.mock.items()}
        table = gather(
            measurements(), statistics, own.parameters(statistics) if own else {},
            self.config.measurement.min_galaxies, self.instrument.stored_k_max,
            own.source if own and suite != "observation" else None,
            mock if own and isinstance(own.source, FileSource) else CMASS,
        )  # fmt: skip
        print(f"{len(table)} rows; {len(table.metadata['too_sparse'])} mocks have too few galaxies")
        table.metadata |= self.about | {
            "label": plan.made_with.label if suite == "observation" else None,
            "fingerprint": fingerprint(plan.made_with.estimator(*names)),
        }
        table.save(self.out)

    def search(self, analysis: str, k_max: str, job: str) -> None:
        from simbigflow.inference.search import search

        own = self.config.inference
        search(
            self.paths.table(analysis, "training"), float(k_max), self.out, job=int(job),
            trials=own.search.trials, recipe=own.recipe, seed=self.seed, held_out=own.held_out,
            version=self.provenances[0]["flow"], max_epochs=own.max_epochs, threads=self.threads,
            device=own.device,
        )  # fmt: skip

    def flow(self, analysis: str, k_max: str) -> None:
        self._train(analysis, k_max, 0).save(self.out)

    def fold(self, analysis: str, k_max: str, fold: str) -> None:
        self._challenge(self._train(analysis, k_max, int(fold)), analysis, ())

    def challenge(self, analysis: str, k_max: str) -> None:
        self._challenge(self._flow(analysis, k_max), analysis, self.plan.test_suites)

    def posterior(self, analysis: str, k_max: str) -> None:
        from simbigflow.inference import sample

        table, samples = self.paths.table(analysis, "observation"), self.config.inference.samples
        sample(self._flow(analysis, k_max), table, self.out, samples=samples, seed=self.seed)

    def predictive(self, analysis: str, k_max: str) -> None:
        own, training = self.config.validation.predictive, self.plan.suites["training"]
        model = replace(
            stored_model(self.plan, "training", "predictive"), window=self.instrument.window,
            statistics=[self.plan.statistics[name] for name in analysis.split("+")], min_galaxies=2,
        )  # fmt: skip
        samples, _ = store.read_columns(
            self.plan.posterior(analysis, k_max).outputs[0], "posterior"
        )
        stored = training.simulations if isinstance(training.source, FileSource) else ()
        mocks = list(predictive_mocks(model, samples, own.simulations, own.draws, stored))
        least = min(self.config.measurement.min_galaxies, max(map(len, mocks)))
        table = replace(model, min_galaxies=least).observation(*mocks)
        table.metadata |= self.about
        table.save(self.job.outputs[0])
        sorted(mocks, key=len)[len(mocks) // 2].save(self.out)

    def summary(self, analysis: str, k_max: str) -> None:
        from simbigflow.report.results import write_results

        write_results(*(job.outputs[0] for job in self.job.needs()))

    def report(self) -> None:
        from simbigflow.report.page import write_report

        catalog = self.paths.mock(
            "catalogs", "observation", self.plan.simulations("observation")[0], 0
        )
        suites = ("training", *self.plan.test_suites)
        write_report(
            self.paths, self.plan.posteriors, suites, catalog, self.plan.notes, self.config
        )

    def nbodykit_points(self) -> None:
        from simbigflow.report.nbodykit import write_points
        from simbigflow.statistics.window import Window

        *_, window, catalog = (job.outputs[-1] for job in self.job.needs())
        write_points(
            Catalog.load(catalog), Window.load(window), self.instrument.randoms(), self.out
        )

    def _catalogs(self, suite: str, sim: str) -> Iterator[AnyCatalog]:
        if suite not in self.plan.suites:
            yield replace(self.instrument, making="observed").observed
            return
        model = stored_model(self.plan, suite)
        yield from (model.mock({}, int(sim), draw) for draw in range(self.plan.draws(suite)))

    def _flow(self, analysis: str, k_max: str) -> "Model":
        from simbigflow.inference import Model

        return Model.load(self.plan.flow(analysis, k_max).outputs[0])

    def _train(self, analysis: str, k_max: str, fold: int) -> "Model":
        from simbigflow.inference import train
        from simbigflow.inference.recipes import best_recipe

        own, (table, *searches) = (
            self.config.inference,
            (job.outputs[0] for job in self.job.needs()),
        )
        return train(
            table, float(k_max), recipe=best_recipe(searches) if searches else own.recipe,
            seed=self.seed, threads=self.threads, device=own.device, max_epochs=own.max_epochs,
            held_out=own.held_out, fold=fold,
        )  # fmt: skip

    def _challenge(self, model: "Model", analysis: str, suites: tuple[str, ...]) -> None:
        from simbigflow.inference.challenge import challenge

        folds = [pq.read_table(job.outputs[0]) for job in self.job.needs() if job.rule == "fold"]
        tables = {name: self.paths.table(analysis, name) for name in suites}
        samples, training = self.config.validation.samples, self.paths.table(analysis, "training")
        mocks = challenge(model, training, tables, samples=samples, seed=self.seed, folds=folds)
        about = {
            "approximate": model.provenance["approximate"],
            "samples": samples,
            "seed": self.seed,
        }
        store.write_table(self.out, mocks, "challenge", about)
