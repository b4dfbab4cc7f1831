"""The error and coverage of a recipe on held-out simulations of a training table."""

import argparse
import time

from simbigflow.inference import train
from simbigflow.inference.challenge import challenge
from simbigflow.validation.coverage import coverage_table

COLUMNS = ["parameter", "rms_error", "sigma", "coverage_68", "error_68", "coverage_95", "error_95"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table")
    parser.add_argument("--test", help="another table to test on, instead of held-out simulations")
    parser.add_argument("--k-max", type=float)
    parser.add_argument("--recipe", default="default")
    options = parser.parse_args()

    began = time.process_time()
    model = train(
        options.table, options.k_max, recipe=options.recipe, held_out=0 if options.test else 0.125
    )
    print(f"{time.process_time() - began:.0f} s of CPU on {model.provenance['rows']} rows")
    sources = (None, {"test": options.test}) if options.test else (options.table, {})
    mocks = challenge(model, *sources, samples=300).to_pandas()
    for label, rows in (
        ("all", mocks),
        ("CMASS density", mocks[mocks.nbar.between(2.5e-4, 4.5e-4)]),
    ):
        print(f"{label}: {len(rows)} mocks, {rows.flagged.mean():.1%} flagged as unlike the rest")
        print(coverage_table(rows)[COLUMNS].head(5).round(4).to_string(index=False))


if __name__ == "__main__":
    main()
