"""Fit the built-in simulation's constants to Quijote's galaxy spectra, and print them.

Gauss-Newton steps with a robust loss, from the present constants. Residuals come from boxes with
Quijote's own phases. Their derivatives are taken once, in boxes an eighth the size. Those take
seven core-minutes, and so does each step.
"""

import argparse
from dataclasses import asdict
from functools import partial

import numpy as np
import pandas as pd
from quijote_spectra import BANDS, FITTED, built_in, by_simulation, in_bands, residuals, trends

from simbigflow.halos.calibration import Calibration

# For each constant, the change that measures a derivative.
CHANGES = {
    "mass_slope": 0.04, "least_mass": 0.15, "barrier_scatter": 0.15, "barrier_slope": 0.6,
    "barrier_sigma_8": 1.5, "barrier_omega_m": 0.6, "reach": 0.25, "sharpening": 0.1,
    "small_motion": 0.3, "motion_slope": 0.1, "motion_omega_m": 0.3, "motion_sigma_8": 1.0,
    "assembly": 0.3,
}  # fmt: skip
# Trends with cosmology bias a posterior, so each is fitted too, as if measured this well.
TREND_ERROR = 0.002
K = (BANDS[1:] + BANDS[:-1]) / 2


def derivatives(constants, rows):
    """Rows x 2 x bands x constants. Boxes step up or down at random, so that curvature cancels."""

    def misfit(**changed):
        return residuals(built_in(rows, Calibration(**constants | changed), small=True), rows)

    base = misfit()
    signs = np.random.default_rng(rows.sim.iloc[0]).choice([-1, 1], len(CHANGES)).tolist()
    slopes = [
        sign * (misfit(**{name: constants[name] + sign * change}) - base)
        for sign, (name, change) in zip(signs, CHANGES.items(), strict=True)
    ]
    return np.stack(slopes, axis=-1)


def errors(table, nbar):
    """Shot noise, which shared phases do not cancel, and a floor for what no constant can mend."""
    p0, p2 = in_bands(table, "p0"), in_bands(table, "p2")
    modes, shot = 1e9 * np.diff(BANDS**3) / (6 * np.pi**2), 1 / np.abs(nbar[:, None] * p0)
    noise = 2 * np.sqrt(shot * (1 + shot) / modes)
    floor = 0.01 * np.maximum(K / 0.2, 1) ** 1.3
    for_p2 = np.hypot(5**0.5 * noise, floor * np.hypot(1.2, p2 / p0))
    return np.stack([np.hypot(noise, floor), for_p2], axis=1)


def scaled(misfit, error, table):
    """All that is fitted, in units of its error: each residual, then each trend."""
    changes = [change[0] for change in trends(misfit, table).values()]
    return np.append(misfit / error, np.divide(changes, TREND_ERROR))


def robust_fit(design, values, damping, scale):
    """Damped least squares, in which misfits beyond `scale` count less and less."""
    weight = np.ones(len(values))
    for _ in range(20):
        weighted = design.T * weight
        curvature = weighted @ design + damping * np.eye(design.shape[1])
        best = np.linalg.solve(curvature, weighted @ values)
        weight = 1 / (1 + ((values - design @ best) / scale) ** 2)
    return best


def smoothed(slopes, table, nbar, error):
    """Noise in derivatives would shrink the steps, so they are made smooth in k and over rows."""
    weight = K[:, None] ** 1.5
    cubic = np.vander(np.maximum(K, K[1]), 4) @ np.linalg.pinv(np.vander(K, 4) * weight) * weight.T
    slopes = cubic @ slopes
    p0, p2 = in_bands(table, "p0"), in_bands(table, "p2")
    traits = np.column_stack(
        [
            table.omega_m, table.sigma_8, table.n_s + table.h, table.A_bias,
            np.log(np.maximum(nbar, 5e-5)), table.logMmin.clip(12.6), table.logMmin.clip(13.2),
            np.log(p0[:, 1]), np.log(np.clip(p0[:, 8] / p0[:, 1], 0.01, 1)),
            np.clip(p2 / p0, -2.5, 1)[:, [4, 8]],
        ]
    )  # fmt: skip
    traits = np.column_stack([np.full(len(table), 10), (traits - traits.mean(0)) / traits.std(0)])
    for order, band, constant in np.ndindex(slopes.shape[1:]):
        noise = error[:, order, band] / np.median(error[:, order, band])
        values = slopes[:, order, band, constant] / noise
        scale = 2 * np.median(np.abs(values - np.median(values)))
        best = robust_fit(traits / noise[:, None], values, 2, scale)
        slopes[:, order, band, constant] = traits @ best
    return slopes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", help="Quijote's box spectra, as Parquet")
    parser.add_argument("--steps", type=int, default=1)
    parser.add_argument("--cores", type=int, default=2)
    options = parser.parse_args()
    table = pd.read_parquet(options.table)
    table = table[table.sim.isin(FITTED)].sort_values("sim", kind="stable")
    constants = asdict(Calibration())

    rough = np.concatenate(by_simulation(partial(derivatives, constants), table, options.cores))
    for _ in range(options.steps):
        whole = partial(built_in, calibration=Calibration(**constants))
        ours = pd.concat(by_simulation(whole, table, options.cores))
        misfit, nbar = residuals(ours, table), ours.nbar.to_numpy()
        error = errors(table, nbar)
        print("median |residual| by band:\n", np.median(np.abs(misfit), axis=0).round(3))
        slopes = np.moveaxis(smoothed(rough, table, nbar, error), -1, 0)
        values, *columns = (scaled(each, error, table) for each in (misfit, *slopes))
        scale = np.where(np.arange(len(values)) < misfit.size, 2, np.inf)
        shifts = robust_fit(np.transpose(columns), -values, 10, scale)
        both = np.array([values, values + shifts @ columns])[:, misfit.size :] * TREND_ERROR
        print("trends, and as expected after the step:\n", both.round(3))
        for (name, change), shift in zip(CHANGES.items(), shifts.tolist(), strict=True):
            constants[name] = round(constants[name] + shift * change, 3)
        print(Calibration(**constants), flush=True)


if __name__ == "__main__":
    main()
