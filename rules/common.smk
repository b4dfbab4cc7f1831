# A job runs if its results are not what the config asks for, whatever their dates.

import functools
import os
import re
import sys

from simbigflow.errors import InputError
from simbigflow.pipeline.originals import keep_converted
from simbigflow.pipeline.plan import Plan
from simbigflow.pipeline.progress import Progress, result_in

# It has every job's inputs, outputs and settings: see workflow/simbigflow/pipeline/plan.py.
with plain_errors():
    PLAN = Plan(CONFIG)
PATHS = PLAN.paths
for note in PLAN.notes:
    logger.warning(note)

JOINED = r"(?:{0})(?:\+(?:{0}))*".format("|".join(PLAN.statistics))
TO_RUN = []
if workflow.is_main_process:
    keep_converted(PLAN.records)


wildcard_constraints:
    sim=r"0|[1-9]\d*",
    suite="|".join(map(re.escape, dict.fromkeys([*PLAN.suite_names, *PLAN.epochs]))),
    statistics=JOINED,
    analysis="|".join([JOINED, *(re.escape(each.name) for each in PLAN.config.analyses)]),
    k_max=r"\d+\.?\d*",


@functools.cache
def progress():
    forced = (each.name.removeprefix(CONFIG.rule_prefix) for each in workflow.dag.forcerules)
    return Progress(PLAN, [*forced, *workflow.dag.forcefiles])


def inputs_of(rule):
    """The rule's input function, which also tells Snakemake whether the job has to run."""

    def inputs(wildcards):
        with plain_errors():
            job = PLAN.job(rule, dict(wildcards.items()))
            if not workflow.is_main_process:
                return [each.outputs[-1] for each in job.needs()]
            sources = user_files(job)
            if progress().is_current(job):
                return ancient(progress().inputs(job) + sources)
            TO_RUN.append(job)
            workflow.dag.forcefiles.update(filter(os.path.exists, job.outputs))
            return progress().inputs(job) + ancient(sources)

    return inputs


def user_files(job):
    files = [path for path in job.sources() if path]
    for path in files:
        if not Path(path).exists() and path not in PLAN.downloads and not is_rockstar_list(path):
            raise InputError(f"{path}: no such file")
    return files


def is_rockstar_list(path):
    return path.startswith(PATHS.rockstar("").removesuffix(".list"))


def target(*jobs):
    """Their files, and those behind them that are damaged or were made with other settings."""

    def files(wildcards):
        outdated = progress().outdated(*jobs)
        if warning := progress().loss(outdated)[1]:
            logger.warning(warning)
        return [job.outputs[-1] for job in (*jobs, *outdated)]

    return files


def everything():
    return [target(PLAN.report())]


def confirm_replacing():
    hours, warning = progress().loss(set(TO_RUN))
    if hours > PLAN.config.replace_hours:
        sys.exit(
            f"error: {warning} Nothing was changed. To keep both, give `results` another folder. "
            f"To go on, add --config replace_hours={int(hours) + 1}"
        )
    if TO_RUN:
        progress().set_aside_summaries()


def print_results():
    now = Progress(PLAN)
    for analysis, k_max in PLAN.posteriors:
        if now.verdict(analysis, k_max):
            print(result_in(PATHS.inference(analysis, k_max, "")))
    if not now.fault(PLAN.report()):
        print(f"Report: {PLAN.report().outputs[-1]}")
