"""The jobs from masks and halos to tables. None imports torch."""

from collections.abc import Iterator
from dataclasses import replace

from tqdm import tqdm

from simbigflow import store
from simbigflow.errors import InputError
from simbigflow.forward.dataset import Measured, gather
from simbigflow.halos.sources import FileSource
from simbigflow.pipeline.records import fingerprint
from simbigflow.pipeline.stored import Work, stored_model
from simbigflow.statistics.fkp import AnyCatalog
from simbigflow.survey.catalog import Catalog
from simbigflow.survey.periodic import BoxCatalog
from simbigflow.validation.boxes import CMASS

__all__ = ["MockWork"]


class MockWork(Work):
    def geometry(self) -> None:
        from simbigflow.survey.geometry import Geometry
        from simbigflow.survey.pymangle_check import compare_with_pymangle

        if self.instrument.has_randoms:
            geometry = Geometry.from_randoms(self.instrument.own_randoms(), self.config.cuts)
        else:
            footprint, *vetoes = self.instrument.masks(*self.paths.builtin_masks)
            geometry = Geometry.from_files(footprint, vetoes, self.config.cuts)
            print(compare_with_pymangle(geometry, footprint, vetoes))
        print(geometry)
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
            source = self.plan.epochs[suite].source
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

    def table(self, statistics: str, suite: str) -> None:
        plan, names, own = self.plan, statistics.split("+"), self.plan.suites.get(suite)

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

        parts = [plan.statistics[name] for name in names]
        mock = self.config.observation.mock_medians
        table = gather(
            measurements(), parts, own.parameters(parts) if own else {},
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
