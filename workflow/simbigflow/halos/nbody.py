"""A particle-mesh N-body run, and the friends-of-friends halos of its particles.

Gravity is too weak within two mesh cells, so halos are puffier than in a tree code, and have no
concentrations or subhalos of their own. docs/nbody.md has the accuracy.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from tqdm.auto import tqdm

from simbigflow.cosmology import Cosmology
from simbigflow.errors import InputError
from simbigflow.halos.catalog import Halos
from simbigflow.halos.friends import find_groups
from simbigflow.halos.lattice import Lattice, builtin_size
from simbigflow.halos.linear import CONCENTRATION_SCATTER, LinearTheory
from simbigflow.halos.memory import usable_memory
from simbigflow.halos.particle_mesh import force, greens_function
from simbigflow.halos.resolution import LEAST_PARTICLES, Resolution

__all__ = ["Particles", "evolve", "find_halos", "paired_white_modes", "run_nbody"]

START = 0.1  # the scale factor up to which second-order perturbation theory moves the particles
SHARPENING = 0.25
# In mean spacings. The usual 0.2 would join neighbours, since the mesh makes halos puffy.
LINKING_LENGTH = 0.178


class Particles(NamedTuple):
    """Positions (3 x N, comoving Mpc/h) and peculiar velocities (km/s) at redshift `z`."""

    z: float
    position: np.ndarray
    velocity: np.ndarray


def run_nbody(
    cosmology: Cosmology,
    rng: np.random.Generator,
    box_size: float,
    z: float,
    resolution: Resolution,
) -> Halos:
    """The halos of a periodic box. It has the phases that `simulate` draws from the same `rng`."""
    if (needed := resolution.bytes) > (limit := usable_memory())[0]:
        raise InputError(
            f"this N-body box needs {needed / 1e9:.1f} GB, and {limit[1]} has "
            f"{limit[0] / 1e9:.1f}: lower nbody.particles and nbody.mesh"
        )
    white = paired_white_modes(rng, box_size, resolution.particles)
    (particles,) = evolve(cosmology, white, box_size, [z], resolution)
    return find_halos(particles, cosmology, box_size, resolution, rng)


def paired_white_modes(rng: np.random.Generator, box_size: float, size: int) -> np.ndarray:
    """White noise on `size`^3 cells, whose long waves are the built-in simulation's."""
    coarse = Lattice(builtin_size(box_size), box_size).white_modes(rng)
    fine = Lattice(size, box_size).white_modes(rng)
    half = min(size, len(coarse)) // 2
    shared = np.ix_(range(1 - half, half), range(1 - half, half), range(half))
    fine[shared] = coarse[shared]
    return fine


def evolve(
    cosmology: Cosmology,
    white: np.ndarray,
    box_size: float,
    redshifts: Sequence[float],
    resolution: Resolution,
) -> Iterator[Particles]:
    """The particles at each of `redshifts`, earliest first. `white` is used up.

    Time is the linear growth factor D. Each step drifts, kicks and drifts, with the factors of
    FastPM (Feng et al. 2016), which keep linear growth exact however long the step.
    """
    if cosmology.m_nu:
        raise InputError("the N-body run has no neutrinos: m_nu must be 0")
    stops = np.sort(1 / (1 + np.array(redshifts, dtype=float)))
    times = _scale_factors(stops, resolution.steps)
    growth, rate = cosmology.growth_and_rate(1 / times - 1)
    per_growth = 100 * times * cosmology.expansion_rate(1 / times - 1) * rate * growth  # a dD/dt
    cell = box_size / resolution.mesh
    place, speed = _initial_conditions(cosmology, white, box_size, growth[0], resolution.mesh)
    pull_at, place, speed = _gravity(box_size, resolution, place, speed)

    for step in tqdm(range(1, len(times)), "N-body", unit="step", leave=False):
        half = float(growth[step] - growth[step - 1]) / 2
        # Without gravity, a^2 dx/dt would stay as it is.
        kept = float(times[step - 1] * per_growth[step - 1] / (times[step] * per_growth[step]))
        _add(place, half, speed)
        speed *= kept
        _add(speed, (1 - kept) / float(growth[step] - half), pull_at(place))
        _add(place, half, speed)
        if times[step] in stops:
            if step == len(times) - 1:
                del pull_at  # and its mesh
            position, velocity = (
                np.asarray(values if resolution.device == "cpu" else values.cpu())
                for values in (place % resolution.mesh, speed * float(cell * per_growth[step]))
            )
            position *= cell
            yield Particles(round(1 / times[step] - 1, 9), position, velocity)


