"""Any halo file to checked host halos."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from simbigflow.cosmology import FIDUCIAL, Cosmology
from simbigflow.errors import InputError, reading
from simbigflow.halos.catalog import Halos, mean_concentration
from simbigflow.halos.checks import check_columns, check_radii
from simbigflow.halos.formats import PHASE_SPACE, HaloFile
from simbigflow.halos.formats.abacus import is_abacus, read_abacus
from simbigflow.halos.formats.fof import is_fof, read_fof
from simbigflow.halos.formats.foreign import refuse_foreign
from simbigflow.halos.formats.rockstar import read_rockstar
from simbigflow.halos.formats.table import is_table, read_table
from simbigflow.halos.hosts import is_host
from simbigflow.halos.summary import BoxSummary, summarize
from simbigflow.store import PathLike

__all__ = ["check_halo_file", "check_stated", "read_halos"]

# How far a header may be from the suite's settings: headers round, and snapshots land near their z.
_TOLERANCE = {"redshift": 0.02, "box_size": 0.01}
_COSMOLOGY_TOLERANCE = 1e-3
_READ_WHOLE_BYTES = 5e7
_SAMPLE_ROWS = 2000


def read_halos(
    path: PathLike,
    redshift: float | None = None,
    box_size: float | None = None,
    cosmology: Cosmology | None = None,
    min_mass: float = 0,
    extra: Sequence[str] = (),
) -> Halos:
    """The hosts in a halo file or folder. What is given here must agree with its header.

    `extra` names further columns to keep, in the file's own units.
    """
    with reading(path):
        file = _read_file(path, redshift, min_mass, extra)
    known = check_stated(path, file.stated, redshift, box_size, cosmology)
    for name in ("redshift", "box_size"):
        if name not in known:
            option = name.replace("_", "-")
            raise InputError(f"{path}: does not state its {option}: give it with --{option}")
    redshift, box_size = known["redshift"], known["box_size"]
    columns = file.columns
    check_columns(path, columns, box_size)

    position = np.column_stack([columns[name] for name in PHASE_SPACE[:3]]).astype(np.float32)
    position %= box_size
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
        check_radii(path, radius, expected_radius)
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
        extra={name: values[keep].astype(np.float32) for name, values in file.extra.items()},
    )


def check_halo_file(
    path: PathLike,
    redshift: float,
    box_size: float,
    cosmology: Cosmology | None,
    min_mass: float,
    extra: Sequence[str] = (),
) -> BoxSummary:
    """Read a small file whole. Of a large one, look at the header and at a sample of the rows."""
    with reading(path):
        if is_abacus(path):
            sample = read_abacus(path, min_mass, slice(-1, None), extra)
        elif Path(path).stat().st_size < _READ_WHOLE_BYTES or is_fof(path) or is_table(path):
            return read_halos(path, redshift, box_size, cosmology, min_mass, extra).summary
        else:
            refuse_foreign(path)
            sample = read_rockstar(path, _SAMPLE_ROWS, extra)
    check_stated(path, sample.stated, redshift, box_size, cosmology)
    columns = sample.columns
    check_columns(path, columns, box_size, fills_box=not is_abacus(path))
    hosts = (columns["mass"] > 0) & (columns.get("pid", -1) == -1)
    position = np.column_stack([columns[name] for name in PHASE_SPACE[:3]])
    summary = summarize(columns["mass"][hosts], position[hosts])
    return replace(summary, mass_floor=max(summary.mass_floor, min_mass))


def _read_file(
    path: PathLike, redshift: float | None, min_mass: float, extra: Sequence[str]
) -> HaloFile:
    if is_abacus(path):
        return read_abacus(path, min_mass, extra=extra)
    if is_fof(path):
        if extra:
            raise InputError(f"{path}: FoF groups have no column {extra[0]}")
        return read_fof(path, redshift)
    refuse_foreign(path)
    if Path(path).is_dir():
        raise InputError(f"{path}: is a folder with no group_tab files and no halo_info in it")
    return read_table(path, extra) if is_table(path) else read_rockstar(path, extra=extra)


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
