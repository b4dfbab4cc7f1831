"""Several epochs of one box, joined by distance into a lightcone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from simbigflow.cosmology import SPEED_OF_LIGHT, Cosmology
from simbigflow.galaxies.catalog import Galaxies
from simbigflow.halos.catalog import Halos
from simbigflow.survey.lightcone import images
from simbigflow.survey.placement import Placement
from simbigflow.survey.sky import Cuts, angles

__all__ = ["Epoch", "project_epochs", "seams"]

_MARGIN = 20.0  # Mpc/h; no galaxy is this far from where its halo crosses a seam


@dataclass(frozen=True)
class Epoch:
    """A box's `halos` at one redshift, and the `galaxies` that were drawn in them."""

    halos: Halos
    galaxies: Galaxies


def seams(redshifts: Sequence[float]) -> np.ndarray:
    """The redshifts at which each of these rising epochs gives way to the next."""
    return (np.array(redshifts[1:]) + np.array(redshifts[:-1])) / 2


def project_epochs(
    epochs: Sequence[Epoch], cosmology: Cosmology, placement: Placement, cuts: Cuts
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """As `project`, with each epoch between its seams. The index runs on through the epochs.

    A galaxy is on the side of a seam on which its halo is when the seam's light leaves. Both
    epochs move the halo to that time by its velocity, so they agree on the side, unless its
    acceleration changes. Only the side is decided so: galaxies stay where their epoch has them.
    """
    between = cosmology.distance(seams([epoch.halos.redshift for epoch in epochs]))
    parts, first = [], 0
    for epoch, near, far in zip(epochs, [0, *between], [*between, np.inf], strict=True):
        shell = near - _MARGIN, far + _MARGIN
        vectors, z, source = images(epoch.galaxies, cosmology, placement, cuts, shell)
        host, turn = epoch.galaxies.host[source], placement.rotation.T
        centre = vectors.T + (epoch.halos.position[host] - epoch.galaxies.position[source]) @ turn
        # Comoving motion for each Mpc/h that light travels.
        motion = epoch.halos.velocity[host] @ turn / SPEED_OF_LIGHT
        own = cosmology.distance(epoch.halos.redshift)
        keep = np.linalg.norm(centre + motion * (own - near), axis=1) >= near
        if np.isfinite(far):
            keep &= np.linalg.norm(centre + motion * (own - far), axis=1) < far
        ra, dec = angles(vectors)
        keep &= cuts.holds(ra, dec, z)
        parts.append((ra[keep], dec[keep], z[keep], first + source[keep]))
        first += len(epoch.galaxies.host)
    ra, dec, z, source = map(np.concatenate, zip(*parts, strict=True))
    return ra, dec, z, source
