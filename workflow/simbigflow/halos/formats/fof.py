"""Gadget's friends-of-friends `group_tab` files, as Quijote stores them."""

from pathlib import Path

import numpy as np

from simbigflow.errors import InputError
from simbigflow.halos.formats import HaloFile, phase_space
from simbigflow.store import PathLike

__all__ = ["fof_parts", "is_fof", "read_fof"]

_HEADER = np.dtype(
    [("groups", "<i4"), ("total", "<i4"), ("ids", "<i4"), ("all_ids", "<u8"), ("files", "<u4")]
)
# Four-byte words for each group: length, offset, mass, position, velocity, and 12 by particle type.
_WORDS = 21


def is_fof(path: PathLike) -> bool:
    return Path(path).name.startswith("group_tab_") or any(Path(path).glob("group_tab_*"))


def fof_parts(path: PathLike) -> list[Path]:
    """All the files of the catalog that `path`, a folder or one of them, belongs to; each whole."""
    path = Path(path)
    stems = {part.with_suffix("") for part in path.glob("group_tab_*")} or {path.with_suffix("")}
    if len(stems) > 1:
        raise InputError(f"{path}: holds the groups of several snapshots: name one file")
    (stem,) = stems
    parts = [stem] if stem.is_file() else [stem.with_suffix(".0")]
    first = _read_header(parts[0])
    parts += [stem.with_suffix(f".{number}") for number in range(1, min(first["files"], 10**5))]
    if (groups := sum(int(_read_header(part)["groups"]) for part in parts)) != first["total"]:
        raise InputError(f"{path}: its parts hold {groups} groups, not the {first['total']} stated")
    return parts


def read_fof(path: PathLike, redshift: float | None) -> HaloFile:
    if redshift is None:
        raise InputError(f"{path}: does not state its redshift: give it with --redshift")
    masses, positions, velocities = [], [], []
    for part in fof_parts(path):
        count = int(_read_header(part)["groups"])
        words = np.fromfile(part, "<f4", 7 * count, offset=_HEADER.itemsize + 8 * count)
        masses.append(words[:count] * 1e10)
        positions.append(words[count : 4 * count].reshape(-1, 3) / 1000)
        velocities.append(words[4 * count :].reshape(-1, 3) * (1 + redshift))
    columns = phase_space(np.concatenate(positions), np.concatenate(velocities))
    return HaloFile({"mass": np.concatenate(masses), **columns})


def _read_header(part: Path) -> np.void:
    if not part.exists():
        raise InputError(f"{part}: this part of the catalog is missing")
    header, size = np.fromfile(part, _HEADER, 1), part.stat().st_size
    if not len(header) or size != _HEADER.itemsize + 4 * _WORDS * int(header[0]["groups"]):
        raise InputError(f"{part}: its {size} bytes do not match its header: is it cut short?")
    return header[0]
