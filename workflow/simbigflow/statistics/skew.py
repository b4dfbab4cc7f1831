"""The three monopole skew spectra (Schmittfull et al. 2015; Hou et al. 2022)."""

from functools import lru_cache

import numpy as np

from simbigflow.statistics import Measurement
from simbigflow.statistics.fkp import AnyCatalog, AnyWindow, Fluctuation
from simbigflow.statistics.mesh import Mesh
from simbigflow.statistics.modes import Modes
from simbigflow.statistics.multipoles import bin_edges

__all__ = ["measure", "skew_spectra"]

VERSION = 3
BIN_WIDTH = 0.01  # h/Mpc


def measure(catalog: AnyCatalog, window: AnyWindow, smoothing: float) -> Measurement:
    return skew_spectra(window.fluctuation(catalog), window.k_max, smoothing)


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
    products = {"skew_density": density, "skew_shift": shifted, "skew_tidal": tidal}
    vectors = {name: modes.average(p * field.conj())[filled] / norm for name, p in products.items()}
    return Measurement(
        modes.average(modes.length)[filled],
        vectors,
        {"k_low": modes.edges[:-1][filled], "k_high": modes.edges[1:][filled]},
    )


@lru_cache(maxsize=1)
def _work_space(mesh: Mesh, k_max: float) -> tuple[Modes, np.ndarray]:
    modes = Modes(mesh, np.minimum(bin_edges(k_max, BIN_WIDTH), k_max))
    return modes, np.empty((4, *modes.grid), dtype=np.float32)
