# Where and how jobs run. Nothing here changes a result.

import math

import filelock
import yaml

from simbigflow.errors import InputError
from simbigflow.pipeline.jobs import is_unfinished
from simbigflow.workdir import prepare_environment

# The user's own file may be from a release with fewer entries.
NEEDS = {}
for folder in (ROOT, workflow.basedir):
    NEEDS |= yaml.safe_load(Path(folder, "profiles/slurm/resources.yaml").read_text())
ON_CLUSTER = "turn" in workflow.resource_settings.resources
prepare_environment()

# One Rockstar can take all of a machine's memory. `--resources rockstar=N` allows N at once.
if not ON_CLUSTER and "rockstar" not in workflow.resource_settings.resources:
    workflow.register_resource("rockstar", 1)


def needs(task, size=1, repeats=1, least=1):
    """Memory grows with `size`, and time with `repeats` too. Each may be a function of wildcards.

    Neither falls below `least` times the task's entry.
    """

    def amount(key, *factors):
        def for_job(wildcards, attempt):
            name, *scales = (f(wildcards) if callable(f) else f for f in (task, *factors))
            return math.ceil(NEEDS[name][key] * max(math.prod(scales), least) * 2 ** (attempt - 1))

        return for_job

    return {"mem_mb": amount("mem_mb", size), "runtime": amount("runtime", size, repeats)}


def snapshot_size(wildcards):
    """Relative to 1024^3 particles. A damaged snapshot is left for the job to report."""
    from simbigflow.halos.snapshot import stated_particles

    snapshot = SUITES[wildcards.suite].snapshot_for(wildcards.sim)
    try:
        return stated_particles(snapshot) / 1024**3 if snapshot else 1
    except InputError:
        return 0


def box_volume(suite):
    return (suite.box_size / 1000) ** 3


def measuring_needs(suite, statistics, mocks):
    """`statistics` gives their names from the wildcards."""
    size = max(box_volume(suite), (PLAN.stamps["window"].settings["k_max"] / 0.5) ** 3)
    return needs(
        lambda w: "bispectrum" if "bispectrum" in statistics(w) else "measure", size, mocks / 10
    )


def training_needs(runs=1):
    inference = PLAN.config["inference"]
    task = "paper_flow" if inference["recipe"] == "paper" else "flow"
    gpu = {"gpu": 1} if inference["device"] != "cpu" else {}
    return needs(task, table_size(), runs) | gpu


def search_needs():
    """A search resumes, so its time is capped, and a retry goes on where the last one ended."""
    whole = training_needs(runs=3 * PLAN.config["inference"]["search"]["trials"])

    def runtime(wildcards, attempt):
        return min(whole["runtime"](wildcards, attempt), NEEDS["search"]["runtime"])

    return whole | {"runtime": runtime}


def table_size():
    """Relative to the paper's."""
    return len(SUITES["training"].simulations) * SUITES["training"].draws / 20_000


def box_group(suite, sim):
    """A failure takes its whole submission with it, so a box that failed before goes alone."""
    if not ON_CLUSTER:
        return None
    logs = (
        f"{LOGS}/{stage}/{suite}/{sim}.log" for stage in ("halos", "catalogs", *PLAN.statistics)
    )
    alone = suite == "observation" or any(map(is_unfinished, logs))
    return f"{suite}_{sim}" if alone and workflow.is_main_process else "boxes"


def claim_results():
    """Keep a second run out of these results, for as long as this process lives."""
    Path(RESULTS).mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(f"{RESULTS}/.lock", timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        sys.exit(f"error: another run is at work in {RESULTS}")
    LOCKS.append(lock)


LOCKS = []
