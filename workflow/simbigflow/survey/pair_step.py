"""The step that fiber collisions leave in the number of close pairs."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from simbigflow.survey.collisions import close_pairs, separations

__all__ = ["PairStep"]

# In collision radii. The gap between them allows for rounded positions.
_INSIDE, _OUTSIDE = (0.55, 0.98), (1.02, 1.7)
_SURVIVING = np.linspace(0, 3, 601)[1:]
_SLOPES = np.linspace(-1.8, 0.2, 81)


@dataclass(frozen=True)
class PairStep:
    """The likelihood of each share of pairs that survive inside the collision radius.

    Clustering is taken as one power law in angle on both sides of the radius, with a free slope.
    """

    log_likelihood: np.ndarray

    @classmethod
    def measure(cls, ra: np.ndarray, dec: np.ndarray, arcsec: float) -> Self:
        reach = separations(ra, dec, close_pairs(ra, dec, _OUTSIDE[1] * arcsec)) / arcsec
        inside, outside = (
            reach[(reach > low) & (reach < high)] for low, high in (_INSIDE, _OUTSIDE)
        )
        power, surviving = _SLOPES + 2, _SURVIVING[:, None]
        within, beyond = ((high**power - low**power) / power for low, high in (_INSIDE, _OUTSIDE))
        by_slope = (
            len(inside) * np.log(surviving)
            + _SLOPES * (np.log(inside).sum() + np.log(outside).sum())
            - (len(inside) + len(outside)) * np.log(surviving * within + beyond)
        )
        return cls(by_slope.max(axis=1))

    @property
    def surviving(self) -> float:
        """The likeliest share."""
        return float(_SURVIVING[self.log_likelihood.argmax()])

    def sigmas_from(self, low: float, high: float) -> float:
        """How surely the share is not between `low` and `high`, given Poisson noise."""
        allowed = self.log_likelihood[(low <= _SURVIVING) & (high >= _SURVIVING)]
        return float(np.sqrt(2 * (self.log_likelihood.max() - allowed.max())))
