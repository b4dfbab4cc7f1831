"""Hold the index of a user's masks against pymangle, an independent reader."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from shutil import copyfileobj

import numpy as np
import pymangle

from simbigflow.errors import InputError
from simbigflow.inputs import open_text
from simbigflow.seeds import Seeds
from simbigflow.store import PathLike
from simbigflow.survey.geometry import Geometry
from simbigflow.survey.healpix import is_healpix

__all__ = ["compare_with_pymangle"]

_POINTS = 20_000
_POLYGON_TESTS = 5e7  # without pixels, pymangle tries every polygon for every point


def compare_with_pymangle(
    geometry: Geometry, footprint: PathLike, vetoes: Sequence[PathLike]
) -> str:
    """Raise unless both give the same weight at random points; return a line for the log."""
    if geometry.mask is None or is_healpix(footprint):
        return "the footprint is no mangle file, so the masks were not compared with pymangle"
    vetoes = [path for path in vetoes if not is_healpix(path)]
    ra, dec = geometry.bounds.scatter(_POINTS, Seeds(0).stream("crosscheck"))
    expected = np.ones(_POINTS)
    for number, path in enumerate([footprint, *vetoes]):
        with tempfile.TemporaryDirectory() as folder:
            plain = Path(folder, "mask.ply")
            with open_text(path) as source, plain.open("w") as target:
                if number:
                    copyfileobj(source, target)
                else:
                    target.write(_last_first(source.read()))
            try:
                mask = pymangle.Mangle(str(plain))
                if mask.pixelres <= 0:
                    count = int(_POLYGON_TESTS / max(mask.npoly, 1)) + 1
                    ra, dec, expected = ra[:count], dec[:count], expected[:count]
                expected *= ~mask.contains(ra, dec) if number else mask.weight(ra, dec)
            except (OSError, RuntimeError):
                return f"pymangle cannot read {path}, so the masks were not compared with it"
    differ = ~np.isclose(geometry.mask.weight(ra, dec), expected)
    if differ.any():
        where = f"RA {ra[differ][0]:.6f}, Dec {dec[differ][0]:.6f}"
        raise InputError(f"{footprint} and its vetoes: pymangle reads them otherwise at {where}")
    return f"the masks agree with pymangle at {len(ra)} random points"


def _last_first(text: str) -> str:
    """Of overlapping polygons pymangle takes the first and mangle the last, so turn them round."""
    preamble, *polygons = re.split(
        r"^(?=[ \t]*polygon\s)", text.rstrip() + "\n", flags=re.MULTILINE
    )
    return preamble + "".join(reversed(polygons))
