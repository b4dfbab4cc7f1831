"""The observation's statistics over those of mocks."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from simbigflow import store
from simbigflow.report.style import INNER, OUTER, PLAIN, TRUTH, add_caveats, save
from simbigflow.validation.verdict import Verdict

__all__ = ["plot_vectors"]


def plot_vectors(
    observation: store.PathLike,
    mocks: store.PathLike,
    k_max: float,
    label: str,
    verdict: Verdict,
    out: store.PathLike,
) -> None:
    """Each vector of the observation, over those of up to 100 rows of the table `mocks`."""
    observed, about = pd.read_parquet(observation).iloc[0], store.read_metadata(observation)
    table = pd.read_parquet(mocks)
    table = table.sample(min(100, len(table)), random_state=0)
    rows = -(-len(about["vectors"]) // 3)
    figure = Figure(figsize=(11, 3.3 * rows), layout="constrained")
    for number, (name, scale) in enumerate(about["vectors"].items(), 1):
        axis, shown = figure.add_subplot(rows, 3, number), observed[scale] < k_max
        k = observed[scale][shown]
        is_curve = len(np.unique(k)) == len(k)
        x, factor = (k, k) if is_curve else (np.arange(len(k)), k**2 if name == "b0" else 1)
        curves = np.reshape(
            [factor * values[shown] for values in table.get(name, [])], (-1, len(k))
        )
        axis.plot(x, curves.T, color=OUTER if len(curves) > 40 else INNER, lw=0.5, alpha=0.6)
        axis.plot(
            x, own := factor * observed[name][shown], color=TRUTH, lw=1.3 if is_curve else 0.6
        )
        # A few sparse mocks, and the first bins, are far noisier than the rest.
        low, high = np.quantile([*curves.ravel(), *own], [0.03, 0.93])
        low, high = min(low, np.quantile(own, 0.03)), max(high, np.quantile(own, 0.97))
        axis.set_ylim(low - 0.25 * (high - low) - 1e-9, high + 0.25 * (high - low) + 1e-9)
        axis.set_xlabel(r"$k$ [$h$/Mpc]" if is_curve else "entry, in order of $k$")
        if scale == "k":
            axis.set_ylabel(rf"$k P_{name[1]}$ [(Mpc/$h$)$^2$]")
        else:
            axis.set_ylabel(("k " if is_curve else "k1² " * (name == "b0")) + name, **PLAIN)
    figure.axes[0].plot([], [], color=TRUTH, label="observation")
    figure.axes[0].plot(
        [], [], color=OUTER if len(table) > 40 else INNER, label=f"{len(table)} {label}"
    )
    figure.axes[0].legend(fontsize=9)
    add_caveats(figure, store.read_metadata(mocks)["approximate"], verdict)
    save(figure, out)
