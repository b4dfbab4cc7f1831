"""The mock challenge in one figure."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simbigflow.report.style import COLOURS, OUTER, add_caveats, save
from simbigflow.report.tested import Tested
from simbigflow.store import PathLike
from simbigflow.validation.coverage import HELD_OUT, mean_and_error

__all__ = ["plot_validation"]


def plot_validation(tested: Tested, out: PathLike) -> None:
    """Above, the posterior against the truth. Below, the ranks and TARP of held-out mocks."""
    names = tested.posterior.cosmological
    suites = dict(list(tested.mocks.groupby("suite", sort=False)))
    size = (1.95 * (len(names) + 1), 4.3)
    figure = Figure(figsize=size, layout="constrained")
    top, bottom = figure.subplots(2, len(names) + 1, squeeze=False)
    for name, above, below in zip(names, top, bottom, strict=False):
        prior, symbol = tested.posterior.priors[name], tested.posterior.symbol(name)
        for number, mocks in enumerate(suites.values()):
            some, colour = mocks.iloc[:: len(mocks) // 120 + 1], COLOURS[number % len(COLOURS)]
            # Suites at one cosmology would hide each other.
            truth = some[f"{name}_truth"] + 0.012 * number * (prior.high - prior.low)
            above.errorbar(
                truth,
                some[f"{name}_median"],
                some[f"{name}_sigma"],
                fmt="o",
                ms=2,
                lw=0.4,
                alpha=0.5,
                color=colour,
            )
        above.axline((prior.low, prior.low), slope=1, color="black", lw=0.8, ls="--")
        above.set(
            xlim=(prior.low, prior.high), ylim=(prior.low, prior.high), xlabel=f"true ${symbol}$"
        )
        _cumulative(below, suites[HELD_OUT], f"{name}_pit")
        below.set_xlabel(f"rank of true ${symbol}$")
    top[0].set_ylabel("posterior, 68%")
    bottom[0].set_ylabel("share below")
    _cumulative(bottom[-1], suites[HELD_OUT], "tarp")
    bottom[-1].set_xlabel("rank of all together")
    for number, (suite, mocks) in enumerate(suites.items()):
        counts = f"{mocks['sim'].nunique()} simulations, {mocks['flagged'].mean():.0%} outliers"
        label = f"{suite.replace(HELD_OUT, 'unseen')}\n{counts}"
        top[-1].plot([], [], "o", ms=4, color=COLOURS[number % len(COLOURS)], label=label)
    top[-1].legend(loc="center", frameon=False, fontsize=8)
    top[-1].axis("off")
    add_caveats(figure, tested.posterior.approximate, tested.posterior.verdict)
    save(figure, out)


def _cumulative(axis: Axes, mocks: pd.DataFrame, column: str) -> None:
    """The CDF, which should be the diagonal, with a band of two standard errors."""
    grid = np.linspace(0, 1, 51)
    values, sims = mocks[column].to_numpy(), mocks["sim"].to_numpy()
    share, error = np.array([mean_and_error(values <= level, sims) for level in grid]).T
    axis.fill_between(grid, share - 2 * error, share + 2 * error, color=OUTER, lw=0)
    axis.plot(grid, share, color=COLOURS[0])
    axis.plot([0, 1], [0, 1], color="black", lw=0.8, ls="--")
    axis.set(xlim=(0, 1), ylim=(0, 1))
