"""A survey's randoms, painted once in thin redshift shells.

Each catalog needs randoms that follow its own n(z). Weighting the shells gives them, at a small
part of the cost of painting millions of points again.
"""

from collections.abc import Iterable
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
from simbigflow.survey.radial import shell_count
from simbigflow.survey.sky import Cuts, angles, directions

__all__ = ["Window", "shell_count", "shell_randoms"]

_NUMBERS = ("k_max", "area", "omega_m", "completeness", "unevenness")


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

    Each shell has `counts` randoms; if they are weighted, (sum of w)^2 / sum of w^2, which gives
    their shot noise. `area` is in steradians, and `omega_m` gives the distances.
    `completeness` is the mean of the completeness c over the randoms, and `unevenness` is
    <c^2> / <c>^2 over them.
    """

    mesh: Mesh
    k_max: float
    cuts: Cuts
    area: float
    omega_m: float
    counts: int | np.ndarray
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
        shells = ((shell, np.ones(shell.shape[1])) for shell in randoms.swapaxes(0, 1))
        probes = randoms[:, :, : PROBES // randoms.shape[1] + 1].reshape(3, -1)
        return cls._painted(mesh, k_max, geometry, omega_m, randoms.shape[2], shells, probes)

    @classmethod
    def from_catalog(
        cls,
        randoms: Catalog,
        geometry: Geometry,
        omega_m: float,
        k_max: float,
        rng: np.random.Generator,
    ) -> Self:
        """The same for a survey's own `randoms`, which must fill every shell of the cuts.

        Each keeps its direction, weight and shell. Its distance within the shell is drawn anew:
        redshifts copied from the real galaxies would share their structure, but not a mock's.
        """
        count = shell_count(geometry.cuts)
        cubes = distance(omega_m, geometry.cuts.shell_edges(count)) ** 3
        shell = geometry.cuts.shell(randoms.z, count).astype(np.int16)
        members = np.split(np.argsort(shell, kind="stable"), np.cumsum(np.bincount(shell))[:-1])
        shells, probes = [], []
        for near, far, rows in zip(cubes[:-1], cubes[1:], members, strict=True):
            radius = np.cbrt(rng.uniform(near, far, len(rows))).astype(np.float32)
            positions = radius * directions(randoms.ra[rows], randoms.dec[rows])
            weight = randoms.weight[rows].astype(float)
            shells.append((positions, (weight * (weight.sum() / (weight @ weight))).astype("f4")))
            probes.append(
                positions[:, rng.choice(len(rows), PROBES // count + 1, p=weight / weight.sum())]
            )
        mesh = Mesh.around(np.hstack([positions for positions, _ in shells]), k_max)
        counts = np.array([weight.sum(dtype=float) for _, weight in shells])
        progress = tqdm(shells, desc="window", unit="shell")
        return cls._painted(mesh, k_max, geometry, omega_m, counts, progress, np.hstack(probes))

    @classmethod
    def _painted(
        cls,
        mesh: Mesh,
        k_max: float,
        geometry: Geometry,
        omega_m: float,
        counts: int | np.ndarray,
        shells: Iterable[tuple[np.ndarray, np.ndarray]],
        probes: np.ndarray,
    ) -> Self:
        field, nodes, values = mesh.zeros(), [], []
        for positions, weights in shells:
            mesh.paint(field, positions, weights)
            nodes.append(np.flatnonzero(field != 0).astype(np.uint32))
            values.append(field.ravel()[nodes[-1]])
            field.ravel()[nodes[-1]] = 0
        starts = np.cumsum([0, *map(len, nodes)])
        chance = geometry.completeness(*angles(probes.astype(float)))
        chance = chance[chance > 0]  # rounding moves a few points over an edge
        completeness = geometry.traced.completeness if geometry.traced else float(chance.mean())
        return cls(
            mesh, k_max, geometry.cuts, geometry.area, omega_m, counts,
            starts, np.concatenate(nodes), np.concatenate(values), probes,
            completeness, float(np.mean(chance**2) / chance.mean() ** 2),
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
        about["counts"] = np.asarray(self.counts).tolist()
        store.write_arrays(path, arrays, "window", about)

    @classmethod
    def load(cls, path: store.PathLike) -> Self:
        arrays, about = store.read_arrays(path, "window")
        arrays["probes"] = arrays["probes"].reshape(3, -1)
        mesh: store.Metadata = {
            key: tuple(v) if isinstance(v, list) else v for key, v in about["mesh"].items()
        }
        stored: store.Metadata = arrays | {name: about[name] for name in _NUMBERS if name in about}
        counts = about["counts"]
        stored["counts"] = np.array(counts) if isinstance(counts, list) else counts
        return cls(mesh=Mesh(**mesh), cuts=Cuts(**about["cuts"]), **stored)


@kernel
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
