"""Halo finders' files that are recognized only to say that they cannot be read."""

import os
import re
from pathlib import Path

import pyarrow as pa

from simbigflow.errors import InputError
from simbigflow.store import PathLike

__all__ = ["refuse_foreign"]

# Each format, how its files' names end, and how their content starts.
_FORMATS = (
    ("a Gadget-4 or AREPO group catalog", r"fof_(subhalo_)?tab_[\d.]+(hdf5)?", None),
    ("an AHF catalog", r"\.AHF_halos", rb"#\s*ID\(1\)\s+hostHalo\(2\)"),
    ("a PINOCCHIO catalog", r"pinocchio\..*\.catalog\.out[\d.]*", rb"# Group catalog for redshift"),
    ("an HDF5 file (as from Gadget-4, or a snapshot)", r"\.(hdf5|h5)", rb"\x89HDF\r\n"),
)


def refuse_foreign(path: PathLike) -> None:
    """`path` is a file, or a folder that is known by the names in it."""
    if Path(path).is_dir():
        names, start = [entry.name for entry in Path(path).iterdir()], b""
    else:
        with pa.input_stream(os.fspath(path)) as file:
            names, start = [Path(path).name], file.read(100)
    for kind, ending, opening in _FORMATS:
        by_name = any(re.search(rf"{ending}(\.gz)?$", name) for name in names)
        if by_name or (opening and re.match(opening, start)):
            raise InputError(
                f"{path}: is {kind}, a format that simbigflow does not read. Save its hosts as "
                "Parquet, FITS or CSV, with mass, x, y, z, vx, vy, vz in Msun/h, Mpc/h and km/s"
            )
