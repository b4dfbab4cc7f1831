"""Made-up inputs and slow, plain versions of what the library computes."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from simbigflow.cosmology import FIDUCIAL
from simbigflow.galaxies.catalog import Galaxies
from simbigflow.halos.catalog import Halos
from simbigflow.survey.catalog import Catalog
from simbigflow.survey.sky import Cuts

ROOT = Path(__file__).parent.parent
CMASS_CUTS = Cuts(ra=(-25, 28), dec=(-6, 90), z=(0.45, 0.6))
CMASS_HOD = {
    "logMmin": 13.03, "sigma_logM": 0.38, "logM0": 13.27, "logM1": 14.08, "alpha": 0.76,
    "A_bias": 0.0, "eta_conc": 1.0, "eta_cen": 0.2, "eta_sat": 1.0,
}  # fmt: skip


def scattered_halos(count, box_size=250.0, seed=0, cosmology=FIDUCIAL, mass=None):
    rng = np.random.default_rng(seed)
    masses = np.full(count, mass) if mass else 10 ** (12.3 + rng.exponential(0.4, count) % 3)
    masses = masses.astype(np.float32)
    return Halos(
        mass=masses,
        position=rng.uniform(0, box_size, (count, 3)).astype(np.float32),
        velocity=rng.normal(0, 300, (count, 3)).astype(np.float32),
        radius=cosmology.virial_radius(masses, 0.5),
        concentration=(6 * rng.lognormal(0, 0.3, count)).astype(np.float32),
        box_size=box_size,
        redshift=0.5,
        cosmology=cosmology,
    )


def as_galaxies(position, box_size, velocity=0.0):
    position = position.astype(np.float32)
    velocity = (np.zeros_like(position) + velocity).astype(np.float32)
    return Galaxies(position, velocity, np.arange(len(position)), len(position), box_size)


def scattered_catalog(cuts, count, rng):
    return Catalog(*cuts.scatter(count, rng), rng.uniform(*cuts.z, count), np.ones(count))


def clumped_catalog(cuts, count, rng):
    """Triplets stretched along the line of sight, so that every multipole has a signal."""
    centres = scattered_catalog(cuts, count // 3, rng).select(np.arange(count) // 3)
    z = np.clip(centres.z + rng.normal(0, 0.002, count), *cuts.z)
    return replace(centres, z=z, weight=rng.uniform(0.8, 1.3, count))


def wave_vectors(box, k_low, k_high):
    """Every mode of the box in a shell, as N x 3."""
    steps = 2 * np.pi / np.array(box)
    axes = [np.arange(-int(k_high / step), int(k_high / step) + 1) * step for step in steps]
    k = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 3)
    length = np.linalg.norm(k, axis=1)
    return k[(length >= k_low) & (length < k_high) & (length > 0)]


def write_rockstar(path, halos, pid=None, header=True):
    """A list as Rockstar writes it, with radii in kpc/h."""
    c = halos.cosmology
    columns = {
        "ID": np.arange(len(halos.mass)),
        "DescID": np.full(len(halos.mass), -1),
        "Mvir": halos.mass,
        "Vmax": halos.radius * 900,
        "Rvir": halos.radius * 1000,
        "Rs": halos.radius * 1000 / halos.concentration,
        **dict(zip(["X", "Y", "Z"], halos.position.T, strict=True)),
        **dict(zip(["VX", "VY", "VZ"], halos.velocity.T, strict=True)),
        "Spin": np.full(len(halos.mass), 0.03),
        **({} if pid is None else {"PID": np.broadcast_to(pid, halos.mass.shape)}),
    }
    lines = [" ".join(columns)]
    if header:
        lines += [
            f"a = {1 / (1 + halos.redshift):.6f}",
            f"Om = {c.omega_m:.6f}; Ol = {1 - c.omega_m:.6f}; h = {c.h:.6f}",
            f"Box size: {halos.box_size:.6f} Mpc/h",
        ]
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = np.column_stack(list(columns.values()))
    np.savetxt(path, rows, "%.9g", header="\n".join(lines), comments="#")
    return path


def write_sky_table(path, catalog, **extra):
    columns = {"RA": catalog.ra, "DEC": catalog.dec, "Z": catalog.z, **extra}
    rows = np.column_stack(list(columns.values()))
    np.savetxt(path, rows, "%.9g", ",", header=",".join(columns), comments="")
    return path
