"""The random numbers that a Quijote box started from, so that a built-in box can share them.

Sample variance then cancels between the two. Quijote's latin hypercube seeds 2LPTic (Crocce et al.
2006) with the simulation's number. That gives each line of modes along z its own stream of RANLUX
(Luescher 1994), in an order that does not depend on the size of the lattice.
"""

import numpy as np

from simbigflow.compiled import kernel

BITS, KEPT, MADE = 48, 12, 202


@kernel
def ranlux(seed, count):
    """The first `count` uniform numbers of GSL's ranlxd1."""
    rounds = -(-count // KEPT)
    numbers = np.zeros(KEPT + rounds * MADE, np.int64)
    register = max(seed, 1)
    for place in range(KEPT * BITS):
        numbers[place // BITS] = 2 * numbers[place // BITS] + (~register & 1)
        register = (register >> 1) | (((register ^ (register >> 18)) & 1) << 30)
    borrow = 0
    for place in range(KEPT, len(numbers)):
        difference = numbers[place - 5] - numbers[place - KEPT] - borrow
        numbers[place], borrow = difference & (2**BITS - 1), int(difference < 0)
    return numbers[KEPT:].reshape(rounds, MADE)[:, -KEPT:].copy().ravel()[:count] / 2.0**BITS


def line_seeds(seed, size):
    """Seeds fill square rings, outwards from each corner of the (x, y) plane in turn."""
    seeds = np.empty((size, size), np.int64)
    stream, used = (0x7FFFFFFF * ranlux(seed, size**2)).astype(np.int64), 0
    for ring in range(size // 2):
        for corner in (seeds, seeds[::-1], seeds[:, ::-1], seeds[::-1, ::-1]):
            corner[ring, :ring] = stream[used : used + ring]
            corner[: ring + 1, ring] = stream[used + ring : used + 2 * ring + 1]
            used += 2 * ring + 1
    return seeds


def white_modes(sim, size):
    """Modes of unit variance for a real field of size^3 cells, as a real FFT lays them out."""
    half = size // 2
    modes = np.zeros((size, size, half + 1), np.complex64)
    for plane, seeds in zip(modes, line_seeds(sim, size), strict=True):
        numbers = np.array([ranlux(seed, size) for seed in seeds], np.float32)
        angle, length = 2 * np.pi * numbers[:, ::2], np.sqrt(-np.log(numbers[:, 1::2]))
        plane[:, :half].real, plane[:, :half].imag = length * np.cos(angle), length * np.sin(angle)
    plane, opposite = modes[:, :, 0], -np.arange(size)
    plane[0, half:] = plane[0, opposite[half:]].conj()
    plane[half:] = plane[np.ix_(opposite[half:], opposite)].conj()
    modes[0, 0, 0] = 0
    return modes
