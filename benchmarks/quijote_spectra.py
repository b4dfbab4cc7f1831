"""Built-in boxes against spectra of real Quijote halos, in bands of k.

The table has the 14 parameters, `sim`, and list columns k, p0 and p2. The one that we use is from
the hodalpt project of ChangHoon Hahn's group, on halos of Villaescusa-Navarro et al. (2020).
"""

import numpy as np
import pandas as pd
from broad_bands import BANDS
from quijote_phases import white_modes
from scipy.stats import theilslopes
from tqdm.contrib.concurrent import process_map

from simbigflow.cosmology import COSMOLOGICAL, Cosmology
from simbigflow.forward.box_power import spectrum_of
from simbigflow.galaxies.populate import Hosts
from simbigflow.halos.simulation import simulate
from simbigflow.standard import PAPER_PRIORS

K_MAX = 0.25
FITTED = range(100)  # simulations that the fit may see; the others judge it


def built_in(rows, calibration):
    """Our spectra for the rows of one simulation, with its phases."""
    sim, cosmology = int(rows.sim.iloc[0]), Cosmology(*rows[list(COSMOLOGICAL)].iloc[0].tolist())
    white, rng = white_modes(sim, 256) * 1e9**-0.5, np.random.default_rng(sim)
    hosts = Hosts(simulate(cosmology, rng, calibration=calibration, white=white))
    spectra = [
        spectrum_of(hosts.populate(row, np.random.default_rng(number)), cosmology, row.k)
        for number, row in rows.iterrows()
    ]
    return pd.DataFrame(spectra, rows.index)


def by_simulation(work, table, cores):
    """The results of `work` on each simulation's rows."""
    boxes = [rows for _, rows in table.groupby("sim")]
    return process_map(work, boxes, max_workers=cores, unit="box")


def in_bands(table, name, bands=BANDS):
    """The mean over the modes in each band, as rows x bands."""
    return np.array(
        [
            np.histogram(k, bands, weights=k**2 * p)[0] / np.histogram(k, bands, weights=k**2)[0]
            for k, p in zip(table.k, table[name], strict=True)
        ]
    )


def residuals(ours, quijote, bands=BANDS):
    """P0 / P0_Quijote - 1 and (P2 - P2_Quijote) / P0_Quijote, as rows x 2 x bands."""
    gaps = [in_bands(ours, name, bands) - in_bands(quijote, name, bands) for name in ("p0", "p2")]
    return np.stack(gaps, axis=1) / in_bands(quijote, "p0", bands)[:, None]


def trends(misfit, table):
    """The change of the mean residual across each prior: a Theil-Sen line, and its 68% interval."""
    low, found = BANDS[1:] < K_MAX + 1e-6, {}
    for label, bands in ((f"k < {K_MAX}", low), (f"k > {K_MAX}", ~low)):
        for order, values in zip((0, 2), misfit[:, :, bands].mean(axis=2).T, strict=True):
            for name in ("omega_m", "sigma_8"):
                fit, prior = theilslopes(values, table[name], 0.68), PAPER_PRIORS[name]
                slopes = np.array([fit.slope, fit.low_slope, fit.high_slope])
                found[f"{label}, P{order}, {name}"] = (prior.high - prior.low) * slopes
    return found
