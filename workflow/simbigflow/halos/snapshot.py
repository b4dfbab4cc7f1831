"""Gadget HDF5 snapshots, as Quijote stores them: lengths in kpc/h, Blosc-compressed."""

import re
from pathlib import Path

import h5py
import hdf5plugin  # noqa: F401  (importing it teaches h5py to read Blosc)
import numpy as np

from simbigflow.cosmology import COSMOLOGICAL, Cosmology
from simbigflow.errors import InputError, reading
from simbigflow.halos.read import check_stated
from simbigflow.store import PathLike

__all__ = ["checked_blocks", "stated_particles"]

_HEADER = (
    "BoxSize", "HubbleParam", "NumFilesPerSnapshot", "NumPart_ThisFile", "NumPart_Total",
    "NumPart_Total_HighWord", "Omega0", "Time",
)  # fmt: skip
_DATASETS = ("Coordinates", "Velocities", "ParticleIDs")


def checked_blocks(
    folder: PathLike, redshift: float, box_size: float, cosmology: Cosmology | None
) -> tuple[list[Path], int]:
    """The snapshot's files in order and its number of particles, if all is there and as expected.

    Rockstar waits for ever on a file that it cannot read, so each is tried here first.
    """
    first = _first_block(folder)
    header, _ = _read_block(first)
    blocks = [
        first.with_name(re.sub(r"0(?=\.hdf5$)", str(number), first.name))
        for number in range(int(header["NumFilesPerSnapshot"]))
    ]
    particles = 0
    for block in blocks:
        own, count = _read_block(block)
        stated = {
            "redshift": 1 / own["Time"] - 1,
            "box_size": own["BoxSize"] / 1000,
            "omega_m": own["Omega0"],
            "h": own["HubbleParam"],
        }
        check_stated(block, stated, redshift, box_size, cosmology)
        particles += count
    if particles != (total := _total(header)):
        raise InputError(f"{folder}: its blocks hold {particles} particles, not the {total} stated")

    if (beside := Path(folder).with_name("Cosmo_params.dat")).exists():
        with reading(beside):
            stated = dict(zip(COSMOLOGICAL, np.loadtxt(beside).ravel()[:5].tolist(), strict=True))
        check_stated(beside, stated, None, None, cosmology)
    return blocks, particles


def stated_particles(folder: PathLike) -> int:
    """The snapshot's number of particles, by its first block alone."""
    return _total(_read_block(_first_block(folder))[0])


def _first_block(folder: PathLike) -> Path:
    firsts = sorted(Path(folder).glob("*.0.hdf5"))
    if len(firsts) != 1:
        raise InputError(f"{folder}: needs exactly one first block, named like snap_003.0.hdf5")
    return firsts[0]


def _total(header: dict) -> int:
    return int(header["NumPart_Total"][1]) + (int(header["NumPart_Total_HighWord"][1]) << 32)


def _read_block(path: Path) -> tuple[dict, int]:
    with reading(path), h5py.File(path) as file:
        try:
            header = {name: file["Header"].attrs[name] for name in _HEADER}
            count = int(header["NumPart_ThisFile"][1])
            for name in _DATASETS:
                data = file["PartType1"][name]
                if len(data) != count or not np.isfinite(data[-1:]).all():
                    raise InputError(f"{path}: {name} is damaged, or not as long as stated")
        except KeyError as error:
            raise InputError(f"{path}: is not a Gadget snapshot: {error}") from error
    return header, count
