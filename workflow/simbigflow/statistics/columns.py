"""Many short Fourier transforms at once: one down each column of a table.

With real and imaginary parts in rows of their own, every step is the same for all columns, and
fills the processor's vector registers. ducc0's wheels cannot use the widest of those.
The method is decimation in frequency (Gentleman & Sande 1966), in place.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from simbigflow.compiled import kernel

__all__ = ["ColumnTransform", "aligned", "padded"]

_RADICES = (4, 2, 3, 5)
_SIN_THIRD = np.float32(np.sin(2 * np.pi / 3))
_COS_1, _COS_2 = np.cos(2 * np.pi / 5 * np.array([1, 2])).astype(np.float32)
_SIN_1, _SIN_2 = np.sin(2 * np.pi / 5 * np.array([1, 2])).astype(np.float32)


def padded(columns: Any) -> Any:
    """Rounded up to whole vector registers, of eight floats."""
    return (columns + 7) // 8 * 8


def aligned(*shape: int) -> np.ndarray:
    """An empty float32 array that starts on a cache line, so that no vector straddles two."""
    spacious = np.empty(np.prod(shape) + 16, np.float32)
    return spacious[-spacious.ctypes.data % 64 // 4 :][: np.prod(shape)].reshape(shape)


class ColumnTransform:
    """Forward transforms of one `length`, which may have no prime factor above 5.

    The modes come out shuffled: row i has the one that numpy's FFT has at index `modes[i]`.
    """

    def __init__(self, length: int) -> None:
        radices, rest = [], length
        for radix in _RADICES:
            while rest % radix == 0:
                radices.append(radix)
                rest //= radix
        self._steps = np.array(list(_steps(radices, 0, length, 1)))
        self._turns = np.exp(-2j * np.pi * np.arange(length) / length).astype(np.complex64)
        self.modes = np.arange(length).reshape(radices[::-1]).T.ravel()

    def __call__(self, table: np.ndarray) -> None:
        """`table` is contiguous float32, as (row, real or imaginary part, *columns)."""
        _transform(table.reshape(len(table), 2, -1), self._steps, self._turns)


def _steps(radices: list[int], first: int, span: int, parts: int) -> Iterator[tuple[int, ...]]:
    """For `span` rows from `first`. Each part is finished before the next, within the cache."""
    if radices:
        gap = span // radices[0]
        yield from ((radices[0], first + row, gap, row * parts) for row in range(gap))
        for start in range(first, first + span, gap):
            yield from _steps(radices[1:], start, gap, parts * radices[0])


@kernel
def _transform(table: np.ndarray, steps: np.ndarray, turns: np.ndarray) -> None:
    """A step combines `radix` rows that are `gap` apart, and turns them by multiples of `angle`."""
    for radix, row, gap, angle in steps:
        if radix == 4:
            _combine_four(table, row, gap, turns, angle)
        elif radix == 2:
            _combine_two(table, row, gap, turns, angle)
        elif radix == 3:
            _combine_three(table, row, gap, turns, angle)
        else:
            _combine_five(table, row, gap, turns, angle)


@kernel(inline="always")
def _get(table: np.ndarray, row: int, i: int) -> complex:
    return complex(table[np.uint64(row), 0, i], table[np.uint64(row), 1, i])


@kernel(inline="always")
def _put(table: np.ndarray, row: int, i: int, value: complex) -> None:
    table[np.uint64(row), 0, i], table[np.uint64(row), 1, i] = value.real, value.imag


@kernel(inline="always")
def _times(factor: np.float32, value: complex) -> complex:
    return complex(factor * value.real, factor * value.imag)


@kernel(inline="always")
def _over_i(value: complex) -> complex:
    return complex(value.imag, -value.real)


@kernel
def _combine_two(table: np.ndarray, row: int, gap: int, turns: np.ndarray, angle: int) -> None:
    turn = turns[angle]
    for i in range(table.shape[2]):
        a, b = _get(table, row, i), _get(table, row + gap, i)
        _put(table, row, i, a + b)
        _put(table, row + gap, i, (a - b) * turn)


@kernel
def _combine_three(table: np.ndarray, row: int, gap: int, turns: np.ndarray, angle: int) -> None:
    first, second = turns[angle], turns[2 * angle]
    for i in range(table.shape[2]):
        a, b, c = _get(table, row, i), _get(table, row + gap, i), _get(table, row + 2 * gap, i)
        even, odd = a - _times(np.float32(0.5), b + c), _over_i(_times(_SIN_THIRD, b - c))
        _put(table, row, i, a + (b + c))
        _put(table, row + gap, i, (even + odd) * first)
        _put(table, row + 2 * gap, i, (even - odd) * second)


@kernel
def _combine_four(table: np.ndarray, row: int, gap: int, turns: np.ndarray, angle: int) -> None:
    first, second, third = turns[angle], turns[2 * angle], turns[3 * angle]
    for i in range(table.shape[2]):
        a, b = _get(table, row, i), _get(table, row + gap, i)
        c, d = _get(table, row + 2 * gap, i), _get(table, row + 3 * gap, i)
        _put(table, row, i, (a + c) + (b + d))
        _put(table, row + gap, i, ((a - c) + _over_i(b - d)) * first)
        _put(table, row + 2 * gap, i, ((a + c) - (b + d)) * second)
        _put(table, row + 3 * gap, i, ((a - c) - _over_i(b - d)) * third)


@kernel
def _combine_five(table: np.ndarray, row: int, gap: int, turns: np.ndarray, angle: int) -> None:
    first, second, third, fourth = (
        turns[angle],
        turns[2 * angle],
        turns[3 * angle],
        turns[4 * angle],
    )
    for i in range(table.shape[2]):
        a, b, c = _get(table, row, i), _get(table, row + gap, i), _get(table, row + 2 * gap, i)
        d, e = _get(table, row + 3 * gap, i), _get(table, row + 4 * gap, i)
        even_1 = a + _times(_COS_1, b + e) + _times(_COS_2, c + d)
        even_2 = a + _times(_COS_2, b + e) + _times(_COS_1, c + d)
        odd_1 = _over_i(_times(_SIN_1, b - e) + _times(_SIN_2, c - d))
        odd_2 = _over_i(_times(_SIN_2, b - e) - _times(_SIN_1, c - d))
        _put(table, row, i, a + (b + e) + (c + d))
        _put(table, row + gap, i, (even_1 + odd_1) * first)
        _put(table, row + 2 * gap, i, (even_2 + odd_2) * second)
        _put(table, row + 3 * gap, i, (even_2 - odd_2) * third)
        _put(table, row + 4 * gap, i, (even_1 - odd_1) * fourth)
