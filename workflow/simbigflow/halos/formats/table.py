"""A user's own halos as Parquet, FITS or CSV, and the Parquet that we write."""

from collections.abc import Sequence

from simbigflow.halos.formats import PHASE_SPACE, HaloFile, concentration
from simbigflow.inputs import ending, is_parquet, read_numbers
from simbigflow.store import PathLike, read_metadata

__all__ = ["is_table", "read_table"]


def is_table(path: PathLike) -> bool:
    return is_parquet(path) or ending(path) in (".fits", ".fit", ".csv", ".tsv", ".txt")


def read_table(path: PathLike, extra: Sequence[str] = ()) -> HaloFile:
    """All rows are hosts, unless there is a pid column. Lengths are comoving Mpc/h, radii too."""
    optional = ["radius", "concentration", "pid", "rvir", "rs", "scale"]
    columns = read_numbers(path, ["mass", *PHASE_SPACE, *extra], optional)
    further = {name: columns[name] if name in optional else columns.pop(name) for name in extra}
    if "rvir" in columns:
        columns.setdefault("radius", columns.pop("rvir"))
    if (scale := columns.pop("rs", None)) is not None and "radius" in columns:
        columns.setdefault("concentration", concentration(columns["radius"], scale))

    about = read_metadata(path) if is_parquet(path) else {}
    stated: dict[str, float] = {
        name: about[name] for name in ("redshift", "box_size") if name in about
    }
    stated |= about.get("cosmology") or about.get("stated", {})
    # A table made from an hlist keeps its scale factor. A scale that varies is something else.
    if (scale := columns.pop("scale", None)) is not None and 0 < scale.min() == scale.max():
        stated["redshift"] = float(1 / scale[0] - 1)
    return HaloFile(columns, stated, approximate=about.get("approximate", False), extra=further)
