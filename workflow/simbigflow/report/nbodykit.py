"""Our spectrum of the observation against nbodykit's."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from simbigflow import store
from simbigflow.report.style import add_caveats, save
from simbigflow.statistics.window import Window
from simbigflow.survey.catalog import Catalog

__all__ = ["plot_crosscheck", "write_points"]


def write_points(
    catalog: Catalog, window: Window, randoms: np.ndarray, out: store.PathLike
) -> None:
    """Positions, completeness weights and nbar of the very galaxies and randoms that we use."""
    shell, totals = window.by_shell(catalog)
    nbar = window.local_nbar(totals)
    with store.whole_file(out) as partial:
        np.savez(
            partial,
            format_version=store.FORMAT_VERSION,
            galaxy_position=catalog.positions(window.omega_m).T,
            galaxy_weight=catalog.weight,
            galaxy_nbar=nbar[shell],
            random_position=randoms.reshape(3, -1).T,
            random_weight=np.repeat(totals / totals.mean(), window.counts),
            random_nbar=np.repeat(nbar, window.counts),
            box=window.mesh.box,
            centre=np.add(window.mesh.corner, np.divide(window.mesh.box, 2)),
            k_max=window.k_max,
        )


def plot_crosscheck(
    ours_path: store.PathLike, theirs_path: store.PathLike, out: store.PathLike
) -> None:
    """Bins under k = 0.01 are left out: nbodykit counts k = 0 in the first."""
    ours, about = store.read_columns(ours_path, "measurement")
    theirs, shown = pd.read_csv(theirs_path), ours["k"] > 0.01
    k = ours["k"][shown]
    figure = Figure(figsize=(6, 5.5), layout="constrained")
    top, bottom = figure.subplots(2, sharex=True, height_ratios=(2, 1))
    for order in (0, 2, 4):
        mine, other = ours[f"p{order}"][shown], np.interp(k, theirs["k"], theirs[f"p{order}"])
        (line,) = top.plot(k, k * mine, label=rf"$\ell = {order}$")
        top.plot(k, k * other, ".", color=line.get_color())
        bottom.plot(k, 100 * (mine - other) / (ours["p0"][shown] + 1 / about["nbar"]))
    top.legend(title="lines: simbigflow\npoints: nbodykit", frameon=False)
    top.set(ylabel=r"$k P_\ell$ [(Mpc/$h$)$^2$]")
    bottom.set(xlabel=r"$k$ [$h$/Mpc]", ylabel=r"difference [% of $P_0 + 1/\bar n$]")
    add_caveats(figure, about["approximate"])
    save(figure, out, with_pdf=False)
