"""The posterior in numbers."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from simbigflow.parameters import Prior, s8
from simbigflow.report.posterior import Posterior, read_posterior
from simbigflow.store import PathLike, whole_file

__all__ = ["summary_table", "write_chain", "write_csv", "write_summary"]

QUANTILES = {"median": 0.5, "low_68": 0.16, "high_68": 0.84, "low_95": 0.025, "high_95": 0.975}


def write_summary(posterior_path: PathLike, out_csv: PathLike) -> None:
    """The summary of a posterior that has been through the guard but no mock challenge."""
    posterior = read_posterior(posterior_path)
    verdict = " ".join(posterior.warnings) or "Passed the guard. Coverage is untested."
    write_csv(summary_table(posterior, verdict, {}), out_csv)


def write_csv(table: pd.DataFrame, path: PathLike) -> None:
    with whole_file(path) as partial:
        table.to_csv(partial, index=False, float_format="%.6g")


def summary_table(
    posterior: Posterior, verdict: str, weights: Mapping[str, Mapping[str, np.ndarray]]
) -> pd.DataFrame:
    """A line for each parameter and S8, with central intervals, and again for each of `weights`."""
    lines, shares = [], list(QUANTILES.values())
    for name in posterior.samples:
        line = {
            "parameter": name,
            **dict(zip(QUANTILES, posterior.quantiles(name, shares), strict=True)),
        }
        line |= {
            "width_68": line["high_68"] - line["low_68"],
            "prior_width_68": _prior_width(name, posterior.priors),
            "truth": posterior.truth.get(name),
            "k_max": posterior.k_max,
            "approximate": str(posterior.approximate).lower(),
            "verdict": verdict,
        }
        for kind, by_name in weights.items():
            if name in by_name:
                values = posterior.quantiles(name, shares, by_name[name])
                line |= {
                    f"{kind}_{key}": value for key, value in zip(QUANTILES, values, strict=True)
                }
        lines.append(line)
    return pd.DataFrame(lines)


def write_chain(posterior: Posterior, root: Path) -> None:
    """The files that `getdist.loadMCSamples(root)` opens."""
    with tempfile.TemporaryDirectory(dir=root.parent, prefix=".partial-") as folder:
        names = posterior.free + ["S8"] * bool(np.ptp(posterior.samples["S8"]))
        posterior.chain(names).saveAsText(f"{folder}/{root.name}")
        for path in Path(folder).iterdir():
            path.replace(root.with_name(path.name))


def _prior_width(name: str, priors: Mapping[str, Prior]) -> float:
    low, high = QUANTILES["low_68"], QUANTILES["high_68"]
    if name != "S8":
        return priors[name].quantile(high) - priors[name].quantile(low)
    # S8's prior follows from the other two, on a grid of equally likely cells.
    shares = (np.arange(500) + 0.5) / 500
    grids = ([priors[each].quantile(share) for share in shares] for each in ("omega_m", "sigma_8"))
    return float(np.ptp(np.quantile(s8(*np.meshgrid(*grids)), [low, high])))
