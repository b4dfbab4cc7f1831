"""Parameters and their priors. Each part of the forward model declares its own."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from simbigflow.errors import InputError

__all__ = [
    "Parameter", "Parameters", "Prior", "describe_priors", "names_of", "parse_priors", "priors_of",
    "s8", "with_priors",
]  # fmt: skip

Role = Literal["cosmology", "galaxies", "nuisance"]
# Tables and posteriors have columns of these names.
_TAKEN = r"sim|draw|row|nbar|galaxies|satellites|collided|failed|seen_twice|p[024]|k|k_\w+"
_TAKEN += "|S8|H0|omega_[bc]_h2|f_sigma_8|f_sat"


@dataclass(frozen=True)
class Prior:
    """Uniform on [low, high] or, with `sigma`, a Gaussian about the midpoint, cut to that range."""

    low: float
    high: float
    sigma: float | None = None

    @classmethod
    def of(cls, stated: "float | Sequence[float] | Prior") -> "Prior":
        """From [low, high], [low, high, sigma], or the value of a fixed parameter."""
        if isinstance(stated, Prior):
            return stated
        numbers = stated if isinstance(stated, Sequence) else (stated, stated)
        return cls(*(float(number) for number in numbers if number is not None))

    @property
    def is_free(self) -> bool:
        return self.low < self.high

    def quantile(self, share: float) -> float:
        """The value below which `share` of the prior lies."""
        if self.sigma is None or self.low == self.high:
            return self.low + share * (self.high - self.low)
        normal = NormalDist((self.low + self.high) / 2, self.sigma)
        tail = max(normal.cdf(self.low), 1e-15)
        return normal.inv_cdf(tail + share * (1 - 2 * tail))


@dataclass(frozen=True)
class Parameter:
    """A number that is inferred, such as `Parameter("f_ic", Prior(0.3, 1), valid=(0, 1))`.

    A config's prior replaces `prior`, and must lie in `valid`, where the part's formulas hold.
    `symbol` is LaTeX, without dollars. Those whose `role` is cosmology are plotted and judged.
    `meaning`, with its unit, is for the report.
    """

    name: str
    prior: Prior
    valid: tuple[float, float] = (-math.inf, math.inf)
    symbol: str = ""
    role: Role = "galaxies"
    meaning: str = ""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z]\w*", self.name) or re.fullmatch(_TAKEN, self.name):
            raise InputError(f"{self.name!r} cannot name a parameter: it is taken, or not one word")
        object.__setattr__(self, "prior", Prior.of(self.prior))
        if not self.symbol:
            object.__setattr__(self, "symbol", r"\mathrm{" + self.name.replace("_", r"\_") + "}")

    def check(self, prior: Prior) -> None:
        """Refuse a prior that this parameter cannot have."""
        low, high = self.valid
        if not low <= prior.low <= prior.high <= high:
            limits = f", and lie in {low:g} to {high:g}" * math.isfinite(high - low)
            raise InputError(f"{self.name}: [{prior.low:g}, {prior.high:g}] must rise{limits}")
        if prior.sigma is not None and prior.sigma <= 0:
            raise InputError(f"{self.name}: sigma, the third number, must be above 0")


Parameters = dict[str, Parameter]


def with_priors(declared: Iterable[Parameter], priors: Mapping[str, Prior]) -> Parameters:
    """The parameters by name, with those of `priors` in place of their own."""
    found: Parameters = {}
    for parameter in declared:
        if parameter.name in found:
            raise InputError(f"{parameter.name}: two parts of the model declare this parameter")
        parameter.check(prior := Prior.of(priors.get(parameter.name, parameter.prior)))
        found[parameter.name] = replace(parameter, prior=prior)
    return found


def names_of(parameters: Parameters, role: Role) -> list[str]:
    return [name for name, parameter in parameters.items() if parameter.role == role]


def priors_of(parameters: Parameters) -> dict[str, Prior]:
    return {name: parameter.prior for name, parameter in parameters.items()}


def parse_priors(stated: Mapping[str, float | Sequence[float]]) -> dict[str, Prior]:
    return {name: Prior.of(value) for name, value in stated.items()}


def describe_priors(priors: Mapping[str, Prior]) -> dict[str, list[float]]:
    """The plain form that `parse_priors` reads back."""
    return {
        name: [float(x) for x in (prior.low, prior.high, prior.sigma) if x is not None]
        for name, prior in priors.items()
    }


def s8(omega_m: ArrayLike, sigma_8: ArrayLike) -> np.ndarray:
    """S8 = sigma_8 sqrt(omega_m / 0.3)."""
    return np.asarray(sigma_8) * np.sqrt(np.asarray(omega_m) / 0.3)
