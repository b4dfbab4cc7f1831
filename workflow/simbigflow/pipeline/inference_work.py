"""The jobs from tables to the report. Each imports only the heavy libraries that it uses."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from simbigflow import store
from simbigflow.forward.predictive import predictive_mocks
from simbigflow.forward.suites import selection_of
from simbigflow.pipeline.stored import Work, stored_model
from simbigflow.table import Table

if TYPE_CHECKING:
    from simbigflow.inference import Model
    from simbigflow.report.tested import Tested

__all__ = ["InferenceWork", "write_posterior"]

Draws = tuple[dict[str, np.ndarray], store.Metadata]


def write_posterior(path: str, columns: dict[str, np.ndarray], metadata: store.Metadata) -> None:
    """A blinded one has no rows: even shifted samples would show where the priors cut them off."""
    if metadata["blind"]:
        columns, metadata = {n: x[:0] for n, x in columns.items()}, metadata | {"truth": None}
    store.write_columns(path, columns, "posterior", metadata)


class InferenceWork(Work):
    def search(self, analysis: str, k_max: str, job: str) -> None:
        from simbigflow.inference.search import search

        search(
            self.table_of(analysis, "training"), float(k_max), self.out, job=int(job),
            trials=self.config.inference.search.trials, version=self.provenances[0]["flow"],
            **self._training_options(analysis),
        )  # fmt: skip

    def flow(self, analysis: str, k_max: str) -> None:
        self._train(analysis, k_max, 0).save(self.out)

    def fold(self, analysis: str, k_max: str, fold: str) -> None:
        self._challenge(model := self._train(analysis, k_max, int(fold)), analysis, ())
        if self.config.sample:
            model.save(self.job.outputs[0])

    def challenge(self, analysis: str, k_max: str) -> None:
        self._challenge(self._flow(analysis, k_max), analysis, self.plan.test_suites)

    def posterior(self, analysis: str, k_max: str) -> None:
        model = self._flow(*self.plan.trained_as(analysis, k_max))
        columns, metadata = self._draw(model, analysis)
        write_posterior(self.out, columns, metadata)
        suites = self.plan.training_suites[-1], "observation"
        tables = (Table(self.table_of(analysis, suite)) for suite in suites)
        fit = pa.Table.from_pandas(model.goodness_of_fit(*tables))
        store.write_table(self.job.outputs[0], fit, "fit", {"approximate": metadata["approximate"]})

    def predictive(self, analysis: str, k_max: str) -> None:
        """The mocks do not state their parameters or boxes, which would unblind the posterior."""
        best = self.plan.training_suites[-1]
        own, training = self.config.validation.predictive, self.plan.suites[best]
        model = replace(
            stored_model(self.plan, best, "predictive"), window=self.instrument.window,
            statistics=[self.plan.statistics[n] for n in self.config.analysis(analysis).statistics],
        )  # fmt: skip
        stored = training.simulations if self.plan.has_fixed_boxes(best) else ()
        samples, _ = self._draws(analysis, k_max)
        mocks = list(predictive_mocks(model, samples, own.simulations, own.draws, stored))
        least = min(model.min_galaxies, max(map(len, mocks)))
        table = replace(model, min_galaxies=least).observation(*mocks)
        about = {"approximate": table.metadata["approximate"], **self.about}
        rows = table.to_pandas()[["nbar", *table.metadata["vectors"]]]
        Table(pa.Table.from_pandas(rows), about).save(self.job.outputs[0])
        replace(sorted(mocks, key=len)[len(mocks) // 2], about=about).save(self.out)

    def summary(self, analysis: str, k_max: str) -> None:
        from simbigflow.report.results import write_results

        tables = (self.table_of(analysis, suite) for suite in ("training", "observation"))
        write_results(self.tested(analysis, k_max), Path(self.out).parent, self.config, *tables)

    def report(self) -> None:
        from simbigflow.report.page import write_report

        plan = self.plan
        catalog = self.paths.mock("catalogs", "observation", plan.simulations("observation")[0], 0)
        results = {each: self.tested(*each) for each in plan.posteriors}
        write_report(self.config, results, plan.suite_names[:-1], catalog, plan.notes)

    def table_of(self, analysis: str, suite: str) -> str:
        return self.paths.table(self.config.analysis(analysis).table, suite)

    def _flow(self, analysis: str, k_max: str) -> "Model":
        from simbigflow.inference import Model

        return Model.load(self.plan.flow(analysis, k_max).outputs[0])

    def _training_options(self, analysis: str) -> dict[str, Any]:
        own = self.config.inference.model_dump(
            include={"recipe", "device", "max_epochs", "held_out"}
        )
        selection = selection_of(self.config, self.config.analysis(analysis))
        return own | {"seed": self.seed, "threads": self.threads, "selection": selection}

    def _train(self, analysis: str, k_max: str, fold: int) -> "Model":
        from simbigflow.inference import train
        from simbigflow.inference.recipes import best_recipe

        searches = [job.outputs[0] for job in self.job.needs() if job.rule == "search"]
        best = {"recipe": best_recipe(searches)} if searches else {}
        options: dict[str, Any] = self._training_options(analysis) | best
        if self.config.correction:
            options["better"] = self.table_of(analysis, "correction")
        return train(self.table_of(analysis, "training"), float(k_max), fold=fold, **options)

    def _challenge(self, model: "Model", analysis: str, suites: tuple[str, ...]) -> None:
        from simbigflow.inference.challenge import challenge

        folds = [pq.read_table(job.outputs[-1]) for job in self.job.needs() if job.rule == "fold"]
        tables = {name: self.table_of(analysis, name) for name in suites}
        own = {"samples": self.config.validation.samples, "seed": self.seed}
        held_out = self.table_of(analysis, self.plan.training_suites[-1])
        mocks = challenge(model, held_out, tables, folds=folds, **own)
        about = own | {"approximate": model.provenance["approximate"]}
        store.write_table(self.out, mocks, "challenge", about)

    def _draw(self, model: "Model", analysis: str) -> Draws:
        from simbigflow.inference.reweighting import draw_reweighted

        observation = Table(self.table_of(analysis, "observation"))
        later = self.config.analysis(analysis).priors
        epochs = self.plan.suites[self.plan.training_suites[-1]].settings.redshift
        columns, metadata = draw_reweighted(
            model, observation, self.config.inference.samples, self.seed, later
        )
        return columns, metadata | {"blind": self.config.observation.blind, "epochs": epochs}

    def _draws(self, analysis: str, k_max: str) -> Draws:
        if self.config.observation.blind:
            return self._draw(self._flow(*self.plan.trained_as(analysis, k_max)), analysis)
        return store.read_columns(self.plan.posterior(analysis, k_max).outputs[-1], "posterior")

    def tested(self, analysis: str, k_max: str) -> "Tested":
        import pandas as pd

        from simbigflow.report.posterior import Posterior
        from simbigflow.report.tested import apply_tests

        jobs = (
            self.plan.challenge(*self.plan.trained_as(analysis, k_max)),
            self.plan.posterior(analysis, k_max),
        )
        mocks, fit = (pd.read_parquet(job.outputs[0]) for job in jobs)
        nbar = Table(self.table_of(analysis, "observation")).numbers("nbar")[0]
        return apply_tests(Posterior.of(*self._draws(analysis, k_max)), mocks, nbar, fit)
