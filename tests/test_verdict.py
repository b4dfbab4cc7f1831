"""The verdict, on made-up challenges whose posteriors are right or wrong by a known amount."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from simbigflow.cosmology import COSMOLOGICAL
from simbigflow.derived import derive
from simbigflow.parameters import Prior, with_priors
from simbigflow.report.posterior import Posterior
from simbigflow.report.tested import verdict_on
from simbigflow.standard import PAPER, PAPER_PRIORS
from simbigflow.validation.mock_tests import mock_findings
from simbigflow.validation.observation_tests import NO_MOCK_TESTS, like_the_mocks
from simbigflow.validation.prior_spread import prior_spreads
from simbigflow.validation.verdict import Verdict, worst

SPREADS = prior_spreads(PAPER_PRIORS)
JUDGED = {name: SPREADS[name] for name in (*COSMOLOGICAL, "S8")}
SAMPLES = 500


def challenge(rng, boxes=76, draws=12, shared=0.5, width=1, shift=0, suite="held_out", error=0.3):
    """Gaussian posteriors. A box's mocks have `shared` of their variance in common.

    sigma_8's posterior alone is `width` times as wide as it should be, and off by `shift` sigma.
    `error` is sigma over the prior's.
    """
    sim = np.repeat(np.arange(boxes), draws)
    columns = {"suite": suite, "sim": sim, "flagged": rng.random(len(sim)) < 0.01, "seen_twice": 0}
    for name, spread in JUDGED.items():
        shares = rng.random(boxes) if suite == "held_out" else np.full(boxes, 0.55)
        truth = np.quantile(spread.quantiles, shares)[sim]
        score = shared**0.5 * rng.normal(size=boxes)[sim]
        score += (1 - shared) ** 0.5 * rng.normal(size=len(sim))
        own_width, own_shift = (width, shift) if name == "sigma_8" else (1, 0)
        sigma = error * spread.sigma
        below = rng.binomial(SAMPLES, stats.norm.cdf(-(score + own_shift) / own_width))
        columns |= {
            f"{name}_truth": truth,
            f"{name}_median": truth + sigma * (score + own_shift),
            f"{name}_sigma": sigma * own_width,
            f"{name}_pit": (below + 0.5) / (SAMPLES + 1),
        }
    return pd.DataFrame(columns)


def posterior(priors=PAPER_PRIORS, **samples):
    rng = np.random.default_rng(0)
    draws = {
        name: np.quantile(spread.quantiles, stats.norm.cdf(rng.normal(0, 0.3, 5000)))
        for name, spread in prior_spreads(priors).items()
    }
    untested = Verdict((like_the_mocks([]), NO_MOCK_TESTS))
    return Posterior(
        draws | samples, {}, with_priors(PAPER.values(), priors), 0.25, False, "", ["p0"], untested
    )


def outcomes(trials, suites, **settings):
    rng, found = np.random.default_rng(1), []
    for _ in range(trials):
        parts = [challenge(rng, **settings)]
        parts += [challenge(rng, 10, 3, settings["shared"], suite=name) for name in suites]
        found.append(worst(each.outcome for each in mock_findings(pd.concat(parts), JUDGED)))
    return np.array(found)


@pytest.mark.parametrize("shared", [0.3, 1])
def test_a_right_posterior_seldom_fails_at_the_default_size(shared):
    found = outcomes(400, "ab", shared=shared)
    assert np.mean(found == "failed") <= 0.03 and "not tested" not in found


@pytest.mark.parametrize("shared", [0.3, 1])
@pytest.mark.parametrize("flaw", [{"width": 0.7}, {"shift": 0.7}, {"shift": -0.7}, {"width": 1.6}])
def test_one_wrong_parameter_seldom_passes_at_the_default_size(flaw, shared):
    assert np.mean(outcomes(100, "", shared=shared, **flaw) == "passed") <= 0.1


def headline(*parts, of=None):
    return verdict_on(of or posterior(), pd.concat(parts)).headline


@pytest.fixture
def rng():
    return np.random.default_rng(2)


def test_few_simulations_can_fail_but_cannot_pass(rng):
    good = challenge(rng)
    assert headline(good) == "Passed: all 7 tests."
    assert headline(challenge(rng, 30)) == "Not tested: coverage, bias, learning, flagged share."
    assert headline(challenge(rng, 30, width=0.3)) == "Failed: coverage."
    assert headline(good, challenge(rng, 2, 6, suite="b")) == "Not tested: suite b."
    assert headline(good, challenge(rng, 2, 6, suite="b", shift=10)) == "Failed: suite b."


def test_a_large_run_does_not_fail_on_a_harmless_miss(rng):
    assert headline(challenge(rng, 20_000, 1, width=0.95, shift=0.1)).startswith("Passed")


def test_a_suite_may_lean_toward_the_middle_of_the_prior(rng):
    """h is not measured, so its posterior is the prior, wherever the suite's truth lies."""
    suite = challenge(rng, 100, 5, suite="b").assign(
        h_truth=0.86, h_median=0.7, h_sigma=0.136, h_pit=0.9
    )
    assert headline(challenge(rng), suite).startswith("Passed")
    assert headline(challenge(rng), suite.assign(h_sigma=0.04)) == "Failed: suite b."


