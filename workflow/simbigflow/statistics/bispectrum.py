"""The bispectrum monopole of a survey (Scoccimarro 2015)."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from simbigflow.statistics import Measurement, Vectors
from simbigflow.statistics.fkp import AnyCatalog, AnyWindow, Fluctuation
from simbigflow.statistics.modes import transform_painted
from simbigflow.statistics.nuisance import SHOT_NOISE, triple_noise
from simbigflow.statistics.triangles import Triangles

__all__ = ["SHELL_WIDTH", "bispectrum", "bispectrum_in_shells", "measure", "nuisance"]

VERSION = 4
PARAMETERS = (SHOT_NOISE,)
SHELL_WIDTH = 0.0135  # h/Mpc
NARROW_SHELLS, BROADENING = 18, 3
_POWERS = ("power1", "power2", "power3")
_triangles = lru_cache(maxsize=2)(Triangles)


def measure(catalog: AnyCatalog, window: AnyWindow) -> Measurement:
    return bispectrum(window.fluctuation(catalog), window.k_max, broad=True)


def nuisance(vectors: Vectors, parameters: Mapping[str, float]) -> Vectors:
    """B0 with the terms of A_shot, and Q0 formed from that and from P0 + A_shot."""
    excess, powers = parameters[SHOT_NOISE.name], np.array([vectors[name] for name in _POWERS])
    return _with_ratio(vectors["b0"] + triple_noise(excess, powers.sum(axis=0)), powers + excess)


def bispectrum(fluctuation: Fluctuation, k_max: float, broad: bool = False) -> Measurement:
    """B0 in (Mpc/h)^6 and Q0 = B0 / (P1 P2 + P2 P3 + P3 P1), both less shot noise.

    k1 >= k2 >= k3 are the centres of whole shells below `k_max`, and form a triangle. The shot
    noise of each side is averaged over its shell rather than over the triangles, as is usual.
    If `broad`, triangles with k1 above 0.243 h/Mpc have shells three times as wide on all sides.
    """
    shells = int(k_max / SHELL_WIDTH + 1e-6)
    narrow = min(shells, NARROW_SHELLS) if broad else shells
    sets = [(SHELL_WIDTH * np.arange(narrow + 1), 0)]
    if shells >= narrow + BROADENING:
        sets += [(SHELL_WIDTH * np.arange(0, shells + 1, BROADENING), narrow // BROADENING)]
    return _of_sets(fluctuation, sets)


def bispectrum_in_shells(fluctuation: Fluctuation, edges: np.ndarray) -> Measurement:
    """The same for any `edges` in h/Mpc, rising from 0. The label `triangles` counts each bin's.

    Shells numbered l >= m >= s count as a triangle if l <= m + s.
    """
    return _of_sets(fluctuation, [(edges, 0)], counted=True)


def _of_sets(
    fluctuation: Fluctuation, sets: list[tuple[np.ndarray, int]], counted: bool = False
) -> Measurement:
    """A set of triangles is given by its shells' edges, and the first shell that k1 may be in."""
    mesh = fluctuation.mesh
    transforms = [transform_painted(mesh, fluctuation.field(power)) for power in (1, 2)]
    triangles = [_triangles(mesh, tuple(edges), first) for edges, first in sets]
    parts = [_measure(fluctuation, each, *transforms) for each in triangles]
    b0, powers, lows, highs = (np.hstack(each) for each in zip(*parts, strict=True))
    k1, k2, k3 = np.round((lows + highs) / 2, 6)
    ends = {"k_low": np.round(lows[2], 6), "k_high": np.round(highs[0], 6)}
    labels, terms = {"k1": k1, "k2": k2, "k3": k3, **ends}, dict(zip(_POWERS, powers, strict=True))
    if counted:
        labels["triangles"] = np.hstack([each.counts for each in triangles]).round()
    return Measurement(k1, _with_ratio(b0, powers), labels, terms)


def _with_ratio(b0: np.ndarray, powers: np.ndarray) -> Vectors:
    p1, p2, p3 = powers
    return {"b0": b0, "q0": b0 / (p1 * p2 + p2 * p3 + p3 * p1)}


def _measure(
    fluctuation: Fluctuation, triangles: Triangles, weighted: np.ndarray, squared: np.ndarray
) -> tuple[np.ndarray, ...]:
    """B0 and, for each of the three sides, P0 and the two ends of its shell."""
    modes, sides = triangles.modes, triangles.sides
    field = modes.of_transform(weighted)
    pairs = modes.average(field * modes.of_transform(squared).conj())
    noise = pairs[sides].sum(axis=0) - 2 * fluctuation.self_count(3)
    b0 = (triangles.mean(field) - noise) / fluctuation.normalization(3)
    with_noise = modes.average(field * field.conj())
    powers = (with_noise[sides] - fluctuation.self_count(2)) / fluctuation.normalization(2)
    return b0, powers, modes.edges[sides], modes.edges[sides + 1]
