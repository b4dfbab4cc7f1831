"""The corner plot of the cosmological parameters."""

import textwrap

import matplotlib.pyplot as plt
import numpy as np
from getdist import MCSamples, chains, plots
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.offsetbox import AnchoredOffsetbox, TextArea, VPacker

from simbigflow.errors import InputError
from simbigflow.parameters import COSMOLOGICAL
from simbigflow.report.posterior import Posterior, read_posterior
from simbigflow.store import PathLike, whole_file

__all__ = ["corner_figure", "plot_corner"]

_SYMBOLS = {
    "omega_m": r"\Omega_\mathrm{m}",
    "omega_b": r"\Omega_\mathrm{b}",
    "h": "h",
    "n_s": r"n_\mathrm{s}",
    "sigma_8": r"\sigma_8",
}
_INNER, _OUTER, _TRUTH, _WARNING = "#2a6f9e", "#b0cfe5", "#222222", "#a63603"
_MIN_SAMPLES = 50


def plot_corner(posterior_path: PathLike, out_png: PathLike) -> None:
    """Draw the 68% and 95% regions over the prior's range. Fixed parameters are left out."""
    posterior = read_posterior(posterior_path)
    if (count := len(posterior.samples["omega_m"])) < _MIN_SAMPLES:
        raise InputError(f"{posterior_path}: contours need {_MIN_SAMPLES} samples, not {count}")
    figure = corner_figure(posterior)
    try:
        with whole_file(out_png) as partial:
            figure.savefig(partial, dpi=200, bbox_inches="tight")
    finally:
        plt.close(figure)


def corner_figure(posterior: Posterior) -> Figure:
    """The figure that `plot_corner` saves."""
    ranges = {name: [prior.low, prior.high] for name, prior in posterior.priors.items()}
    names = [name for name in COSMOLOGICAL if ranges[name][0] < ranges[name][1]]
    if not names:
        figure = plt.figure(figsize=(4, 2))
        figure.text(0.5, 0.1, "Every cosmological parameter is fixed.", ha="center")
        _annotate(figure, posterior, left=0.1)
        return figure

    chains.print_load_details = False  # getdist would print a line on burn-in
    chain = MCSamples(
        samples=np.column_stack([posterior.samples[name] for name in names]),
        names=names,
        labels=[_SYMBOLS[name] for name in names],
        ranges={name: ranges[name] for name in names},
        sampler="uncorrelated",
        settings={"smooth_scale_1D": 0.35, "smooth_scale_2D": 0.35},
    )
    plotter = plots.get_subplot_plotter(width_inch=7.5, scaling=False)
    plotter.settings.axes_fontsize, plotter.settings.axes_labelsize = 10, 14
    plotter.triangle_plot(
        chain,
        names,
        filled=True,
        contour_colors=[[_OUTER, _INNER]],
        line_args=[{"color": _INNER, "lw": 1.6}],
        param_limits={name: ranges[name] for name in names},
        markers=posterior.truth or None,
        marker_args={"color": _TRUTH, "lw": 0.9, "ls": "--"},
    )
    for index, name in enumerate(names):
        plotter.subplots[index, index].set_title(_headline(name, posterior), fontsize=9.5)
    _annotate(plotter.fig, posterior, left=0.6 if len(names) > 1 else 1.0)
    return plotter.fig


def _headline(name: str, posterior: Posterior) -> str:
    """The median and the central 68%, to two figures of the interval's half-width."""
    low, median, high = np.quantile(posterior.samples[name], [0.16, 0.5, 0.84])
    digits = max(0, 1 - int(np.floor(np.log10(max((high - low) / 2, 1e-6)))))
    value, up, down = (f"{x:.{digits}f}" for x in (median, high - median, median - low))
    return f"${_SYMBOLS[name]} = {value}^{{+{up}}}_{{-{down}}}$"


def _annotate(figure: Figure, posterior: Posterior, left: float) -> None:
    """Fill the empty corner: the observation's label, k_max, the caveat and the key."""
    rows: list[Artist] = []
    if posterior.label:
        label = textwrap.fill(posterior.label, 34, max_lines=4)
        # The label is the user's text, so neither mathtext nor TeX may read it.
        rows.append(TextArea(label, textprops={"size": 12, "parse_math": False, "usetex": False}))
    k_max = rf"$k_\mathrm{{max}} = {posterior.k_max:g}\ h\,\mathrm{{Mpc}}^{{-1}}$"
    rows.append(TextArea(k_max, textprops={"size": 12}))
    if posterior.approximate:
        rows.append(
            TextArea("approximate: built-in simulations", textprops={"size": 11, "color": _WARNING})
        )
    key = "68% and 95% regions" + ("; dashed: truth" if posterior.truth else "")
    rows.append(TextArea(key, textprops={"size": 11}))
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
