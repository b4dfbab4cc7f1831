"""Judge the built-in simulation by the Quijote boxes that its fit never saw.

First: simbigflow box-power QUIJOTE.parquet --out OURS.parquet
With --boxes N it also trains a flow on N built-in boxes and gives it Quijote's spectra.
"""

import argparse
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
from quijote_spectra import BANDS, FITTED, residuals
from scipy.stats import theilslopes

from simbigflow.halos.sources import BuiltinSource
from simbigflow.parameters import HOD, PAPER_PRIORS
from simbigflow.pipeline.box_power import box_spectra

K_MAX = 0.25
DRAWS = 12


def print_residuals(ours, quijote):
    misfit = residuals(ours, quijote)
    print(
        "| k | P0, median size | P0, median | P2, median size | P2, median |\n|---|---|---|---|---|"
    )
    for band in range(len(BANDS) - 1):
        cells = [f"{np.median(np.abs(x)):.1%} | {np.median(x):+.1%}" for x in misfit[:, :, band].T]
        print(f"| {BANDS[band]:.2f}-{BANDS[band + 1]:.2f} | {' | '.join(cells)} |")

    print("\nChange across the prior, by the Theil-Sen slope, with its 68% interval:")

    for label, bands in (
        (f"k < {K_MAX}", BANDS[1:] < K_MAX + 1e-6),
        (f"k > {K_MAX}", BANDS[1:] > K_MAX + 1e-6),
    ):
        for order, values in zip((0, 2), misfit[:, :, bands].mean(axis=2).T, strict=True):
            for name in ("omega_m", "sigma_8"):
                fit, span = (
                    theilslopes(values, quijote[name], 0.68),
                    PAPER_PRIORS[name].high - PAPER_PRIORS[name].low,
                )
                print(
                    f"{label}, P{order}, {name}: {fit.slope * span:+.1%}",
                    f"({fit.low_slope * span:+.1%} to {fit.high_slope * span:+.1%})",
                )


def training_rows(sim, k, folder):
    """One box's rows. They are kept in `folder`, so that a run can be resumed."""
    if not (path := Path(folder, f"{sim}.parquet")).exists():
        rng = np.random.default_rng(sim)
        cosmology = asdict(BuiltinSource(PAPER_PRIORS, 0, "validation", 1000, 0.5).cosmology(sim))
        rows = [
            {
                "sim": sim,
                "k": k,
                **cosmology,
                **{n: PAPER_PRIORS[n].quantile(rng.random()) for n in HOD},
            }
            for _ in range(DRAWS)
        ]
        pd.DataFrame(
            [rows[number] | spectrum for number, spectrum in box_spectra(rows)]
        ).to_parquet(path)
    return pd.read_parquet(path)


def print_posteriors(quijote, boxes, folder):
    """Quijote's table has neither nbar nor P4, so the flow is shown neither."""
    from simbigflow.inference import sample, train

    k = quijote.k.iloc[0][quijote.k.iloc[0] < K_MAX + 0.005]
    with ProcessPoolExecutor(2) as pool:
        training = pd.concat(pool.map(training_rows, range(boxes), [k] * boxes, [folder] * boxes))
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch:
        for name, table in (("training", training), ("quijote", quijote)):
            shot = rng.uniform(-1e4, 1e4, len(table))
            table.assign(
                nbar=3e-4, A_shot=shot, k=[k] * len(table), p4=[0 * k] * len(table),
                p0=[p0[: len(k)] + a for p0, a in zip(table.p0, shot, strict=True)],
                p2=[p2[: len(k)] for p2 in table.p2],
            ).to_parquet(f"{scratch}/{name}.parquet")  # fmt: skip
        sample(
            train(f"{scratch}/training.parquet", K_MAX),
            f"{scratch}/quijote.parquet",
            f"{scratch}/out.parquet",
            samples=2000,
        )
        draws = pd.read_parquet(f"{scratch}/out.parquet").groupby("row")
    for name in ("omega_m", "sigma_8"):
        low, median, high = (draws[name].quantile(q).to_numpy() for q in (0.16, 0.5, 0.84))
        truth = quijote[name].to_numpy()
        pull, covered = (
            (median - truth) / draws[name].std().to_numpy(),
            (low < truth) & (truth < high),
        )
        print(
            f"{name}: mean pull {pull.mean():+.2f}, 68% coverage {covered.mean():.0%},",
            f"rms error {np.std(median - truth):.3f}",
        )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("quijote")
    parser.add_argument("ours")
    parser.add_argument("--boxes", type=int, default=0)
    parser.add_argument("--folder", type=Path, default="results/validation_boxes")
    options = parser.parse_args()
    quijote, ours = (
        table[~table.sim.isin(FITTED)]
        for table in map(pd.read_parquet, (options.quijote, options.ours))
    )
    print_residuals(ours, quijote)
    if options.boxes:
        options.folder.mkdir(parents=True, exist_ok=True)
        print_posteriors(quijote, options.boxes, options.folder)


if __name__ == "__main__":
    main()
