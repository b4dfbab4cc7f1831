"""A suite's boxes must be different universes, whose halos end at one mass."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from simbigflow.cosmology import FIDUCIAL, Cosmology
from simbigflow.errors import InputError
from simbigflow.halos.summary import BoxSummary
from simbigflow.parameters import Prior

__all__ = ["CMASS", "MassFloor", "check_boxes", "check_distinct", "reference_model", "share_lost"]

MAX_LOSS_GAP = 0.03
# Quijote's fiducial cosmology, and the galaxies of Reid et al. (2014).
CMASS = FIDUCIAL.values() | {
    "logMmin": 13.03, "sigma_logM": 0.38, "logM0": 13.27, "logM1": 14.08, "alpha": 0.76,
}  # fmt: skip
_MASS = np.geomspace(1e9, 1e16, 351)  # Msun/h


@dataclass(frozen=True)
class MassFloor:
    """A suite's extreme floors in Msun/h, and the shares of galaxies that lie below them."""

    lowest: float
    highest: float
    lost_least: float
    lost_most: float

    def __str__(self) -> str:
        return (
            f"the boxes' halos end at {self.lowest:.2e} to {self.highest:.2e} Msun/h, which loses "
            f"{self.lost_least:.1%} to {self.lost_most:.1%} of the reference HOD's galaxies"
        )


def check_boxes(
    suite: str,
    boxes: Mapping[int, BoxSummary],
    reference: Mapping[str, float],
    redshift: float,
    from_files: bool = True,
) -> MassFloor:
    """Refuse identical boxes, and halo files whose floors could tell the flow their cosmology.

    Both shares are for the one `reference` model, so that they differ by the floors alone.
    """
    check_distinct(suite, boxes)
    floors = [box.mass_floor for box in boxes.values()]
    extremes = np.array([min(floors), max(floors)])
    floor = MassFloor(*extremes.tolist(), *share_lost(extremes, reference, redshift).tolist())
    if from_files and floor.lost_most - floor.lost_least > MAX_LOSS_GAP:
        step = 10.0 ** (math.floor(math.log10(floor.highest)) - 1)
        min_mass = math.ceil(floor.highest / step) * step
        raise InputError(
            f"{suite}: the mass floor differs between boxes: {floor}. The flow would take that for "
            f"cosmology. Give the suite `min_mass: {min_mass:.1e}` to make one floor, or use halos "
            "that reach lower masses"
        )
    return floor


def check_distinct(suite: str, boxes: Mapping[int, BoxSummary]) -> None:
    """Refuse the same halos under two simulation numbers."""
    numbers: dict[str, list[int]] = {}
    for number, box in boxes.items():
        if box.digest:
            numbers.setdefault(box.digest, []).append(number)
    if groups := [" = ".join(map(str, same)) for same in numbers.values() if len(same) > 1]:
        raise InputError(
            f"{suite}: some boxes are identical, with the same halos: {'; '.join(groups)[:300]}. "
            "Replace the copies, or add them to the suite's skip"
        )


def reference_model(mock: Mapping[str, float], priors: Mapping[str, Prior]) -> dict[str, float]:
    """The cosmology and HOD of `mock`, each moved to the nearest value that `priors` allow."""
    model = {name: mock.get(name, usual) for name, usual in CMASS.items()}
    return model | {
        name: min(max(model[name], priors[name].low), priors[name].high)
        for name in model
        if name in priors
    }


def share_lost(floors: np.ndarray, model: Mapping[str, float], redshift: float) -> np.ndarray:
    """The share of a model's galaxies in halos below each floor (Msun/h).

    It uses the mass function of Tinker et al. (2008), which holds for z < 2.5.
    """
    from simbigflow.galaxies.occupation import ZHENG07
    from simbigflow.halos.linear import LinearTheory

    theory = LinearTheory(Cosmology.of(model), redshift)
    halos, mass = -np.diff(theory.density_above(_MASS)), np.sqrt(_MASS[1:] * _MASS[:-1])
    hod = {**model, "A_bias": 0.0}  # it does not change the mean at any mass
    centrals, satellites = ZHENG07.means(
        hod, {"mass": mass, "concentrated": np.zeros(len(mass), bool)}
    )
    below = np.append(0, np.cumsum(halos * (centrals + satellites)))
    return np.interp(floors, _MASS, below / below[-1])
