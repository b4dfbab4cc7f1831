"""A posterior together with what the mock challenge says of it."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from simbigflow import store
from simbigflow.report.posterior import Posterior, read_posterior
from simbigflow.validation.coverage import CENTRAL_68, HELD_OUT, MIN_SIMULATIONS, coverage_table
from simbigflow.validation.recalibration import Recalibration, cross_checked_pit

__all__ = ["Tested", "read_tested"]

RECALIBRATED = "held_out, recalibrated"


@dataclass(frozen=True)
class Tested:
    """`recalibrated` and `bound` hold a weight for each sample, by parameter.

    The first is learned on held-out prior draws. The second is learned on the test suites, which
    sit at one cosmology, so it only bounds what more simulations could give.
    """

    posterior: Posterior
    mocks: pd.DataFrame
    coverage: pd.DataFrame
    recalibrated: dict[str, np.ndarray]
    bound: dict[str, np.ndarray]

    @property
    def verdict(self) -> str:
        if self.posterior.warnings:
            return " ".join(self.posterior.warnings)
        simulations = self.mocks.query("suite == @HELD_OUT")["sim"].nunique()
        if simulations < MIN_SIMULATIONS:
            return f"Passed the guard. Coverage is untested: {simulations} held-out simulation(s)."
        return f"Passed the guard, and the coverage test on {simulations} held-out simulations."


def read_tested(
    posterior_path: store.PathLike, challenge_path: store.PathLike, nbar: float
) -> Tested:
    """`nbar` is the observation's."""
    store.check_header(challenge_path, store.read_metadata(challenge_path), "challenge")
    posterior, mocks = read_posterior(posterior_path), pd.read_parquet(challenge_path)
    held_out, suites = mocks[mocks["suite"] == HELD_OUT], mocks[mocks["suite"] != HELD_OUT]
    checked = held_out.assign(suite=RECALIBRATED)
    recalibrated, bound = {}, {}
    for name, samples in posterior.samples.items():
        low, median, high = np.quantile(samples, CENTRAL_68)
        if high == low:
            continue
        own = _features(nbar, (high - low) / 2, median)[0]
        pit, features, simulations = _evidence(held_out, name)
        recalibrated[name] = Recalibration.fit(pit, features, simulations).weights(samples, own)
        checked[f"{name}_pit"] = cross_checked_pit(pit, features, simulations)
        if len(suites):
            # At one cosmology the median would give the truth away, so it is left out.
            pit, features, simulations = _evidence(suites, name)
            bound[name] = Recalibration.fit(pit, features[:, :2], simulations).weights(
                samples, own[:2]
            )

    coverage = coverage_table(mocks)
    failed = coverage[coverage["result"].isin(["too narrow", "too wide"])]
    warnings = [
        f"Coverage failed on {suite} mocks: "
        + ", ".join(lines["parameter"] + " is " + lines["result"])
        + "."
        for suite, lines in failed.groupby("suite", sort=False)
    ]
    # Only the PIT is known after recalibration, so the other columns are left blank.
    after = coverage_table(checked).drop(columns=["bias", "bias_error", "rms_error", "sigma"])
    posterior = replace(posterior, warnings=[*posterior.warnings, *warnings])
    return Tested(posterior, mocks, pd.concat([coverage, after]), recalibrated, bound)


def _features(nbar: ArrayLike, sigma: ArrayLike, median: ArrayLike) -> np.ndarray:
    logs = np.log(np.maximum(np.array([nbar, sigma], dtype=float), 1e-30))
    return np.column_stack([*logs, median])


def _evidence(mocks: pd.DataFrame, name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    features = _features(mocks["nbar"], mocks[f"{name}_sigma"], mocks[f"{name}_median"])
    return (
        mocks[f"{name}_pit"].to_numpy(),
        features,
        mocks.groupby(["suite", "sim"]).ngroup().to_numpy(),
    )
