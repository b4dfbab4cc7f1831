"""Random streams that do not depend on how the work is split or ordered."""

import hashlib
from dataclasses import dataclass

import numpy as np

from simbigflow.parameters import Prior

__all__ = ["Seeds"]


@dataclass(frozen=True)
class Seeds:
    """The address of one mock. Each named step of its making has a stream of its own."""

    seed: int
    suite: str = ""
    simulation: int = 0
    draw: int = 0

    def sample(self, name: str, prior: Prior) -> float:
        """A parameter's value. It has a stream of its own, so no other parameter can move it."""
        return prior.quantile(self.stream(name).random())

    def stream(self, step: str) -> np.random.Generator:
        address = f"{self.seed}/{self.suite}/{self.simulation}/{self.draw}/{step}"
        return np.random.default_rng(int.from_bytes(hashlib.sha256(address.encode()).digest()))
