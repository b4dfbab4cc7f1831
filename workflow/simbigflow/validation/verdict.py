"""The verdict on a posterior: passed, failed or not tested, and the tests that decide it."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

__all__ = ["Finding", "Outcome", "Verdict", "worst"]


class Outcome(StrEnum):
    """From worst to best. A test that could not have failed is `NOT_TESTED`."""

    FAILED = "failed"
    NOT_TESTED = "not tested"
    PASSED = "passed"


def worst(outcomes: Iterable[Outcome]) -> Outcome:
    return min(outcomes, key=list(Outcome).index, default=Outcome.NOT_TESTED)


@dataclass(frozen=True)
class Finding:
    """One test: its `question`, the `figure` that answers it, and `advice` unless it passes."""

    name: str
    question: str
    outcome: Outcome
    figure: str
    advice: str


@dataclass(frozen=True)
class Verdict:
    """`notes` are things to know that decide nothing."""

    findings: tuple[Finding, ...]
    notes: tuple[str, ...] = ()

    @property
    def outcome(self) -> Outcome:
        return worst(finding.outcome for finding in self.findings)

    @property
    def headline(self) -> str:
        """One line, which starts with the outcome and names the tests that decide it."""
        if self.outcome is Outcome.PASSED:
            return f"Passed: all {len(self.findings)} tests."
        names = [finding.name for finding in self.findings if finding.outcome is self.outcome]
        return f"{self.outcome.capitalize()}: {', '.join(names)}."

    def __str__(self) -> str:
        lines = [self.headline]
        for finding in self.findings:
            lines.append(f"  [{finding.outcome}] {finding.question} {finding.figure}")
            lines += [f"      {finding.advice}"] * (finding.outcome is not Outcome.PASSED)
        return "\n".join([*lines, *(f"  Note: {note}" for note in self.notes)])
