"""Look at every input before any compute is spent."""

import shutil
from collections.abc import Callable
from functools import partial
from typing import Any

from tqdm import tqdm

from simbigflow.cosmology import Cosmology
from simbigflow.errors import InputError
from simbigflow.forward.suites import Suite
from simbigflow.halos.finder import BYTES_PER_PARTICLE, PROGRAM, expected_summary
from simbigflow.halos.memory import usable_memory
from simbigflow.halos.read import check_halo_file
from simbigflow.halos.snapshot import checked_blocks
from simbigflow.halos.sources import FileSource
from simbigflow.halos.summary import BoxSummary
from simbigflow.inputs import is_fits
from simbigflow.pipeline.originals import BoxFiles
from simbigflow.pipeline.plan import Plan
from simbigflow.survey.catalog import read_sky_table
from simbigflow.survey.healpix import is_healpix, read_map
from simbigflow.survey.mangle import read_polygons
from simbigflow.validation.boxes import check_boxes, check_distinct, reference_model
from simbigflow.validation.design import check_cosmologies

__all__ = ["Check"]


class Check:
    """`faults` would stop the run; `notes` say what it will do about inputs that are not ready."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.faults: list[str] = []
        self.notes = [f"{path}: will be fetched from {url}" for path, url in plan.downloads.items()]
        self._boxes: dict[str, dict[int, BoxSummary]] = {}
        self._particles: list[int] = []
        self._check_survey()
        for suite in plan.epochs.values():
            if isinstance(suite.source, FileSource):
                self._check_suite(suite, suite.source)
        if self._particles:
            usable, holder = usable_memory()
            self.notes.append(
                f"Rockstar will run on {len(self._particles)} snapshot(s), with up to "
                f"{BYTES_PER_PARTICLE * max(self._particles) / 1e9:.3g} GB each ({holder} has "
                f"{usable / 1e9:.3g})"
                + ("" if shutil.which(PROGRAM) else f"; {PROGRAM} is not on PATH: add --sdm conda")
            )

    def report(self) -> str:
        """The notes, or an `InputError` that lists every fault."""
        if faults := list(dict.fromkeys(self.faults)):
            raise InputError("\n  ".join([f"{len(faults)} fault(s) in the inputs:", *faults]))
        return "\n".join([*self.notes, "All inputs are in order."])

    def _attempt(self, look: Callable[[], Any], path: object = None) -> Any:
        """The result of `look`, or None if it finds a fault or `path` is still to be fetched."""
        try:
            return None if path in self.plan.downloads else look()
        except InputError as error:
            self.faults.append(str(error))
            return None

    def _check_survey(self) -> None:
        own, weights = self.plan.instrument, self.plan.config.observation.weights
        look = is_fits if own.has_randoms else _count_pieces
        counts = [self._attempt(partial(look, path), path) for path in own.mask_files]
        has_masks = None not in counts and not own.has_builtin_masks
        geometry = has_masks and self._attempt(lambda: own.geometry)
        if path := own.catalog_file:
            self._attempt(lambda: own.observed if geometry else read_sky_table(path, weights), path)

    def _check_suite(self, suite: Suite, source: FileSource) -> None:
        priors = {parameter.name: parameter.prior for parameter in source.parameters}
        cosmologies, boxes = [], self._boxes.setdefault(suite.name, {})
        for number in tqdm(suite.simulations, desc=suite.name, unit="box"):
            values = self._attempt(partial(source.values, number), source.cosmologies) or {}
            cosmologies += [values] if values else []
            self.faults += [
                f"{source.cosmologies}: {name} = {value:g} of box {number} is outside its prior"
                for name, value in values.items()
                if not priors[name].low <= value <= priors[name].high
            ]
            if files := self.plan.made_with.box_files(suite.name, number):
                box = self._attempt(partial(self._summary, files, values))
                boxes |= {number: box} if box else {}
        if suite.owner in self.plan.training_suites and source.cosmologies:
            self._attempt(partial(check_cosmologies, source.cosmologies, cosmologies, priors))
        if suite.owner == "observation":  # the last box of training's
            others = self._boxes[suite.name.replace("observation", self.plan.training_suites[-1])]
            self._attempt(partial(check_distinct, self.plan.training_suites[-1], others | boxes))
        elif boxes:
            reference = reference_model(self.plan.config.observation.mock_medians, suite.priors)
            floor = self._attempt(
                partial(check_boxes, suite.name, boxes, reference, source.redshift)
            )
            self.notes += [f"{suite.name}: {floor}"] if floor else []

    def _summary(self, box: BoxFiles, values: dict[str, float]) -> BoxSummary | None:
        source, cosmology = box.source, Cosmology.of(values) if values else None
        expected = source.redshift, source.box_size, cosmology
        if file := box.file:
            return check_halo_file(file, *expected, source.min_mass, source.columns)
        if converted := box.converted:
            return box.load(converted).summary if cosmology else None
        if not (snapshot := box.snapshot):
            raise InputError(box.missing)
        self._particles.append(count := checked_blocks(snapshot, *expected)[1])
        if cosmology is None:
            return None
        return expected_summary(count, source.box_size, cosmology, source.min_mass)


def _count_pieces(path: str) -> int:
    if is_healpix(path):
        return len(read_map(path).starts)
    return sum(len(polygons.weight) for polygons in read_polygons(path))
