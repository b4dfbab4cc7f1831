"""The posterior of one observation, read from its file."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from getdist import MCSamples, chains

from simbigflow.errors import InputError
from simbigflow.parameters import NAMES, Prior, parse_priors, s8
from simbigflow.report.style import SYMBOLS
from simbigflow.store import PathLike, read_columns

__all__ = ["Posterior", "read_posterior"]


@dataclass(frozen=True)
class Posterior:
    """`samples` and `truth` have S8 after the 15 parameters. `truth` is empty for real data.

    `warnings` are the reasons not to trust it, as sentences.
    """

    samples: dict[str, np.ndarray]
    truth: dict[str, float]
    priors: dict[str, Prior]
    k_max: float
    approximate: bool
    label: str
    warnings: list[str]

    @property
    def free(self) -> list[str]:
        return [name for name, prior in self.priors.items() if prior.low < prior.high]

    def quantiles(
        self, name: str, shares: Sequence[float], weights: np.ndarray | None = None
    ) -> np.ndarray:
        return np.quantile(self.samples[name], shares, method="inverted_cdf", weights=weights)

    def chain(self, names: Sequence[str]) -> MCSamples:
        """Those parameters for getdist, which is told where their priors end."""
        chains.print_load_details = False  # getdist would print a line on burn-in
        return MCSamples(
            samples=np.column_stack([self.samples[name] for name in names]),
            names=list(names),
            labels=[SYMBOLS[name] for name in names],
            ranges={name: [p.low, p.high] for name, p in self.priors.items() if name in names},
            sampler="uncorrelated",
            settings={"smooth_scale_1D": 0.35, "smooth_scale_2D": 0.35},
        )


def read_posterior(path: PathLike) -> Posterior:
    """Read what `inference.sample` wrote for a table of one row."""
    columns, metadata = read_columns(path, "posterior")
    if (rows := len(np.unique(columns["row"]))) != 1:
        raise InputError(f"{path}: holds the posteriors of {rows} rows, and a report is of one")
    samples = {name: columns[name] for name in NAMES}
    samples["S8"] = s8(samples["omega_m"], samples["sigma_8"])
    truth = dict(metadata.get("truth") or {})
    if truth:
        truth["S8"] = float(s8(truth["omega_m"], truth["sigma_8"]))
    return Posterior(
        samples,
        truth,
        parse_priors(metadata["priors"]),
        metadata["k_max"],
        metadata["approximate"],
        str(metadata.get("label") or ""),
        [
            f"UNRELIABLE: the observation is unlike the mocks: {'; '.join(reasons)}."
            for reasons in metadata.get("objections", {}).values()
        ],
    )