def find_halos(
    particles: Particles,
    cosmology: Cosmology,
    box_size: float,
    resolution: Resolution,
    rng: np.random.Generator,
) -> Halos:
    """A halo's mass is `Resolution.halo_mass`, and its radius is the virial radius of that mass.

    Concentrations are drawn at random round the median, so assembly bias has no effect.
    """
    z, link = particles.z, LINKING_LENGTH * box_size / resolution.particles
    groups = find_groups(particles.position, particles.velocity, box_size, link, LEAST_PARTICLES)
    mass = resolution.halo_mass(groups.particles, cosmology.omega_m, box_size)
    scatter = np.exp(CONCENTRATION_SCATTER * rng.standard_normal(len(mass)))
    return Halos(
        mass=mass.astype(np.float32),
        position=groups.position,
        velocity=groups.velocity,
        radius=cosmology.virial_radius(mass, z).astype(np.float32),
        concentration=(LinearTheory(cosmology, z).concentration(mass) * scatter).astype(np.float32),
        box_size=box_size,
        redshift=z,
        cosmology=cosmology,
    )


def _scale_factors(stops: np.ndarray, steps: int) -> np.ndarray:
    """Nearly even steps from START, which land on each of `stops`."""
    times = [START]
    for begin, end in pairwise([START, *stops]):
        count = max(1, round(steps * (end - begin) / (stops[-1] - START)))
        times += np.linspace(begin, end, count + 1)[1:].tolist()
    return np.array(times)


def _initial_conditions(
    cosmology: Cosmology, modes: np.ndarray, box_size: float, growth: float, mesh: int
) -> tuple[np.ndarray, np.ndarray]:
    """x and dx/dD in mesh cells, by second-order Lagrangian theory (Scoccimarro 1998)."""
    size = len(modes)
    lattice = Lattice(size, box_size)
    lattice.filter(modes, np.sqrt(LinearTheory(cosmology, 0).power(lattice.k)))
    # On a mesh node a particle's force has a kink, so all start half a cell on. The field, shifted
    # by as much, stays where the built-in simulation has it.
    lattice.shift(modes, box_size / mesh / 2)
    source = lattice.second_order_source(modes)
    place, speed = np.empty((2, 3, size, size, size), np.float32)
    start = (np.arange(size) * mesh / size + 0.5).astype(np.float32)
    for axis, home in enumerate(np.ix_(start, start, start)):
        first = lattice.potential_derivative(modes, axis) * (-mesh / box_size)
        second = lattice.potential_derivative(source, axis)
        second *= -3 / 7 * float(growth) * mesh / box_size
        speed[axis] = first + 2 * second
        place[axis] = home + float(growth) * (first + second)
    return place.reshape(3, -1), speed.reshape(3, -1)


def _gravity(
    box_size: float, resolution: Resolution, place: np.ndarray, speed: np.ndarray
) -> tuple[Callable[[Any], Any], Any, Any]:
    """The force as a function of the places, and both arrays on the device where it works."""
    lattice = Lattice(resolution.mesh, box_size)
    green = greens_function(lattice, SHARPENING)
    if resolution.device == "cpu":
        mass = np.broadcast_to(np.float32(lattice.size**3 / place.shape[1]), place.shape[1])
        return lambda place: force(lattice, place, mass, green), place, speed
    from simbigflow.halos.particle_mesh_gpu import DeviceForce

    on_device = DeviceForce(lattice.size, green, resolution.device)
    return on_device, on_device.upload(place), on_device.upload(speed)


def _add(values: Any, factor: float, change: Any) -> None:
    for row, along in zip(values, change, strict=True):  # a row at a time, to spare memory
        row += factor * along
