"""Where the built-in simulation has been shown to match N-body runs (docs/simulation.md)."""

from dataclasses import dataclass

__all__ = ["VALIDATED", "Range", "largest_k"]


@dataclass(frozen=True)
class Range:
    """Scales up to `k_max` h/Mpc, at redshifts between the two."""

    k_max: float
    redshifts: tuple[float, float]

    def holds(self, k_max: float, redshift: float) -> bool:
        return k_max <= self.k_max + 1e-6 and self.redshifts[0] <= redshift <= self.redshifts[1]


# By statistic, at its default options. One that is not here has not been shown to match anywhere.
VALIDATED = {
    "power": Range(0.25, (0.4, 1.0)),
}


def largest_k(statistic: str) -> float:
    """To which real data are held, in h/Mpc. An unproved statistic gets the least of the limits."""
    own = [VALIDATED[statistic]] if statistic in VALIDATED else VALIDATED.values()
    return min(each.k_max for each in own)
