"""Which of a plan's results are current, and what it would cost to replace the others."""

import csv
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from simbigflow.errors import InputError
from simbigflow.paths import SUMMARY_FILES, UNBLINDED_FILES
from simbigflow.pipeline.plan import Job, Plan
from simbigflow.pipeline.records import MISSING
from simbigflow.validation.verdict import Outcome

__all__ = ["Progress", "result_in", "seconds_of", "set_aside", "typical_seconds", "verdict_in"]

# Where no job has been timed: seconds for the job, and for each of its files.
_TYPICAL = {
    "halos": (4, 0), "catalogs": (3, 0.1), "measure": (3, 0.2), "flow": (12, 0), "fold": (12, 0),
}  # fmt: skip


class Progress:
    """A look at the results at one moment. `forced` are the rules and files to make in any case."""

    def __init__(self, plan: Plan, forced: Collection[str] = ()) -> None:
        self.plan, self._forced = plan, frozenset(forced)
        self.fault, self._is_forced = cache(self._fault), cache(self._follows_from_forced)

    def is_current(self, job: Job) -> bool:
        return not (self._forced and self._is_forced(job)) and self.fault(job) is None

    def inputs(self, job: Job) -> list[str]:
        """One file of each job that it needs. A current job leaves out those that are not current.

        It has no use for them, and Snakemake would take their rerun for a reason to rerun it.
        """
        is_current = self.is_current(job)
        return [each.outputs[-1] for each in job.needs() if not is_current or self.is_current(each)]

    def outdated(self, *targets: Job) -> list[Job]:
        """The jobs behind `targets` whose files are there, but are not what the config asks for."""
        seen, waiting = {}, list(targets)
        while waiting:
            if (job := waiting.pop()) not in seen:
                with suppress(InputError):  # the job's own rule will report it
                    seen[job] = False
                    waiting += job.needs()
                    seen[job] = self.fault(job) not in (None, MISSING)
        return [job for job, is_outdated in seen.items() if is_outdated]

    def loss(self, jobs: Iterable[Job]) -> tuple[float, str]:
        """The core-hours of finished work that these jobs replace and a message if there is any."""
        by_cause: defaultdict[str, float] = defaultdict(float)
        for job in jobs:
            if (cause := self.fault(job)) and cause != MISSING:
                by_cause[cause] += seconds_of(self.plan, job) / 3600
        hours = sum(by_cause.values())
        if not by_cause:
            return hours, ""
        advice = " Some inputs are yet to be fetched: run the target `fetch` first."
        return hours, (
            f"This config replaces about {hours:.2g} core-hours of results in "
            f"{self.plan.paths.root}. The main cause: {max(by_cause, key=by_cause.__getitem__)}."
        ) + advice * bool(self.plan.downloads)

    def set_aside_summaries(self) -> None:
        """Move summaries and reports that this config does not vouch for into `outdated`."""
        plan, report = self.plan, Path(self.plan.paths.report(""))
        files = [] if self._is_true(plan.report()) else list(report.glob("*.*"))
        for folder in Path(plan.paths.inference("_", 0, "")).parent.parent.glob("*/kmax-*"):
            name, k_max = folder.parent.name, folder.name.removeprefix("kmax-")
            is_known = name in dict(plan.posteriors) or {*name.split("+")} <= {*plan.statistics}
            if not (is_known and self._is_true(plan.summary(name, k_max))):
                files += [folder / name for name in SUMMARY_FILES + UNBLINDED_FILES]
        set_aside(files)

    def _is_true(self, job: Job) -> bool:
        with suppress(InputError):
            return self.fault(job) is None
        return False

    def verdict(self, analysis: str, k_max: str) -> str | None:
        """That of a finished posterior, unless something behind it has changed since."""
        if self.fault(self.plan.summary(analysis, k_max)):
            return None
        return verdict_in(self.plan.paths.inference(analysis, k_max, ""))

    def _fault(self, job: Job) -> str | None:
        faults = [fault for fault in map(self.plan.records.fault, job.results) if fault]
        return min(faults, key=lambda fault: fault == MISSING, default=None)

    def _follows_from_forced(self, job: Job) -> bool:
        is_forced = not self._forced.isdisjoint([job.rule, *job.outputs])
        return is_forced or any(map(self._is_forced, job.needs()))


def verdict_in(folder: str) -> str:
    return Path(folder, "verdict.txt").read_text("utf-8").strip()


def result_in(folder: str) -> str:
    """A posterior's main intervals, unless it failed or is blinded, and its verdict in short."""
    with Path(folder, "summary.csv").open(encoding="utf-8") as file:
        rows = {row["parameter"]: row for row in csv.DictReader(file)}
    lines = [f"Plots, summary and all tests: {folder}"]
    for row in (rows[name] for name in ("omega_m", "sigma_8", "S8")):
        if row["median"] and row["outcome"] != Outcome.FAILED:
            median, low, high = (float(row[key]) for key in ("median", "low_68", "high_68"))
            remarks = [row["remark"], row["truth"] and f"the truth is {float(row['truth']):.3f}"]
            remarks += ["approximate"] * (row["approximate"] == "true")
            figure = f"{row['parameter']} = {median:.3f} +{high - median:.3f} -{median - low:.3f}"
            lines.append("; ".join(filter(None, [figure, *remarks])))
    lines += [line for line in verdict_in(folder).splitlines() if f"[{Outcome.PASSED}]" not in line]
    return "\n".join(lines)


def set_aside(files: Iterable[Path]) -> None:
    """Move each, if it is there, into a folder `outdated` beside it."""
    for file in filter(Path.exists, files):
        (file.parent / "outdated").mkdir(exist_ok=True)
        file.replace(file.parent / "outdated" / file.name)


def seconds_of(plan: Plan, job: Job) -> float:
    """How long it took, by Snakemake's benchmark file, or else how long such a job takes."""
    with suppress(OSError, ValueError, KeyError, StopIteration):
        lines = Path(plan.paths.benchmark(job.name)).read_text().splitlines()
        return float(next(csv.DictReader(lines, delimiter="\t"))["s"])
    return typical_seconds(job.rule, len(job.outputs))


def typical_seconds(rule: str, files: int) -> float:
    """Of a job of that rule, or of a sample's, which writes so many files."""
    per_job, per_file = _TYPICAL.get(rule.rpartition("__")[2].partition("_")[0], (5, 0))
    return per_job + per_file * files
