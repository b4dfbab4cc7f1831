import os
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import ROOT
from simbigflow.cli import main


def test_init_never_replaces_anything(tmp_path):
    main(["init", str(tmp_path)])
    assert (tmp_path / "slurm/config.yaml").exists()
    (tmp_path / "config/config.yaml").write_text("seed: 5")
    with pytest.raises(SystemExit, match="already has Snakefile, config"):
        main(["init", str(tmp_path)])
    assert (tmp_path / "config/config.yaml").read_text() == "seed: 5"


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_fresh_installation_runs_the_tiny_config(source, tmp_path):
    """The git URL gives what is committed."""
    environment = os.environ | {"PATH": f"{tmp_path}/venv/bin:{os.defpath}"}

    def run(*command, cwd=tmp_path):
        subprocess.run(command, cwd=cwd, env=environment, check=True)

    run(sys.executable, "-m", "venv", "venv")
    # `make install` left halotools in uv's cache. Without it, pip compiles it again.
    uv, pins = Path(sys.executable).with_name("uv"), ("--constraint", ROOT / "constraints.txt")
    cached = "--offline", "--no-deps", "--python", tmp_path / "venv", *pins, "halotools"
    subprocess.run([uv, "pip", "install", *cached], cwd=ROOT, check=False)
    requirement = f"git+{ROOT.resolve().as_uri()}"
    if source == "wheel":
        run("pip", "wheel", "--quiet", "--no-deps", ROOT)
        (requirement,) = tmp_path.glob("*.whl")
    run("pip", "install", "--quiet", "--no-compile", *pins, requirement)
    run("simbigflow", "init", "my analysis")
    run(
        "snakemake",
        "--cores",
        "2",
        "--configfile",
        "config/tiny.yaml",
        cwd=tmp_path / "my analysis",
    )
    assert (tmp_path / "my analysis/results/tiny/report/index.html").exists()
