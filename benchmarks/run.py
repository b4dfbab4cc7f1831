"""Time what users call, on one thread, and print Markdown tables. All takes about 25 minutes."""

import argparse
import os
import tempfile
from pathlib import Path

os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "TQDM_DISABLE"], "1")

from commands import commands, readers
from jobs import mocks, planning, rules
from peers import peers
from scene import Scene
from stages import scaling, stages, statistics
from timing import Report

ALL = stages, statistics, commands, rules, mocks, planning, readers, scaling, peers
SECTIONS = {section.__name__: section for section in ALL}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--boss", type=Path, help="the folder of the public CMASS sample")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scene, report = Scene(Path(folder), options.boss and options.boss.resolve()), Report()
        for name in options.only:
            report.section(SECTIONS[name].__doc__)
            SECTIONS[name](scene, report)


if __name__ == "__main__":
    main()
