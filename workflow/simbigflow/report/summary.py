"""The posterior in numbers."""

import csv
from collections.abc import Mapping

import numpy as np

from simbigflow.parameters import Prior, s8
from simbigflow.report.posterior import read_posterior
from simbigflow.store import PathLike, whole_file

__all__ = ["QUANTILES", "write_summary"]

QUANTILES = {"median": 0.5, "low_68": 0.16, "high_68": 0.84, "low_95": 0.025, "high_95": 0.975}


def write_summary(posterior_path: PathLike, out_csv: PathLike) -> None:
    """Write a line for each parameter and S8. The intervals are central (equal-tailed)."""
    posterior = read_posterior(posterior_path)
    lines = []
    for name, values in posterior.samples.items():
        numbers = dict(zip(QUANTILES, np.quantile(values, list(QUANTILES.values())), strict=True))
        numbers["width_68"] = numbers["high_68"] - numbers["low_68"]
        numbers["prior_width_68"] = _prior_width(name, posterior.priors)
        lines.append(
            {"parameter": name}
            | {column: f"{number:.6g}" for column, number in numbers.items()}
            | {
                "truth": f"{posterior.truth[name]:.6g}" if posterior.truth else "",
                "k_max": f"{posterior.k_max:g}",
                "approximate": str(posterior.approximate).lower(),
            }
        )
    with whole_file(out_csv) as partial, partial.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(lines[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(lines)


def _prior_width(name: str, priors: Mapping[str, Prior]) -> float:
    low, high = QUANTILES["low_68"], QUANTILES["high_68"]
    if name != "S8":
        return priors[name].quantile(high) - priors[name].quantile(low)
    # S8's prior follows from the other two, on a grid of equally likely cells.
    shares = (np.arange(500) + 0.5) / 500
    grids = ([priors[each].quantile(share) for share in shares] for each in ("omega_m", "sigma_8"))
    return float(np.ptp(np.quantile(s8(*np.meshgrid(*grids)), [low, high])))
