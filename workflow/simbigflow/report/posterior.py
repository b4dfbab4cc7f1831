"""The posterior of one observation."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from getdist import MCSamples, chains

from simbigflow.derived import DERIVED, derive
from simbigflow.errors import InputError
from simbigflow.later_priors import LaterPrior
from simbigflow.parameters import Parameters, Prior, names_of, priors_of
from simbigflow.standard import STANDARD, stated
from simbigflow.store import Metadata, PathLike, read_columns, read_metadata
from simbigflow.validation.observation_tests import NO_MOCK_TESTS, like_the_mocks, remarks
from simbigflow.validation.prior_spread import MEASURED, PriorSpread, prior_spreads
from simbigflow.validation.verdict import Verdict

__all__ = ["Posterior", "read_posterior"]


@dataclass(frozen=True)
class Posterior:
    """`samples` and `truth` have the derived parameters after the others. Real data have no truth.

    `ranges` gives the first and last scale of each vector that it was inferred from, in h/Mpc.
    `later` are the priors applied after training, which kept `kept_share` of the draws. If it is
    `blind`, no table or figure made from it shows a value. `statistics` has the largest k of each.
    """

    samples: dict[str, np.ndarray]
    truth: dict[str, float]
    parameters: Parameters
    k_max: float
    approximate: bool
    label: str
    ranges: dict[str, list[float]]
    verdict: Verdict
    redshift: float | None = None
    uses_nbar: bool = True
    later: dict[str, LaterPrior] = field(default_factory=dict)
    kept_share: float = 1.0
    blind: bool = False
    statistics: dict[str, float] = field(default_factory=dict)
    epochs: tuple[float, ...] = ()  # the redshifts of its mocks, if they are known

    @classmethod
    def of(cls, columns: dict[str, np.ndarray], metadata: Metadata) -> "Posterior":
        """From `inference.sampling.draw_posterior` for one row. It has had no tests on mocks."""
        parameters, redshift = stated(metadata), metadata.get("redshift")
        samples = {name: columns[name] for name in parameters}
        samples |= derive(samples, redshift) | {n: columns[n] for n in DERIVED if n in columns}
        if truth := metadata.get("truth") or {}:
            truth = truth | {name: float(x) for name, x in derive(truth, redshift).items()}
        objections: list[str] = next(iter(metadata.get("objections", {}).values()), [])
        later = {name: LaterPrior.of(own) for name, own in metadata.get("later_priors", {}).items()}
        return cls(
            samples, truth, parameters, metadata["k_max"], metadata["approximate"],
            str(metadata.get("label") or ""), metadata.get("ranges", {}),
            Verdict((like_the_mocks(objections), NO_MOCK_TESTS)), redshift,
            metadata.get("uses_nbar", True), later, metadata.get("kept_share", 1.0),
            metadata.get("blind", False), metadata.get("statistics", {}),
            tuple(metadata.get("epochs", ())),
        )  # fmt: skip

    @property
    def priors(self) -> dict[str, Prior]:
        """Those that the flow was trained under."""
        return priors_of(self.parameters)

    @property
    def free(self) -> list[str]:
        return [name for name, prior in self.priors.items() if prior.is_free]

    @property
    def cosmological(self) -> list[str]:
        """The free parameters of the simulations."""
        return [name for name in names_of(self.parameters, "cosmology") if name in self.free]

    @property
    def of_the_universe(self) -> list[str]:
        """Those, and the derived cosmological parameters that vary."""
        return self.cosmological + [name for name in DERIVED if name in self.spreads]

    def symbol(self, name: str) -> str:
        return DERIVED[name][0] if name in DERIVED else self.parameters[name].symbol

    def meaning(self, name: str) -> str:
        if name in DERIVED:
            return DERIVED[name][1]
        return self.parameters[name].meaning or (STANDARD[name].meaning if name in STANDARD else "")

    @cached_property
    def limits(self) -> dict[str, Prior]:
        """The priors, with uniform ones cut to any later range."""
        return self.priors | {
            name: replace(own, low=max(own.low, later.low), high=min(own.high, later.high))
            for name, later in self.later.items()
            if (own := self.priors.get(name)) and own.sigma is None
        }

    @cached_property
    def spreads(self) -> dict[str, PriorSpread]:
        return prior_spreads(self.limits, self.redshift)

    @cached_property
    def remarks(self) -> dict[str, str]:
        """Why an interval says more of the priors than of the data."""
        with_later = prior_spreads(self.priors, self.redshift, self.later) if self.later else {}
        set_later = {
            name: "set by the later priors"
            for name, spread in with_later.items()
            if spread.sigma > 0 and spread.narrowing(self.samples[name]) > MEASURED
        }
        return set_later | remarks(self.samples, self.spreads, self.blind)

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
            ranges={name: [p.low, p.high] for name, p in self.limits.items() if name in names},
            sampler="uncorrelated",
            settings={"smooth_scale_1D": 0.35, "smooth_scale_2D": 0.35},
        )


def read_posterior(path: PathLike) -> Posterior:
    """Read what `inference.sample` wrote for a table of one row."""
    if read_metadata(path).get("blind"):
        raise InputError(f"{path}: is blinded, and so holds no samples: unset observation.blind")
    columns, metadata = read_columns(path, "posterior")
    if (rows := len(np.unique(columns["row"]))) != 1:
        raise InputError(f"{path}: holds the posteriors of {rows} rows, and a report is of one")
    return Posterior.of(columns, metadata)
