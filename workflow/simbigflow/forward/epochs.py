"""Mocks on a lightcone: the galaxies of each epoch, with HOD parameters that run with redshift."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from simbigflow.cosmology import Cosmology
from simbigflow.errors import InputError
from simbigflow.galaxies.occupation import Occupation
from simbigflow.galaxies.populate import IN_THE_HALO, Hosts
from simbigflow.parameters import Parameter, Prior
from simbigflow.seeds import Seeds
from simbigflow.survey.catalog import Catalog
from simbigflow.survey.epochs import Epoch
from simbigflow.survey.observe import SkySurvey, Survey

__all__ = ["observe_lightcone", "running", "values_at"]

SLOPE = "{}_slope"


def running(occupation: Occupation, names: Sequence[str]) -> Occupation:
    """With a parameter NAME_slope for each of `names`: its change for each unit of redshift.

    A slope's own prior is as wide as that of its parameter, and centred on 0.
    """
    known = {parameter.name: parameter for parameter in (*occupation.parameters, *IN_THE_HALO)}
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"running: {unknown[0]} is not one of {', '.join(known)}")
    slopes = [_slope(known[name]) for name in dict.fromkeys(names)]
    return replace(occupation, parameters=(*occupation.parameters, *slopes))


def _slope(own: Parameter) -> Parameter:
    half = (own.prior.high - own.prior.low) / 2
    return Parameter(
        SLOPE.format(own.name), Prior(-half, half), symbol=rf"\partial_z {own.symbol}",
        meaning=f"change of {own.name} for each unit of redshift",
    )  # fmt: skip


def values_at(values: Mapping[str, float], occupation: Occupation, step: float) -> dict[str, float]:
    """The values at `step` above the pivot redshift. Each stops at the end of its valid range."""
    moved = {
        own.name: float(np.clip(values[own.name] + step * values[slope], *own.valid))
        for own in (*occupation.parameters, *IN_THE_HALO)
        if (slope := SLOPE.format(own.name)) in values
    }
    return {**values, **moved}


def observe_lightcone(
    survey: Survey,
    hosts: Sequence[Hosts],
    occupation: Occupation,
    values: Mapping[str, float],
    seeds: Seeds,
) -> Catalog:
    """One mock of `hosts`, which are one box at several redshifts, whose mean is the pivot."""
    if not isinstance(survey, SkySurvey):
        raise InputError("a lightcone of several redshifts needs survey.geometry: sky")
    pivot, epochs = np.mean([each.halos.redshift for each in hosts]), []
    for number, each in enumerate(sorted(hosts, key=lambda each: each.halos.redshift)):
        hod = values_at(values, occupation, float(each.halos.redshift - pivot))
        galaxies = each.populate(hod, seeds.stream(f"galaxies {number}"), occupation)
        epochs.append(Epoch(each.halos, galaxies))
    return survey.observe_epochs(epochs, Cosmology.of(values), seeds)
