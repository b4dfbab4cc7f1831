"""torch's global state: its device, threads and random numbers."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from simbigflow.errors import InputError
from simbigflow.seeds import Seeds

__all__ = ["find_device", "repeatable"]


def find_device(name: str) -> torch.device:
    """The device that torch calls `name`, such as cpu or cuda, if this machine has it."""
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"device {name!r} cannot be used: {cause}") from error


@contextmanager
def repeatable(seed: int, step: str, threads: int = 1) -> Iterator[None]:
    """Seed torch and set its threads within the block; afterwards both are as they were."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(int(Seeds(seed).stream(step).integers(2**63)))
            yield
    finally:
        torch.set_num_threads(before)
