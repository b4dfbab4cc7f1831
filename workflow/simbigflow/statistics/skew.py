"""The three monopole skew spectra (Schmittfull et al. 2015; Hou et al. 2022)."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from simbigflow.statistics import Measurement, Vectors
from simbigflow.statistics.fkp import AnyCatalog, AnyWindow, Fluctuation
from simbigflow.statistics.mesh import Mesh
from simbigflow.statistics.modes import Modes
from simbigflow.statistics.multipoles import bin_edges
from simbigflow.statistics.nuisance import SHOT_NOISE, triple_noise

__all__ = ["measure", "nuisance", "skew_spectra"]

VERSION = 4
PARAMETERS = (SHOT_NOISE,)
BIN_WIDTH = 0.01  # h/Mpc
_NAMES = ("skew_density", "skew_shift", "skew_tidal")
_STEPS, _ANGLES = 8, 48  # of the integrals over q: in each bin, and around k


def measure(catalog: AnyCatalog, window: AnyWindow, smoothing: float) -> Measurement:
    return skew_spectra(window.fluctuation(catalog), window.k_max, smoothing)


def nuisance(vectors: Vectors, parameters: Mapping[str, float]) -> Vectors:
    """Each spectrum is an integral over B0, so it gets that integral over the terms of A_shot."""
    excess = parameters[SHOT_NOISE.name]
    return {
        n: vectors[n] + triple_noise(excess, vectors[f"{n}_powers"], vectors[f"{n}_weight"])
        for n in _NAMES
    }


def skew_spectra(fluctuation: Fluctuation, k_max: float, smoothing: float) -> Measurement:
    """The integral over q of K(q, k - q) F_R(q) F_R(k - q) F*(k) / I_3, in (Mpc/h)^3.

    K is 1 (density), mu (q1 / q2 + q2 / q1) / 2 (shift) or mu^2 - 1/3 (tidal). F_R is smoothed by
    a Gaussian of radius `smoothing` Mpc/h and ends at `k_max`. Shot noise is left in.
    """
    modes, (first, second, shift, flow) = _work_space(fluctuation.mesh, k_max)
    field = modes.of_painted(fluctuation.field())
    square = (modes.length**2).astype(np.float32)
    smooth = field * np.exp(-0.5 * smoothing**2 * square)

    density = modes.of_grid(np.square(modes.to_grid(smooth, first), out=first))
    shift.fill(0)
    flow.fill(0)
    for k in modes.k:
        gradient = 1j * k * smooth
        modes.to_grid(-gradient / square, first)  # of the potential
        shift += np.multiply(first, modes.to_grid(gradient, second), out=second)
        flow += np.square(first, out=first)
    shifted = modes.of_grid(shift)
    # phi_ij phi_ij = laplace(|grad phi|^2) / 2 - grad phi . grad delta, which saves six transforms.
    tidal = -square / 2 * modes.of_grid(flow) - shifted - density / 3

    norm, filled = fluctuation.normalization(3) * np.prod(fluctuation.mesh.box), modes.counts > 0
    k = modes.average(modes.length)
    powers = modes.average(field * field.conj()) / fluctuation.normalization(2)
    integrals = _integrals(tuple(k[filled]), tuple(modes.edges), smoothing)
    vectors, terms = {}, {}
    for name, product, by_bin in zip(_NAMES, (density, shifted, tidal), integrals, strict=True):
        vectors[name] = modes.average(product * field.conj())[filled] / norm
        terms[f"{name}_weight"] = weight = by_bin.sum(axis=1)
        terms[f"{name}_powers"] = 2 * by_bin @ powers + weight * powers[filled]
    ends = {"k_low": modes.edges[:-1][filled], "k_high": modes.edges[1:][filled]}
    return Measurement(k[filled], vectors, ends, terms)


@lru_cache(maxsize=1)
def _integrals(outer: tuple[float, ...], edges: tuple[float, ...], smoothing: float) -> np.ndarray:
    """The integral of K and the two smoothings over each bin of q, as (kernel, k, bin)."""
    cosine, weights = np.polynomial.legendre.leggauss(_ANGLES)
    step = np.diff(edges)[:, None, None] / _STEPS
    q1 = np.array(edges)[:-1, None, None] + step * (np.arange(_STEPS)[:, None] + 0.5)
    k = np.array(outer)[:, None, None, None]
    q2 = np.sqrt(k**2 + q1**2 - 2 * k * q1 * cosine)
    mu = (k * cosine - q1) / q2
    volume = q1**2 * step * weights / (2 * np.pi) ** 2 * (q2 < edges[-1])
    volume *= np.exp(-0.5 * smoothing**2 * (q1**2 + q2**2))
    kernels = 1, mu / 2 * (q1 / q2 + q2 / q1), mu**2 - 1 / 3
    return np.array([(each * volume).sum(axis=(2, 3)) for each in kernels])


@lru_cache(maxsize=1)
def _work_space(mesh: Mesh, k_max: float) -> tuple[Modes, np.ndarray]:
    modes = Modes(mesh, np.minimum(bin_edges(k_max, BIN_WIDTH), k_max))
    return modes, np.empty((4, *modes.grid), dtype=np.float32)
