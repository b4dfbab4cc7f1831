# Where and how jobs run. Nothing here changes a result.

import math

import filelock
import yaml

from simbigflow.halos.resolution import Resolution
from simbigflow.pipeline.logs import trouble_in
from simbigflow.workdir import prepare_environment

# The user's own file need not have every entry.
NEEDS = {}
for folder in (ROOT, workflow.basedir):
    NEEDS |= yaml.safe_load(Path(folder, "profiles/slurm/resources.yaml").read_text())
LOCK = filelock.FileLock(f"{PATHS.root}/.lock", timeout=0)
prepare_environment(PLAN.made_with.versions, CONFIG.rule_prefix)

# Unlike --resources, these reach the nodes. One Rockstar or N-body run can fill the memory.
for name in {"one_at_a_time", "rockstar", "nbody"} - set(workflow.resource_settings.resources):
    workflow.register_resource(name, 1)


resource_scopes:
    one_at_a_time="local",
    rockstar="local",
    nbody="local",


def on_cluster(wildcards=None):
    """1 on a node, or if the profile sizes the groups. Snakemake knows that only after parsing."""
    return int(workflow.remote_exec or "boxes" in workflow.group_settings.group_components)


def box_group(suite, sim):
    """Each suite has groups of its own, so that each asks only for its own memory.

    A box goes alone if it failed before, waits for Rockstar or is an N-body run.
    """
    if not on_cluster():
        return None
    suite = PLAN.epochs[suite].owner if suite in PLAN.epochs else suite
    sizes = workflow.group_settings.group_components
    sizes.setdefault(f"boxes_{suite}", sizes.get("boxes", 10**6))  # a node keeps its boxes together
    logs = (PATHS.log(f"{stage}/{suite}/{sim}") for stage in ("halos", "catalogs", "measure"))
    alone = workflow.is_main_process and ((suite, sim) in WAITING or any(map(trouble_in, logs)))
    is_nbody = suite in PLAN.suites and PLAN.suites[suite].settings.halos == ("nbody",)
    return f"box_{suite}_{sim}" if alone or is_nbody else f"boxes_{suite}"


WAITING = set(PLAN.snapshots.values())


def needs(task, size=1, repeats=1, least=1):
    """Memory grows with `size`, and time with `repeats` too, from `least` times the task's entry.

    `size` may be a function of the wildcards.
    """

    def amount(key, factor):
        def for_job(wildcards, attempt):
            scale = max(factor * (size(wildcards) if callable(size) else size), least)
            return math.ceil(NEEDS[task][key] * scale * 2 ** (attempt - 1))

        return for_job

    return {"mem_mb": amount("mem_mb", 1), "runtime": amount("runtime", repeats)}


def snapshot_size(wildcards):
    """Relative to 1024^3 particles. A damaged snapshot is left for the job to report."""
    from simbigflow.halos.snapshot import stated_particles

    try:
        return stated_particles(waiting_box(wildcards).snapshot or "") / 1024**3
    except InputError:
        return 0


def waiting_box(wildcards):
    return PLAN.made_with.box_files(*PLAN.snapshots[wildcards.box])


def box_volume(suite):
    own = PLAN.made_with.suites.get(suite)
    return (own.source.box_size / 1000) ** 3 * (1 + len(own.epochs)) / 2 if own else 1


def halo_needs():
    """An N-body box asks by its own size; locally it runs alone, unless told otherwise."""
    usual = needs("halos", lambda wildcards: box_volume(wildcards.suite))
    dear = needs(
        "nbody", lambda wildcards: nbody_of(wildcards).bytes / Resolution().bytes, least=0.1
    )

    def amount(key):
        def for_job(wildcards, attempt):
            own = nbody_of(wildcards)
            longer = max(own.steps / Resolution.steps, 1) if own and key == "runtime" else 1
            return math.ceil((dear if own else usual)[key](wildcards, attempt) * longer)

        return for_job

    return {key: amount(key) for key in usual} | {
        "nbody": lambda wildcards: int(bool(nbody_of(wildcards))),
        "gpu": lambda wildcards: int(getattr(nbody_of(wildcards), "device", "cpu") != "cpu"),
    }


def nbody_of(wildcards):
    return getattr(PLAN.epochs[wildcards.suite].source, "resolution", None)


def measuring_needs(suite, mocks):
    size = max(box_volume(suite), (PLAN.instrument.stored_k_max / 0.5) ** 3)
    task = "bispectrum" if "bispectrum" in PLAN.statistics else "measure"
    return needs(task, size, mocks / 10 * len(PLAN.statistics))


TABLE_SIZE = len(PLAN.simulations("training")) * PLAN.draws("training") / 20_000  # the paper's


def training_needs(runs=1):
    task = "paper_flow" if PLAN.config.inference.recipe == "paper" else "flow"
    return needs(task, TABLE_SIZE, runs) | (
        {} if PLAN.config.inference.device == "cpu" else {"gpu": 1}
    )


def search_needs():
    """A search resumes, so its time is capped, and a retry goes on where the last one ended."""
    whole = training_needs(runs=3 * PLAN.config.inference.search.trials)
    most = NEEDS["search"]["runtime"]
    return whole | {
        "runtime": lambda wildcards, attempt: min(whole["runtime"](wildcards, attempt), most)
    }


def claim_results():
    """Keep a second run out of these results, for as long as this process lives."""
    try:
        LOCK.acquire()
    except filelock.Timeout:
        sys.exit(f"error: another run is at work in {PATHS.root}")
