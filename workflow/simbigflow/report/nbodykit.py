"""Our spectrum of the observation against nbodykit's."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from simbigflow import store
from simbigflow.report.style import add_caveats, save

__all__ = ["plot_crosscheck"]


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
    save(figure, out)
