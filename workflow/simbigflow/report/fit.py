"""The goodness of fit in one figure."""

import pandas as pd
from matplotlib.figure import Figure

from simbigflow.report.posterior import Posterior
from simbigflow.report.style import INNER, OUTER, PLAIN, WARNING, add_caveats, save
from simbigflow.store import PathLike
from simbigflow.validation.fit import MIN_MOCKS, POOR_FIT

__all__ = ["plot_fit"]


def plot_fit(fit: pd.DataFrame, posterior: Posterior, out: PathLike) -> None:
    """Each vector's residuals, from the lines of `validation.fit.goodness_of_fit`."""
    rows = max(-(-fit["vector"].nunique() // 3), 1)
    figure = Figure(figsize=(11, 2.6 * rows if len(fit) else 0.6), layout="constrained")
    for number, (name, bands) in enumerate(fit.groupby("vector", sort=False), 1):
        axis, p_value = figure.add_subplot(rows, 3, number), bands["p_value"].iloc[0]
        colour = WARNING if p_value < POOR_FIT else INNER
        axis.axhspan(-2, 2, color=OUTER, alpha=0.4, lw=0)
        axis.axhline(0, color="black", lw=0.8)
        axis.errorbar(bands["k"], bands["residual"], 1, fmt="o", color=colour)
        axis.set_title(f"{name}: p = {p_value:.2g}", color=colour, **PLAIN)
        axis.set(xlabel=r"$k$ [$h$/Mpc]", ylabel=r"(observed $-$ expected) / $\sigma$")
    if fit.empty:
        figure.text(0.01, 0.4, f"A goodness of fit needs {MIN_MOCKS} training mocks.")
    add_caveats(figure, posterior.approximate, posterior.verdict)
    save(figure, out)
