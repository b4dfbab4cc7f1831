"""Equatorial coordinates in degrees, and a survey's cuts in them."""

from dataclasses import dataclass

import numpy as np

from simbigflow.cosmology import distance
from simbigflow.errors import InputError

__all__ = ["Cuts", "angles", "directions", "western_edge"]


def directions(ra: np.ndarray, dec: np.ndarray) -> np.ndarray:
    """Unit vectors, 3 x N."""
    ra, dec = np.radians(ra), np.radians(dec)
    ring = np.cos(dec)
    return np.array([ring * np.cos(ra), ring * np.sin(ra), np.sin(dec)])


def angles(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """RA, from 0 to 360, and Dec of 3 x N vectors."""
    x, y, z = vectors
    ra = np.degrees(np.arctan2(y, x))
    ra[ra < 0] += 360
    return ra, np.degrees(np.arctan2(z, np.sqrt(x * x + y * y)))


def western_edge(ra: np.ndarray) -> float:
    """An RA in the widest range without points, at which to cut the circle open."""
    filled = np.flatnonzero(np.bincount(ra.astype(np.intp) % 360))
    gaps = np.diff(filled, append=filled[0] + 360)
    return float(filled[gaps.argmax()] + (gaps.max() + 1) / 2) % 360


@dataclass(frozen=True)
class Cuts:
    """Ranges of RA, Dec and redshift. RA runs east from its first value, and may pass 0."""

    ra: tuple[float, float]
    dec: tuple[float, float]
    z: tuple[float, float]

    def __post_init__(self) -> None:
        for name, (low, high) in (("dec", self.dec), ("z", self.z)):
            if low >= high:
                raise InputError(f"survey.cuts.{name}: [{low}, {high}] must rise")
        if not 0 < abs(self.ra[1] - self.ra[0]) <= 360:
            raise InputError("survey.cuts.ra: must span 0 to 360 degrees; all of RA is [0, 360]")

    @property
    def ra_span(self) -> float:
        return (self.ra[1] - self.ra[0]) % 360 or 360

    @property
    def solid_angle(self) -> float:
        """In steradians."""
        return float(np.radians(self.ra_span) * np.diff(np.sin(np.radians(self.dec)))[0])

    def holds_sky(
        self,
        ra: np.ndarray,
        dec: np.ndarray,
        ra_margin: np.ndarray | float = 0,
        dec_margin: np.ndarray | float = 0,
    ) -> np.ndarray:
        east = np.asarray(ra, dtype=float) - (self.ra[0] - ra_margin)
        east -= 360 * np.floor(east / 360)
        in_dec = (dec >= self.dec[0] - dec_margin) & (dec <= self.dec[1] + dec_margin)
        return in_dec & (east <= self.ra_span + 2 * ra_margin)

    def holds(self, ra: np.ndarray, dec: np.ndarray, z: np.ndarray) -> np.ndarray:
        return self.holds_sky(ra, dec) & (z >= self.z[0]) & (z <= self.z[1])

    def around(self, ra: np.ndarray, dec: np.ndarray, margin: float) -> "Cuts | None":
        """The same, narrowed to `margin` degrees round these points; None if all are outside."""
        in_ra = margin / np.cos(np.radians(np.minimum(np.abs(dec) + margin, 90)))
        in_ra = np.minimum(in_ra, 180)
        if not (near := self.holds_sky(ra, dec, in_ra, margin)).any():
            return None
        ra, dec, in_ra = ra[near], dec[near], in_ra[near]
        south, north = max(dec.min() - margin, self.dec[0]), min(dec.max() + margin, self.dec[1])
        spare = 360 - self.ra_span
        origin = self.ra[0] if spare else western_edge(ra) - 360
        east = (ra - origin + spare / 2) % 360 - spare / 2
        low, high = (east - in_ra).min(), (east + in_ra).max()
        span = self.ra
        if low > -spare and high < 360:
            span = float(origin + max(low, 0)), float(origin + min(high, self.ra_span))
        return Cuts(span, (float(south), float(north)), self.z)

    def shell_edges(self, shells: int) -> np.ndarray:
        return np.linspace(*self.z, shells + 1)

    def shell(self, z: np.ndarray, shells: int) -> np.ndarray:
        """Which of `shells` equal steps in redshift each z is in."""
        place = (z.astype(float) - self.z[0]) * (shells / (self.z[1] - self.z[0]))
        return np.clip(place.astype(np.intp), 0, shells - 1)

    def shell_volumes(self, shells: int, omega_m: float) -> np.ndarray:
        """In (Mpc/h)^3 per steradian."""
        return np.diff(distance(omega_m, self.shell_edges(shells)) ** 3) / 3

    def scatter(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """RA and Dec of points spread evenly over the cuts' area."""
        ra = (self.ra[0] + self.ra_span * rng.random(count)) % 360
        low, high = np.sin(np.radians(self.dec))
        return ra, np.degrees(np.arcsin(rng.uniform(low, high, count)))
