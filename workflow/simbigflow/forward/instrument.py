"""The survey and its window, as a config describes them."""

import re
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from simbigflow.config.sections import Config
from simbigflow.errors import InputError
from simbigflow.forward.suites import highest_k, k_limit
from simbigflow.halos.sources import MAX_BUILTIN_BOX, HaloSource
from simbigflow.seeds import Seeds
from simbigflow.statistics.fkp import AnyWindow
from simbigflow.statistics.periodic import BoxWindow
from simbigflow.statistics.window import Window, shell_randoms
from simbigflow.store import PathLike
from simbigflow.survey.catalog import Catalog
from simbigflow.survey.filling import thinned
from simbigflow.survey.footprint import write_builtin_masks
from simbigflow.survey.geometry import Geometry
from simbigflow.survey.observe import SkySurvey, Survey
from simbigflow.survey.observed import read_observed
from simbigflow.survey.overlap import least_overlap, needed_box_size
from simbigflow.survey.pair_loss import PairLoss
from simbigflow.survey.periodic import BoxSurvey
from simbigflow.survey.placement import SIMBIG_PLACEMENT, Placement
from simbigflow.survey.radial import radial_selection
from simbigflow.survey.randoms import matching_files, read_randoms

__all__ = ["USUAL_BOX", "Instrument"]

USUAL_BOX = 1000.0  # Mpc/h


@dataclass(frozen=True)
class Instrument:
    """Each piece is made when it is first needed."""

    config: Config

    @property
    def is_periodic(self) -> bool:
        return self.config.survey.geometry == "box"

    @property
    def has_randoms(self) -> bool:
        """Whether the survey's own randoms describe it, in place of masks."""
        return bool(self.config.survey.randoms)

    @property
    def has_builtin_masks(self) -> bool:
        return self.config.survey.footprint == "builtin" and not self.has_randoms

    @property
    def random_files(self) -> list[str]:
        patterns = map(self.config.path, self.config.survey.randoms)
        return [path for pattern in patterns for path in matching_files(pattern)]

    @property
    def mask_files(self) -> list[str]:
        """The footprint, unless it is built in, and then the vetoes; or else the randoms."""
        if self.has_randoms:
            return self.random_files
        survey = self.config.survey
        footprint = [] if self.has_builtin_masks else [survey.footprint]
        return [self.config.path(path) for path in (*footprint, *survey.vetoes)]

    @property
    def catalog_file(self) -> str | None:
        return (path := self.config.observation.catalog) and self.config.path(path)

    @property
    def needs_catalog(self) -> bool:
        """Whether the mocks depend on the real catalog."""
        own = self.config.survey
        return own.measures_pairs or (own.match_nz and not self.has_randoms)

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
        if self.has_randoms:
            return Geometry.from_randoms(self.own_randoms(), self.config.cuts)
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
            *self._stated_loss, own.match_nz, own.failure_rate,
        )  # fmt: skip

    @property
    def pair_loss(self) -> PairLoss:
        arcsec, rate = self._stated_loss
        if arcsec is None or rate is None:
            return PairLoss(**self.observed.about["pair_loss"])
        return PairLoss(arcsec, rate)

    def own_randoms(self) -> Catalog:
        """Read anew each time, since they may take gigabytes."""
        return read_randoms(self.random_files, self.config.survey.random_weights, self.config.cuts)

    def randoms(self) -> np.ndarray:
        """Drawn from the masks."""
        if self.has_randoms:
            raise InputError("this step draws randoms from masks, so it cannot use survey.randoms")
        own = self.config.measurement
        return shell_randoms(self.geometry, own.fiducial_omega_m, own.randoms, self._rng())

    @cached_property
    def window(self) -> AnyWindow:
        if self.is_periodic:
            side = self.config.training.box_size
            return BoxWindow(side if isinstance(side, float) else USUAL_BOX, self.stored_k_max)
        shared = self.geometry, self.config.measurement.fiducial_omega_m, self.stored_k_max
        if self.has_randoms:
            return Window.from_catalog(self.own_randoms(), *shared, self._rng())
        return Window.from_randoms(self.randoms(), *shared)

    @cached_property
    def needed_box_size(self) -> float:
        """In Mpc/h, for boxes that we simulate."""
        return needed_box_size(self._outline(), USUAL_BOX, MAX_BUILTIN_BOX)

    def placement(self, box_size: float) -> Placement:
        if isinstance(wanted := self.config.survey.placement, str):
            return least_overlap(self.geometry, box_size) if wanted == "auto" else SIMBIG_PLACEMENT
        return Placement(np.array(wanted.rotation), np.array(wanted.translation))

    def survey(self, source: HaloSource) -> Survey:
        own = self.config.survey
        if self.is_periodic:
            omega_m = self.config.measurement.fiducial_omega_m if own.fiducial_distances else None
            return BoxSurvey(source.redshift, own.random_views, omega_m)
        loss = self.pair_loss
        return SkySurvey(
            self.geometry, self.placement(source.box_size), loss.arcsec, loss.rate,
            own.random_views, self._selection(), own.failure_rate, self.failure_weights,
            loss.tapered, loss.mean_weight,
        )  # fmt: skip

    @property
    def _stated_loss(self) -> tuple[float | None, float | None]:
        """The radius and the rate; None for one that is to be measured."""
        own = self.config.survey
        stated = own.collision_arcsec, own.collision_rate
        arcsec, rate = (None if isinstance(value, str) else value for value in stated)
        return arcsec, rate

    def _outline(self) -> Geometry:
        """The survey roughly and quickly: with no vetoes, or as its cuts while files are absent."""
        cuts, files = self.config.cuts, self.mask_files
        if self.has_builtin_masks:
            with tempfile.TemporaryDirectory() as folder:
                footprint = self.masks(Path(folder, "footprint"), Path(folder, "veto"))[0]
                return Geometry.from_files(footprint, [], cuts)
        if not Path(files[0]).exists():
            return Geometry.of_cuts(cuts)
        if not self.has_randoms:
            return Geometry.from_files(files[0], [], cuts)
        return Geometry.from_randoms(thinned(self.own_randoms()), cuts, min_density=0)

    def _rng(self) -> np.random.Generator:
        return Seeds(self.config.seed).stream("randoms")

    def _selection(self) -> np.ndarray | None:
        if self.geometry.traced:
            return np.array(self.geometry.traced.selection)
        wanted = self.config.survey.match_nz
        return radial_selection(self.observed, self.config.cuts) if wanted else None
