"""The error and coverage of a recipe on held-out simulations of a training table."""

import argparse
import time

import pandas as pd

from simbigflow import Selection, Table
from simbigflow.inference import train
from simbigflow.inference.challenge import challenge
from simbigflow.validation.coverage import coverage_table

COLUMNS = ["rms_error", "sigma", "bias", "coverage_68", "error_68", "coverage_95", "error_95"]
CMASS_DENSITY = 2.5e-4, 4.5e-4


def arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("table", help="such as one from benchmarks/mock_table.py")
    add("--test", help="a table of other simulations to test on, instead of held-out ones")
    add("--better", help="a table of truer mocks, on which the flow is corrected")
    add("--k-max", type=float)
    add("--recipe", default="default")
    add("--drop", nargs="+", default=[], help="vectors or statistics")
    add("--held-out", type=float, default=0.125, help="the share that each flow is blind to")
    add("--folds", type=int, default=1, help="flows, each tested on another such share")
    add("--share", type=float, default=1, help="use only this first share of the simulations")
    return parser.parse_args()


def tested(options, fold):
    table, began = Table(options.table).split(1 - options.share)[0], time.process_time()
    model = train(
        table, options.k_max, recipe=options.recipe, selection=Selection(drop=tuple(options.drop)),
        held_out=0 if options.test else options.held_out, fold=fold, better=options.better,
    )  # fmt: skip
    print(f"{time.process_time() - began:.0f} s of CPU on {model.provenance['rows']} rows")
    sources = (None, {"test": options.test}) if options.test else (options.better or table, {})
    return challenge(model, *sources, samples=300).to_pandas()


def main():
    options = arguments()
    mocks = pd.concat(tested(options, fold) for fold in range(options.folds))
    near = mocks[mocks.nbar.between(*CMASS_DENSITY)]
    for label, rows in (("all", mocks), ("CMASS density", near)):
        print(f"{label}: {len(rows)} mocks, {rows.flagged.mean():.1%} flagged as unlike the rest")
        found = coverage_table(rows).set_index("parameter")
        print(found.filter(["omega_m", "sigma_8", "A_shot"], axis=0)[COLUMNS].round(4).to_string())


if __name__ == "__main__":
    main()
