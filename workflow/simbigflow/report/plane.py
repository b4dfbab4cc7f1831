"""Posteriors in the plane of omega_m and sigma_8."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simbigflow.report.posterior import Posterior
from simbigflow.report.published import PUBLISHED
from simbigflow.report.style import COLOURS, INNER, TRUTH, add_caveats, save
from simbigflow.report.tested import Tested
from simbigflow.store import PathLike
from simbigflow.validation.coverage import CENTRAL_68

__all__ = ["draw_contours", "frame_plane", "plot_plane"]

_PLANE = ("omega_m", "sigma_8")


def plot_plane(tested: Tested, cmass: bool, out: PathLike) -> None:
    """The contours, with 68% intervals along each axis: ours, recalibrated, and those published."""
    posterior = tested.posterior
    figure = Figure(figsize=(8, 6.4), layout="constrained")
    axes = figure.subplot_mosaic(
        [["omega_m", "key"], ["plane", "sigma_8"]], width_ratios=(5, 2.4), height_ratios=(1.9, 5)
    )
    draw_contours(axes["plane"], posterior, INNER, filled=True)
    frame_plane(axes["plane"], posterior)
    intervals = {
        f"this run, k < {posterior.k_max:g}": _intervals(posterior, dict.fromkeys(_PLANE)),
        "corrected by the tests": _intervals(posterior, tested.recalibrated),
    }
    closest = min((0.25, 0.5), key=lambda k: abs(k - posterior.k_max))
    for result in PUBLISHED if cmass else ():
        if result.k_max == closest:
            intervals[f"{result.analysis}, k < {closest:g}"] = result.values
    shown = {label: values for label, values in intervals.items() if set(values) & set(_PLANE)}
    for place, ((label, values), colour) in enumerate(zip(shown.items(), COLOURS, strict=False)):
        axes["key"].plot([], [], "o-", color=colour, label=label, ms=4)
        if "omega_m" in values:
            median, plus, minus = values["omega_m"]
            axes["omega_m"].errorbar(
                median, -place, xerr=[[minus], [plus]], fmt="o", color=colour, ms=4
            )
        if "sigma_8" in values:
            median, plus, minus = values["sigma_8"]
            axes["sigma_8"].errorbar(
                place, median, yerr=[[minus], [plus]], fmt="o", color=colour, ms=4
            )
    count = max(len(shown), 1)
    axes["omega_m"].set(
        xlim=axes["plane"].get_xlim(), ylim=(-count + 0.3, 0.7), yticks=[], xticklabels=[]
    )
    axes["sigma_8"].set(
        ylim=axes["plane"].get_ylim(), xlim=(-0.7, count - 0.3), xticks=[], yticklabels=[]
    )
    axes["key"].axis("off")
    if shown:
        axes["key"].legend(
            loc="center", frameon=False, fontsize=8, title="68% intervals", title_fontsize=8
        )
    add_caveats(figure, posterior.approximate, posterior.verdict)
    save(figure, out)


def draw_contours(axis: Axes, posterior: Posterior, colour: str, filled: bool) -> None:
    if not set(_PLANE) <= set(posterior.free):
        return
    density = posterior.chain(_PLANE).get2DDensity(*_PLANE)
    levels = sorted(density.getContourLevels([0.68, 0.95]))
    for level in levels if filled else ():
        axis.contourf(density.x, density.y, density.P, [level, np.inf], colors=[colour], alpha=0.3)
    axis.contour(density.x, density.y, density.P, levels, colors=[colour], linewidths=(0.8, 1.5))


def frame_plane(axis: Axes, posterior: Posterior) -> None:
    x, y = (posterior.priors[name] for name in _PLANE)
    axis.set(xlim=(x.low - 1e-6, x.high + 1e-6), ylim=(y.low - 1e-6, y.high + 1e-6))
    axis.set_xlabel(f"${posterior.symbol('omega_m')}$", size=14)
    axis.set_ylabel(f"${posterior.symbol('sigma_8')}$", size=14)
    if posterior.truth:
        axis.axvline(posterior.truth["omega_m"], color=TRUTH, lw=0.9, ls="--")
        axis.axhline(posterior.truth["sigma_8"], color=TRUTH, lw=0.9, ls="--")


def _intervals(
    posterior: Posterior, weights: Mapping[str, np.ndarray | None]
) -> dict[str, tuple[float, float, float]]:
    found = {}
    for name in set(_PLANE) & set(weights):
        low, median, high = posterior.quantiles(name, CENTRAL_68, weights[name])
        found[name] = median, high - median, median - low
    return found
