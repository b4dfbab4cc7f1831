"""A config with several samples as jobs: a `Plan` for each, and the joint posteriors."""

from functools import partial
from pathlib import Path

from simbigflow.config.samples import samples_of
from simbigflow.config.sections import Config
from simbigflow.derived import DERIVED
from simbigflow.errors import InputError
from simbigflow.forward.suites import k_limit, wanted_k_max
from simbigflow.parameters import Parameters
from simbigflow.paths import SUMMARY_FILES, UNBLINDED_FILES, ResultPaths
from simbigflow.pipeline.once import once
from simbigflow.pipeline.plan import Job, Plan
from simbigflow.pipeline.progress import set_aside, verdict_in
from simbigflow.pipeline.provenance import VERSIONS
from simbigflow.pipeline.records import Records, Result, fingerprint
from simbigflow.store import Metadata

__all__ = ["JointPlan"]

FIGURES = ("corner", "comparison", "validation")
FILES = (
    "posterior.parquet", "summary.csv", "summary.tex", "coverage.csv", "tension.csv",
    "comparison.csv", *(f"{name}.{kind}" for name in FIGURES for kind in ("png", "pdf")),
    "verdict.txt",
)  # fmt: skip


class JointPlan:
    def __init__(self, config: Config) -> None:
        self.config, self.paths = config, ResultPaths(config.results)
        self.records = Records(self.paths, config.measurement.min_galaxies)
        self.plans = {name: Plan(each) for name, each in samples_of(config).items()}
        self.posteriors = list(
            dict.fromkeys(
                (
                    each.name,
                    max((self.k_max(p, each.name, k) for p in self.plans.values()), key=float),
                )
                for each in config.analyses
                for k in map(str, wanted_k_max(config, each))
            )
        )
        self._check()

    @staticmethod
    def k_max(plan: Plan, analysis: str, k_max: str) -> str:
        """One sample's part of a joint posterior, which may be held lower."""
        return str(min(float(k_max), k_limit(plan.config, plan.config.analysis(analysis))))

    def shared(self, plan: Plan, analysis: str) -> Parameters:
        """The cosmology or, with a shared HOD, every parameter."""
        statistics = [plan.statistics[name] for name in self.config.analysis(analysis).statistics]
        every = plan.suites["training"].parameters(statistics)
        return {n: p for n, p in every.items() if self.config.shared_hod or p.role == "cosmology"}

    @once
    def joint(self, analysis: str = "{analysis}", k_max: str = "{k_max}") -> Job:
        name = f"joint/{analysis}/kmax-{k_max}"
        files = [self.paths.inference(analysis, k_max, file) for file in FILES]
        result = Result(name, files, partial(self._made_with, analysis, k_max))
        return Job("joint", name, [result], list, list)

    def needs(self, plan: Plan, analysis: str, k_max: str) -> list[Job]:
        """What a joint posterior reads of one sample."""
        summary = plan.summary(analysis, own := self.k_max(plan, analysis, k_max))
        challenge = plan.challenge(*plan.trained_as(analysis, own))
        return [summary, *summary.needs(), *challenge.needs(), plan.observed]

    def verdict(self, analysis: str, k_max: str) -> str | None:
        """That of a finished posterior, unless something behind it has changed since."""
        if self.records.fault(self.joint(analysis, k_max).results[0]):
            return None
        return verdict_in(self.paths.inference(analysis, k_max, ""))

    def set_aside_summaries(self) -> None:
        """All outside the samples' folders, but those of joint posteriors that are current."""
        current = {
            Path(self.joint(*each).outputs[0]).parent
            for each in self.posteriors
            if self.verdict(*each)
        }
        files = list(Path(self.paths.report("")).glob("*.*"))
        for folder in Path(self.paths.inference("_", 0, "")).parent.parent.glob("*/kmax-*"):
            names = () if folder in current else {*FILES, *SUMMARY_FILES, *UNBLINDED_FILES}
            files += [folder / name for name in names]
        set_aside(files)

    def _made_with(self, analysis: str, k_max: str) -> Metadata:
        return {"joint": {"version": VERSIONS["joint"], "shared_hod": self.config.shared_hod}} | {
            f"sample {name}": fingerprint(
                self.needs(plan, analysis, k_max)[0].results[0].provenance()
            )
            for name, plan in self.plans.items()
        }

    def _check(self) -> None:
        (name, first), *others = self.plans.items()
        for analysis in self.config.analyses:
            shared = self.shared(first, analysis.name)
            for other, plan in others:
                own = self.shared(plan, analysis.name)
                if differ := [n for n in shared | own if shared.get(n) != own.get(n)]:
                    raise InputError(
                        f"samples: {name} and {other} share {differ[0]}, so it needs one prior"
                    )
            if (
                alone := set(analysis.priors)
                - set(shared)
                - (set(DERIVED) - {"f_sat", "f_sigma_8"})
            ):
                raise InputError(
                    f"analyses: {analysis.name}: the samples do not share {alone.pop()}, so it can "
                    "have no later prior"
                )

        def design(plan: Plan) -> tuple:
            own = plan.suites[plan.training_suites[-1]]
            return own.name, own.simulations, own.source.values(own.simulations[0])

        for other, plan in others:
            if not plan.downloads and not first.downloads and design(plan) != design(first):
                raise InputError(
                    f"samples: {name} and {other} need the same simulations, at the same "
                    "cosmologies, for their joint posterior to be tested"
                )
