"""What a job starts from: its plan, and parts of the model that earlier jobs have stored."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from simbigflow import store
from simbigflow.forward.instrument import Instrument
from simbigflow.forward.model import ForwardModel
from simbigflow.forward.suites import Suite
from simbigflow.halos.catalog import Halos
from simbigflow.halos.sources import BuiltinSource, HaloSource, joined
from simbigflow.pipeline.plan import Job, Plan
from simbigflow.statistics.fkp import AnyWindow
from simbigflow.statistics.window import Window
from simbigflow.survey.catalog import Catalog
from simbigflow.survey.geometry import Geometry
from simbigflow.survey.placement import Placement

__all__ = ["StoredInstrument", "Work", "stored_model"]


@dataclass(frozen=True)
class StoredInstrument(Instrument):
    """`making` names the piece that this job makes, and so cannot read."""

    plan: Plan
    making: str = ""

    @cached_property
    def geometry(self) -> Geometry:
        return Geometry.load(self.plan.paths.geometry)

    @cached_property
    def observed(self) -> Catalog:
        path = self.plan.paths.mock("catalogs", "observation", 0, 0)
        return super().observed if self.making == "observed" else Catalog.load(path)

    @cached_property
    def window(self) -> AnyWindow:
        is_stored = not self.is_periodic and self.making != "window"
        return Window.load(self.plan.paths.window) if is_stored else super().window

    def placement(self, box_size: float) -> Placement:
        if self.making == "placement":
            return super().placement(box_size)
        stored = store.read_json(self.plan.paths.placement(box_size), "placement")
        return Placement(np.array(stored["rotation"]), np.array(stored["translation"]))


class _StoredSource:
    def __init__(self, plan: Plan, suite: str) -> None:
        source, self._plan, self._suite = plan.epochs[suite].source, plan, suite
        self.parameters, self.values = source.parameters, source.values
        self.box_size, self.redshift = source.box_size, source.redshift

    def halos(self, simulation: int, values: Mapping[str, float]) -> Halos:
        box = self._plan.made_with.box_files(self._suite, simulation)
        return (box.load if box else Halos.load)(self._plan.paths.halos(self._suite, simulation))


def stored_model(plan: Plan, suite: str, name: str | None = None) -> ForwardModel:
    """The suite's model, with no window. Under another `name`, it makes other mocks."""
    own, config = plan.suites[suite], plan.config

    def source_of(epoch: Suite) -> HaloSource:
        if name and isinstance(epoch.source, BuiltinSource) and not plan.has_fixed_boxes(suite):
            return replace(epoch.source, suite=name)
        return _StoredSource(plan, epoch.name) if plan.stores_halos(suite) else epoch.source

    return ForwardModel(
        joined([source_of(each) for each in own.epochs]),
        StoredInstrument(config, plan).survey(own.source), None, own.occupation, [], own.priors,
        config.mock_seed, name or suite, config.measurement.min_galaxies,
    )  # fmt: skip


class Work:
    """One job. A subclass has a method for each of its rules, which takes the wildcards."""

    def __init__(self, plan: Plan, job: Job, threads: int) -> None:
        self.plan, self.job, self.threads = plan, job, threads
        self.config, self.paths, self.out = plan.config, plan.paths, job.outputs[-1]
        self.instrument, self.seed = (
            StoredInstrument(plan.config, plan),
            plan.made_with.inference_seed,
        )
        self.provenances = [result.provenance() for result in job.results]
        self.about, self.most_unmeasured = {"settings": self.provenances[0]}, -1
