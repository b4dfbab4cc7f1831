"""A working directory for an installed simbigflow, and where that installation came from."""

import json
import os
import platform
import shutil
from importlib.metadata import distribution
from pathlib import Path

from simbigflow.errors import InputError
from simbigflow.store import PathLike

__all__ = ["WORKFLOW", "init", "prepare_environment"]

_PACKAGE = Path(__file__).parent
# The folder of the Snakefile: inside a wheel, or else the checkout.
WORKFLOW = _PACKAGE / "workflow" if (_PACKAGE / "workflow").is_dir() else _PACKAGE.parent.parent
_SNAKEFILE = """\
# The rules are those of the installed simbigflow, so an upgrade brings new ones.
from simbigflow.workdir import WORKFLOW


include: WORKFLOW / "Snakefile"


rule default:
    default_target: True
    input:
        rules.all.input,
"""


def init(folder: PathLike) -> None:
    """Add a Snakefile, configs, profiles and docs to `folder`. Nothing there is replaced."""
    folder = Path(folder)
    names = ("Snakefile", "config", "profiles", "slurm", "docs")
    if taken := [name for name in names if (folder / name).exists()]:
        raise InputError(f"{folder}: already has {', '.join(taken)}: choose another folder")
    for source in (*WORKFLOW.glob("config/*.yaml"), *WORKFLOW.glob("profiles/*/*.yaml")):
        if source.name != "schema.yaml":
            target = folder / source.relative_to(WORKFLOW)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
    shutil.copytree(WORKFLOW / "docs", folder / "docs", copy_function=shutil.copyfile)
    (folder / "slurm").symlink_to("profiles/slurm")
    (folder / "Snakefile").write_text(_SNAKEFILE)


def prepare_environment(versions: str, prefix: str = "") -> None:
    """Set the variables that envs/main.post-deploy.sh and the jobs inherit."""
    # A node keeps the versions of the run's start. Each sample has its own, by its rules' prefix.
    os.environ.setdefault(f"{prefix}SIMBIGFLOW_VERSIONS", versions)
    os.environ["SIMBIGFLOW_SOURCE"] = _pip_source()
    os.environ["SIMBIGFLOW_CONSTRAINTS"] = str(WORKFLOW / "constraints.txt")
    if "SLURM_JOB_ID" in os.environ:
        # Each node has a cache of compiled code to itself, outside the installation.
        os.environ["NUMBA_CACHE_DIR"] = str(Path(".snakemake/numba", platform.node()).resolve())


def _pip_source() -> str:
    """What to give pip to install this same simbigflow again."""
    origin = json.loads(distribution("simbigflow").read_text("direct_url.json") or "{}")
    if vcs := origin.get("vcs_info"):
        return f"{vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
    if origin.get("dir_info", {}).get("editable"):
        return f"--editable={WORKFLOW}"
    return origin.get("url", "")
