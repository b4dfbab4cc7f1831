"""Refuse halos that no whole periodic box could hold."""

import numpy as np

from simbigflow.errors import InputError
from simbigflow.halos.formats import PHASE_SPACE
from simbigflow.inputs import require
from simbigflow.store import PathLike

__all__ = ["check_columns", "check_radii"]

_SLAB_HALOS = 50  # by chance, the widest empty slab lacks about ln(N) halos
_REPEATED_SHARE = 1e-4  # a finder may list the odd halo twice, where its domains meet
_SPREAD = (25, 2000)  # km/s along one axis; halos have about 300
_FEWEST_FOR_SPREAD = 10
_CAUSES = "is a part missing, the file cut short, or the box size wrong?"


def check_columns(
    path: PathLike, columns: dict[str, np.ndarray], box_size: float, fills_box: bool = True
) -> None:
    """Check a `HaloFile`'s columns: all of its rows, or a sample of them."""
    _check_values(path, columns, box_size)
    if fills_box:
        position = [columns[name].astype(np.float32) % box_size for name in PHASE_SPACE[:3]]
        for name, values in zip(PHASE_SPACE, position, strict=False):
            _check_slab(path, name, values, box_size)
        _check_cells(path, position, box_size)
    _check_repeats(path, columns)
    for name in PHASE_SPACE[3:]:
        _check_spread(path, name, columns[name])


def check_radii(path: PathLike, radius: np.ndarray, expected: np.ndarray) -> None:
    require(path, "radius", radius, radius > 0, "above 0")
    ratio = np.median(radius / expected)
    if not 0.2 < ratio < 5:
        raise InputError(
            f"{path}: the radii are {ratio:.3g} times what the masses imply: is kpc mixed with Mpc?"
        )


def _check_values(path: PathLike, columns: dict[str, np.ndarray], box_size: float) -> None:
    for name, values in columns.items():
        require(path, name, values, np.isfinite(values), "a finite number")
    for name in PHASE_SPACE[:3]:
        inside = np.abs(columns[name] / box_size - 0.5) <= 0.501
        rule = f"inside the box, 0 to {box_size:g} Mpc/h (not kpc/h)"
        require(path, name, columns[name], inside, rule)
    for name in PHASE_SPACE[3:]:
        slow = np.abs(columns[name]) < 3e4
        require(path, name, columns[name], slow, "in km/s (not m/s), under 30,000")
    mass = columns["mass"]
    plausible = (mass == 0) | ((mass > 1e5) & (mass < 1e17))
    require(path, "mass", mass, plausible, "in Msun/h (not its logarithm, or 1e10 Msun/h)")


def _check_slab(path: PathLike, axis: str, values: np.ndarray, box_size: float) -> None:
    if len(values) < _SLAB_HALOS:
        return
    ordered = np.sort(values)
    gaps = np.diff(ordered, append=ordered[0] + box_size)
    widest = int(np.argmax(gaps))
    expected = len(values) * float(gaps[widest]) / box_size
    # One void can all but empty a slab of a small box.
    if expected < _SLAB_HALOS * max(1, 100 / box_size):
        return
    # Rounded positions leave even gaps all along the axis.
    if np.count_nonzero(gaps > gaps[widest] / 2) > 50:
        return
    start, end = ordered[widest], ordered[(widest + 1) % len(values)]
    raise InputError(
        f"{path}: the slab from {axis} = {start:.1f} to {end:.1f} Mpc/h, where {expected:.0f} are "
        f"expected, has no halos: {_CAUSES}"
    )


def _check_cells(path: PathLike, position: list[np.ndarray], box_size: float) -> None:
    """No void is 50 Mpc/h wide and empty where 200 halos are expected."""
    cells = int(min(box_size / 50, np.cbrt(len(position[0]) / 200)))
    if cells < 2:
        return
    place = [np.minimum(x * (cells / box_size), cells - 1).astype(np.int32) for x in position]
    counts = np.bincount(np.ravel_multi_index(place, (cells,) * 3), minlength=cells**3)
    if not counts.all():
        raise InputError(
            f"{path}: {np.mean(counts == 0):.1%} of the {box_size:g} Mpc/h box has no halos: "
            f"{_CAUSES}"
        )


def _check_repeats(path: PathLike, columns: dict[str, np.ndarray]) -> None:
    # Sorting one hash of each row is far faster than sorting the rows.
    hashes = np.zeros(len(columns["mass"]), np.uint64)
    for name in ("mass", *PHASE_SPACE):
        hashes ^= columns[name].astype(np.float32).view(np.uint32)
        hashes *= np.uint64(0x9E3779B97F4A7C15)
    ordered = np.sort(hashes)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if len(repeated) > _REPEATED_SHARE * len(hashes):
        first, second = np.flatnonzero(hashes == repeated[0])[:2] + 1
        raise InputError(
            f"{path}: {len(repeated)} rows are repeated (data row {second} repeats row {first}): "
            "was a part of the box added twice?"
        )


def _check_spread(path: PathLike, name: str, velocity: np.ndarray) -> None:
    """This cannot see a factor near 1, such as Gadget's sqrt(a)."""
    if len(velocity) >= _FEWEST_FOR_SPREAD and not _SPREAD[0] < velocity.std() < _SPREAD[1]:
        raise InputError(
            f"{path}: {name} has a spread of {velocity.std():.3g}, where halos have about 300 "
            "km/s: velocities must be peculiar km/s (not zero, m/s, 100 km/s or Mpc/h)"
        )
