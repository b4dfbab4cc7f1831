"""Summary statistics of a survey catalog, behind one interface.

A statistic is a function `measure(catalog, window, **options)` that returns a `Measurement`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

__all__ = ["BUILTIN", "UNITS", "Measurement"]

# Each is the module of that name, which only the jobs that measure it import.
BUILTIN = ("power", "bispectrum", "marked", "skew")
UNITS = {"k": "h/Mpc", "nbar": "(h/Mpc)^3", "spectra": "powers of Mpc/h"}


@dataclass(frozen=True)
class Measurement:
    """Named `vectors`, and the scale `k` (h/Mpc) of each entry, which k_max is held against.

    `k` must be the same for every catalog. `labels` are further columns, stored but not learned.
    The label `k_high`, the top of each entry's bin, is held against k_max in place of `k`.
    """

    k: np.ndarray
    vectors: Mapping[str, np.ndarray]
    labels: Mapping[str, np.ndarray] = field(default_factory=dict)

    def columns(self) -> dict[str, np.ndarray]:
        return {**self.labels, "k": self.k, **self.vectors}
