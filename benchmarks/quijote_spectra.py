"""Built-in boxes against spectra of real Quijote halos, in bands of k.

The table has the 14 parameters, `sim`, and list columns k, p0 and p2. The one that we use is from
the hodalpt project of ChangHoon Hahn's group, on halos of Villaescusa-Navarro et al. (2020).
"""

import numpy as np
import pandas as pd

BANDS = np.array([0.03, *np.arange(0.05, 0.501, 0.05)])
FITTED = range(64)  # simulations that the fit may see; the others judge it


def in_bands(row, name):
    """The mean over the modes in each band."""
    k = np.asarray(row["k"])
    return (
        np.histogram(k, BANDS, weights=k**2 * row[name])[0]
        / np.histogram(k, BANDS, weights=k**2)[0]
    )


def residuals(ours: pd.DataFrame, quijote: pd.DataFrame) -> np.ndarray:
    """P0 / P0_Quijote - 1 and (P2 - P2_Quijote) / P0_Quijote, as rows x 2 x bands."""
    ours_p, quijote_p = (
        np.array([[in_bands(row, "p0"), in_bands(row, "p2")] for _, row in table.iterrows()])
        for table in (ours, quijote)
    )
    return (ours_p - quijote_p) / quijote_p[:, :1]
