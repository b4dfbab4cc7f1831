"""A survey's randoms, painted once in thin redshift shells.

Each catalog needs randoms that follow its own n(z). Weighting the shells gives them, at a small
part of the cost of painting millions of points again.
"""

from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
from tqdm import tqdm

from simbigflow import store
from simbigflow.compiled import kernel
from simbigflow.cosmology import distance
from simbigflow.statistics.fkp import PROBES, Fluctuation, Points, fkp_weight
from simbigflow.statistics.mesh import Mesh
from simbigflow.survey.catalog import Catalog
from simbigflow.survey.geometry import Geometry
from simbigflow.survey.sky import Cuts, angles, directions

__all__ = ["Window", "shell_count", "shell_randoms"]

SHELL_WIDTH = 0.005  # in redshift
_NUMBERS = ("k_max", "area", "omega_m", "counts", "completeness", "unevenness")


def shell_count(cuts: Cuts) -> int:
    return max(1, round((cuts.z[1] - cuts.z[0]) / SHELL_WIDTH))


def shell_randoms(
    geometry: Geometry, omega_m: float, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Positions (3 x shells x N, Mpc/h) of about `count` randoms, even in volume in each shell."""
    shells = shell_count(geometry.cuts)
    cubes = distance(omega_m, geometry.cuts.shell_edges(shells)) ** 3
    positions = np.empty((3, shells, -(-count // shells)), dtype=np.float32)
    for shell in tqdm(range(shells), desc="randoms", unit="shell"):
        radius = np.cbrt(rng.uniform(cubes[shell], cubes[shell + 1], positions.shape[2]))
        positions[:, shell] = radius * directions(*geometry.scatter(len(radius), rng))
    return positions


@dataclass(frozen=True)
class Window:
    """Shell s adds values[starts[s]:starts[s + 1]] to those `nodes` of a flattened field.

    Each shell has `counts` randoms. `area` is in steradians, and `omega_m` gives the distances.
    `completeness` is the mean of the completeness c over the randoms, and `unevenness` is
    <c^2> / <c>^2 over them.
    """

    mesh: Mesh
    k_max: float
    cuts: Cuts
    area: float
    omega_m: float
    counts: int
    starts: np.ndarray
    nodes: np.ndarray
    values: np.ndarray
    probes: np.ndarray
    completeness: float = 1.0
    unevenness: float = 1.0

    @classmethod
    def from_randoms(
        cls, randoms: np.ndarray, geometry: Geometry, omega_m: float, k_max: float
    ) -> Self:
        """Paint the result of `shell_randoms` on a mesh that serves up to `k_max`."""
        mesh = Mesh.around(randoms.reshape(3, -1), k_max)
        field, nodes, values = mesh.zeros(), [], []
        for shell in randoms.swapaxes(0, 1):
            mesh.paint(field, shell, np.ones(shell.shape[1]))
            nodes.append(np.flatnonzero(field != 0).astype(np.uint32))
            values.append(field.ravel()[nodes[-1]])
            field.ravel()[nodes[-1]] = 0
        starts = np.cumsum([0, *map(len, nodes)])
        probes = randoms[:, :, : PROBES // len(nodes) + 1].reshape(3, -1)
        chance = geometry.completeness(*angles(probes.astype(float)))
        chance = chance[chance > 0]  # rounding moves a few points over an edge
        return cls(
            mesh, k_max, geometry.cuts, geometry.area, omega_m, randoms.shape[2],
            starts, np.concatenate(nodes), np.concatenate(values), probes,
            float(chance.mean()), float(np.mean(chance**2) / chance.mean() ** 2),
        )  # fmt: skip

    @property
    def volumes(self) -> np.ndarray:
        """Of each shell, in (Mpc/h)^3, weighted by completeness."""
        return self.area * self.cuts.shell_volumes(len(self.starts) - 1, self.omega_m)

    def paint(self, mesh: Mesh, field: np.ndarray, weights: np.ndarray) -> None:
        _add_shells(field.ravel(), self.starts, self.nodes, self.values, weights.astype(np.float32))

    def nbar(self, catalog: Catalog) -> float:
        """The catalog's mean weighted density, as it would be at completeness 1, in (h/Mpc)^3."""
        return float(catalog.weight.sum(dtype=float) / self.volumes.sum())

    def by_shell(self, catalog: Catalog) -> tuple[np.ndarray, np.ndarray]:
        """Each galaxy's shell, and each shell's total weight."""
        shells = len(self.starts) - 1
        shell = self.cuts.shell(catalog.z, shells)
        return shell, np.bincount(shell, catalog.weight, minlength=shells)

    def local_nbar(self, totals: np.ndarray) -> np.ndarray:
        """The mean density at each shell's randoms, completeness included, in (h/Mpc)^3."""
        return totals / self.volumes * self.completeness

    def fluctuation(self, catalog: Catalog) -> Fluctuation:
        """The catalog against randoms that follow its weighted n(z).

        FKP weights take each shell's mean density, so they do not vary across the sky.
        """
        shell, totals = self.by_shell(catalog)
        nbar = self.local_nbar(totals)
        fkp = fkp_weight(nbar)
        galaxies = Points(catalog.positions(self.omega_m))
        return Fluctuation(
            self.mesh, galaxies, catalog.weight * fkp[shell],
            self, totals / self.counts * fkp, nbar * fkp, self.unevenness,
        )  # fmt: skip

    def save(self, path: store.PathLike) -> None:
        arrays = {name: getattr(self, name) for name in ("starts", "nodes", "values", "probes")}
        about = {name: getattr(self, name) for name in _NUMBERS}
        about |= {"mesh": asdict(self.mesh), "cuts": asdict(self.cuts)}
        store.write_arrays(path, arrays, "window", about)

    @classmethod
    def load(cls, path: store.PathLike) -> Self:
        arrays, about = store.read_arrays(path, "window")
        arrays["probes"] = arrays["probes"].reshape(3, -1)
        mesh: store.Metadata = {
            key: tuple(v) if isinstance(v, list) else v for key, v in about["mesh"].items()
        }
        stored: store.Metadata = arrays | {name: about[name] for name in _NUMBERS if name in about}
        return cls(mesh=Mesh(**mesh), cuts=Cuts(**about["cuts"]), **stored)


@kernel(fastmath=True)
def _add_shells(
    field: np.ndarray,
    starts: np.ndarray,
    nodes: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
) -> None:
    for shell, weight in enumerate(weights):
        for entry in range(np.uint64(starts[shell]), np.uint64(starts[shell + 1])):
            field[nodes[entry]] += weight * values[entry]
