"""AbacusSummit's cleaned CompaSO halos (Hadzhiyska et al. 2022), through abacusutils."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from simbigflow.errors import InputError
from simbigflow.halos.formats import HaloFile, phase_space
from simbigflow.store import PathLike

__all__ = ["abacus_slabs", "is_abacus", "read_abacus"]


def is_abacus(path: PathLike) -> bool:
    return Path(path, "halo_info").is_dir() or Path(path).name == "halo_info"


def abacus_slabs(path: PathLike) -> list[Path]:
    """The files of a redshift's folder, such as halos/z0.500, or of its halo_info."""
    folder = Path(path) if Path(path).name == "halo_info" else Path(path, "halo_info")
    slabs = sorted(folder.glob("halo_info_*.asdf"))
    # The checksums list every slab, so they show a missing last one too.
    sums = folder / "checksums.crc32"
    listed = (
        {word for word in sums.read_text().split() if word.endswith(".asdf")}
        if sums.exists()
        else set()
    )
    expected = listed | {f"halo_info_{number:03d}.asdf" for number in range(max(len(slabs), 1))}
    if missing := sorted(expected - {slab.name for slab in slabs}):
        raise InputError(f"{folder}: a part of the box is missing: {', '.join(missing)}")
    return slabs


def read_abacus(
    path: PathLike, min_mass: float, slabs: slice = slice(None), extra: Sequence[str] = ()
) -> HaloFile:
    """A slab at a time, since a whole box has 4e8 halos, nearly all far below `min_mass`."""
    try:
        from abacusnbody.data.compaso_halo_catalog import CompaSOHaloCatalog
    except ImportError as error:
        raise InputError(f"{path}: reading CompaSO needs `pip install abacusutils`") from error

    masses, positions, velocities, further = [], [], [], []
    fields = list(dict.fromkeys(["N", "x_L2com", "v_L2com", *extra]))
    for slab in tqdm(abacus_slabs(path)[slabs], desc="CompaSO", unit="slab"):
        try:
            catalog = CompaSOHaloCatalog(slab, cleaned=True, fields=fields)
        except Exception as error:  # asdf, yaml and blosc each have their own
            raise InputError(f"{slab}: it or its cleaning file cannot be read: {error}") from error
        header, halos = catalog.header, catalog.halos
        mass = np.asarray(halos["N"]) * header["ParticleMassHMsun"]
        keep = mass >= min_mass
        masses.append(mass[keep])
        positions.append(
            (np.asarray(halos["x_L2com"])[keep] + header["BoxSize"] / 2) % header["BoxSize"]
        )
        velocities.append(np.asarray(halos["v_L2com"])[keep])
        further.append({name: np.asarray(halos[name])[keep] for name in extra})
    stated = {
        "redshift": header["Redshift"],
        "box_size": header["BoxSizeHMpc"],
        "omega_m": header["Omega_M"],
        "h": header["H0"] / 100,
    }
    columns = phase_space(np.concatenate(positions), np.concatenate(velocities))
    joined = {name: np.concatenate([part[name] for part in further]) for name in extra}
    return HaloFile({"mass": np.concatenate(masses), **columns}, stated, extra=joined)
