"""The corner plot of the cosmological parameters."""

import textwrap

import matplotlib.pyplot as plt
from getdist import plots
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.offsetbox import AnchoredOffsetbox, TextArea, VPacker

from simbigflow.errors import InputError
from simbigflow.report.latex import interval
from simbigflow.report.posterior import Posterior, read_posterior
from simbigflow.report.style import (
    APPROXIMATE,
    INNER,
    OUTCOME_COLOURS,
    OUTER,
    PLAIN,
    TRUTH,
    WARNING,
    save,
)
from simbigflow.store import PathLike, refuse_overwrite
from simbigflow.validation.coverage import CENTRAL_68
from simbigflow.validation.verdict import Outcome

__all__ = ["corner_figure", "plot_corner"]

_MIN_SAMPLES = 50


def plot_corner(posterior_path: PathLike, out_png: PathLike) -> None:
    """Draw the 68% and 95% regions over the prior's range. Fixed parameters are left out."""
    refuse_overwrite(out_png, posterior_path)
    posterior = read_posterior(posterior_path)
    if (count := len(posterior.samples["omega_m"])) < _MIN_SAMPLES:
        raise InputError(f"{posterior_path}: contours need {_MIN_SAMPLES} samples, not {count}")
    save(corner_figure(posterior), out_png, with_pdf=False)


def corner_figure(posterior: Posterior) -> Figure:
    """The figure that `plot_corner` saves."""
    ranges = {name: [prior.low, prior.high] for name, prior in posterior.limits.items()}
    names = posterior.cosmological
    if posterior.blind or not names:
        figure = plt.figure(figsize=(4, 2.6))
        text = (
            "Blinded: no values are shown." if names else "Every cosmological parameter is fixed."
        )
        figure.text(0.5, 0.02, text, ha="center")
        _annotate(figure, posterior, left=0.1)
        return figure

    plotter = plots.get_subplot_plotter(width_inch=1.5 * max(len(names), 5), scaling=False)
    plotter.settings.axes_fontsize, plotter.settings.axes_labelsize = 10, 14
    plotter.triangle_plot(
        posterior.chain(names),
        names,
        filled=True,
        contour_colors=[[OUTER, INNER]],
        line_args=[{"color": INNER, "lw": 1.6}],
        param_limits={name: ranges[name] for name in names},
        markers={name: posterior.truth[name] for name in names if posterior.truth} or None,
        marker_args={"color": TRUTH, "lw": 0.9, "ls": "--"},
    )
    for index, name in enumerate([] if posterior.verdict.outcome is Outcome.FAILED else names):
        plotter.subplots[index, index].set_title(_headline(name, posterior), fontsize=9.5)
    _annotate(plotter.fig, posterior, left=0.6 if len(names) > 1 else 1.0)
    return plotter.fig


def _headline(name: str, posterior: Posterior) -> str:
    """The median and the central 68%, to two figures of the interval's half-width."""
    if name in posterior.remarks:
        return textwrap.fill(posterior.remarks[name], 20)
    return f"${posterior.symbol(name)} = {interval(*posterior.quantiles(name, CENTRAL_68))}$"


def _annotate(figure: Figure, posterior: Posterior, left: float) -> None:
    """Fill the empty corner: the observation's label, k_max, the caveats and the key."""
    rows: list[Artist] = []
    if posterior.label:
        label = textwrap.fill(posterior.label, 34, max_lines=4)
        rows.append(TextArea(label, textprops={"size": 12, **PLAIN}))
    k_max = rf"$k_\mathrm{{max}} = {posterior.k_max:g}\ h\,\mathrm{{Mpc}}^{{-1}}$"
    rows.append(TextArea(k_max, textprops={"size": 12}))
    if posterior.approximate:
        rows.append(TextArea(APPROXIMATE, textprops={"size": 11, "color": WARNING}))
    verdict = textwrap.fill(posterior.verdict.headline, 36, max_lines=4)
    colour = OUTCOME_COLOURS[posterior.verdict.outcome]
    rows.append(
        TextArea(verdict, textprops={"size": 11, "color": colour, "weight": "bold", **PLAIN})
    )
    key = "68% and 95% regions" + ("; dashed: truth" if posterior.truth else "")
    rows += [
        TextArea(f"{name} {prior}", textprops={"size": 10, **PLAIN})
        for name, prior in posterior.later.items()
    ]
    rows += [TextArea(key, textprops={"size": 11})] * (not posterior.blind)
    box = VPacker(children=rows, sep=7, align="left")
    figure.add_artist(
        AnchoredOffsetbox(
            "upper left",
            child=box,
            frameon=False,
            bbox_to_anchor=(left, 0.98),
            bbox_transform=figure.transFigure,
        )
    )
