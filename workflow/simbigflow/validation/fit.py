"""Goodness of fit: the observation against the mocks that have its posterior.

Mocks with nearly the same posterior are draws from nearly the same predictive distribution. So the
nearest ones give each vector's expected value and covariance, in broad bands. The p-value is the
rank of the observation's chi^2 among those of other mocks, each judged in the very same way.
"""

import numpy as np
import pandas as pd

from simbigflow.table import Layout

__all__ = ["POOR_FIT", "goodness_of_fit"]

POOR_FIT = 0.01  # a lower p-value is noted in the verdict
MIN_MOCKS = 300
_BANDS, _NEIGHBOURS, _RANKED = 8, 400, 400
_DENSITY_WEIGHT = 4  # of log nbar in the distance, since it sets the noise
_RIDGE = 1e-3
_COLUMNS = ["vector", "k", "residual", "chi2", "p_value"]


def goodness_of_fit(
    layout: Layout,
    mocks: np.ndarray,
    guesses: np.ndarray,
    simulations: np.ndarray,
    observed: np.ndarray,
    own_guess: np.ndarray,
) -> pd.DataFrame:
    """A line for each band of each vector; none if there are under MIN_MOCKS.

    `mocks` and `observed` are data vectors, and the guesses their posteriors' means in any units.
    `residual` is in sigmas, given all the other bands.
    """
    if len(mocks) < MIN_MOCKS:
        return pd.DataFrame(columns=_COLUMNS)
    data, means = np.vstack([mocks, observed]), np.vstack([guesses, own_guess])
    boxes, density = np.append(simulations, -1), np.log(data[:, 0])
    place = np.column_stack([means / means.std(0).max(), _DENSITY_WEIGHT * _standard(density)])
    bands = [
        (name, float(np.mean(np.array(k)[part])), layout.entries(name).start + part)
        for name, k in layout.scales.items()
        for part in np.array_split(np.argsort(k, kind="stable"), min(_BANDS, len(k)))
    ]
    values = np.column_stack([*(data[:, part].mean(1) for *_, part in bands), place])
    names = np.array([name for name, *_ in bands])
    parts = [np.flatnonzero(names == name) for name in layout.scales]

    def distance(row: int) -> np.ndarray:
        return np.where(
            np.isin(boxes, [boxes[row], -1]), np.inf, ((place - place[row]) ** 2).sum(1)
        )

    def judge(row: int) -> tuple[np.ndarray, list[float]]:
        near = values[np.argsort(distance(row))[: min(_NEIGHBOURS, len(mocks) // 2)]]
        spread = near.std(0) + 1e-30
        offset, scaled = (values[row] - near.mean(0)) / spread, (near - near.mean(0)) / spread
        precision = np.linalg.inv(np.cov(scaled.T) + _RIDGE * np.eye(len(offset)))
        slope = precision @ offset
        chi2 = [slope[at] @ np.linalg.solve(precision[np.ix_(at, at)], slope[at]) for at in parts]
        return (slope / np.sqrt(precision.diagonal()))[: len(bands)], chi2

    residuals, chi2 = judge(len(mocks))
    others = np.array([judge(row)[1] for row in np.argsort(distance(len(mocks)))[:_RANKED]])
    p_values = ((others >= chi2).sum(0) + 1) / (len(others) + 1)
    lines = [
        (name, k, residual, chi2[index := list(layout.scales).index(name)], p_values[index])
        for (name, k, _), residual in zip(bands, residuals, strict=True)
    ]
    return pd.DataFrame(lines, columns=_COLUMNS)


def _standard(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / (values.std() + 1e-6)
