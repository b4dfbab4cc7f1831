"""From a periodic box to RA, Dec and observed redshift."""

import numpy as np

from simbigflow.compiled import kernel
from simbigflow.cosmology import SPEED_OF_LIGHT, Cosmology
from simbigflow.galaxies.catalog import Galaxies
from simbigflow.survey.placement import Placement
from simbigflow.survey.sky import Cuts, angles

__all__ = ["images", "project"]

_BLOCK = 70.0  # Mpc/h; the images that can matter are listed once for each block of the box


def project(
    galaxies: Galaxies, cosmology: Cosmology, placement: Placement, cuts: Cuts
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """RA, Dec, z and the galaxy's index, for every image of a galaxy inside the cuts.

    Distance gives the redshift in the simulation's `cosmology`, and the radial velocity adds
    (1 + z) v / c. All galaxies are at the box's one epoch.
    """
    vectors, z, source = images(galaxies, cosmology, placement, cuts)
    ra, dec = angles(vectors)
    inside = np.flatnonzero(cuts.holds(ra, dec, z))
    return ra[inside], dec[inside], z[inside], source[inside]


def images(
    galaxies: Galaxies,
    cosmology: Cosmology,
    placement: Placement,
    cuts: Cuts,
    shell: tuple[float, float] = (0, np.inf),
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """True position (3 x N, Mpc/h), observed z and index of the images in the cuts, and some more.

    Those whose distance is outside `shell` may be left out.
    """
    speed = np.sqrt(np.einsum("ij,ij->i", galaxies.velocity, galaxies.velocity).max(initial=0))
    doppler = min(speed / SPEED_OF_LIGHT, 0.5)
    z_near = max((1 + cuts.z[0]) / (1 + doppler) - 1, 0)
    z_grid = np.linspace(0, (1 + cuts.z[1]) / (1 - doppler) - 1, 2048)
    distances = cosmology.distance(z_grid)
    near, far = float(cosmology.distance(z_near)), distances[-1]
    redshifts = np.interp(np.linspace(0, far, len(z_grid)), distances, z_grid)
    shell = max(shell[0], near), min(shell[1], far)

    box = galaxies.box_size
    blocks = int(np.ceil(box / _BLOCK))
    offsets = placement.image_offsets(box, far)
    middle = placement.rotation @ np.full(3, box / 2)
    offsets = offsets[_may_touch(offsets + middle, box, cuts, *shell)]
    centres = (np.indices((blocks,) * 3).reshape(3, -1).T + 0.5) * (box / blocks)
    seen = (centres @ placement.rotation.T)[:, None] + offsets
    touches = _may_touch(seen.reshape(-1, 3), box / blocks, cuts, *shell).reshape(seen.shape[:2])

    return _images(
        galaxies.position, galaxies.velocity, box, blocks, placement.rotation,
        np.append(0, np.cumsum(touches.sum(axis=1))), offsets[np.nonzero(touches)[1]],
        redshifts, far, cuts.z[0], cuts.z[1],
    )  # fmt: skip


def _may_touch(centres: np.ndarray, side: float, cuts: Cuts, near: float, far: float) -> np.ndarray:
    """Whether the sphere round each cube may reach into the cuts, between two distances."""
    radius = side * np.sqrt(3) / 2

    def margin(lever: np.ndarray) -> np.ndarray:
        angle = np.degrees(np.arcsin(radius / np.maximum(lever, radius)))
        return np.where(lever > radius, angle, 180)

    r, ring = np.linalg.norm(centres, axis=1), np.linalg.norm(centres[:, :2], axis=1)
    in_shell = (r > near - radius) & (r < far + radius)
    return in_shell & cuts.holds_sky(*angles(centres.T), margin(ring), margin(r))


@kernel(error_model="numpy")
def _images(
    position: np.ndarray,
    velocity: np.ndarray,
    box: float,
    blocks: int,
    rotation: np.ndarray,
    starts: np.ndarray,
    offsets: np.ndarray,
    redshifts: np.ndarray,
    far: float,
    z_low: float,
    z_high: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    def wrap(x: float) -> float:
        return x - box * np.floor(x * (1 / box))

    def turn(x: float, y: float, z: float, axis: int) -> float:
        return rotation[axis, 0] * x + rotation[axis, 1] * y + rotation[axis, 2] * z

    block = np.zeros(len(position), dtype=np.int64)
    most = 1
    for i in range(len(position)):
        for axis in range(3):
            along = min(max(int(wrap(position[i, axis]) * (blocks / box)), 0), blocks - 1)
            block[i] = block[i] * blocks + along
        most += starts[block[i] + 1] - starts[block[i]]

    vectors = np.empty((3, most), dtype=np.float32)
    observed, source = np.empty(most, dtype=np.float32), np.empty(most, dtype=np.int64)
    count = 0
    for i in range(len(position)):
        for image in range(starts[block[i]], starts[block[i] + 1]):
            a, b, c = wrap(position[i, 0]), wrap(position[i, 1]), wrap(position[i, 2])
            x = turn(a, b, c, 0) + offsets[image, 0]
            y = turn(a, b, c, 1) + offsets[image, 1]
            z = turn(a, b, c, 2) + offsets[image, 2]
            r = max(np.sqrt(x * x + y * y + z * z), 1e-9)
            u, v, w = velocity[i, 0], velocity[i, 1], velocity[i, 2]
            radial = (turn(u, v, w, 0) * x + turn(u, v, w, 1) * y + turn(u, v, w, 2) * z) / r
            place = r * ((len(redshifts) - 1) / far)
            step = min(int(place), len(redshifts) - 2)
            redshift = redshifts[step] + (place - step) * (redshifts[step + 1] - redshifts[step])
            redshift += (1 + redshift) * radial * (1 / SPEED_OF_LIGHT)
            vectors[0, count], vectors[1, count], vectors[2, count] = x, y, z
            observed[count], source[count] = redshift, i
            count += (redshift >= z_low) & (redshift <= z_high)
    return vectors[:, :count], observed[:count], source[:count]
