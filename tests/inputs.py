"""Input files in the layouts that Quijote and BOSS use."""

import h5py
import hdf5plugin
import numpy as np
from astropy.table import Table

from helpers import scattered_catalog
from simbigflow.survey.collisions import collided
from simbigflow.survey.mangle import write_polygons
from simbigflow.survey.sky import Cuts, directions

VETOES = [
    "allsky_bright_star_mask_pix.ply",
    "badfield_mask_postprocess_pixs8.ply",
    "badfield_mask_unphot_seeing_extinction_pixs8_dr12.ply",
    "bright_object_mask_rykoff_pix.ply",
    "centerpost_mask_dr12.ply",
    "collision_priority_mask_dr12.ply",
]


def write_fof(folder, halos, parts=1):
    folder.mkdir(parents=True)
    for number, rows in enumerate(np.array_split(np.arange(len(halos.mass)), parts)):
        arrays = [
            np.array([len(rows), len(halos.mass), 0], "<i4"),
            np.array([0], "<u8"),
            np.array([parts], "<u4"),
            np.full(2 * len(rows), 20, "<i4"),
            (halos.mass[rows] / 1e10).astype("<f4"),
            (halos.position[rows] * 1000).astype("<f4"),
            (halos.velocity[rows] / (1 + halos.redshift)).astype("<f4"),
            np.zeros(12 * len(rows), "<f4"),
        ]
        (folder / f"group_tab_003.{number}").write_bytes(b"".join(a.tobytes() for a in arrays))
    return folder


def write_snapshot(folder, cosmology, box_size, clumps=300, blocks=8):
    """Bound clumps of 150 particles in a thin background. Returns the clumps' centres."""
    rng = np.random.default_rng(0)
    centres = rng.uniform(0, box_size, (clumps, 3))
    members = np.repeat(centres, 150, axis=0) + rng.normal(0, 0.5, (150 * clumps, 3))
    position = np.vstack([members, rng.uniform(0, box_size, (900 * clumps, 3))]) % box_size
    velocity = rng.normal(0, 500, position.shape)
    mass = cosmology.matter_density * box_size**3 / len(position)
    total = np.array([0, len(position), 0, 0, 0, 0], np.uint32)
    folder.mkdir(parents=True)
    for number, rows in enumerate(np.array_split(rng.permutation(len(position)), blocks)):
        with h5py.File(folder / f"snap_003.{number}.hdf5", "w") as file:
            file.create_group("Header").attrs.update(
                BoxSize=1000.0 * box_size, Time=1 / 1.5, Redshift=0.5, Omega0=cosmology.omega_m,
                OmegaLambda=1 - cosmology.omega_m, HubbleParam=cosmology.h,
                NumFilesPerSnapshot=blocks, NumPart_Total=total, NumPart_Total_HighWord=0 * total,
                NumPart_ThisFile=np.array([0, len(rows), 0, 0, 0, 0], np.int32),
                MassTable=[0, mass / 1e10, 0, 0, 0, 0],
            )  # fmt: skip
            datasets = {
                "Coordinates": (1000 * position[rows]).astype(np.float32),
                "Velocities": velocity[rows].astype(np.float32),
                "ParticleIDs": (rows + 1).astype(np.uint32),
            }
            for name, values in datasets.items():
                file.create_dataset(f"PartType1/{name}", data=values, **hdf5plugin.Blosc())
    return centres


def circle(ra, dec, radius):
    cm = 1 - np.cos(np.radians(radius))
    return np.array([[*directions(ra, dec), cm]]), 1.0, 2 * np.pi * cm


def write_boss(folder, galaxies=20_000):
    """A round footprint, six vetoes and a catalog with collisions, under the official names."""
    rng = np.random.default_rng(0)
    folder.mkdir(parents=True, exist_ok=True)
    write_polygons(folder / "mask_DR12v5_CMASS_South.ply", [circle(0, 10, 10)])
    catalog = scattered_catalog(Cuts((-11, 11), (-1, 21), (0.4, 0.7)), galaxies, rng)
    vectors = directions(catalog.ra, catalog.dec)
    keep = directions(0, 10) @ vectors > np.cos(np.radians(10))
    for number, name in enumerate(VETOES):
        write_polygons(folder / name, [circle(2 * number - 5, 10, 0.8)])
        keep &= directions(2 * number - 5, 10) @ vectors < np.cos(np.radians(0.8))
    keep &= ~collided(catalog.ra, catalog.dec, 62, 0.45, rng)
    table = Table({"RA": catalog.ra, "DEC": catalog.dec, "Z": catalog.z})[keep]
    table["WEIGHT_SYSTOT"] = rng.normal(1.01, 0.05, len(table)).astype(np.float32)
    for name, share in (("NOZ", 0.018), ("CP", 0.05)):
        table[f"WEIGHT_{name}"] = 1 + (rng.random(len(table)) < share).astype(np.float32)
    table.write(folder / "galaxy_DR12v5_CMASS_South.fits.gz")
    return table
