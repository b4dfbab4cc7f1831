"""Fit the built-in simulation's constants to Quijote's galaxy spectra, and print them.

Gauss-Newton steps with a robust loss. Residuals come from whole boxes, and their derivatives from
boxes an eighth the size. It starts from the present constants. A step takes ten core-minutes.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from functools import partial

import numpy as np
import pandas as pd
from quijote_spectra import BANDS, in_bands, residuals

from simbigflow.halos.calibration import Calibration
from simbigflow.pipeline.box_power import box_spectra

# For each constant, the change that measures a derivative.
CHANGES = {
    "mass_ratio": 0.1, "least_mass": 0.15, "barrier_scatter": 0.15, "barrier_slope": 0.6,
    "barrier_sigma_8": 1.5, "barrier_omega_m": 0.6, "reach": 0.25, "kick": 0.1,
    "orbital_motion": 0.05, "orbital_slope": 0.05, "wave_motion": 0.2, "assembly": 0.3,
}  # fmt: skip
K = (BANDS[1:] + BANDS[:-1]) / 2


def spectra(constants, table, box_size, seed):
    rows = table.to_dict("records")
    found = dict(
        box_spectra(rows, seed=seed, box_size=box_size, calibration=Calibration(**constants))
    )
    return pd.DataFrame([found[number] for number in range(len(rows))])


def errors(ours):
    """Sampling noise, and a floor for what the model cannot be expected to match."""
    p0 = np.array([in_bands(row, "p0") for _, row in ours.iterrows()])
    modes = 1e9 * np.diff(BANDS**3) / (6 * np.pi**2)
    noise = 2 * (1 + 1 / (ours.nbar.to_numpy()[:, None] * np.abs(p0))) / np.sqrt(modes)
    floor = 0.02 * np.maximum(K / 0.2, 1) ** 1.5
    return np.stack([np.hypot(noise, floor), np.hypot(5**0.5 * noise, 1.5 * floor)], axis=1)


def step(misfit, slopes):
    """The damped least-squares step in units of CHANGES, with outliers weighted down."""
    shift = np.zeros(len(CHANGES))
    for _ in range(20):
        weight = 1 / (1 + (misfit + shift @ slopes) ** 2 / 4)
        curvature = (slopes * weight) @ slopes.T + 20 * np.eye(len(shift))
        shift = -np.linalg.solve(curvature, (slopes * weight) @ misfit)
    return np.clip(shift, -2, 2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", help="Quijote's box spectra, as Parquet")
    parser.add_argument("--steps", type=int, default=3)
    parser.add_argument("--cores", type=int, default=2)
    options = parser.parse_args()
    table = pd.read_parquet(options.table).query("sim in @FITTED").reset_index(drop=True)
    constants = asdict(Calibration())

    with ProcessPoolExecutor(options.cores) as pool:
        for number in range(options.steps):
            whole = pool.submit(spectra, constants, table, 1000.0, number)
            varied = [constants | {name: constants[name] + CHANGES[name]} for name in CHANGES]
            small = pool.map(
                partial(spectra, table=table, box_size=500.0, seed=number), [constants, *varied]
            )
            base, *others = (residuals(ours, table) for ours in small)
            misfit, error = residuals(whole.result(), table), errors(whole.result())
            slopes = np.array([((other - base) / error).ravel() for other in others])
            print("median |residual| by band:\n", np.median(np.abs(misfit), axis=0).round(3))
            for name, shift in zip(CHANGES, step((misfit / error).ravel(), slopes), strict=True):
                constants[name] = round(float(constants[name] + shift * CHANGES[name]), 3)
            print(Calibration(**constants), flush=True)


if __name__ == "__main__":
    main()
