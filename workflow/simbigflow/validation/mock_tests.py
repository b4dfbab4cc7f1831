"""The tests that judge a flow by its posteriors of mocks whose truth is known.

Together they fail a correct flow about twice in a hundred runs. A miss must be more than chance
allows, and more than a tolerance, so that a large run does not fail on a miss that harms nobody.
"""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import ndtri

from simbigflow.validation.coverage import HELD_OUT, mean_and_error, pulls
from simbigflow.validation.folds import MIN_TESTED_SIMULATIONS
from simbigflow.validation.prior_spread import MEASURED, PriorSpread
from simbigflow.validation.verdict import Finding, Outcome

__all__ = ["MIN_SUITE_SIMULATIONS", "faults", "mock_findings", "result"]

MIN_SUITE_SIMULATIONS = 10  # a bias of 1.6 sigma then fails nine times in ten
MAX_SEEN_TWICE = 0.25
# The chance that one parameter of a correct flow is found so.
_FALSE_ALARMS = {"too narrow": 2e-3, "too wide": 2e-4, "biased": 4e-4, "suite": 2e-4}
_FALSE_JOINT_ALARM = 5e-4
_WIDTH_TOLERANCE = 1.1
_BIAS_TOLERANCE = 0.2  # sigma
# At one cosmology a flow also has an error of its own, which its intervals allow for.
_SUITE_BIAS_TOLERANCE = 0.5
_TARP_TOLERANCE = 0.1  # in the share of the mocks below any rank
_SHEET_TOLERANCE = 2.0  # a factor in the scatter of the density
_MAX_FLAGGED, _MAX_FLAGGED_IN_SUITE = 0.05, 0.5
_MORE_BOXES = f"Use at least {MIN_TESTED_SIMULATIONS} training simulations; more help most."


def mock_findings(mocks: pd.DataFrame, judged: Mapping[str, PriorSpread]) -> Iterator[Finding]:
    """The tests on the rows of a mock challenge, for the `judged` parameters."""
    held_out = mocks[mocks["suite"] == HELD_OUT]
    found = {name: faults(held_out, name, spread) for name, spread in judged.items()}
    yield _width(held_out, found)
    yield _bias(held_out, found)
    if "tarp_all" in held_out:
        yield _joint(held_out)
    yield _learning(held_out, judged)
    yield _false_alarms(held_out)
    if "seen_twice" in held_out and held_out["seen_twice"].notna().any():
        yield _seen_twice(held_out)
    for suite, rows in mocks[mocks["suite"] != HELD_OUT].groupby("suite", sort=False):
        known = {name: judged[name] for name in judged if rows[f"{name}_truth"].notna().all()}
        yield _suite(str(suite), rows, known)


def faults(mocks: pd.DataFrame, name: str, spread: PriorSpread) -> list[str]:
    """Which of too narrow, too wide and biased one parameter is, over the mocks of one suite."""
    if mocks["suite"].iloc[0] == HELD_OUT:
        return _faults_over_the_prior(_scores(mocks, name), mocks["sim"].to_numpy())
    return _faults_in_a_suite(mocks, name, spread)


def result(mocks: pd.DataFrame, name: str, spread: PriorSpread) -> str:
    """The `faults` in words or, if there are none, whether the mocks were enough to show any."""
    least = MIN_TESTED_SIMULATIONS if mocks["suite"].iloc[0] == HELD_OUT else MIN_SUITE_SIMULATIONS
    return ", ".join(faults(mocks, name, spread)) or _outcome(False, mocks, least)


def _scores(mocks: pd.DataFrame, name: str) -> np.ndarray:
    """How many sigma each posterior lies above its truth, by rank: N(0, 1) if they are right."""
    return -ndtri(mocks[f"{name}_pit"].to_numpy())


def _independent(values: np.ndarray, simulations: np.ndarray) -> float:
    """How many independent mocks these are worth: from one a simulation, up to all."""
    error, boxes = mean_and_error(values, simulations)[1], len(set(simulations))
    return float(np.clip(values.var() / error**2, boxes, len(values))) if error > 0 else boxes


def _faults_over_the_prior(scores: np.ndarray, simulations: np.ndarray) -> list[str]:
    for_mean = _independent(scores, simulations)
    # Gaussians of correlation r have squares of correlation r^2. That is the steadier estimate.
    others = len(scores) / len(set(simulations)) - 1
    shared = (len(scores) / for_mean - 1) ** 2 / max(others, 1e-9)
    for_square = min(_independent(scores**2, simulations), len(scores) / (1 + shared))
    square, wide = np.mean(scores**2), stats.chi2.ppf(_FALSE_ALARMS["too wide"], for_square)
    found = {
        "too narrow": square > _largest_square(for_square, _FALSE_ALARMS["too narrow"]),
        "too wide": square < min(wide / for_square, _WIDTH_TOLERANCE**-2),
        "biased": abs(scores.mean())
        > max(stats.norm.isf(_FALSE_ALARMS["biased"] / 2) / for_mean**0.5, _BIAS_TOLERANCE),
    }
    return [fault for fault, is_so in found.items() if is_so]


