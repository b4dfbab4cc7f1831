"""A posterior together with what the mock challenge says of it."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from simbigflow.report.posterior import Posterior
from simbigflow.report.summary import summary_table
from simbigflow.validation.coverage import CENTRAL_68, HELD_OUT, coverage_table
from simbigflow.validation.fit import POOR_FIT
from simbigflow.validation.folds import MIN_TESTED_SIMULATIONS
from simbigflow.validation.mock_tests import mock_findings, result
from simbigflow.validation.observation_tests import prior_edges, simulation_range
from simbigflow.validation.prior_spread import PriorSpread, prior_spreads
from simbigflow.validation.recalibration import Recalibration, cross_checked_pit
from simbigflow.validation.verdict import Outcome, Verdict

__all__ = ["Tested", "apply_tests", "verdict_on"]

RECALIBRATED = "held_out, recalibrated"


@dataclass(frozen=True)
class Tested:
    """`recalibrated` and `bound` hold a weight for each sample, by parameter.

    The first is learned on held-out prior draws. The second is learned on the test suites, which
    sit at one cosmology, so it only bounds what more simulations could give. Each is empty where
    its simulations are too few. `fit` has the residuals and p-values of the goodness of fit.
    """

    posterior: Posterior
    mocks: pd.DataFrame
    coverage: pd.DataFrame
    recalibrated: dict[str, np.ndarray]
    bound: dict[str, np.ndarray]
    fit: pd.DataFrame

    @property
    def verdict(self) -> Verdict:
        return self.posterior.verdict

    def summary(self) -> pd.DataFrame:
        """A line for each parameter, as in summary.csv."""
        return summary_table(
            self.posterior, {"recalibrated": self.recalibrated, "bound": self.bound}
        )


def apply_tests(
    posterior: Posterior, mocks: pd.DataFrame, nbar: float, fit: pd.DataFrame | None = None
) -> Tested:
    """`mocks` are the rows of the flow's mock challenge; `nbar` and `fit` are the observation's."""
    fit = pd.DataFrame(columns=["vector", "p_value"]) if fit is None else fit
    held_out, suites = mocks[mocks["suite"] == HELD_OUT], mocks[mocks["suite"] != HELD_OUT]
    checked = held_out.assign(suite=RECALIBRATED)
    recalibrated, bound = {}, {}
    for name, samples in posterior.samples.items():
        low, median, high = np.quantile(samples, CENTRAL_68)
        # The mocks were not drawn from later priors, so they cannot correct such a posterior.
        if high == low or f"{name}_pit" not in mocks or posterior.later:
            continue
        own = _features(nbar, (high - low) / 2, median)[0]
        if _is_enough(held_out):
            evidence = _evidence(held_out, name)
            recalibrated[name] = Recalibration.fit(*evidence).weights(samples, own)
            checked[f"{name}_pit"] = cross_checked_pit(*evidence)
        if _is_enough(known := suites.dropna(subset=f"{name}_pit")):
            # At one cosmology the median would give the truth away, so it is left out.
            pit, features, simulations = _evidence(known, name)
            bound[name] = Recalibration.fit(pit, features[:, :2], simulations).weights(
                samples, own[:2]
            )

    judged = _judged(posterior)
    coverage = coverage_table(mocks)
    coverage["result"] = [
        result(mocks[mocks["suite"] == suite], name, judged[name]) if name in judged else ""
        for suite, name in zip(coverage["suite"], coverage["parameter"], strict=True)
    ]
    if recalibrated:
        # Only the PIT is known after recalibration, so the other columns are left blank.
        after = coverage_table(checked).drop(columns=["bias", "bias_error", "rms_error", "sigma"])
        coverage = pd.concat([coverage, after])
    verdict = verdict_on(posterior, mocks)
    poor = fit["vector"][fit["p_value"] < POOR_FIT].unique()
    notes = [f"The model fits {name} poorly (p < {POOR_FIT})." for name in poor]
    verdict = replace(verdict, notes=(*notes, *verdict.notes))
    return Tested(replace(posterior, verdict=verdict), mocks, coverage, recalibrated, bound, fit)


def verdict_on(posterior: Posterior, mocks: pd.DataFrame) -> Verdict:
    """Every test of an untested posterior, given the rows of its flow's mock challenge."""
    likeness, _ = posterior.verdict.findings
    findings = [
        likeness,
        *mock_findings(mocks, _judged(posterior)),
        prior_edges(posterior.samples, posterior.spreads, posterior.blind),
    ]
    if posterior.approximate and not posterior.truth:
        exact = mocks["suite"][~mocks["approximate"]].unique() if "approximate" in mocks else []
        passed = {finding.name for finding in findings if finding.outcome is Outcome.PASSED}
        nbody_passed = any(f"suite {suite}" in passed for suite in exact)
        epochs = posterior.epochs or (posterior.redshift,)
        ranges = [simulation_range(posterior.statistics, z, nbody_passed) for z in epochs]
        findings.append(min(ranges, key=lambda each: each.outcome is Outcome.PASSED))
    remarks = pd.Series(posterior.remarks, dtype=str)
    notes = [
        f"{text.capitalize()}: {', '.join(names.index)}."
        for text, names in remarks.groupby(remarks)
    ]
    if posterior.later:
        notes.append(
            f"The later priors keep {posterior.kept_share:.2%} of the draws, for an effective "
            f"sample size of {len(posterior.samples['S8']):,}. The tests are of the flow alone."
        )
    if (mocks["suite"] == HELD_OUT).all():
        notes.append("There is no test suite, so nothing shows how much the mocks' model matters.")
    return Verdict(tuple(findings), tuple(notes))


def _judged(posterior: Posterior) -> dict[str, PriorSpread]:
    """The free cosmological parameters and S8 or, if there are none, all that are free."""
    spreads = prior_spreads(posterior.priors)
    names = [name for name in (*posterior.cosmological, "S8") if name in spreads]
    return {name: spreads[name] for name in names or posterior.free}


def _is_enough(mocks: pd.DataFrame) -> bool:
    return mocks.groupby(["suite", "sim"]).ngroups >= MIN_TESTED_SIMULATIONS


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