def test_a_flow_that_returns_the_prior_fails(rng):
    mocks = challenge(rng)
    for name, spread in JUDGED.items():
        mocks[f"{name}_pit"] = spread.share_below(mocks[f"{name}_truth"])
        mocks[f"{name}_median"], mocks[f"{name}_sigma"] = np.median(spread.quantiles), spread.sigma
    assert headline(mocks) == "Failed: learning."


def test_many_flagged_mocks_fail(rng):
    mocks = challenge(rng)
    assert headline(mocks.assign(flagged=mocks.sim % 5 == 0)) == "Failed: flagged share."
    suite = challenge(rng, 20, 3, suite="b").assign(flagged=True)
    assert headline(mocks, suite) == "Failed: suite b."


def test_a_survey_that_is_seen_twice_is_not_tested(rng):
    assert headline(challenge(rng).assign(seen_twice=0.96)) == "Not tested: box size."


@pytest.mark.parametrize("low", [0.1, 0.2])
def test_a_posterior_against_the_priors_edge_is_not_tested(low, rng):
    cut = stats.truncnorm((low - 0.32) / 0.03, (0.25 - 0.32) / 0.03, 0.32, 0.03)
    piled = posterior(PAPER_PRIORS | {"omega_m": Prior(low, 0.25)}, omega_m=cut.rvs(5000, rng))
    assert headline(challenge(rng), of=piled) == "Not tested: prior edges."
    assert piled.remarks == {"omega_m": "at the upper edge of the prior"}


def test_what_is_not_measured_is_said_and_a_sharp_peak_near_an_edge_passes(rng):
    found = posterior(h=rng.uniform(0.5, 0.9, 5000), omega_m=rng.normal(0.49, 0.002, 5000))
    verdict = verdict_on(found, challenge(rng))
    assert verdict.outcome == "passed" and "Not measured: h." in verdict.notes


def test_real_data_pass_only_where_the_built_in_simulation_is_proved(rng):
    real = replace(posterior(), approximate=True, redshift=0.5, statistics={"power": 0.25})
    real.samples.update(derive(real.samples, 0.5))
    mocks = challenge(rng).assign(approximate=True)
    assert headline(mocks, of=real).startswith("Passed")
    for statistics in ({"power": 2}, {"power": 0.25, "mine": 0.25}, {}):
        beyond = replace(real, statistics=statistics)
        assert headline(mocks, of=beyond) == "Not tested: built-in simulation."
    suite = challenge(rng, 20, 3, suite="b")
    assert headline(mocks, suite.assign(approximate=False), of=beyond).startswith("Passed")
    assert headline(mocks, suite.assign(approximate=True), of=beyond).startswith("Not tested")


def test_the_joint_test_judges_tarp_and_the_density(rng):
    mocks = challenge(rng).assign(nbar_ratio=1.0, nbar_scatter=0.03)
    ranks = rng.random((2, len(mocks)))

    def with_ranks(tarp=ranks[0], scatter=1.0):
        return mocks.assign(
            tarp_all=tarp, nbar_rank=stats.norm.cdf(stats.norm.ppf(ranks[1]) / scatter)
        )

    assert headline(with_ranks()) == headline(with_ranks(scatter=1.5)) == "Passed: all 8 tests."
    for wrong in ({"tarp": ranks[0] ** 3}, {"scatter": 3}, {"scatter": 0.4}):
        assert headline(with_ranks(**wrong)) == "Failed: joint posterior."
