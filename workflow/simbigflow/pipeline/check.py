"""Look at every input before any compute is spent."""

import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from simbigflow.cosmology import Cosmology
from simbigflow.errors import InputError
from simbigflow.halos.finder import PROGRAM
from simbigflow.halos.read import check_halo_file
from simbigflow.halos.snapshot import checked_blocks
from simbigflow.parameters import COSMOLOGICAL, parse_priors
from simbigflow.pipeline.halos import check_converted, halo_source
from simbigflow.pipeline.plan import Plan
from simbigflow.pipeline.suites import Suite
from simbigflow.survey.catalog import read_sky_table
from simbigflow.survey.geometry import Geometry
from simbigflow.survey.mangle import read_polygons
from simbigflow.survey.observed import read_observed
from simbigflow.survey.sky import Cuts

__all__ = ["Check"]


class Check:
    """`faults` would stop the run; `notes` say what it will do about inputs that are not ready."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.faults: list[str] = []
        self.notes = [f"{path}: will be fetched from {url}" for path, url in plan.downloads.items()]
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
                self._attempt(lambda: read_observed(path, weights, geometry), path)
            else:
                self._attempt(lambda: read_sky_table(path, weights), path)

    def _check_suite(self, suite: Suite) -> None:
        settings = self.plan.stamps[f"halos-{suite.name}"].settings
        paths = {number: suite.halo_file(number) for number in suite.simulations}
        source = self._attempt(
            partial(halo_source, settings, paths, suite.cosmologies), suite.cosmologies
        )
        snapshots = 0
        for number, path in tqdm(paths.items(), desc=suite.name, unit="box"):
            cosmology = self._attempt(partial(source.cosmology, number)) if source else None
            expected = suite.redshift, suite.box_size, cosmology
            self.faults += _outside_priors(suite, number, cosmology)
            converted = Path(self.plan.results, f"halos/{suite.name}/{number}.parquet")
            if Path(path).exists():
                self._attempt(partial(check_halo_file, path, *expected, suite.min_mass))
            elif snapshot := suite.snapshot_for(number):
                snapshots += 1
                self._attempt(partial(checked_blocks, snapshot, *expected))
            elif converted.exists():
                self._attempt(partial(check_converted, converted, settings))
            else:
                self.faults.append(suite.missing(number))
        if snapshots:
            needs = (
                "" if shutil.which(PROGRAM) else f"; {PROGRAM} is not on PATH, so add --sdm conda"
            )
            self.notes.append(f"{suite.name}: Rockstar will run on {snapshots} snapshot(s){needs}")


def _count_polygons(path: str) -> int:
    return sum(len(polygons.weight) for polygons in read_polygons(path))


def _outside_priors(suite: Suite, number: int, cosmology: Cosmology | None) -> Iterator[str]:
    priors = parse_priors(suite.priors)
    for name in COSMOLOGICAL if cosmology else ():
        if not priors[name].low <= (value := getattr(cosmology, name)) <= priors[name].high:
            yield f"{suite.cosmologies}: {name} = {value:g} of box {number} is outside its prior"
