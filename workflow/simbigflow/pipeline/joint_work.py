"""The job that joins the posteriors of several samples, tests the result and writes it up."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from simbigflow import store
from simbigflow.errors import InputError
from simbigflow.inference import Model
from simbigflow.inference.joint import Joint
from simbigflow.inference.reweighting import MAX_DRAWS, MIN_KEPT, is_kept
from simbigflow.inference.sampling import draw_posterior
from simbigflow.pipeline.inference_work import InferenceWork, write_posterior
from simbigflow.pipeline.joint_plan import JointPlan
from simbigflow.report.joint import write_joint
from simbigflow.report.posterior import Posterior
from simbigflow.report.tested import apply_tests
from simbigflow.seeds import Seeds
from simbigflow.standard import describe
from simbigflow.survey.catalog import Catalog
from simbigflow.table import Table
from simbigflow.validation.samples import agreement, each_sample, independence, tension_table

__all__ = ["join_samples"]

# Each sample's own verdict has these.
_OF_EACH_SAMPLE = ("likeness to the mocks", "flagged share", "built-in simulation")


def join_samples(whole: JointPlan, analysis: str, k_max: str) -> None:
    config, job = whole.config, whole.joint(analysis, k_max)
    singles, drawn, folds, tables, densities = {}, [], [], [], []
    for name, plan in whole.plans.items():
        own = whole.k_max(plan, analysis, k_max)
        work = InferenceWork(plan, plan.summary(analysis, own), 1)
        singles[name] = work.tested(analysis, own).posterior
        trained = plan.trained_as(analysis, own)
        flows = [plan.flow(*trained), *(plan.fold(*trained, str(n)) for n in range(1, plan.folds))]
        folds.append([Model.load(each.outputs[0]) for each in flows])
        observation = Table(work.table_of(analysis, "observation"))
        densities.append(observation.numbers("nbar")[0])
        # Later priors count once, so they are left for the product.
        drawn.append(draw_posterior(folds[-1][0], observation, config.inference.samples, work.seed))
        tables.append(Table(work.table_of(analysis, plan.training_suites[-1])))

    joint, later = Joint(whole.shared(plan, analysis), work.seed), config.analysis(analysis).priors
    count = MAX_DRAWS if later else config.inference.samples
    columns, separations = joint.combine([each for each, _ in drawn], count)
    kept = np.flatnonzero(is_kept(columns, later, None, Seeds(work.seed).stream("later priors")))
    if len(kept) < min(MIN_KEPT, count):
        raise InputError(f"the later priors keep {len(kept)} of {count:,} joint draws: widen them")
    columns = {name: each[kept[: config.inference.samples]] for name, each in columns.items()}
    metadata = _joined([about for _, about in drawn], joint) | {
        "label": " + ".join(singles), "blind": plan.config.observation.blind,
        "later_priors": {name: prior.describe() for name, prior in later.items()},
        "kept_share": len(kept) / count,
    }  # fmt: skip

    mocks = joint.challenge(list(zip(*folds, strict=True)), tables, config.validation.samples)
    if mocks.empty:
        raise InputError("the samples have no held-out mock in common: add training.simulations")
    tested = apply_tests(Posterior.of(columns, metadata), mocks, densities[0])
    tensions = tension_table(
        list(singles), separations, np.stack(mocks["separations"]), len(joint.compared)
    )
    findings = [
        each_sample({name: each.verdict for name, each in singles.items()}),
        agreement(tensions, joint.compared),
        *(each for each in tested.verdict.findings if each.name not in _OF_EACH_SAMPLE),
    ]
    if plan.config.observation.catalog:
        catalogs = {n: Catalog.load(each.observed.outputs[0]) for n, each in whole.plans.items()}
        findings.append(independence(catalogs))
    notes = tuple(note for note in tested.verdict.notes if "no test suite" not in note)
    verdict = replace(tested.verdict, findings=tuple(findings), notes=notes)
    tested = replace(tested, posterior=replace(tested.posterior, verdict=verdict))

    columns = {"row": np.zeros(len(columns["omega_m"]), int), **columns}
    write_posterior(job.outputs[0], columns, metadata)
    write_joint(tested, singles, tensions, Path(job.outputs[0]).parent)


def _joined(samples: list[store.Metadata], joint: Joint) -> store.Metadata:
    """A posterior's metadata. It has a truth only if all the samples are mocks of the same one."""
    truths = [{n: (each["truth"] or {}).get(n) for n in joint.parameters} for each in samples]
    is_known = all(each == truths[0] for each in truths) and None not in truths[0].values()
    return {
        **describe(joint.parameters),
        "k_max": max(each["k_max"] for each in samples),
        "approximate": any(each["approximate"] for each in samples),
        "truth": truths[0] if is_known else None,
        "seed": joint.seed,
    }
