"""Several posteriors of one observation, side by side."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from simbigflow.report.plane import draw_contours, frame_plane
from simbigflow.report.posterior import Posterior
from simbigflow.report.style import COLOURS, PLAIN, add_caveats, save
from simbigflow.store import PathLike
from simbigflow.validation.coverage import CENTRAL_68

__all__ = ["SHOWN", "comparison_table", "plot_comparison"]

SHOWN = ("omega_m", "sigma_8", "S8", "H0")


def comparison_table(posteriors: Mapping[str, Posterior]) -> pd.DataFrame:
    """A line for each posterior and parameter. `shift` is from the first, in the first's sigmas.

    Blinded posteriors have only that, and `sigma`, half the width of the central 68%.
    """
    first, lines = next(iter(posteriors.values())), []
    for title, posterior in posteriors.items():
        for name in [name for name in first.of_the_universe if name in posterior.samples]:
            low, median, high = posterior.quantiles(name, CENTRAL_68)
            below, middle, above = first.quantiles(name, CENTRAL_68)
            values = {"median": median, "low_68": low, "high_68": high}
            lines.append(
                {"analysis": title, "parameter": name}
                | (dict.fromkeys(values) if posterior.blind else values)
                | {"sigma": (high - low) / 2, "shift": 2 * (median - middle) / (above - below)}
                | {"outcome": posterior.verdict.outcome}
            )
    return pd.DataFrame(lines)


def plot_comparison(posteriors: Mapping[str, Posterior], out: PathLike) -> None:
    """68% intervals with their shifts and, unless they are blinded, the contours."""
    table, first = comparison_table(posteriors), next(iter(posteriors.values()))
    names = [name for name in SHOWN if name in first.of_the_universe]
    colours = [COLOURS[number % len(COLOURS)] for number in range(len(posteriors))]
    heights = [1 + 0.4 * len(posteriors), *[4.2] * (not first.blind)]
    figure = Figure(figsize=(9, sum(heights)), layout="constrained")
    top, *below = figure.subfigures(len(heights), 1, height_ratios=heights, squeeze=False)[:, 0]
    axes = top.subplots(1, max(len(names), 1), sharey=True, squeeze=False)[0]
    for axis, name in zip(axes, names, strict=False):
        lines = table[table["parameter"] == name]
        for place, line in enumerate(lines.to_dict("records")):
            if first.blind:
                middle = line["shift"]
                errors = np.full((2, 1), line["sigma"] / lines["sigma"].iloc[0])
            else:
                middle = line["median"]
                errors = np.abs(np.array([[line["low_68"]], [line["high_68"]]]) - middle)
            axis.errorbar(middle, place, xerr=errors, fmt="o", color=colours[place])
            if place:
                shift = rf"${line['shift']:+.1f}\sigma$"
                axis.text(middle, place - 0.2, shift, ha="center", size=8)
        axis.set_xlabel(f"${first.symbol(name)}$" + r", shift in $\sigma$" * first.blind)
    labels = [f"{title}: {each.verdict.outcome}" for title, each in posteriors.items()]
    axes[0].set_yticks(range(len(labels)), labels, **PLAIN)
    axes[0].set_ylim(len(labels) - 0.5, -0.7)
    for part in below:
        axis = part.subplots()
        for number, (posterior, colour) in enumerate(
            zip(posteriors.values(), colours, strict=True)
        ):
            draw_contours(axis, posterior, colour, filled=number == 0)
        frame_plane(axis, first)
        axis.set_box_aspect(0.8)
        axis.set_title("68% and 95% regions", size=10)
    add_caveats(figure, first.approximate)
    save(figure, out)
