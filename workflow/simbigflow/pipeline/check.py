"""Look at every input before any compute is spent."""

import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from simbigflow.cosmology import Cosmology
from simbigflow.errors import InputError
from simbigflow.halos.catalog import Halos
from simbigflow.halos.finder import BYTES_PER_PARTICLE, PROGRAM, expected_summary
from simbigflow.halos.memory import usable_memory
from simbigflow.halos.read import check_halo_file
from simbigflow.halos.snapshot import checked_blocks
from simbigflow.halos.summary import BoxSummary
from simbigflow.parameters import COSMOLOGICAL, parse_priors
from simbigflow.pipeline.halos import check_converted, halo_source
from simbigflow.pipeline.plan import Plan
from simbigflow.pipeline.stamps import Settings
from simbigflow.pipeline.suites import Suite
from simbigflow.survey.catalog import read_sky_table
from simbigflow.survey.geometry import Geometry
from simbigflow.survey.mangle import read_polygons
from simbigflow.survey.observed import read_observed
from simbigflow.survey.sky import Cuts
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
        self._check_survey()
        for suite in plan.suites.values():
            if suite.halos:
                self._check_suite(suite)

    def report(self) -> str:
        """The notes, or an `InputError` that lists every fault."""
        if faults := list(dict.fromkeys(self.faults)):
            raise InputError("\n  ".join([f"{len(faults)} fault(s) in the inputs:", *faults]))
        return "\n".join([*self.notes, "All inputs are in order."])

    def _attempt(self, look: Callable[[], Any], path: str | None = None) -> Any:
        """The result of `look`, or None if it finds a fault or `path` is still to be fetched."""
        try:
            return None if path in self.plan.downloads else look()
        except InputError as error:
            self.faults.append(str(error))
            return None

    def _check_survey(self) -> None:
        plan, config = self.plan, self.plan.config
        counts = [self._attempt(partial(_count_polygons, path), path) for path in plan.masks]
        geometry = None
        if None not in counts and not plan.builtin_masks:
            cuts = Cuts(**config["survey"]["cuts"])
            geometry = self._attempt(
                partial(Geometry.from_files, plan.masks[0], plan.masks[1:], cuts)
            )
        if plan.catalog:
            path, weights = plan.catalog, config["observation"]["weights"]
            if geometry:
                survey = plan.stamps["catalogs-observation"].settings["survey"]
                self._attempt(lambda: read_observed(path, weights, geometry, **survey), path)
            else:
                self._attempt(lambda: read_sky_table(path, weights), path)

    def _check_suite(self, suite: Suite) -> None:
        settings = self.plan.stamps[f"halos-{suite.name}"].settings
        paths = {number: suite.halo_file(number) for number in suite.simulations}
        source = self._attempt(
            partial(halo_source, settings, paths, suite.cosmologies), suite.cosmologies
        )
        cosmologies, particles, boxes = [], [], self._boxes.setdefault(suite.name, {})
        for number, path in tqdm(paths.items(), desc=suite.name, unit="box"):
            cosmology = self._attempt(partial(source.cosmology, number)) if source else None
            cosmologies += [cosmology] if cosmology else []
            expected, box = (suite.redshift, suite.box_size, cosmology), None
            self.faults += _outside_priors(suite, number, cosmology)
            converted = Path(self.plan.results, f"halos/{suite.name}/{number}.parquet")
            if Path(path).exists():
                box = self._attempt(partial(check_halo_file, path, *expected, suite.min_mass))
            elif snapshot := suite.snapshot_for(number):
                _, count = self._attempt(partial(checked_blocks, snapshot, *expected)) or ([], 0)
                particles.append(count)
                if count and cosmology:
                    box = expected_summary(count, suite.box_size, cosmology, suite.min_mass)
            elif converted.exists():
                box = self._attempt(partial(_converted_summary, converted, settings))
            else:
                self.faults.append(suite.missing(number))
            boxes |= {number: box} if box else {}
        if particles:
            self.notes.append(f"{suite.name}: {_rockstar_note(particles)}")
        if suite.name == "training" and suite.cosmologies:
            priors = parse_priors(suite.priors)
            self._attempt(partial(check_cosmologies, suite.cosmologies, cosmologies, priors))
        if suite.name == "observation":  # the last box of training's
            self._attempt(partial(check_distinct, "training", self._boxes["training"] | boxes))
        elif boxes:
            reference = reference_model(self.plan.config["observation"]["mock"], suite.priors)
            floor = self._attempt(
                partial(check_boxes, suite.name, boxes, reference, suite.redshift)
            )
            self.notes += [f"{suite.name}: {floor}"] if floor else []


def _converted_summary(path: Path, settings: Settings) -> BoxSummary:
    check_converted(path, settings)
    return Halos.load(path).summary


def _rockstar_note(particles: list[int]) -> str:
    usable, holder = usable_memory()
    return (
        f"Rockstar will run on {len(particles)} snapshot(s), with up to "
        f"{BYTES_PER_PARTICLE * max(particles) / 1e9:.3g} GB each ({holder} has {usable / 1e9:.3g})"
    ) + ("" if shutil.which(PROGRAM) else f"; {PROGRAM} is not on PATH, so add --sdm conda")


def _count_polygons(path: str) -> int:
    return sum(len(polygons.weight) for polygons in read_polygons(path))


def _outside_priors(suite: Suite, number: int, cosmology: Cosmology | None) -> Iterator[str]:
    priors = parse_priors(suite.priors)
    for name in COSMOLOGICAL if cosmology else ():
        if not priors[name].low <= (value := getattr(cosmology, name)) <= priors[name].high:
            yield f"{suite.cosmologies}: {name} = {value:g} of box {number} is outside its prior"
