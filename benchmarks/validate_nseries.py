"""Infer the cosmology of the 84 Nseries mocks: N-body runs of others, with their own HOD.

SPECTRA is an .npz file with k and p (mocks x k x P0, P2, P4), free of the window and for distances
of omega_m = 0.31. Ours is by Oliver Philcox (Spectra-Without-Windows). They come without densities,
so the flow is told only that a box has 2e-4 to 8e-4 galaxies per (Mpc/h)^3.
"""

import argparse

import numpy as np
import pyarrow as pa

from simbigflow import ForwardModel
from simbigflow.inference import train
from simbigflow.inference.sampling import draw_rows
from simbigflow.standard import HOD, PAPER_PRIORS
from simbigflow.table import Selection, Table

TRUTH = {"omega_m": 0.286, "sigma_8": 0.82}
K_MAX = 0.25
SETTINGS = {
    "k_max": K_MAX, "test_suites": [], "training": {"redshift": 0.55},
    "priors": {name: [PAPER_PRIORS[name].low, PAPER_PRIORS[name].high] for name in HOD[:5]},
    "survey": {"geometry": "box", "fiducial_distances": True},
    "measurement": {"fiducial_omega_m": 0.31, "stored_k_max": K_MAX},
}  # fmt: skip


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spectra")
    parser.add_argument("--boxes", type=int, default=128)
    parser.add_argument("--keep", help="a Parquet file for the training table")
    options = parser.parse_args()
    training = ForwardModel.from_config(SETTINGS).table(options.boxes, 60, (2e-4, 8e-4))
    if options.keep:
        training.save(options.keep)
    report(training, np.load(options.spectra))


def report(training, nseries):
    model = train(training, K_MAX, selection=Selection(k_min=0.015, drop=("nbar",)))
    k = model.layout.scales["p0"]
    rows = [
        {"nbar": 1.0, "k": k}
        | {f"p{2 * n}": np.interp(k, nseries["k"], each) for n, each in enumerate(mock.T)}
        for mock in nseries["p"]
    ]
    mocks = Table(pa.Table.from_pylist(rows))
    draws = np.hstack([theta for _, theta in draw_rows(model, mocks, 2000, 0)])
    print(f"{len(training)} mocks; {np.mean([*map(bool, model.objections(mocks))]):.0%} flagged")
    for name, truth in TRUTH.items():
        low, median, high = np.quantile(draws[list(model.priors).index(name)], [0.16, 0.5, 0.84], 1)
        pull = 2 * (median - truth) / (high - low)
        print(
            f"{name}: {median.mean():.3f} +- {np.mean(high - low) / 2:.3f}, truth {truth};",
            f"mean pull {pull.mean():+.2f} +- {pull.std() / np.sqrt(len(pull)):.2f}",
        )


if __name__ == "__main__":
    main()
