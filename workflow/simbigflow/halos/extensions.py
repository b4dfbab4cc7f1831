"""Columns of a table that describe another universe than flat LCDM with five parameters."""

import re
from collections.abc import Mapping

import numpy as np

from simbigflow.errors import InputError
from simbigflow.store import PathLike

__all__ = ["check_other_columns", "standard_value"]

# Spellings, in lower case without punctuation, and the value that the forward model assumes.
_STANDARD = {
    r"w|w0|w0?(de|fld)": -1.0,
    r"wa(fld)?": 0.0,
    r"(sum|sigma)?m(nu|ncdm)(ev)?|neutrinomass|om(ega)?(nu|ncdm)0?(h2)?|fnu": 0.0,
    r"om(ega)?k0?|ok0?|curvature": 0.0,
    r"neff|nnu": 3.046,
    r"[fg]nl\w*|alphas|nrun|running|fr0": 0.0,
}
_LABELS = (
    r"|unnamed\d*|indexlevel\d+|i|n|no|nr|row|run|box|index|num(ber)?|sim(ulation)?|draw|galaxies"
    r"|phase|reali[sz]ation|\w*(id|seed|name|label|index|number)"
)


def standard_value(name: str) -> float | None:
    """What the model takes a cosmological parameter beyond its five to be; None if it is none."""
    known = (value for spelling, value in _STANDARD.items() if re.fullmatch(spelling, _bare(name)))
    return next(known, None)


def check_other_columns(path: PathLike, columns: Mapping[str, np.ndarray]) -> None:
    """Refuse a numeric column that varies, unless it labels the rows, or that leaves LCDM."""
    for name, values in columns.items():
        values, standard = values[np.isfinite(values)], standard_value(name)
        if len(values) == 0 or (standard is None and re.fullmatch(_LABELS, _bare(name))):
            continue
        if values.min() < values.max():
            raise InputError(
                f"{path}: the column {name} varies, from {values.min():g} to {values.max():g}, "
                "but is not a parameter. Give it a prior (as w0, wa or m_nu, it enters distances "
                "too), or delete the column if it changes nothing beside the parameters"
            )
        if standard is not None and not np.isclose(values[0], standard, rtol=2e-3, atol=1e-12):
            raise InputError(
                f"{path}: {name} is {values[0]:g}, but the model is flat LCDM with massless "
                f"neutrinos, where it is {standard:g}. w0, wa and m_nu can be set under priors"
            )


def _bare(name: str) -> str:
    return re.sub(r"[(\[].*|[\W_]", "", name.lower())
