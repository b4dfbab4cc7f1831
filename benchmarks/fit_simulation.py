"""Take one step in fitting the built-in simulation's constants, and print the new ones.

The data are P0 and P2 of Quijote's galaxies, and P0, P2 and B0 of galaxies in paired_boxes.py's
N-body boxes. Built-in boxes start from the same phases. The step is Gauss-Newton's, with a robust
loss. Its derivatives come from small boxes, take six core-minutes, and are kept in --derivatives.
"""

import argparse
from dataclasses import fields, replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import paired_boxes
import pandas as pd
from broad_bands import BANDS, TRIANGLE_BANDS, bispectra, hod_of, seen_along, spectra
from quijote_spectra import FITTED, built_in, by_simulation, in_bands, residuals, trends
from tqdm.contrib.concurrent import process_map

from simbigflow.cosmology import Cosmology
from simbigflow.galaxies.populate import Hosts
from simbigflow.halos.calibration import Calibration, Conditions, Trend
from simbigflow.halos.linear import LinearTheory
from simbigflow.halos.simulation import simulate

# The change that measures each derivative. It also sets how far a constant may easily move.
CHANGES = {
    "least_mass": 0.15, "assembly": 0.3,
    "log_scatter.usual": 0.3, "log_scatter.mass": 0.2, "log_radius.usual": 0.2,
    "log_radius.mass": 0.1, "tidal.usual": 0.3, "tidal.mass": 0.15, "quadratic.usual": 0.5,
    "quadratic.mass": 0.25, "log_reach.usual": 0.6, "log_reach.mass": 0.4, "sharpening.usual": 0.1,
    "infall.usual": 0.5, "log_motion.usual": 0.2, "log_motion.mass": 0.1, "crowding.usual": 0.25,
}  # fmt: skip
TRENDS = [name.removesuffix(".usual") for name in CHANGES if name.endswith(".usual")]
USUAL = [list(CHANGES).index(f"{name}.usual") for name in TRENDS]
CONDITION_SPAN = np.array(
    [0.4, 0.3, 0.8, 0.3, 0.4]
)  # over which a trend may easily make its usual change
UNITS = CHANGES | {
    f"{name}.{condition}": CHANGES[f"{name}.usual"] / span
    for name in TRENDS
    for condition, span in zip(Conditions._fields, CONDITION_SPAN, strict=True)
}
# Samples of the N-body boxes: the density at logMmin, whether it has satellites, and sigma_logM.
SAMPLES = [(2.8e-4, True, 0.3), (3e-4, False, 0.1), (1.2e-4, True, 0.3), (1e-4, False, 0.1)]
# Trends with cosmology bias a posterior, so each is fitted too, as if measured this well.
TREND_ERROR = 0.003
K = (BANDS[1:] + BANDS[:-1]) / 2
SPECTRA = 2 * len(K)  # a row has P0 and P2, and then B0 of squeezed and of other triangles
# Errors of the N-body P2 are raised, as it rests on paired_boxes.CORE_MOTION.
WEIGHTS = np.repeat([1, 2], len(K))


def shifted(calibration, shifts):
    """`shifts` are by name, in UNITS."""
    for name, shift in shifts.items():
        field, _, part = name.partition(".")
        old, step = getattr(calibration, field), float(shift * UNITS[name])
        new = old._replace(**{part: round(getattr(old, part) + step, 3)}) if part else old + step
        calibration = replace(calibration, **{field: new if part else round(new, 3)})
    return calibration


def measure(hosts, hod, axes=(2,), with_b0=True):
    """A row, the scale that each entry is held against, the error of its B0, and its density."""
    halos, rows = hosts.halos, []
    for axis in axes:
        catalog = seen_along(axis, hosts.populate(hod, np.random.default_rng(axis)), halos)
        b0 = bispectra(catalog, halos.box_size) if with_b0 else np.ones((2, 3, 4))
        rows.append(np.concatenate([*spectra(catalog, halos.box_size)[:2], *b0[0][:2], *b0[1][:2]]))
    row, error = np.split(np.mean(rows, axis=0), [SPECTRA + 8])
    nbar = len(catalog) / halos.box_size**3
    # Exclusion can bring a sparse sample's power to zero, so a part of the noise is added.
    power = np.hypot(row[: len(K)], 0.1 / nbar)
    scale = np.concatenate([power, power, np.hypot(row[SPECTRA:], 0.1 / nbar**2)])
    return row, scale, error, nbar


