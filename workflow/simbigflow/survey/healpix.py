"""HEALPix maps in FITS files, as healpy and the HEALPix tools write them."""

from dataclasses import replace
from typing import Any

import numpy as np

from simbigflow.errors import InputError, reading
from simbigflow.inputs import is_fits
from simbigflow.store import PathLike
from simbigflow.survey.pixels import PixelMap

__all__ = ["MAX_NSIDE", "is_healpix", "read_map"]

MAX_NSIDE = 8192  # for a map that lists every pixel
_UNSEEN = -1e30  # HEALPix marks pixels without data by -1.6375e30
_FRAMES = {
    **dict.fromkeys(("C", "Q", "CELESTIAL", "EQUATORIAL", "EQU", "ICRS", "FK5"), "icrs"),
    **dict.fromkeys(("G", "GAL", "GALACTIC"), "galactic"),
    **dict.fromkeys(("E", "ECL", "ECLIPTIC"), "barycentricmeanecliptic"),
}


def is_healpix(path: PathLike) -> bool:
    """By the file's content, whatever its name."""
    if not is_fits(path):
        return False
    from astropy.io import fits

    with reading(path), fits.open(path) as parts:
        return any(map(_is_map, parts))


def read_map(path: PathLike) -> PixelMap:
    """The first column of values. Pixels that are unlisted, UNSEEN or NaN are 0.

    A map that states no COORDSYS is taken as equatorial.
    """
    from astropy.io import fits

    with reading(path), fits.open(path, memmap=False) as parts:
        part = next(filter(_is_map, parts), None)
        if part is None or not isinstance(part, fits.BinTableHDU):
            raise InputError(f"{path}: holds no HEALPix table; write it with healpy's write_map")
        nside, scheme, frame = _layout(path, part.header)
        is_partial = "EXPLICIT" in _word(part.header, "INDXSCHM")
        is_partial |= part.columns.names[0].upper() in ("PIXEL", "PIX", "HPXPIXEL")
        if not is_partial and nside > MAX_NSIDE:
            raise InputError(f"{path}: NSIDE is {nside}, and the limit is {MAX_NSIDE}: degrade it")
        if len(part.columns) <= is_partial:
            raise InputError(f"{path}: lists pixels, but has no column of their values")
        try:
            columns = [np.ravel(part.data.field(number)) for number in range(1 + is_partial)]
        except (TypeError, ValueError) as error:
            raise InputError(f"{path}: has fewer rows than it states: is it cut short?") from error
        values = columns[-1].astype(np.float32)
    values[~(values > _UNSEEN)] = 0
    if (values < 0).any() or np.isinf(values).any():
        raise InputError(f"{path}: has values below 0 or infinite, so it is not a mask")
    if is_partial:
        found = _partial(path, nside, scheme, columns[0].astype(np.int64), values)
    elif len(values) == 12 * nside**2:
        changes = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
        found = PixelMap(nside, scheme, changes, values[changes])
    else:
        raise InputError(f"{path}: has {len(values):,} pixels; NSIDE {nside} has {12 * nside**2:,}")
    return replace(found, rotation=_rotation(frame))


def _is_map(part: Any) -> bool:
    return _word(part.header, "PIXTYPE").startswith("HEAL") or "NSIDE" in part.header


def _word(header: Any, key: str) -> str:
    return str(header.get(key, "")).strip().upper()


def _layout(path: PathLike, header: Any) -> tuple[int, str, str]:
    nside, scheme = _word(header, "NSIDE"), _word(header, "ORDERING")[:4]
    if scheme not in ("RING", "NEST"):
        raise InputError(f"{path}: its header must give ORDERING as RING or NESTED")
    if not nside.isdigit() or not 0 < int(nside) <= 2**29:
        raise InputError(f"{path}: its header must give NSIDE as a whole number")
    if scheme == "NEST" and int(nside).bit_count() > 1:
        raise InputError(f"{path}: NSIDE is {nside}, but a NESTED map's is a power of 2")
    if (frame := _word(header, "COORDSYS") or "C") not in _FRAMES:
        raise InputError(f"{path}: COORDSYS is {frame}, and must be C, G or E")
    return int(nside), scheme, _FRAMES[frame]


def _partial(
    path: PathLike, nside: int, scheme: str, pixels: np.ndarray, values: np.ndarray
) -> PixelMap:
    order = np.argsort(pixels)
    pixels = pixels[order]
    if (np.diff(pixels, prepend=-1, append=12 * nside**2) < 1).any():
        raise InputError(f"{path}: lists a pixel twice, or one that NSIDE {nside} does not have")
    return PixelMap.of_pixels(nside, scheme, pixels, values[order])


def _rotation(frame: str) -> np.ndarray:
    if frame == "icrs":
        return np.eye(3)
    from astropy.coordinates import SkyCoord

    axes = SkyCoord([0, 90, 0], [0, 0, 90], unit="deg")
    return axes.transform_to(frame).cartesian.xyz.value
