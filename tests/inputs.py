"""Input files in the layouts that Quijote, BOSS and DESI use."""

import h5py
import hdf5plugin
import numpy as np
from astropy.table import Table

from helpers import scattered_catalog
from simbigflow.cosmology import distance
from simbigflow.survey.collisions import collided, inherited_weights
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


DESI_PATCH = Cuts((-8, 8), (-8, 8), (0.4, 1.1))


def desi_coverage(ra, dec):
    """A disc with a hole. In its west, where there is one tile, the completeness is 0.7."""
    vectors = directions(ra, dec)
    inside = directions(0, 0) @ vectors > np.cos(np.radians(7))
    inside &= directions(2, 1) @ vectors < np.cos(np.radians(1))
    return inside * np.where(ra > 180, 0.7, 1.0)


def write_desi(folder, targets=150_000, files=4, cap="SGC", sky=None):
    """LRG files with the names and columns of DESI's DR1 (desidatamodel), on 150 square degrees.

    `sky` is a catalog that fills DESI_PATCH; by default it is unclustered, with a falling n(z).
    Of the pairs within 100 arcseconds, 30% lose a member, whose weight goes to its neighbour. The
    randoms are even on the sky, carry the completeness in WEIGHT, and copy the galaxies' redshifts.
    """
    rng = np.random.default_rng(0)
    folder.mkdir(parents=True, exist_ok=True)
    if sky is None:
        sky = scattered_catalog(DESI_PATCH, targets, rng)
    sky = sky.select(rng.random(len(sky)) < desi_coverage(sky.ra, sky.dec))
    lost = collided(sky.ra, sky.dec, 100, 0.3, rng)
    galaxies, inherited = sky.select(~lost), inherited_weights(sky.ra, sky.dec, lost)
    edges = np.linspace(*DESI_PATCH.z, 71)
    volumes = (
        np.diff(distance(0.315, edges) ** 3) / 3 * np.pi * np.radians(1) ** 2 * (49 * 0.85 - 1)
    )
    density = np.histogram(galaxies.z, edges)[0] / volumes

    def write(name, ra, dec, rows, factor):
        completeness, z = desi_coverage(ra, dec), galaxies.z[rows].astype(float)
        nx = density[DESI_PATCH.shell(z, 70)] * completeness
        columns = {
            "TARGETID": np.arange(len(z)), "RA": ra.astype(float), "DEC": dec.astype(float),
            "NTILE": np.where(completeness < 1, 1, 3), "PHOTSYS": np.full(len(z), "S"),
            "FRAC_TLOBS_TILES": np.ones(len(z)), "Z": z,
            "WEIGHT": factor * inherited[rows].astype(float) / inherited.mean(),
            "WEIGHT_COMP": inherited[rows].astype(float), "WEIGHT_SYS": np.ones(len(z)),
            "WEIGHT_ZFAIL": np.ones(len(z)), "NX": nx, "WEIGHT_FKP": 1 / (1 + 1e4 * nx),
        }  # fmt: skip
        table = Table(columns, units={"RA": "deg", "DEC": "deg"}, meta={"EXTNAME": "LSS"})
        table.write(folder / f"LRG_{cap}_{name}.fits")

    write("clustering.dat", galaxies.ra, galaxies.dec, np.arange(len(galaxies)), 1)
    for number in range(files):
        ra, dec = DESI_PATCH.scatter(10 * len(galaxies), rng)
        seen = desi_coverage(ra, dec)
        rows = rng.integers(len(galaxies), size=np.count_nonzero(seen))
        write(f"{number}_clustering.ran", ra[seen > 0], dec[seen > 0], rows, seen[seen > 0])
    return folder
