"""The side of the boxes, where the config leaves it to the survey."""

from contextlib import suppress
from pathlib import Path

from simbigflow import store
from simbigflow.config.sections import Config
from simbigflow.forward.instrument import Instrument
from simbigflow.halos.sources import SIMULATED

__all__ = ["with_box_size"]

USUAL_BOX = 1000.0  # Mpc/h


def with_box_size(config: Config, memory: store.PathLike | None = None) -> Config:
    """With a number for `box_size: auto`. It takes seconds to find, so `memory` may keep it."""
    if config.training.box_size != "auto" or config.samples:
        return config
    is_ours = config.training.halos[0] in SIMULATED and config.survey.geometry == "sky"
    size = _needed(config, memory) if is_ours else USUAL_BOX
    return config.model_copy(
        update={"training": config.training.model_copy(update={"box_size": size})}
    )


def _needed(config: Config, memory: store.PathLike | None) -> float:
    if memory:
        with suppress(ValueError, KeyError):
            return store.read_json(memory, "box size")["side"]
    side = (instrument := Instrument(config)).needed_box_size
    if memory and all(Path(file).exists() for file in instrument.mask_files[:1]):
        with suppress(OSError):  # results that are read-only can still be looked at
            store.write_json(memory, "box size", {"side": side})
    return side
