"""Settings that are valid one by one, but not together."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from simbigflow.galaxies.occupation import OCCUPATIONS
from simbigflow.statistics import BUILTIN

if TYPE_CHECKING:
    from simbigflow.config.sections import Config

__all__ = ["contradictions"]

_SUITES = ("training", "correction", "observation", "held_out")
# Statistics have a folder each in the results, beside these.
_FOLDERS = {
    "benchmarks", "catalogs", "converted", "halos", "inference", "logs", "nbodykit", "records",
    "report", "rockstar", "samples", "settings", "survey", "tables",
}  # fmt: skip
# Stored results list their settings under these names, and under the statistics'.
_STAGES = {
    "geometry", "placement", "window", "table", "flow", "posterior", "challenge", "predictive",
    "observed",
}  # fmt: skip


def contradictions(config: "Config") -> Iterator[str]:
    """A message for each, which starts with the setting's name."""
    yield from _of_names(config)
    yield from _of_suites(config)
    yield from _of_survey(config)
    if re.search(r"[{}]", config.results):
        yield "results: Snakemake cannot use a folder with braces in its name"


def _of_names(config: "Config") -> Iterator[str]:
    if len({each.name for each in config.analyses}) < len(set(map(repr, config.analyses))):
        yield "analyses: two have the same name"
    known = {*BUILTIN, *(config.statistics.model_extra or {})}
    for each in config.analyses:
        if each.name != each.table and {*each.name.split("+")} <= known:
            yield f"analyses: {each.name} is named after statistics, so list those in it"
    own = set(config.statistics.model_extra or {})
    for name in own & {*BUILTIN, *_FOLDERS, *_STAGES} | set(config.occupations) & set(OCCUPATIONS):
        yield f"statistics or occupations: the name {name} is taken"
    for name in set(config.statistic_names) - own - set(BUILTIN):
        yield f"analyses: {name} is neither one of {', '.join(BUILTIN)} nor under statistics"


def _of_suites(config: "Config") -> Iterator[str]:
    names = [suite.name for suite in config.test_suites]
    if len({*names, *_SUITES}) < len(names) + len(_SUITES):
        yield f"test_suites: each needs a name of its own, and none of {', '.join(_SUITES)}"
    if config.correction and config.correction.priors:
        yield "correction.priors: it must have training's, so leave these out"
    if config.training.name != "training" or None in (
        config.training.box_size,
        config.training.redshift,
    ):
        yield "training: needs box_size and redshift, and takes no name"
    for suite in config.suites.values():
        if suite.nbody and suite.halos != ("nbody",):
            yield f"{suite.name}.nbody: needs `halos: nbody`"
        if suite.paired_with and not {suite.name, suite.paired_with} <= {*names}:
            yield f"{suite.name}.paired_with: only two test suites can be paired"
        if suite.occupation not in (None, *OCCUPATIONS, *config.occupations):
            yield f"{suite.name}.occupation: is neither built in nor under occupations"


def _of_survey(config: "Config") -> Iterator[str]:
    survey, real = config.survey, config.observation.catalog is not None
    if survey.randoms and (survey.footprint != "builtin" or survey.vetoes):
        yield "survey.randoms: they stand in for footprint and vetoes, so leave those out"
    if survey.randoms and survey.geometry == "box":
        yield "survey.randoms: need `geometry: sky`"
    if survey.measures_pairs and not real:
        yield "survey: close pairs can only be `measured` on an observation.catalog"
    if (
        survey.fiducial_distances
        and survey.geometry == "box"
        and "marked" in config.statistic_names
    ):
        yield "survey.fiducial_distances: marks cannot be found in a stretched box"
    if real and survey.footprint == "builtin" and not survey.randoms:
        yield "survey.footprint: a real catalog needs its own masks, or survey.randoms"
    if real and survey.geometry == "box":
        yield "survey.geometry: a real catalog needs `sky`"
    if survey.match_nz and not real:
        yield "survey.match_nz: needs observation.catalog"
    if len(set(config.observation.weights)) < len(config.observation.weights):
        yield "observation.weights: names a column twice"
    if not isinstance(survey.placement, str):
        rotation: np.ndarray = np.array(survey.placement.rotation)
        if not np.allclose(rotation @ rotation.T, np.eye(3), atol=1e-4):
            yield "survey.placement.rotation: its rows must be perpendicular unit vectors"
