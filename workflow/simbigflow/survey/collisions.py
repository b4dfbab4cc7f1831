"""Targets that get no redshift: by a fiber collision with a neighbour, or by a failed spectrum."""

import numpy as np

from simbigflow.compiled import kernel
from simbigflow.survey.sky import directions

__all__ = ["close_pairs", "collided", "inherited_weights", "separations"]


def collided(
    ra: np.ndarray,
    dec: np.ndarray,
    arcsec: float,
    rate: float,
    rng: np.random.Generator,
    tapered: bool = False,
) -> np.ndarray:
    """Which galaxies are lost when a share `rate` of all close pairs lose one member at random.

    If `tapered`, the share falls evenly from `rate` at no angle to 0 at `arcsec`.
    """
    pairs = close_pairs(ra, dec, arcsec)
    chance = rate * (1 - separations(ra, dec, pairs) / arcsec) if tapered else rate
    pairs = pairs[rng.random(len(pairs)) < chance]
    lost = np.zeros(len(ra), dtype=bool)
    lost[pairs[np.arange(len(pairs)), rng.integers(2, size=len(pairs))]] = True
    return lost


def inherited_weights(ra: np.ndarray, dec: np.ndarray, failed: np.ndarray) -> np.ndarray:
    """For each galaxy that has not `failed`: 1, plus 1 for each failure that it is nearest to.

    This is BOSS's WEIGHT_NOZ (Reid et al. 2016). Angles are in degrees.
    """
    from scipy.spatial import KDTree

    points, count = directions(np.asarray(ra, float), np.asarray(dec, float)).T, (~failed).sum()
    if count == 0:
        return np.ones(0, np.float32)
    tree = KDTree(points[~failed], leafsize=64, balanced_tree=False, compact_nodes=False)
    # Asked in strips of Dec, the tree stays in the cache.
    asked = points[failed][np.argsort(360 * np.floor(dec[failed]) + ra[failed])]
    return 1 + np.bincount(tree.query(asked)[1], minlength=count).astype(np.float32)


def close_pairs(ra: np.ndarray, dec: np.ndarray, arcsec: float) -> np.ndarray:
    """The indices (N x 2) of all pairs under `arcsec` apart, each once and in order."""
    chord = 2 * np.sin(np.radians(arcsec / 3600) / 2)
    if chord == 0:
        return np.empty((0, 2), dtype=np.int64)
    points = directions(np.asarray(ra, float), np.asarray(dec, float))
    # Sorted into strips of z and then by y, a point's partners are in two short runs.
    key = 4 * np.floor(points[2] / chord) + points[1]
    order = np.argsort(key)
    pairs = order[_sweep(key[order], points.T.take(order, axis=0), chord)]
    codes = np.sort(pairs.min(axis=1) * len(key) + pairs.max(axis=1))
    return np.column_stack(np.divmod(codes, len(key)))


def separations(ra: np.ndarray, dec: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """The chord of each of the `pairs` (N x 2 indices), in arcsec."""
    first, second = (directions(ra[end].astype(float), dec[end].astype(float)) for end in pairs.T)
    return np.degrees(np.linalg.norm(first - second, axis=0)) * 3600


@kernel
def _sweep(key: np.ndarray, points: np.ndarray, chord: float) -> np.ndarray:
    found = [0][:0]
    reach = 1.001 * chord
    above = 0
    for i in range(len(key)):
        while above < len(key) and key[above] < key[i] + 4 - reach:
            above += 1
        for j, limit in ((i + 1, key[i] + reach), (above, key[i] + 4 + reach)):
            while j < len(key) and key[j] < limit:
                square = 0.0
                for axis in range(3):
                    square += (points[i, axis] - points[j, axis]) ** 2
                if square < chord * chord:
                    found.append(i)
                    found.append(j)
                j += 1
    return np.array(found).reshape(-1, 2)
