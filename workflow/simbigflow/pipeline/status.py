"""How far a run has come, from its files and logs alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from statistics import fmean

import yaml
from snakemake.cli import parse_config
from snakemake.utils import update_config

from simbigflow.errors import InputError, reading
from simbigflow.pipeline.config import checked_config
from simbigflow.pipeline.jobs import failure_in, is_unfinished, usage_in
from simbigflow.pipeline.plan import Plan
from simbigflow.pipeline.stamps import is_current
from simbigflow.pipeline.suites import Suite
from simbigflow.store import PathLike
from simbigflow.validation.verdict import Outcome
from simbigflow.workdir import WORKFLOW

__all__ = ["load_plan", "status"]

# Until a stage has finished jobs to go by: seconds for a job, seconds for a file, bytes for a file.
_TYPICAL = {
    "halos": (8, 0, 9e7), "catalogs": (3, 0.15, 3e6), "power": (5, 0.3, 8e3),
    "bispectrum": (8, 4, 3e5),
}  # fmt: skip
_SHOWN = 20


def load_plan(overlays: Sequence[PathLike] = (), settings: Sequence[str] = ()) -> Plan:
    """The plan of `snakemake --configfile OVERLAYS --config SETTINGS` in this folder."""
    config: dict = {}
    own = [path for path in [Path("config/config.yaml")] if path.exists()]
    for path in (WORKFLOW / "config/config.yaml", *own, *overlays):
        with reading(path):
            try:
                update_config(config, yaml.safe_load(Path(path).read_bytes()) or {})
            except (yaml.YAMLError, AttributeError) as error:
                raise InputError(f"{path}: is not a YAML mapping: {error}") from error
    with reading("--config"):
        update_config(config, parse_config(settings))
    return Plan(checked_config(config, WORKFLOW / "config/schema.yaml"))


@dataclass(frozen=True)
class _Progress:
    done: int
    seconds_left: float
    bytes_left: float


def status(plan: Plan) -> tuple[str, bool]:
    """The text to show, and whether every posterior is made and has passed."""
    lines, hours, gigabytes = [f"{'suite':<14}{'stage':<14}simulations done"], 0.0, 0.0
    for suite in plan.suites.values():
        for stage, stamps in _stages(plan, suite).items():
            progress = _progress(plan, suite, stage, stamps)
            lines.append(f"{suite.name:<14}{stage:<14}{progress.done} of {len(suite.simulations)}")
            hours += progress.seconds_left / 3600
            gigabytes += progress.bytes_left / 1e9
    lines.append(f"\nThe mocks still need about {hours:.2f} core-hours and {gigabytes:.2f} GB.")
    if waiting := sum(bool(s.snapshot_for(n)) for s in plan.suites.values() for n in s.simulations):
        lines.append(f"That leaves out Rockstar, which has {waiting} snapshot(s) to search.")

    verdicts = {key: plan.verdict(*key) or "to do" for key in product(plan.analyses, plan.k_max)}
    lines += [f"Posterior {name}, k < {k_max}: {text}" for (name, k_max), text in verdicts.items()]
    troubles = list(_troubles(Path(plan.results, "logs")))
    more = [f"and {len(troubles) - _SHOWN} more"] if len(troubles) > _SHOWN else []
    passed = all(text.lower().startswith(Outcome.PASSED) for text in verdicts.values())
    return "\n".join([*lines, *troubles[:_SHOWN], *more]), passed


def _stages(plan: Plan, suite: Suite) -> dict[str, list[str]]:
    """The stages whose files are kept, with the stamps that they depend on."""
    stages = {}
    if plan.stores_halos(suite) and not plan.is_real(suite):
        stages["halos"] = [plan.stamp_path(f"halos-{suite.name}")]
    if plan.stores_catalogs(suite):
        stages["catalogs"] = plan.catalog_stamps(suite)
    return stages | {name: plan.measurement_stamps(suite, name) for name in plan.statistics}


def _progress(plan: Plan, suite: Suite, stage: str, stamps: list[str]) -> _Progress:
    since, folder = plan.changed_at(stamps), Path(plan.results, stage, suite.name)
    names = (
        [".parquet"] if stage == "halos" else [f"/{draw}.parquet" for draw in range(suite.draws)]
    )
    sizes, times = [], []
    for sim in suite.simulations:
        files = [folder / f"{sim}{name}" for name in names]
        if all(is_current(file, since) for file in files):
            sizes.append(sum(file.stat().st_size for file in files))
            if usage := usage_in(Path(plan.results, "logs", stage, suite.name, f"{sim}.log")):
                times.append(usage[0])
    per_job, per_file, size = _TYPICAL.get(stage, _TYPICAL["power"])
    left = len(suite.simulations) - len(sizes)
    seconds = fmean(times or [per_job + per_file * len(names)])
    return _Progress(len(sizes), left * seconds, left * fmean(sizes or [size * len(names)]))


def _troubles(logs: Path) -> Iterator[str]:
    for log in sorted(logs.rglob("*.log")):
        if cause := failure_in(log):
            yield f"Failed: {log}: {cause}"
        elif is_unfinished(log):
            yield f"Running, or killed (by a limit on time or memory?): {log}"
