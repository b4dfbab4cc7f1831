"""Refuse a variant that cannot work, before any mock is made for it."""

from collections.abc import Iterator, Mapping

from simbigflow.config.sections import Analysis, Config
from simbigflow.derived import DERIVED
from simbigflow.errors import InputError
from simbigflow.forward.suites import Suite, k_max_of
from simbigflow.parameters import Parameters
from simbigflow.statistics import Statistic
from simbigflow.table import POWER

__all__ = ["check_analyses"]


def check_analyses(config: Config, training: Suite, statistics: Mapping[str, Statistic]) -> None:
    for analysis in config.analyses:
        parameters = training.parameters([statistics[name] for name in analysis.statistics])
        for fault in (*_of_the_data(config, analysis), *_of_the_priors(analysis, parameters)):
            raise InputError(f"analyses: {analysis.name}: {fault}")


def _of_the_data(config: Config, analysis: Analysis) -> Iterator[str]:
    own = analysis.k_max if isinstance(analysis.k_max, dict) else {}
    if analysis.k_min >= (lowest := min([*k_max_of(config, analysis), *own.values()])):
        yield f"k_min must be below k_max, which is {lowest:g}"
    if max(own.values(), default=0) > max(config.k_max):
        yield "a statistic's own k_max can only lower the config's: raise that"
    # Other statistics' vectors are known only once they are measured.
    if analysis.statistics == ("power",):
        for name in {*analysis.drop} - {"nbar"} | {*own}:
            if name not in ("power", *POWER):
                yield f"it has no {name} to drop or to cut, only {', '.join(POWER)} and nbar"


def _of_the_priors(analysis: Analysis, parameters: Parameters) -> Iterator[str]:
    for name, later in analysis.priors.items():
        if name in parameters:
            prior = parameters[name].prior
            if not prior.is_free:
                yield f"{name} is fixed, so it can have no later prior"
            elif later.low >= prior.high or later.high <= prior.low:
                yield f"{name} {later} is outside its prior, {prior.low:g} to {prior.high:g}"
        elif name not in DERIVED:
            yield f"{name} is not one of {', '.join([*parameters, *DERIVED])}"
