"""The tests that look at one observation and its posterior."""

from collections.abc import Mapping, Sequence

import numpy as np

from simbigflow.halos.validated import VALIDATED
from simbigflow.validation.prior_spread import MEASURED, PriorSpread
from simbigflow.validation.verdict import Finding, Outcome

__all__ = ["NO_MOCK_TESTS", "like_the_mocks", "prior_edges", "remarks", "simulation_range"]

HEADLINE = ("omega_m", "sigma_8")

NO_MOCK_TESTS = Finding(
    "coverage",
    "Do the intervals hold the truth as often as they claim?",
    Outcome.NOT_TESTED,
    "No mocks were tried.",
    "Run the workflow's default target, which tests the flow on mocks.",
)


def like_the_mocks(objections: Sequence[str]) -> Finding:
    """From the guard's `objections`."""
    return Finding(
        "likeness to the mocks",
        "Is the observation like the training mocks?",
        Outcome.FAILED if objections else Outcome.PASSED,
        f"No: {'; '.join(objections)}." if objections else "It lies among 99% of them.",
        "The posterior is UNRELIABLE. See that the catalog, its weights and the masks belong "
        "together; then widen the priors, or lower k_max.",
    )


def prior_edges(
    samples: Mapping[str, np.ndarray], spreads: Mapping[str, PriorSpread], blind: bool
) -> Finding:
    """Other parameters are so weakly measured that an edge means little. They get `remarks`."""
    names = [name for name in HEADLINE if name in spreads]
    found = [
        f"{name} piles up at {side} of its prior."
        for name in names
        if (side := spreads[name].edge(samples[name], blind))
    ]
    return Finding(
        "prior edges",
        "Do the priors of omega_m and sigma_8 reach past the posterior?",
        Outcome.NOT_TESTED if found else Outcome.PASSED,
        " ".join(found) or "Neither piles up within a sigma of an edge.",
        "The truth may lie beyond it, where no mock can test it. Widen that prior, or quote a "
        "limit in place of an interval.",
    )


def remarks(
    samples: Mapping[str, np.ndarray], spreads: Mapping[str, PriorSpread], blind: bool
) -> dict[str, str]:
    """For each parameter whose interval says more of the prior than of the data, how so."""
    found = {}
    for name, spread in spreads.items():
        if side := spread.edge(samples[name], blind):
            found[name] = f"at {side} of the prior"
        elif spread.narrowing(samples[name]) > MEASURED:
            found[name] = "not measured"
    return found


def simulation_range(
    statistics: Mapping[str, float], redshift: float | None, nbody_passed: bool
) -> Finding:
    """For real data analysed with the built-in simulation. `statistics` gives each one's largest k.

    `nbody_passed` says that the flow has passed on a test suite of N-body halos.
    """
    beyond = [
        f"{name} to k = {k_max:.2g}"
        for name, k_max in statistics.items()
        if redshift is None or name not in VALIDATED or not VALIDATED[name].holds(k_max, redshift)
    ] + ["statistics that the posterior does not state"] * (not statistics)
    where = "" if redshift is None else f" at z = {redshift:g}"
    figure = f"It has not been shown to for {', '.join(beyond)}{where}"
    return Finding(
        "built-in simulation",
        "Is the built-in simulation used only where it is known to match N-body runs?",
        Outcome.NOT_TESTED if beyond and not nbody_passed else Outcome.PASSED,
        figure + ", but an N-body test suite passes" * nbody_passed + "."
        if beyond
        else f"It matches them in {', '.join(statistics)}, on these scales{where}.",
        "Add a test suite of N-body halos, or correct the flow on one.",
    )
