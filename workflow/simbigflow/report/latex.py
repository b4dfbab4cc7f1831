"""A table and a paragraph to paste into a paper. They need no LaTeX package."""

import math
import re

import pandas as pd

from simbigflow.config.sections import Config, SuiteSettings, SurveySettings
from simbigflow.halos.calibration import CALIBRATIONS
from simbigflow.report.posterior import Posterior
from simbigflow.store import Metadata

__all__ = ["interval", "methods_paragraph", "summary_tabular"]

_NAMED = {
    "\\": "textbackslash", "~": "textasciitilde", "^": "textasciicircum", "<": "textless",
    ">": "textgreater", "|": "textbar",
}  # fmt: skip
_CREDITS = {
    "p0": "power spectrum multipoles (Hand et al. 2017)",
    "b0": "the bispectrum monopole (Scoccimarro 2015)",
    "mark1_p0": "marked power spectra (Massara et al. 2022)",
    "skew_density": "skew spectra (Hou et al. 2022)",
}


def interval(low: float, median: float, high: float) -> str:
    """For math mode, to two figures of the interval's half-width."""
    digits = _digits((high - low) / 2)
    return f"{median:.{digits}f}^{{+{high - median:.{digits}f}}}_{{-{median - low:.{digits}f}}}"


def summary_tabular(posterior: Posterior, summary: pd.DataFrame) -> str:
    """The lines of `summary` whose parameters are free, with the verdict below them."""
    lines = []
    for line in summary[summary["width_68"] > 0].itertuples():
        sigma = line.width_68 / 2
        blinded = rf"\pm {sigma:.{_digits(sigma)}f}"
        value = blinded if posterior.blind else interval(line.low_68, line.median, line.high_68)
        remark = _escaped(posterior.remarks.get(line.parameter, ""))
        lines.append(rf"${posterior.symbol(line.parameter)}$ & ${value}$ & {remark} \\[2pt]")
    heading = "blinded: half the 68\\% width" if posterior.blind else "median and 68\\% interval"
    notes = [f"Verdict: {posterior.verdict.outcome}."]
    notes += ["From approximate simulations."] * posterior.approximate
    notes += [f"Later prior: {name} {prior}." for name, prior in posterior.later.items()]
    footer = [rf"\multicolumn{{3}}{{l}}{{{_escaped(note)}}} \\" for note in notes]
    return "\n".join(
        [
            r"\begin{tabular}{lcl}", r"\hline", rf"parameter & {heading} & \\", r"\hline", *lines,
            r"\hline", *footer, r"\end{tabular}", "",
        ]
    )  # fmt: skip


def methods_paragraph(
    posterior: Posterior, config: Config, training: Metadata, mocks: pd.DataFrame, galaxies: int
) -> str:
    """`training` is the table's metadata, and `mocks` has its column `sim`."""
    survey, halos, own = config.survey, training["settings"]["halos"], config.training
    weights = " times ".join(config.observation.weights)
    hod = (
        "the decorated HOD of Zheng et al. (2007) and Hearin et al. (2016), through halotools "
        "(Hearin et al. 2017)"
        if own.occupation in (None, "zheng07")
        else f"the HOD {own.occupation} [cite it]"
    )
    redshifts = ", ".join(f"{z:g}" for z in own.redshift or ())
    corrected = ""
    if better := config.correction:
        boxes = len({*better.simulations} - {*better.skip})
        corrected = f" We then correct them on {boxes:,} {_source(better)}."
    credits = [text for name, text in _CREDITS.items() if name in training["vectors"]]
    used = [
        f"{name} from k = {low:.3f} to {high:.3f}" for name, (low, high) in posterior.ranges.items()
    ]
    later = "".join(
        f" We reweight by a prior on {name} {prior}." for name, prior in posterior.later.items()
    )
    sentences = [
        f"We analyse the {galaxies:,} galaxies of {posterior.label}"
        f"{weights and f', weighted by {weights},'} with "
        "simbigflow, which implements SimBIG (Hahn et al. 2022, arXiv:2211.00723) in Snakemake "
        "(Moelder et al. 2021).",
        f"We make {len(mocks):,} mock catalogs from {mocks['sim'].nunique():,} {_source(own)}, "
        f"of side {halos['box_size']:g} Mpc/h at z = {redshifts}, filled with galaxies by {hod}.",
        _observed(survey),
        f"We measure {' and '.join(credits) or 'our own statistics'}, and use {', '.join(used)} "
        f"h/Mpc (bin centres){', and the number density' * posterior.uses_nbar}.",
        f"Normalizing flows (sbi; Tejero-Cantero et al. 2020) learn the posterior of "
        f"{len(posterior.free)} parameters from all but {config.inference.held_out:.1%} of the "
        f"simulations, under these priors: {_priors(posterior)}.{corrected}{later}",
        f"The verdict of the tests on unseen simulations is: {posterior.verdict.headline}",
    ]
    return "\n".join(map(_escaped, sentences)) + "\n"


def _source(suite: SuiteSettings) -> str:
    if suite.halos[0] in CALIBRATIONS:
        return (
            "approximate simulations (peak patches moved by COLA steps, on linear spectra from "
            "CAMB; Lewis et al. 2000)"
        )
    if suite.halos[0] == "nbody":
        return "particle-mesh N-body simulations (with the steps of FastPM; Feng et al. 2016)"
    return "N-body simulations [cite yours]"


def _observed(survey: SurveySettings) -> str:
    if survey.geometry == "box":
        return "The mocks are whole periodic boxes in redshift space."
    pairs = (
        "they lose close pairs as the real catalog does"
        if survey.measures_pairs
        else f"{survey.collision_rate:.0%} of their pairs within {survey.collision_arcsec:g} "
        "arcsec lose a member"
    )
    return (
        f"The mocks have the survey's mask and its cuts ({survey.cuts.z[0]:g} < z < "
        f"{survey.cuts.z[1]:g}); {pairs}, and {survey.failure_rate:.1%} of their redshifts fail."
    )


def _priors(posterior: Posterior) -> str:
    return "; ".join(
        f"{name} from {prior.low:g} to {prior.high:g}"
        + (f", Gaussian with sigma {prior.sigma:g}" if prior.sigma else "")
        for name, prior in posterior.priors.items()
        if prior.is_free
    )


def _digits(sigma: float) -> int:
    return max(0, 1 - math.floor(math.log10(max(sigma, 1e-6))))


def _escaped(text: str) -> str:
    def escape(match: re.Match) -> str:
        return rf"\{_NAMED[match[0]]}{{}}" if match[0] in _NAMED else rf"\{match[0]}"

    return re.sub(r"[\\~^<>|#$%&_{}]", escape, text)