def _largest_square(independent: float, chance: float) -> float:
    return max(stats.chi2.isf(chance, independent) / independent, _WIDTH_TOLERANCE**2)


def _faults_in_a_suite(mocks: pd.DataFrame, name: str, spread: PriorSpread) -> list[str]:
    """A suite need not fill the prior, so a right posterior may over-cover it.

    It may also lean toward the prior's middle: for Gaussians, by sigma / the prior's sigma times
    the truth's distance from that middle in the prior's sigmas. That much is allowed.
    """
    boxes, scores = mocks["sim"].nunique(), _scores(mocks, name)
    narrowing = np.minimum(mocks[f"{name}_sigma"].to_numpy() / spread.sigma, 1)
    lean = -narrowing * ndtri(spread.share_below(mocks[f"{name}_truth"].to_numpy()))
    pull = pulls(mocks, name).mean()
    beyond_lean = abs(pull - np.clip(pull, min(lean.mean(), 0), max(lean.mean(), 0)))
    square = min(np.mean(scores**2), np.mean((scores - lean) ** 2))
    if beyond_lean > _largest_suite_bias(boxes):
        return ["biased"]
    allowed = _largest_square(boxes, _FALSE_ALARMS["suite"]) + _SUITE_BIAS_TOLERANCE**2
    return ["too narrow"] * bool(square > allowed)


def _largest_suite_bias(boxes: int) -> float:
    return max(stats.norm.isf(_FALSE_ALARMS["suite"] / 2) / boxes**0.5, _SUITE_BIAS_TOLERANCE)


def _outcome(failed: bool, mocks: pd.DataFrame, least: int = MIN_TESTED_SIMULATIONS) -> Outcome:
    if failed:
        return Outcome.FAILED
    return Outcome.PASSED if mocks["sim"].nunique() >= least else Outcome.NOT_TESTED


def _over(mocks: pd.DataFrame) -> str:
    return f"over {len(mocks):,} mocks of {mocks['sim'].nunique():,} simulation(s)"


def _listed(found: Mapping[str, list[str]], *kinds: str) -> list[str]:
    return [f"{name} is {kind}." for name in found for kind in found[name] if kind in kinds]


def _width(mocks: pd.DataFrame, found: Mapping[str, list[str]]) -> Finding:
    wrong = _listed(found, "too narrow", "too wide")
    held = (f"{name} {np.mean(abs(mocks[f'{name}_pit'] - 0.5) < 0.34):.0%}" for name in found)
    return Finding(
        "coverage",
        "Do the intervals hold the truth as often as they claim?",
        _outcome(bool(wrong), mocks),
        " ".join([*wrong, f"The 68% interval does so for {', '.join(held)}, {_over(mocks)}."]),
        f"{_MORE_BOXES} Leave inference.max_epochs and recipe at their defaults.",
    )


def _bias(mocks: pd.DataFrame, found: Mapping[str, list[str]]) -> Finding:
    wrong = _listed(found, "biased")
    means = (f"{name} {_scores(mocks, name).mean():+.2f}" for name in found)
    return Finding(
        "bias",
        "Are the posteriors centred on the truth?",
        _outcome(bool(wrong), mocks),
        " ".join([*wrong, f"The mean offsets are {', '.join(means)} sigma."]),
        f"{_MORE_BOXES} See that each simulation's parameters are its own.",
    )


