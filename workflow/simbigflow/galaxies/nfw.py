"""Radii and velocity dispersions of satellites in a halo of Navarro, Frenk & White (1997)."""

import numpy as np

__all__ = ["dispersion", "radius_quantile"]

# Tables span these radii, in units of the scale radius; beyond them the end values hold.
_LOG_RADIUS = np.linspace(np.log(1e-4), np.log(1e5), 4096)


def _enclosed(y: np.ndarray) -> np.ndarray:
    return np.log1p(y) - y / (1 + y)


def _look_up(x: np.ndarray, grid: np.ndarray, values: np.ndarray) -> np.ndarray:
    """np.interp for an even grid, which needs no search."""
    place = np.clip((x - grid[0]) / (grid[1] - grid[0]), 0, len(grid) - 1.001)
    index = place.astype(np.intp)
    return values[index] + (place - index) * np.diff(values)[index]


_LOG_ENCLOSED = np.log(_enclosed(np.exp(_LOG_RADIUS)))
_EVEN_LOG_ENCLOSED = np.linspace(_LOG_ENCLOSED[0], _LOG_ENCLOSED[-1], 8192)
_LOG_RADIUS_ENCLOSING = np.interp(_EVEN_LOG_ENCLOSED, _LOG_ENCLOSED, _LOG_RADIUS)


def radius_quantile(share: np.ndarray, concentration: np.ndarray) -> np.ndarray:
    """r / Rvir that encloses `share` of the mass within Rvir."""
    log_enclosed = np.log(np.maximum(share * _enclosed(concentration), 1e-30))
    scaled = np.exp(_look_up(log_enclosed, _EVEN_LOG_ENCLOSED, _LOG_RADIUS_ENCLOSING))
    return np.minimum(scaled / concentration, 1)


def dispersion(radius: np.ndarray, concentration: np.ndarray, eta_conc: float) -> np.ndarray:
    """The dispersion per axis at r / Rvir = `radius`, in units of Vvir.

    It solves the isotropic Jeans equation, n sigma^2 = integral from r to infinity of
    n G M / r^2 dr, for tracers n of concentration eta_conc x c in a host of concentration c.
    """
    y = np.exp(_LOG_RADIUS)
    tracers = 1 / (y * (1 + eta_conc * y) ** 2)
    weight = tracers * _enclosed(y) / y
    layers = np.sqrt(weight[1:] * weight[:-1]) * (_LOG_RADIUS[1] - _LOG_RADIUS[0])
    pressure = np.append(np.cumsum(layers[::-1])[::-1], 0)
    variance = _look_up(np.log(radius * concentration), _LOG_RADIUS, pressure / tracers)
    return np.sqrt(variance * concentration / _enclosed(concentration))
