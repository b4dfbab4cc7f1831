"""Coverage and bias over test mocks. Errors count simulations, since their mocks share noise."""

import numpy as np
import pandas as pd

__all__ = [
    "CENTRAL_68", "HELD_OUT", "compare_with_truth", "coverage_table", "mean_and_error", "pulls",
    "tarp_credibility",
]  # fmt: skip

HELD_OUT = "held_out"
CENTRAL_68 = (0.16, 0.5, 0.84)  # the quantiles of its ends, with the median between


def compare_with_truth(draws: np.ndarray, truth: np.ndarray) -> dict[str, np.ndarray]:
    """For (mocks, samples) of one parameter. `pit` is the posterior's CDF at the truth."""
    low, median, high = np.quantile(draws, CENTRAL_68, axis=1)
    pit = ((draws < truth[:, None]).sum(axis=1) + 0.5) / (draws.shape[1] + 1)
    return {"truth": truth, "pit": pit, "median": median, "sigma": (high - low) / 2}


def tarp_credibility(draws: np.ndarray, truth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The posterior's mass nearer to a random point than the truth is (Lemos et al. 2023).

    `draws` are (parameters, mocks, samples) in the unit cube. It is uniform if they are right.
    """
    point = rng.random(truth.shape)
    reach = ((truth - point) ** 2).sum(axis=0)
    return (((draws - point[..., None]) ** 2).sum(axis=0) < reach[:, None]).mean(axis=1)


def mean_and_error(values: np.ndarray, simulations: np.ndarray) -> tuple[float, float]:
    """The mean over mocks, and its standard error with whole simulations as the units."""
    _, group = np.unique(simulations, return_inverse=True)
    sums, count = np.bincount(group, values - values.mean()), group.max() + 1
    error = np.sqrt(count / (count - 1) * (sums**2).sum()) / len(values) if count > 1 else np.nan
    return float(values.mean()), float(error)


def coverage_table(mocks: pd.DataFrame) -> pd.DataFrame:
    """A line for each suite and free parameter of a mock challenge; `bias` is in sigmas."""
    names = [column.removesuffix("_pit") for column in mocks if column.endswith("_pit")]
    lines = []
    for suite, rows in mocks.groupby("suite", sort=False):
        sims = rows["sim"].to_numpy()
        for name in names:
            truth, pit, median, sigma = (
                rows[f"{name}_{key}"].to_numpy() for key in ("truth", "pit", "median", "sigma")
            )
            if not (sigma > 0).any():  # it is fixed, or this suite lacks it
                continue
            line = {
                "suite": suite,
                "parameter": name,
                "simulations": len(set(sims)),
                "mocks": len(sims),
            }
            for level in (68, 95):
                share, error = mean_and_error(np.abs(pit - 0.5) < level / 200, sims)
                binomial = np.sqrt(level * (100 - level) / len(sims)) / 100
                line |= {f"coverage_{level}": share, f"error_{level}": np.maximum(error, binomial)}
            line["bias"], line["bias_error"] = mean_and_error(pulls(rows, name), sims)
            line["rms_error"] = np.sqrt(np.mean((median - truth) ** 2))
            lines.append(line | {"sigma": np.median(sigma)})
    return pd.DataFrame(lines)


def pulls(mocks: pd.DataFrame, name: str) -> np.ndarray:
    """(median - truth) / sigma, within +-100 so that a collapsed posterior has one too."""
    error = (mocks[f"{name}_median"] - mocks[f"{name}_truth"]).to_numpy()
    return np.clip(error / np.maximum(mocks[f"{name}_sigma"].to_numpy(), 1e-30), -100, 100)
