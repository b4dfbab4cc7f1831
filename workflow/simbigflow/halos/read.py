"""Any halo file to checked host halos."""

from dataclasses import asdict
from pathlib import Path

import numpy as np

from simbigflow.cosmology import FIDUCIAL, Cosmology
from simbigflow.errors import InputError, reading
from simbigflow.halos.catalog import Halos, mean_concentration
from simbigflow.halos.formats import PHASE_SPACE, HaloFile
from simbigflow.halos.formats.abacus import is_abacus, read_abacus
from simbigflow.halos.formats.fof import is_fof, read_fof
from simbigflow.halos.formats.rockstar import read_rockstar
from simbigflow.halos.formats.table import is_table, read_table
from simbigflow.halos.hosts import is_host
from simbigflow.inputs import require
from simbigflow.store import PathLike

__all__ = ["check_halo_file", "check_stated", "read_halos"]

# How far a header may be from the suite's settings: headers round, and snapshots land near their z.
_TOLERANCE = {"redshift": 0.02, "box_size": 0.01}
_COSMOLOGY_TOLERANCE = 1e-3
_READ_WHOLE_BYTES = 5e7


def read_halos(
    path: PathLike,
    redshift: float | None = None,
    box_size: float | None = None,
    cosmology: Cosmology | None = None,
    min_mass: float = 0,
) -> Halos:
    """The hosts in a halo file or folder. What is given here must agree with its header."""
    with reading(path):
        file = _read_file(path, redshift, min_mass)
    known = check_stated(path, file.stated, redshift, box_size, cosmology)
    for name in ("redshift", "box_size"):
        if name not in known:
            option = name.replace("_", "-")
            raise InputError(f"{path}: does not state its {option}: give it with --{option}")
    redshift, box_size = known["redshift"], known["box_size"]
    columns = file.columns
    _check_values(path, columns, box_size)

    position = np.column_stack([columns[name] for name in PHASE_SPACE[:3]]).astype(np.float32)
    position %= box_size
    _check_filled(path, position, box_size)
    keep = (columns["mass"] > 0) & (columns["mass"] >= min_mass)
    if "pid" in columns:
        keep &= columns["pid"] == -1
    elif file.has_subhalos:
        keep &= is_host(position, columns["radius"], box_size)
    if not keep.any():
        raise InputError(f"{path}: holds no host halo (a mass above min_mass, and a PID of -1)")

    kept = {name: values[keep].astype(np.float32) for name, values in columns.items()}
    mass, radius = kept["mass"], kept.get("radius")
    expected_radius = (cosmology or FIDUCIAL).virial_radius(mass, redshift)
    if radius is not None:
        _check_radii(path, radius, expected_radius)
    elif cosmology:
        radius = expected_radius
    concentration = kept.get("concentration", np.zeros_like(mass))
    return Halos(
        mass=mass,
        position=position[keep],
        velocity=np.column_stack([kept[name] for name in PHASE_SPACE[3:]]),
        radius=radius,
        concentration=np.where(
            concentration > 0, concentration, mean_concentration(mass, redshift)
        ),
        box_size=box_size,
        redshift=redshift,
        cosmology=cosmology,
        approximate=file.approximate,
        stated=file.stated,
    )


def check_halo_file(
    path: PathLike, redshift: float, box_size: float, cosmology: Cosmology | None, min_mass: float
) -> None:
    """Read a small file whole. Of a large one, look at the header and at both ends."""
    with reading(path):
        if is_abacus(path):
            sample = read_abacus(path, min_mass, slice(-1, None))
        elif is_fof(path) or is_table(path) or Path(path).stat().st_size < _READ_WHOLE_BYTES:
            read_halos(path, redshift, box_size, cosmology, min_mass)
            return
        else:
            sample = read_rockstar(path, rows=1000)
    check_stated(path, sample.stated, redshift, box_size, cosmology)
    _check_values(path, sample.columns, box_size)


def _read_file(path: PathLike, redshift: float | None, min_mass: float) -> HaloFile:
    if is_abacus(path):
        return read_abacus(path, min_mass)
    if is_fof(path):
        return read_fof(path, redshift)
    if Path(path).is_dir():
        raise InputError(f"{path}: is a folder with no group_tab files and no halo_info in it")
    return read_table(path) if is_table(path) else read_rockstar(path)


def check_stated(
    path: PathLike,
    stated: dict[str, float],
    redshift: float | None,
    box_size: float | None,
    cosmology: Cosmology | None,
) -> dict[str, float]:
    """Refuse a header that contradicts what is expected; return all that either gives."""
    expected = {
        "redshift": redshift,
        "box_size": box_size,
        **(asdict(cosmology) if cosmology else {}),
    }
    given = {name: float(value) for name, value in expected.items() if value is not None}
    wrong = [
        f"{name} = {stated[name]:g}, not {value:g}"
        for name, value in given.items()
        if name in stated
        and not abs(stated[name] - value) <= _TOLERANCE.get(name, _COSMOLOGY_TOLERANCE)
    ]
    if wrong:
        raise InputError(f"{path}: its header contradicts the settings: {'; '.join(wrong)}")
    return stated | given


def _check_values(path: PathLike, columns: dict[str, np.ndarray], box_size: float) -> None:
    for name, values in columns.items():
        require(path, name, values, np.isfinite(values), "a finite number")
    for name in PHASE_SPACE[:3]:
        inside = np.abs(columns[name] / box_size - 0.5) <= 0.501
        rule = f"inside the box, 0 to {box_size:g} Mpc/h (not kpc/h)"
        require(path, name, columns[name], inside, rule)
    for name in PHASE_SPACE[3:]:
        require(path, name, columns[name], np.abs(columns[name]) < 3e4, "in km/s, under 30,000")
    mass = columns["mass"]
    plausible = (mass == 0) | ((mass > 1e5) & (mass < 1e17))
    require(path, "mass", mass, plausible, "in Msun/h (not its logarithm, or 1e10 Msun/h)")


def _check_radii(path: PathLike, radius: np.ndarray, expected: np.ndarray) -> None:
    require(path, "radius", radius, radius > 0, "above 0")
    ratio = np.median(radius / expected)
    if not 0.2 < ratio < 5:
        raise InputError(
            f"{path}: the radii are {ratio:.3g} times what the masses imply: is kpc mixed with Mpc?"
        )


def _check_filled(path: PathLike, position: np.ndarray, box_size: float) -> None:
    """No void is 50 Mpc/h wide and empty where 200 halos are expected."""
    cells = int(min(box_size / 50, np.cbrt(len(position) / 200)))
    if cells < 2:
        return
    place = np.minimum(position * (cells / box_size), cells - 1).astype(np.int32)
    counts = np.bincount(np.ravel_multi_index(tuple(place.T), (cells,) * 3), minlength=cells**3)
    if not counts.all():
        raise InputError(
            f"{path}: {np.mean(counts == 0):.1%} of the {box_size:g} Mpc/h box has no halos: "
            "is a part missing, the file cut short, or the box size wrong?"
        )
