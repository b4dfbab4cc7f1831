"""A survey's own randoms: unclustered points with its sky coverage, completeness and n(z)."""

import glob
import re
from collections.abc import Sequence

import numpy as np
from tqdm import tqdm

from simbigflow.errors import InputError
from simbigflow.store import PathLike
from simbigflow.survey.catalog import Catalog, read_sky_table
from simbigflow.survey.filling import thinned
from simbigflow.survey.radial import shell_count
from simbigflow.survey.rows import check_degrees, check_repeats
from simbigflow.survey.sky import Cuts

__all__ = ["MAX_RANDOMS", "matching_files", "read_randoms"]

MAX_RANDOMS = 100_000_000  # inside the cuts
_MIN_RANDOMS = 10_000
_MIN_PER_SHELL = 20
_MAX_UNEVEN = 0.1  # rms change over the sky of the shape of n(z)
_PARTS = 5  # of RA, of Dec and of z, for that


def matching_files(pattern: str) -> list[str]:
    """The files that a path with *, ? or [] stands for, in order. If none does, the path itself."""
    return sorted(glob.glob(pattern)) or [pattern]  # noqa: PTH207


def read_randoms(paths: Sequence[PathLike], weights: Sequence[str], cuts: Cuts) -> Catalog:
    """The rows inside `cuts`, in single precision, weighted by the product of those columns."""
    if any(re.search(r"fkp|^n[xz]$", name.lower()) for name in weights):
        raise InputError(
            "survey.random_weights: name only completeness weights, such as DESI's WEIGHT. FKP "
            "weights and densities are computed, for the mocks and the real catalog alike"
        )
    parts = []
    for path in tqdm(paths, desc="randoms", unit="file"):
        parts.append(_inside(path, weights, cuts))
        if sum(part.shape[1] for part in parts) > MAX_RANDOMS:
            raise InputError(
                f"survey.randoms: over {MAX_RANDOMS:,} lie inside the cuts: name fewer files"
            )
    ra, dec, z, weight = np.concatenate(parts, axis=1)
    del parts
    randoms = Catalog(ra, dec, z, weight)
    name = f"{paths[0]}" + f" and {len(paths) - 1} more" * (len(paths) > 1)
    if len(randoms) < _MIN_RANDOMS:
        raise InputError(
            f"{name}: too sparse: {len(randoms):,} randoms lie inside survey.cuts, and "
            f"{_MIN_RANDOMS:,} are the least. Name more files, or widen the cuts"
        )
    check_repeats(name, randoms)
    _check_redshifts(name, randoms, cuts)
    return randoms


def _inside(path: PathLike, weights: Sequence[str], cuts: Cuts) -> np.ndarray:
    whole, _ = read_sky_table(path, weights)
    check_degrees(path, whole, cuts)
    keep = np.flatnonzero(cuts.holds(whole.ra, whole.dec, whole.z) & (whole.weight > 0))
    if len(keep) == 0:
        raise InputError(f"{path}: no random of weight above 0 is inside survey.cuts")
    columns = whole.ra, whole.dec, whole.z, whole.weight
    return np.array([column[keep].astype(np.float32) for column in columns])


def _check_redshifts(name: str, randoms: Catalog, cuts: Cuts) -> None:
    """Every shell needs randoms, and the mocks have one n(z) for the whole sky."""
    shells = shell_count(cuts)
    counts = np.bincount(cuts.shell(randoms.z, shells), minlength=shells)
    if len(few := np.flatnonzero(counts < _MIN_PER_SHELL)):
        edges = cuts.shell_edges(shells)
        raise InputError(
            f"{name}: the randoms do not fill survey.cuts.z: {len(few)} of its {shells} shells, "
            f"between z = {edges[few[0]]:.3f} and {edges[few[-1] + 1]:.3f}, have under "
            f"{_MIN_PER_SHELL}. Narrow the cuts"
        )
    sample = thinned(randoms)
    ra, dec, z = (
        np.searchsorted(np.quantile(x, np.arange(1, _PARTS) / _PARTS), x)
        for x in (sample.ra, sample.dec, sample.z)
    )
    cell = (ra * _PARTS + dec) * _PARTS + z
    found = np.bincount(cell, sample.weight, _PARTS**3).reshape(-1, _PARTS)
    expected = np.outer(found.sum(axis=1), found.sum(axis=0)) / found.sum()
    noise = 2 * _PARTS**3 * np.mean(sample.weight**2) / np.mean(sample.weight)
    excess = (np.sum((found - expected) ** 2 / np.maximum(expected, 1e-30)) - noise) / found.sum()
    if excess > _MAX_UNEVEN**2:
        raise InputError(
            f"{name}: the randoms' n(z) changes over the sky, by {excess**0.5:.0%} rms, while the "
            "mocks have one n(z). Analyse each region as a sample of its own"
        )
