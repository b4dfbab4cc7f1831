"""Wavelet scattering coefficients (Mallat 2012; Regaldo-Saint Blancard et al. 2024).

Each is given as a power in (Mpc/h)^3, so that shot noise acts on it as it does on P0.
"""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from math import gamma

import numpy as np

from simbigflow.compiled import accumulate, kernel
from simbigflow.errors import InputError
from simbigflow.statistics import Measurement, Vectors
from simbigflow.statistics.fkp import AnyCatalog, AnyWindow, Fluctuation
from simbigflow.statistics.mesh import Mesh
from simbigflow.statistics.modes import Modes, transform_painted
from simbigflow.statistics.nuisance import SHOT_NOISE, free_constant

__all__ = ["measure", "nuisance", "scattering"]

VERSION = 1
ENVELOPE_NOISE = free_constant("envelope", "the second layer of scattering")
PARAMETERS = (SHOT_NOISE, ENVELOPE_NOISE)
LOWEST_TOP = 0.0625  # h/Mpc; the others follow in steps of half an octave
EXPONENTS = np.array([0.5, 1, 2])
_GAUSSIAN_MOMENTS = [2 ** (q / 2) * gamma((q + 1) / 2) / np.sqrt(np.pi) for q in EXPONENTS]
_ANGULAR_WIDTH = np.pi / 4
_LABELS = ("k_low", "k_high", "layer", "exponent", "angle")


def measure(catalog: AnyCatalog, window: AnyWindow) -> Measurement:
    fluctuation, centre = window.fluctuation(catalog), window.probes.mean(axis=1, dtype=float)
    sight = (0, 0, 1) if window.mesh.parallel else tuple(centre / np.linalg.norm(centre))
    return scattering(fluctuation, window.k_max, sight)


def nuisance(vectors: Vectors, parameters: Mapping[str, float]) -> Vectors:
    """A_shot enters as Gaussian noise would. The second layer has a constant of its own."""
    shot, own = (parameters[parameter.name] for parameter in PARAMETERS)
    return {"scattering": vectors["scattering"] + shot * vectors["plain"] + own * vectors["second"]}


def scattering(fluctuation: Fluctuation, k_max: float, sight: tuple[float, ...]) -> Measurement:
    """For each wavelet psi that ends below `k_max`, along the unit vector `sight` and across it.

    With the mean density s, smoothed on the wavelet's scale, the first layer is

        C_q = (sum s^2 |F * psi|^q / (m_q sum s^(2 + q)))^(2 / q) / integral of psi^2,

    where m_q is the mean of |x|^q for a unit Gaussian. For a Gaussian field every C_q is the power
    in the wavelet's band. The entries are C_2 less shot noise, C_1 - C_2 and C_1/2 - C_2. The
    second layer is the power spectrum of the envelope, the sum of |F * psi| over both
    orientations, in each wavelet that ends where psi begins or lower. One line of sight serves the
    whole survey, so in a wide one the orientations mix.
    """
    if k_max < LOWEST_TOP:
        raise InputError(f"scattering needs a k_max of at least {LOWEST_TOP} h/Mpc")
    mesh, randoms = fluctuation.mesh, fluctuation.mesh.zeros()
    fluctuation.randoms.paint(mesh, randoms, fluctuation.random_weights)
    transforms = [transform_painted(mesh, field) for field in (fluctuation.field(), randoms)]
    scales = _scales(mesh, int(2 * np.log2(k_max / LOWEST_TOP) + 1e-6) + 1, sight)
    rows = [row for scale in scales for row in scale.coefficients(fluctuation, *transforms)]
    values, *columns = np.array(rows).T
    labels = dict(zip(_LABELS, columns, strict=True))
    second = labels["layer"] == 2
    terms = {"plain": 1.0 * (~second & (labels["exponent"] == 2)), "second": 1.0 * second}
    return Measurement(labels["k_high"] / np.sqrt(2), {"scattering": values}, labels, terms)