def _joint(mocks: pd.DataFrame) -> Finding:
    """TARP sees wrong correlations in any direction, but not a thin sheet. The density does."""
    boxes = mocks["sim"].nunique()
    distance = stats.kstest(mocks["tarp_all"], "uniform").statistic
    limit = max(stats.kstwo.isf(_FALSE_JOINT_ALARM, boxes), _TARP_TOLERANCE)
    wrong = ["The joint ranks are not uniform."] * bool(distance > limit)
    figures = [f"TARP's curve is off by up to {distance:.2f}, where {limit:.2f} would fail."]
    if "nbar_rank" in mocks:
        square = np.mean(ndtri(mocks["nbar_rank"]) ** 2)
        least, most = stats.chi2.ppf([_FALSE_JOINT_ALARM, 1 - _FALSE_JOINT_ALARM], boxes) / boxes
        if square < min(least, _SHEET_TOLERANCE**-2):
            wrong.append("The draws' densities scatter too much.")
        if square > max(most, _SHEET_TOLERANCE**2):
            wrong.append("The draws' densities miss the true one.")
        figures.append(
            f"The draws predict {mocks['nbar_ratio'].median():.3f} +- "
            f"{mocks['nbar_scatter'].median():.3f} of a mock's nbar, and the truth lies "
            f"{square**0.5:.2f} of their scatter away."
        )
    return Finding(
        "joint posterior",
        "Are the parameters right together, and not only one by one?",
        _outcome(bool(wrong), mocks),
        " ".join([*wrong, *figures]),
        f"{_MORE_BOXES} Leave inference.max_epochs unset.",
    )


def _learning(mocks: pd.DataFrame, judged: Mapping[str, PriorSpread]) -> Finding:
    """The flow is held against the best constant guess, so that a lucky sample cannot pass."""
    ratios = {}
    for name in judged:
        truth = mocks[f"{name}_truth"].to_numpy()
        error = np.sqrt(np.mean((mocks[f"{name}_median"] - truth) ** 2))
        ratios[name] = error / truth.std() if np.ptp(truth) else np.inf
    best = min(ratios, key=ratios.__getitem__)
    enough = mocks["sim"].nunique() >= MIN_TESTED_SIMULATIONS
    return Finding(
        "learning",
        "Has the flow learned anything of cosmology?",
        _outcome(enough and ratios[best] > MEASURED, mocks),
        f"At best, for {best}, its error is {ratios[best]:.2f} of that of guessing; it must be "
        f"under {MEASURED}."
        if enough
        else f"It cannot be told {_over(mocks)}.",
        f"{_MORE_BOXES} Raise k_max, and leave inference.max_epochs unset.",
    )


def _is_over(flags: pd.Series, simulations: pd.Series, limit: float) -> bool:
    """Whether a share is over `limit` by more than chance, even if a box's mocks are all alike."""
    boxes = simulations.nunique()
    return bool(flags.mean() > max(stats.binom.isf(1e-3, boxes, limit / 2) / boxes, limit))


def _false_alarms(mocks: pd.DataFrame) -> Finding:
    return Finding(
        "flagged share",
        "Do good mocks pass the comparison that the observation has to pass?",
        _outcome(_is_over(mocks["flagged"], mocks["sim"], _MAX_FLAGGED), mocks),
        f"{mocks['flagged'].mean():.1%} are flagged as unlike the rest; about 1% should be.",
        f"{_MORE_BOXES} Look for simulations that differ from the others.",
    )


def _seen_twice(mocks: pd.DataFrame) -> Finding:
    share = mocks["seen_twice"].mean()
    return Finding(
        "box size",
        "Does the survey fit in the simulation's box?",
        Outcome.PASSED if share <= MAX_SEEN_TWICE else Outcome.NOT_TESTED,
        f"{share:.0%} of a mock's galaxies are seen twice; the limit is {MAX_SEEN_TWICE:.0%}.",
        "Such mocks scatter unlike the sky, so tests on them prove nothing. Raise "
        "training.box_size, or tighten survey.cuts.",
    )


def _suite(suite: str, mocks: pd.DataFrame, judged: Mapping[str, PriorSpread]) -> Finding:
    found = {name: faults(mocks, name, spread) for name, spread in judged.items()}
    wrong = _listed(found, "biased", "too narrow")
    if _is_over(mocks["flagged"], mocks["sim"], _MAX_FLAGGED_IN_SUITE):
        wrong.append("The training mocks cannot imitate this suite.")
    offsets = {name: pulls(mocks, name).mean() for name in judged}
    largest = max(offsets, key=lambda name: abs(offsets[name]), default="no shared parameter")
    limit = _largest_suite_bias(mocks["sim"].nunique())
    figure = (
        f"The largest mean offset is {offsets.get(largest, 0):+.2f} sigma, of {largest}, "
        f"{_over(mocks)}, where {limit:.1f} would fail. "
        f"{mocks['flagged'].mean():.0%} are flagged."
    )
    return Finding(
        f"suite {suite}",
        f"Does the posterior hold on the mocks of {suite}, which are made in another way?",
        _outcome(bool(wrong), mocks, MIN_SUITE_SIMULATIONS),
        " ".join([*wrong, figure]),
        "The result depends on how the mocks are made: lower k_max, or widen the HOD's priors."
        if wrong
        else f"Give the suite at least {MIN_SUITE_SIMULATIONS} simulations.",
    )
