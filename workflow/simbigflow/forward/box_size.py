"""The side of the boxes, where the config leaves it to the survey."""

from collections.abc import Callable
from contextlib import suppress

from simbigflow import store
from simbigflow.config.sections import Config, SuiteSettings
from simbigflow.errors import InputError
from simbigflow.forward.instrument import USUAL_BOX, Instrument
from simbigflow.halos.sources import SIMULATED

__all__ = ["with_box_size"]


def with_box_size(config: Config, memory: Callable[[], str] | None = None) -> Config:
    """With a number for `box_size: auto`. It takes seconds to find, so `memory` may name a file.

    Halo files have the usual size. So has a survey whose footprint may arrive in mid-run.
    """
    if config.training.box_size != "auto" or config.samples:
        return config
    is_known = config.survey.geometry == "sky" and not config.downloads.footprint
    is_free = is_known and config.training.halos[0] in SIMULATED
    size = _needed(config, memory() if memory else None) if is_free else USUAL_BOX

    def sized(suite: SuiteSettings) -> SuiteSettings:
        is_left = suite.box_size is None and suite.halos[0] not in SIMULATED
        return suite.model_copy(update={"box_size": USUAL_BOX}) if is_left else suite

    return config.model_copy(
        update={
            "training": config.training.model_copy(update={"box_size": size}),
            "correction": config.correction and sized(config.correction),
            "test_suites": tuple(map(sized, config.test_suites)),
        }
    )


def _needed(config: Config, memory: str | None) -> float:
    if memory:
        with suppress(ValueError, KeyError):
            return store.read_json(memory, "box size")["side"]
    try:
        side = Instrument(config).needed_box_size
    except InputError:  # `check` and the geometry's own job report a damaged mask
        return USUAL_BOX
    if memory:
        with suppress(OSError):  # results that are read-only can still be looked at
            store.write_json(memory, "box size", {"side": side})
    return side
