"""The posterior in numbers."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from simbigflow.report.posterior import Posterior, read_posterior
from simbigflow.store import PathLike, refuse_overwrite, whole_file

__all__ = ["summary_table", "write_chain", "write_csv", "write_summary"]

QUANTILES = {"median": 0.5, "low_68": 0.16, "high_68": 0.84, "low_95": 0.025, "high_95": 0.975}


def write_summary(posterior_path: PathLike, out_csv: PathLike) -> None:
    """The summary of a posterior that has had no tests on mocks: at best, it is not tested."""
    refuse_overwrite(out_csv, posterior_path)
    write_csv(summary_table(read_posterior(posterior_path), {}), out_csv)


def write_csv(table: pd.DataFrame, path: PathLike) -> None:
    with whole_file(path) as partial:
        table.to_csv(partial, index=False, float_format="%.6g")


def summary_table(
    posterior: Posterior, weights: Mapping[str, Mapping[str, np.ndarray]]
) -> pd.DataFrame:
    """A line for each parameter, with central intervals, and again for each of `weights`."""
    lines, shares, spreads = [], list(QUANTILES.values()), posterior.spreads
    unknown = {"f_sat": None}  # its prior follows from the HOD's
    for name in posterior.samples:
        found = dict(zip(QUANTILES, posterior.quantiles(name, shares), strict=True))
        line = {
            "parameter": name,
            **(dict.fromkeys(found) if posterior.blind else found),
            "width_68": found["high_68"] - found["low_68"],
            "prior_width_68": 2 * spreads[name].sigma if name in spreads else unknown.get(name, 0),
            "truth": None if posterior.blind else posterior.truth.get(name),
            "k_max": posterior.k_max,
            "approximate": str(posterior.approximate).lower(),
            "effective_samples": len(posterior.samples[name]),
            "remark": posterior.remarks.get(name),
            "outcome": posterior.verdict.outcome,
            "verdict": posterior.verdict.headline,
        }
        for kind, by_name in weights.items():
            if name in by_name and not posterior.blind:
                values = posterior.quantiles(name, shares, by_name[name])
                line |= {
                    f"{kind}_{key}": value for key, value in zip(QUANTILES, values, strict=True)
                }
        lines.append(line)
    return pd.DataFrame(lines)


def write_chain(posterior: Posterior, root: Path) -> None:
    """The files that `getdist.loadMCSamples(root)` opens. The chain's label is the verdict."""
    with tempfile.TemporaryDirectory(dir=root.parent, prefix=".partial-") as folder:
        names = [name for name, values in posterior.samples.items() if np.ptp(values) > 1e-9]
        chain = posterior.chain(names)
        chain.label = posterior.verdict.headline
        chain.properties.params["sampler"] = chain.sampler
        chain.saveAsText(f"{folder}/{root.name}")
        for path in Path(folder).iterdir():
            path.replace(root.with_name(path.name))
