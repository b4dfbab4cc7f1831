"""The kinds of value that settings take, with the ways in which each may be typed."""

import re
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, PlainSerializer, PlainValidator, Strict

from simbigflow.parameters import Prior, describe_priors

__all__ = [
    "Device", "Latitude", "Longitude", "Name", "Names", "Number", "Priors", "Redshift", "Redshifts",
    "Simulations", "Text", "Texts", "Url", "Vector", "Wavenumber", "Whole", "listed",
]  # fmt: skip


def listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _prior(value: Any) -> Prior:
    is_list = isinstance(value, list | tuple)
    if (is_list and len(value) not in (2, 3)) or {*map(type, listed(value))} - {int, float}:
        raise ValueError("must be a number, [low, high] or [low, high, sigma]")
    return Prior.of(value)


def _numbers(entries: Any) -> tuple[int, ...]:
    """From a list of numbers and ranges such as 0-99, or from how many there are."""
    if type(entries) is int and 0 < entries <= 1_000_000:
        return tuple(range(entries))
    if not isinstance(entries, list | tuple):
        raise ValueError("must be a count from 1 to 1,000,000, or a list of numbers and ranges")
    numbers: set[int] = set()
    for entry in entries:
        if not re.fullmatch(r"\d{1,6}( *- *\d{1,6})?", str(entry)):
            raise ValueError(f"{entry} is neither a number under 1,000,000 nor a range like 0-99")
        ends = [int(end) for end in str(entry).split("-")]
        if ends[0] > ends[-1]:
            raise ValueError(f"the range {entry} must rise")
        numbers.update(range(ends[0], ends[-1] + 1))
    return tuple(sorted(numbers))


def _ranges(numbers: tuple[int, ...]) -> list[str]:
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1) if numbers else []
    return [f"{run[0]}-{run[-1]}" for run in runs]


Number = Annotated[float, Strict()]
Whole = Annotated[int, Strict()]
Text = Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)]
Name = Annotated[str, Field(pattern=r"^[A-Za-z]\w*$")]
Url = Annotated[str, Field(pattern="^https?://")]
Wavenumber = Annotated[Number, Field(ge=0.02, le=2)]
Device = Annotated[str, Field(pattern=r"^(cpu|cuda(:\d+)?)$")]
Redshift = Annotated[Number, Field(ge=0, le=5)]
Redshifts = Annotated[
    tuple[Redshift, ...],
    Field(min_length=1, max_length=20),
    BeforeValidator(listed, json_schema_input_type=float | list[float]),
]
Texts = Annotated[tuple[Text, ...], BeforeValidator(listed, json_schema_input_type=str | list[str])]
Vector = tuple[Number, Number, Number]
Priors = dict[
    Name,
    Annotated[
        Prior,
        PlainValidator(_prior, json_schema_input_type=float | list[float]),
        PlainSerializer(lambda prior: describe_priors({"": prior})[""]),
    ],
]
Simulations = Annotated[
    tuple[int, ...],
    PlainValidator(_numbers, json_schema_input_type=int | list[int | str]),
    PlainSerializer(_ranges),
]
Names = Annotated[tuple[Name, ...], BeforeValidator(listed, json_schema_input_type=str | list[str])]
Longitude = Annotated[Number, Field(ge=-360, le=360)]
Latitude = Annotated[Number, Field(ge=-90, le=90)]
