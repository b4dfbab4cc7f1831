"""The posterior of one observation, read from its file."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from getdist import MCSamples, chains

from simbigflow.errors import InputError
from simbigflow.parameters import Parameters, Prior, names_of, priors_of, s8
from simbigflow.standard import stated
from simbigflow.store import Metadata, PathLike, read_columns
from simbigflow.validation.observation_tests import NO_MOCK_TESTS, like_the_mocks, remarks
from simbigflow.validation.prior_spread import PriorSpread, prior_spreads
from simbigflow.validation.verdict import Verdict

__all__ = ["Posterior", "read_posterior"]


@dataclass(frozen=True)
class Posterior:
    """`samples` and `truth` have S8 after the parameters. `truth` is empty for real data.

    `vectors` names what it was inferred from.
    """

    samples: dict[str, np.ndarray]
    truth: dict[str, float]
    parameters: Parameters
    k_max: float
    approximate: bool
    label: str
    vectors: list[str]
    verdict: Verdict

    @classmethod
    def of(cls, columns: dict[str, np.ndarray], metadata: Metadata) -> "Posterior":
        """From `inference.sampling.draw_posterior` for one row. It has had no tests on mocks."""
        parameters, truth = stated(metadata), dict(metadata.get("truth") or {})
        samples = {name: columns[name] for name in parameters}
        samples["S8"] = s8(samples["omega_m"], samples["sigma_8"])
        if truth:
            truth["S8"] = float(s8(truth["omega_m"], truth["sigma_8"]))
        objections: list[str] = next(iter(metadata.get("objections", {}).values()), [])
        return cls(
            samples, truth, parameters, metadata["k_max"], metadata["approximate"],
            str(metadata.get("label") or ""), metadata.get("vectors", []),
            Verdict((like_the_mocks(objections), NO_MOCK_TESTS)),
        )  # fmt: skip

    @property
    def priors(self) -> dict[str, Prior]:
        return priors_of(self.parameters)

    @property
    def cosmological(self) -> list[str]:
        """The free parameters of the simulations."""
        return [name for name in names_of(self.parameters, "cosmology") if name in self.free]

    def symbol(self, name: str) -> str:
        return "S_8" if name == "S8" else self.parameters[name].symbol

    @cached_property
    def spreads(self) -> dict[str, PriorSpread]:
        return prior_spreads(self.priors)

    @cached_property
    def remarks(self) -> dict[str, str]:
        return remarks(self.samples, self.spreads)

    @property
    def free(self) -> list[str]:
        return [name for name, prior in self.priors.items() if prior.is_free]

    def quantiles(
        self, name: str, shares: Sequence[float], weights: np.ndarray | None = None
    ) -> np.ndarray:
        return np.quantile(self.samples[name], shares, method="inverted_cdf", weights=weights)

    def chain(self, names: Sequence[str]) -> MCSamples:
        """Those parameters for getdist, which is told where their priors end."""
        chains.print_load_details = False  # getdist would print a line on burn-in
        return MCSamples(
            samples=np.column_stack([self.samples[name] for name in names]),
            names=[name if name in self.priors else f"{name}*" for name in names],  # * is derived
            labels=[self.symbol(name) for name in names],
            ranges={name: [p.low, p.high] for name, p in self.priors.items() if name in names},
            sampler="uncorrelated",
            settings={"smooth_scale_1D": 0.35, "smooth_scale_2D": 0.35},
        )


def read_posterior(path: PathLike) -> Posterior:
    """Read what `inference.sample` wrote for a table of one row."""
    columns, metadata = read_columns(path, "posterior")
    if (rows := len(np.unique(columns["row"]))) != 1:
        raise InputError(f"{path}: holds the posteriors of {rows} rows, and a report is of one")
    return Posterior.of(columns, metadata)
