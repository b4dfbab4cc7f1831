"""Judge the built-in simulation by the Quijote boxes that are not in its fit.

--ours: the residuals of `simbigflow box-power QUIJOTE.parquet`.
--same-phases: those of boxes that start from Quijote's own random numbers.
--boxes: train a flow on so many built-in boxes that end at Quijote's floor,
    and give it Quijote's spectra and ours.
"""

import argparse
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
from quijote_spectra import BANDS, FITTED, K_MAX, built_in, by_simulation, residuals, trends
from tqdm.contrib.concurrent import process_map

from simbigflow.cosmology import Cosmology
from simbigflow.forward.box_power import spectrum_of
from simbigflow.galaxies.populate import Hosts
from simbigflow.halos.calibration import Calibration
from simbigflow.halos.simulation import simulate
from simbigflow.halos.sources import BuiltinSource
from simbigflow.seeds import Seeds
from simbigflow.standard import HOD, PAPER_PRIORS
from simbigflow.table import Selection, Table
from simbigflow.validation.coverage import CENTRAL_68

DRAWS = 10


def print_residuals(title, ours, quijote):
    print(f"\n{title}\n\n| k | P0, median size | P0, median | P2, median size | P2, median |")
    print("|---|---|---|---|---|")
    for band in [*pairwise(BANDS), (0.03, 0.08)]:
        misfit = residuals(ours, quijote, band)[:, :, 0].T
        cells = [f"{np.median(np.abs(x)):.1%} | {np.median(x):+.1%}" for x in misfit]
        print(f"| {band[0]:.2f}-{band[1]:.2f} | {' | '.join(cells)} |")

    print("\nChange across the prior, by the Theil-Sen slope, with its 68% interval:")
    for label, change in trends(residuals(ours, quijote), quijote).items():
        print(f"{label}:", "{:+.1%} ({:+.1%} to {:+.1%})".format(*change))


def training_rows(k, sim):
    cosmology = Cosmology.of(BuiltinSource().values(sim))
    halos = simulate(cosmology, Seeds(1, "training", sim).stream("halos"))
    hosts, rng, rows = Hosts(halos), np.random.default_rng(sim), []
    for _ in range(DRAWS):
        hod = {name: PAPER_PRIORS[name].quantile(rng.random()) for name in HOD}
        if len((galaxies := hosts.populate(hod, rng)).host) >= 1000:
            spectrum = spectrum_of(galaxies, halos.cosmology, k)
            rows.append({"sim": sim, **halos.cosmology.values(), **hod, **spectrum})
    return pd.DataFrame(rows)


def like_quijote(table, k):
    """Quijote's table has neither nbar nor P4, so the flow is shown neither."""
    shot = np.random.default_rng(0).uniform(-1e4, 1e4, len(table))
    rows = table.assign(
        nbar=3e-4, A_shot=shot, k=[k] * len(table), p4=[0 * k] * len(table),
        p0=[p0[: len(k)] + a for p0, a in zip(table.p0, shot, strict=True)],
        p2=[p2[: len(k)] for p2 in table.p2],
    )  # fmt: skip
    return Table(pa.Table.from_pandas(rows))


def print_posteriors(tests, training, k_max):
    from simbigflow.inference import train
    from simbigflow.inference.sampling import draw_rows

    k = next(k[k < k_max] for k in tests["Quijote"].k)
    print(f"\nA flow trained on {training.sim.nunique()} boxes, k < {k_max}\n")
    print("| spectra | parameter | mean pull | 68% coverage | rms error |\n|---|---|---|---|---|")
    model = train(like_quijote(training, k), selection=Selection(drop=("nbar", "p4")))
    for title, table in tests.items():
        draws = np.hstack([x for _, x in draw_rows(model, like_quijote(table, k), 1000, 0)])
        for name in ("omega_m", "sigma_8"):
            own = draws[list(model.priors).index(name)] - table[name].to_numpy()[:, None]
            low, median, high = np.quantile(own, CENTRAL_68, axis=1)
            rows = table[["sim", "hod_prior"]].assign(
                pull=2 * median / (high - low), covered=(low < 0) & (high > 0), square=median**2
            )
            for kind, some in (("all", rows), *rows.groupby("hod_prior")):
                error = some.groupby("sim").pull.mean().sem()
                print(
                    f"| {title}, {kind} | {name} | {some.pull.mean():+.2f} +- {error:.2f} |",
                    f"{some.covered.mean():.0%} | {some.square.mean() ** 0.5:.3f} |",
                )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("quijote")
    parser.add_argument("--ours")
    parser.add_argument("--same-phases", action="store_true")
    parser.add_argument("--boxes", type=int)
    parser.add_argument("--cores", type=int, default=2)
    options = parser.parse_args()

    def unseen(path):
        table = pd.read_parquet(path)
        return table[~table.sim.isin(FITTED)].sort_values("sim", kind="stable")

    tests = {"Quijote": (quijote := unseen(options.quijote))}
    if options.ours:
        tests["ours"] = unseen(options.ours)
        if not np.array_equal(tests["ours"][list(HOD)], quijote[list(HOD)]):
            parser.error("--ours must have the rows of Quijote's table, in the same order")
        tests["ours"]["hod_prior"] = quijote.hod_prior.to_numpy()
        print_residuals("With phases of our own", tests["ours"], quijote)
    if options.same_phases:
        boxes = by_simulation(partial(built_in, calibration=Calibration()), quijote, options.cores)
        print_residuals("With Quijote's phases", pd.concat(boxes), quijote)
    if options.boxes:
        work = partial(training_rows, quijote.k.iloc[0])
        training = pd.concat(process_map(work, range(options.boxes), max_workers=options.cores))
        for k_max in (K_MAX, 0.5):
            print_posteriors(tests, training, k_max)


if __name__ == "__main__":
    main()
