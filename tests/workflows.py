"""Run the real workflow in a scratch folder."""

import os
import re
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil
import yaml

from helpers import ROOT

TABLE = "tables/power/training.parquet"
ENVIRONMENT = os.environ | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
}


class Workflow:
    def __init__(self, folder, base="tiny", root=ROOT, **settings):
        self.folder, self.base, self.root = folder, base, root
        self.settings = {"results": "my results", **settings}
        self.results = folder / self.settings["results"]

    def command(self, *arguments, **changes):
        overlays = [self.root / f"config/{self.base}.yaml"]
        for name, content in (("settings", self.settings), ("changes", changes)):
            overlays.append(self.folder / f"{name}.yaml")
            overlays[-1].write_text(yaml.safe_dump(content))
        return [
            "snakemake", "--snakefile", self.root / "Snakefile", "--configfile", *overlays,
            "--cores", "2", *arguments,
        ]  # fmt: skip

    def attempt(self, *arguments, **changes):
        """The exit status and all that was printed."""
        done = subprocess.run(
            self.command(*arguments, **changes), cwd=self.folder, env=ENVIRONMENT, text=True,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=900,
        )  # fmt: skip
        return done.returncode, done.stdout

    def run(self, *arguments, **changes):
        status, output = self.attempt(*arguments, **changes)
        assert status == 0, output[-6000:]
        return output

    def planned(self, *arguments, **changes):
        """How many jobs of each rule a dry run lists, apart from bookkeeping."""
        jobs = Counter(
            re.findall(r"^ *(?:local)?rule (\w+):", self.run("-n", *arguments, **changes), re.M)
        )
        return {
            rule: count
            for rule, count in jobs.items()
            if rule not in ("all", "tables", "posteriors")
        }

    def target(self, path):
        return f"{self.settings['results']}/{path}"


def kill_with_its_jobs(process):
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(process.pid)
        parent.suspend()
        for each in (*parent.children(recursive=True), parent):
            with suppress(psutil.NoSuchProcess):
                each.kill()
    process.wait()
