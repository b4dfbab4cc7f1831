"""Run one job of the plan."""

import os
from collections.abc import Mapping
from dataclasses import replace

from simbigflow.config.load import parse_config
from simbigflow.errors import InputError
from simbigflow.pipeline.inference_work import InferenceWork
from simbigflow.pipeline.joint_plan import JointPlan
from simbigflow.pipeline.logs import logging_to
from simbigflow.pipeline.mock_work import MockWork
from simbigflow.pipeline.plan import Plan

__all__ = ["run_job"]


def run_job(
    settings: Mapping[str, object], rule: str, wildcards: Mapping[str, str], log: str, threads: int
) -> None:
    """Make what is out of date of the job's results or, if it was forced, all; then record them."""
    with logging_to(log):
        config = parse_config(settings)
        if config.samples:
            return _join(JointPlan(config), **wildcards)
        plan, rule = Plan(config), rule.removeprefix(config.rule_prefix)
        versions = plan.made_with.versions
        if os.environ.get(f"{config.rule_prefix}SIMBIGFLOW_VERSIONS", versions) != versions:
            raise InputError(
                "this job has another version of simbigflow, or of a file of yours, than the run "
                "started with: start it again and, with --sdm conda, first delete .snakemake/conda"
            )
        job = plan.job(rule, wildcards)
        results = [result for result in job.results if plan.records.fault(result)] or job.results
        kind = InferenceWork if hasattr(InferenceWork, rule) else MockWork
        work = kind(plan, replace(job, results=results), threads)
        for result in results:
            plan.records.erase(result)
        stage, _, suite = rule.partition("_")
        if stage in ("catalogs", "measure"):
            getattr(work, stage)(suite, **wildcards)
        else:
            getattr(work, rule)(**wildcards)
        for result, provenance in zip(results, work.provenances, strict=True):
            plan.records.write(result, provenance, work.most_unmeasured)


def _join(plan: JointPlan, analysis: str, k_max: str) -> None:
    from simbigflow.pipeline.joint_work import join_samples

    (result,) = plan.joint(analysis, k_max).results
    plan.records.erase(result)
    join_samples(plan, analysis, k_max)
    plan.records.write(result, result.provenance())