def _band(k: np.ndarray, top: float) -> np.ndarray:
    """One arch of a sine in log k, over the octave below `top`."""
    return np.sin(np.pi * np.clip(np.log2(top / k), 0, 1))


class _Scale:
    """The wavelets of one octave, on a grid of their own."""

    def __init__(self, mesh: Mesh, step: int, sight: tuple[float, ...]) -> None:
        tops = np.round(LOWEST_TOP * np.sqrt(2) ** np.arange(-2, step + 1), 6)
        self.top, self.volume = tops[-1], float(np.prod(mesh.box))
        self.modes = modes = Modes(mesh, np.array([0, self.top / 2, self.top]))
        angle = np.arccos(np.minimum(np.abs(np.dot(sight, modes.k)) / modes.length, 1))
        self.wavelets = {}
        for degrees in (0, 90):
            turned = (angle - np.radians(degrees)) / _ANGULAR_WIDTH
            wavelet = _band(modes.length, self.top) * np.exp(-0.5 * turned**2)
            norm = np.sqrt(modes.average(wavelet**2) @ modes.counts * self.volume)
            self.wavelets[degrees] = (wavelet / (norm or 1)).astype(np.float32)
        self.smoothing = np.float32(np.cos(np.pi / 2 * modes.length / self.top) ** 2 / self.volume)
        self.lower = slice(modes.starts[1])
        self.bands = {
            top: _band(modes.length[self.lower], top) ** 2 * modes.twins[self.lower]
            for top in tops[:-2]
        }
        self._fields = np.empty((3, *modes.grid), dtype=np.float32)

    def coefficients(
        self, fluctuation: Fluctuation, field: np.ndarray, randoms: np.ndarray
    ) -> Iterator[tuple[float, ...]]:
        """Each value with its labels, from the transforms of F and of the weighted randoms."""
        modes, (mean, filtered, envelope) = self.modes, self._fields
        field, randoms = modes.of_transform(field), modes.of_transform(randoms)
        modes.to_grid(randoms * self.smoothing, mean)
        mean += np.sum(fluctuation.randoms.counts * fluctuation.random_weights) / self.volume
        np.maximum(mean, 0, out=mean)
        expected = _moments(mean, mean) * _GAUSSIAN_MOMENTS
        shot = fluctuation.self_count(2) / fluctuation.normalization(2)
        envelope.fill(0)
        level = 0.0
        for angle, wavelet in self.wavelets.items():
            np.abs(modes.to_grid(field * wavelet, filtered), out=filtered)
            envelope += filtered
            powers = (_moments(mean, filtered) / expected) ** (2 / EXPONENTS)
            level += np.sqrt(powers[1]) * _GAUSSIAN_MOMENTS[1]
            for exponent, value in zip(EXPONENTS, powers - [*powers[[2, 2]], shot], strict=True):
                yield value, self.top / 2, self.top, 1, exponent, angle
        # Over its mean level, the envelope is a density of which the randoms give the mean.
        contrast = modes.of_grid(envelope)[self.lower] * self.volume / (level or 1)
        power = np.abs(contrast - randoms[self.lower]) ** 2 / fluctuation.normalization(2)
        for top, band in self.bands.items():
            if band.sum() > 1e-6:
                yield power @ band / band.sum(), top / 2, self.top, 2, 2, -1


@lru_cache(maxsize=1)
def _scales(mesh: Mesh, count: int, sight: tuple[float, ...]) -> list[_Scale]:
    return [_Scale(mesh, step, sight) for step in range(count)]


@kernel
def _moments(mean: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The sums of mean^2 values^q, for the three EXPONENTS."""
    sums = np.zeros(3)
    for i in range(mean.shape[0]):
        for j in range(mean.shape[1]):
            root = first = second = np.float32(0)
            for n in range(mean.shape[2]):
                weight, value = mean[i, j, n] * mean[i, j, n], values[i, j, n]
                root = accumulate(root, weight, np.sqrt(value))
                first = accumulate(first, weight, value)
                second = accumulate(second, weight * value, value)
            sums[0] += root
            sums[1] += first
            sums[2] += second
    return sums
