"""What tells one box from another, and where its halos end."""

import hashlib
from dataclasses import dataclass

import numpy as np

__all__ = ["BoxSummary", "summarize"]

_HEAVIEST = 20
# Finders leave a few stragglers far below their cut, so the lightest halo would say little.
_FLOOR_QUANTILE = 0.02


@dataclass(frozen=True)
class BoxSummary:
    """`digest` is equal for boxes with the same heaviest halos, and None before halos are found.

    `mass_floor` (Msun/h) is about 2% above a sharp cut. It is noisy for under 1,000 halos.
    """

    digest: str | None
    mass_floor: float


def summarize(mass: np.ndarray, position: np.ndarray) -> BoxSummary:
    """From masses in Msun/h and N x 3 positions in Mpc/h, in any order."""
    count = min(_HEAVIEST, len(mass))
    if count == 0:
        return BoxSummary(None, 0.0)
    heavy = mass >= np.partition(mass, -count)[-count]
    # Rounded, so that a box is still recognized after a change of format.
    rows = np.column_stack([position[heavy], np.log10(mass[heavy])]).astype(float)
    cells = np.unique(np.floor(10 * rows).astype("<i8"), axis=0)
    digest = hashlib.sha256(cells.tobytes()).hexdigest()[:16]
    return BoxSummary(digest, float(np.quantile(mass, _FLOOR_QUANTILE)))
