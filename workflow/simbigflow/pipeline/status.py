"""How far a run has come, from its files alone."""

from collections.abc import Iterable
from pathlib import Path
from statistics import fmean

from simbigflow.config.sections import Config
from simbigflow.pipeline.joint_plan import JointPlan
from simbigflow.pipeline.logs import trouble_in
from simbigflow.pipeline.originals import keep_converted
from simbigflow.pipeline.plan import Plan
from simbigflow.pipeline.progress import Progress, seconds_of
from simbigflow.validation.verdict import Outcome

__all__ = ["status"]

_TYPICAL_BYTES = {"halos": 9e7, "catalogs": 3e6, "measure": 8e3}  # a file, until some exist
_SHOWN = 20


def status(config: Config) -> tuple[str, bool]:
    """The text to show, and whether every posterior is current and has passed."""
    if not config.samples:
        return _of_one_sample(Plan(config))
    joint = JointPlan(config)
    lines = [f"Sample {name}\n{_of_one_sample(plan)[0]}\n" for name, plan in joint.plans.items()]
    verdicts = {each: joint.verdict(*each) or "to do" for each in joint.posteriors}
    lines += [f"Joint posterior {name}, k < {k}: {text}" for (name, k), text in verdicts.items()]
    return "\n".join(lines), _all_passed(verdicts.values())


def _all_passed(verdicts: Iterable[str]) -> bool:
    return all(text.lower().startswith(Outcome.PASSED) for text in verdicts)


def _of_one_sample(plan: Plan) -> tuple[str, bool]:
    keep_converted(plan.records)
    progress, seconds, size = Progress(plan), 0.0, 0.0
    lines = [f"{'suite':<14}{'stage':<14}simulations done"]
    for suite in plan.suite_names:
        stages = ["halos"] * plan.stores_halos(suite) + ["catalogs"] * plan.stores_catalogs(suite)
        for stage in (*stages, "measure"):
            names = (
                [each.name for each in plan.suites[suite].epochs] if stage == "halos" else [suite]
            )
            jobs = [getattr(plan, stage)(n, sim) for n in names for sim in plan.simulations(suite)]
            done = [job for job in jobs if not progress.fault(job)]
            lines.append(f"{suite:<14}{stage:<14}{len(done)} of {len(jobs)}")
            sizes = [Path(file).stat().st_size for job in done[:20] for file in job.outputs]
            left = len(jobs) - len(done)
            seconds += left * fmean(seconds_of(plan, job) for job in done or jobs)
            size += left * len(jobs[0].outputs) * fmean(sizes or [_TYPICAL_BYTES[stage]])
    lines.append(
        f"\nThe mocks still need about {seconds / 3600:.2f} core-hours and {size / 1e9:.2f} GB."
    )
    if plan.snapshots:
        lines.append(
            f"That leaves out Rockstar, which has {len(plan.snapshots)} snapshot(s) to search."
        )

    verdicts = {each: progress.verdict(*each) or "to do" for each in plan.posteriors}
    lines += [f"Posterior {name}, k < {k_max}: {text}" for (name, k_max), text in verdicts.items()]
    outdated = progress.outdated(plan.report())
    logs = sorted(Path(plan.paths.log("_")).parent.rglob("*.log"))
    troubles = [trouble for trouble in map(trouble_in, logs) if trouble]
    troubles += [f"To be made again: {job.name}: {progress.fault(job)}" for job in outdated]
    more = [f"and {len(troubles) - _SHOWN} more"] if len(troubles) > _SHOWN else []
    passed = _all_passed(verdicts.values())
    return "\n".join([*lines, *troubles[:_SHOWN], *more]), passed and not outdated
