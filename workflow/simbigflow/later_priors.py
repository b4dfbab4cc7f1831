"""Priors that are applied after training, by reweighting the posterior's draws."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from simbigflow.errors import InputError

__all__ = ["LaterPrior"]


@dataclass(frozen=True)
class LaterPrior:
    """A factor on the training prior: a range, or a Gaussian of `mean` and `sigma`."""

    low: float = -math.inf
    high: float = math.inf
    mean: float = 0.0
    sigma: float = math.inf

    @classmethod
    def of(cls, stated: "Sequence[float] | Mapping[str, float] | LaterPrior") -> "LaterPrior":
        """From [low, high] or {mean: ..., sigma: ...}."""
        if isinstance(stated, LaterPrior):
            return stated
        match stated:
            case {"mean": mean, "sigma": sigma} if len(stated) == 2:
                if _are_numbers(mean, sigma) and math.isfinite(mean) and 0 < sigma < math.inf:
                    return cls(mean=float(mean), sigma=float(sigma))
            case [low, high] if _are_numbers(low, high) and low < high:
                return cls(float(low), float(high))
        raise InputError("must be a rising [low, high], or {mean: M, sigma: S} with S above 0")

    @property
    def is_range(self) -> bool:
        return self.sigma == math.inf

    def describe(self) -> list[float] | dict[str, float]:
        """The plain form that `of` reads back."""
        return [self.low, self.high] if self.is_range else {"mean": self.mean, "sigma": self.sigma}

    def weight(self, values: np.ndarray) -> np.ndarray:
        """From 0 to 1."""
        inside = (values >= self.low) & (values <= self.high)
        return inside * np.exp(-0.5 * ((values - self.mean) / self.sigma) ** 2)

    def __str__(self) -> str:
        if self.is_range:
            return f"from {self.low:g} to {self.high:g}"
        return f"= {self.mean:g} +- {self.sigma:g}"


def _are_numbers(*values: object) -> bool:
    return all(isinstance(value, int | float) and not isinstance(value, bool) for value in values)
