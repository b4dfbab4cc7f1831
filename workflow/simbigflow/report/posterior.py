"""The posterior of one observation, read from its file."""

from dataclasses import dataclass

import numpy as np

from simbigflow.errors import InputError
from simbigflow.parameters import NAMES, Prior, parse_priors, s8
from simbigflow.store import PathLike, read_columns

__all__ = ["Posterior", "read_posterior"]


@dataclass(frozen=True)
class Posterior:
    """`samples` and `truth` have S8 after the 15 parameters. `truth` is empty for real data."""

    samples: dict[str, np.ndarray]
    truth: dict[str, float]
    priors: dict[str, Prior]
    k_max: float
    approximate: bool
    label: str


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
    )
