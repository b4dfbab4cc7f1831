"""A table of mocks for benchmarks/accuracy.py, made in one process, and what it cost."""

import argparse
import time

from simbigflow import ForwardModel


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("out")
    add("--configfile", nargs="+", default=[], help="as given to snakemake")
    add("--boss-dir")
    add("--statistics", default="power+bispectrum")
    add("--k-max", type=float, default=0.25)
    add("--boxes", type=int, default=256)
    add("--draws", type=int, default=10)
    add("--nbar", type=float, nargs=2, help="keep only the draws of this density")
    options = parser.parse_args()
    settings = {
        "boss_dir": options.boss_dir,
        "analyses": [options.statistics],
        "measurement": {"stored_k_max": options.k_max},
    }
    model = ForwardModel.from_config(*options.configfile, settings)
    table = model.table(options.boxes, options.draws, options.nbar)
    table.save(options.out)
    print(f"{len(table)} mocks in {time.process_time() / 3600:.2f} core-hours")


if __name__ == "__main__":
    main()