def traits(theory, hod, p0, p2, nbar):
    """What a row's derivatives are taken to depend on."""
    cells = hod["logMmin"] - np.log10(theory.cosmology.matter_density * (1000 / 256) ** 3)
    return [
        *theory.conditions, hod["A_bias"], np.log(max(nbar, 5e-5)), max(cells, 0), max(cells, 0.6),
        np.log(p0[1]), np.log(np.clip(p0[8] / p0[1], 0.01, 1)), *np.clip(p2 / p0, -2.5, 1)[[4, 8]],
    ]  # fmt: skip


def derivatives(calibration, table, number):
    """Of one small box: for each sample its traits, and its entries x CHANGES."""
    rows = table[table.sim // 2 == number]
    theory = LinearTheory(Cosmology.of(rows.iloc[0]), (0.5, 0.5, 0, 0.5, 0.5, 1)[number % 6])

    def hosts(calibration):
        rng = np.random.default_rng(number)
        halos = simulate(theory.cosmology, rng, 500.0, theory.z, calibration)
        return Hosts(halos.take(np.argsort(-halos.mass, kind="stable")))

    plain = hosts(calibration)
    hods = [(hod_of(plain.halos, *sample), True) for sample in SAMPLES[number % 2 :: 2]]
    hods += [(row, False) for _, row in rows.iterrows() if row.logMmin < 13.6]
    base = [measure(plain, hod, with_b0=with_b0) for hod, with_b0 in hods]
    slopes, signs = [], np.random.default_rng(number // 2).choice([-1, 1], len(CHANGES))
    # Boxes step up and down in turn, so that curvature cancels.
    for name, sign in zip(CHANGES, signs * (-1) ** number, strict=True):
        changed = hosts(shifted(calibration, {name: sign}))
        now = [hod_of(changed.halos, *sample) for sample in SAMPLES[number % 2 :: 2]]
        now += [hod for hod, _ in hods[len(now) :]]
        slopes.append(
            [
                sign * (measure(changed, hod, with_b0=with_b0)[0] - row) / scale
                for hod, (_, with_b0), (row, scale, *_) in zip(now, hods, base, strict=True)
            ]
        )
    own = [
        [with_b0, *traits(theory, hod, *np.split(row[:SPECTRA], 2), nbar)]
        for (hod, with_b0), (row, _, _, nbar) in zip(hods, base, strict=True)
    ]
    return np.array(own), np.moveaxis(slopes, 0, -1)


def robust_fit(design, values, damping, scale):
    """Damped least squares, in which misfits beyond `scale` count less and less."""
    weight = np.ones(len(values))
    for _ in range(20):
        weighted = design.T * weight
        curvature = weighted @ design + damping * np.eye(design.shape[1])
        best = np.linalg.solve(curvature, weighted @ values)
        weight = 1 / (1 + ((values - design @ best) / scale) ** 2)
    return best


def smooth_derivatives(known, slopes):
    """A function from rows' traits to rows x entries x UNITS. Noise would shrink the steps."""
    has_b0, known = known[:, 0] > 0, known[:, 1:]
    weight = K[:, None] ** 1.5
    cubic = np.vander(np.maximum(K, K[1]), 4) @ np.linalg.pinv(np.vander(K, 4) * weight) * weight.T
    slopes = np.hstack(
        [cubic @ part for part in np.split(slopes[:, :SPECTRA], 2, 1)] + [slopes[:, SPECTRA:]]
    )

    def design(rows):
        return np.column_stack([np.full(len(rows), 10), (rows - known.mean(0)) / known.std(0)])

    best = np.empty((*slopes.shape[1:], 1 + known.shape[1]))
    for entry, constant in np.ndindex(slopes.shape[1:]):
        used = has_b0 | (entry < SPECTRA)
        values = slopes[used, entry, constant]
        scale = 3 * np.median(np.abs(values - np.median(values))) + 1e-6
        best[entry, constant] = robust_fit(design(known)[used], values, 6, scale)

    def of(rows):
        plain = np.einsum("ect,rt->rec", best, design(rows))
        by_condition = (
            plain[:, :, USUAL, None]
            * (rows[:, : len(CONDITION_SPAN)] / CONDITION_SPAN)[:, None, None]
        )
        return np.concatenate([plain, by_condition.reshape(*plain.shape[:2], -1)], axis=-1)

    return of


def power_errors(p0, p2, nbar, volume, floor):
    """Shot noise, which shared phases do not cancel, and a floor for what no constant can mend."""
    modes, shot = volume * np.diff(BANDS**3) / (6 * np.pi**2), 1 / np.abs(nbar * p0)
    noise = 2 * np.sqrt(shot * (1 + shot) / modes)
    floor = floor * np.maximum(K / 0.2, 1) ** 1.3
    for_p2 = np.hypot(5**0.5 * noise, floor * np.hypot(1.2, p2 / p0))
    return np.concatenate([np.hypot(noise, floor), for_p2], axis=-1)


def against_nbody(calibration, box):
    """For each sample: its traits, its misfits and their errors."""
    number, truth = box
    twin, found = paired_boxes.built_in_twin(number, truth, calibration), []
    truth = paired_boxes.with_core_motion(paired_boxes.with_masses_of(truth, twin))
    both = Hosts(twin.take(np.arange(len(truth.mass)))), Hosts(truth)
    for sample in SAMPLES:
        if 1.4 * sample[0] * truth.box_size**3 > len(truth.mass):
            continue
        hod = hod_of(truth, *sample)
        (ours, *_), (row, scale, error, nbar) = (measure(each, hod, range(3)) for each in both)
        p0, p2 = scale[: len(K)], row[len(K) : SPECTRA]
        errors = [power_errors(p0, p2, nbar, truth.box_size**3, 0.03) * WEIGHTS]
        errors += [np.hypot(0.7 * error / scale[SPECTRA:], 0.015)]
        own = traits(LinearTheory(truth.cosmology, truth.redshift), hod, p0, p2, nbar)
        found.append((own, (ours - row) / scale, np.concatenate(errors)))
    return found


def against_quijote(calibration, table, cores):
    """The same for each row of the table."""
    ours = pd.concat(by_simulation(partial(built_in, calibration=calibration), table, cores))
    p0, p2, nbar = in_bands(table, "p0"), in_bands(table, "p2"), ours.nbar.to_numpy()
    own = [
        traits(LinearTheory(Cosmology.of(row), 0.5), row, *each)
        for (_, row), *each in zip(table.iterrows(), p0, p2, nbar, strict=True)
    ]
    misfit = residuals(ours, table).reshape(len(table), -1)
    return np.array(own), misfit, power_errors(p0, p2, nbar[:, None], 1e9, 0.01)


def reduced(misfit):
    """With that of B0 / P0^2 in place of B0's, so that a miss in P0 does not count thrice."""
    p0 = [
        misfit[:, : len(K)][:, (low < K) & (high > K)].mean(axis=1)
        for low, high in pairwise(TRIANGLE_BANDS)
    ]
    p0 = np.transpose(p0)
    # A squeezed triangle has one long wave.
    return misfit - np.hstack([0 * misfit[:, :SPECTRA], p0 + p0[:, :1], 2 * p0])


def step(slopes_of, nbody, quijote, table, damping=10):
    """The shift of each constant, in UNITS."""

    def scaled(of_nbody, of_quijote):
        of_nbody = reduced(of_nbody)
        changes = [
            each[0] for each in trends(of_quijote.reshape(len(table), 2, -1), table).values()
        ]
        parts = of_nbody / nbody[2], of_quijote / quijote[2], np.divide(changes, TREND_ERROR)
        return np.concatenate([part.ravel() for part in parts])

    slopes = (
        slopes_of(nbody[0]).T.swapaxes(1, 2),
        slopes_of(quijote[0]).T[:, :SPECTRA].swapaxes(1, 2),
    )
    values, columns = scaled(nbody[1], quijote[1]), [*map(scaled, *slopes)]
    scale = np.where(np.arange(len(values)) < nbody[1].size + quijote[1].size, 2, np.inf)
    return robust_fit(np.transpose(columns), -values, damping, scale)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", help="Quijote's box spectra, as Parquet")
    parser.add_argument("boxes", help="the folder of paired_boxes.py")
    parser.add_argument("--derivatives", type=Path, default=Path("derivatives.npz"))
    parser.add_argument("--cores", type=int, default=2)
    options = parser.parse_args()
    table = pd.read_parquet(options.table)
    table = table[table.sim.isin(FITTED)].sort_values("sim", kind="stable")
    calibration, spread = Calibration(), partial(process_map, max_workers=options.cores)

    if not options.derivatives.exists():
        found = spread(partial(derivatives, calibration, table), range(14))
        np.savez(options.derivatives, *map(np.concatenate, zip(*found, strict=True)))
    slopes_of = smooth_derivatives(*np.load(options.derivatives).values())
    boxes = [box for box in paired_boxes.load(options.boxes) if box[0] in paired_boxes.FITTED]
    found = [row for rows in spread(partial(against_nbody, calibration), boxes) for row in rows]
    nbody = [*map(np.array, zip(*found, strict=True))]
    shifts = step(slopes_of, nbody, against_quijote(calibration, table, options.cores), table)
    calibration = shifted(calibration, dict(zip(UNITS, shifts, strict=True)))
    for field in fields(calibration):
        value = getattr(calibration, field.name)
        print(field.name, "=", f"Trend{tuple(value)}" if isinstance(value, Trend) else value)


if __name__ == "__main__":
    main()
