"""The survey and its window, as a config describes them."""

import re
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from simbigflow.config.sections import Config
from simbigflow.forward.suites import highest_k, k_limit
from simbigflow.halos.sources import HaloSource
from simbigflow.seeds import Seeds
from simbigflow.statistics.fkp import AnyWindow
from simbigflow.statistics.periodic import BoxWindow
from simbigflow.statistics.window import Window, shell_randoms
from simbigflow.store import PathLike
from simbigflow.survey.catalog import Catalog
from simbigflow.survey.footprint import write_builtin_masks
from simbigflow.survey.geometry import Geometry
from simbigflow.survey.observe import SkySurvey, Survey
from simbigflow.survey.observed import read_observed
from simbigflow.survey.overlap import least_overlap
from simbigflow.survey.periodic import BoxSurvey
from simbigflow.survey.placement import SIMBIG_PLACEMENT, Placement
from simbigflow.survey.radial import radial_selection

__all__ = ["Instrument"]


@dataclass(frozen=True)
class Instrument:
    """Each piece is made when it is first needed."""

    config: Config

    @property
    def is_periodic(self) -> bool:
        return self.config.survey.geometry == "box"

    @property
    def has_builtin_masks(self) -> bool:
        return self.config.survey.footprint == "builtin"

    @property
    def mask_files(self) -> list[str]:
        """The footprint, unless it is built in, and then the vetoes."""
        survey = self.config.survey
        footprint = [] if self.has_builtin_masks else [survey.footprint]
        return [self.config.path(path) for path in (*footprint, *survey.vetoes)]

    @property
    def catalog_file(self) -> str | None:
        return (path := self.config.observation.catalog) and self.config.path(path)

    @property
    def failure_weights(self) -> bool:
        if (wanted := self.config.survey.failure_weights) != "auto":
            return wanted
        return any(re.search("NOZ|ZFAIL", name.upper()) for name in self.config.observation.weights)

    @property
    def stored_k_max(self) -> float:
        return max(
            self.config.measurement.stored_k_max, min(highest_k(self.config), k_limit(self.config))
        )

    @cached_property
    def geometry(self) -> Geometry:
        with tempfile.TemporaryDirectory() as folder:
            footprint, *vetoes = self.masks(Path(folder, "footprint"), Path(folder, "veto"))
            return Geometry.from_files(footprint, vetoes, self.config.cuts)

    def masks(self, footprint: PathLike, veto: PathLike) -> list[PathLike]:
        """All mask files, with the footprint first. Built-in ones are written to these paths."""
        if not self.has_builtin_masks:
            return list(self.mask_files)
        write_builtin_masks(footprint, veto)
        return [footprint, veto, *self.mask_files]

    @cached_property
    def observed(self) -> Catalog:
        """The real catalog, cut and checked."""
        own = self.config.survey
        return read_observed(
            str(self.catalog_file), self.config.observation.weights, self.geometry,
            own.collision_arcsec, own.collision_rate, own.match_nz, own.failure_rate,
        )  # fmt: skip

    def randoms(self) -> np.ndarray:
        own, rng = self.config.measurement, Seeds(self.config.seed).stream("randoms")
        return shell_randoms(self.geometry, own.fiducial_omega_m, own.randoms, rng)

    @cached_property
    def window(self) -> AnyWindow:
        if self.is_periodic:
            return BoxWindow(self.config.training.box_size or 0, self.stored_k_max)
        omega_m = self.config.measurement.fiducial_omega_m
        return Window.from_randoms(self.randoms(), self.geometry, omega_m, self.stored_k_max)

    def placement(self, box_size: float) -> Placement:
        if isinstance(wanted := self.config.survey.placement, str):
            return least_overlap(self.geometry, box_size) if wanted == "auto" else SIMBIG_PLACEMENT
        return Placement(np.array(wanted.rotation), np.array(wanted.translation))

    def survey(self, source: HaloSource) -> Survey:
        own = self.config.survey
        if self.is_periodic:
            return BoxSurvey(source.redshift, own.random_views)
        return SkySurvey(
            self.geometry, self.placement(source.box_size), own.collision_arcsec,
            own.collision_rate, own.random_views, self._selection(),
            own.failure_rate, self.failure_weights,
        )  # fmt: skip

    def _selection(self) -> np.ndarray | None:
        if self.geometry.traced:
            return np.array(self.geometry.traced.selection)
        wanted = self.config.survey.match_nz
        return radial_selection(self.observed, self.config.cuts) if wanted else None
