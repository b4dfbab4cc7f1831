"""One HTML page with every figure and number of a run, which needs no other file."""

import base64
from collections.abc import Sequence
from dataclasses import replace
from importlib import metadata, resources
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
import yaml

from simbigflow import store
from simbigflow.config.sections import Config
from simbigflow.parameters import parse_priors
from simbigflow.paths import ResultPaths
from simbigflow.report.maps import plot_galaxies, plot_sky
from simbigflow.report.plane import plot_comparison
from simbigflow.report.posterior import read_posterior
from simbigflow.report.published import PUBLISHED, is_cmass
from simbigflow.report.tested import verdict_on
from simbigflow.report.vectors import plot_vectors
from simbigflow.standard import PAPER_PRIORS
from simbigflow.survey.catalog import Catalog
from simbigflow.validation.verdict import worst

__all__ = ["write_report"]

_PACKAGES = (
    "simbigflow", "snakemake", "sbi", "torch", "halotools", "camb", "colossus", "pymangle", "ducc0",
    "numba", "numpy",
)  # fmt: skip


def write_report(
    paths: ResultPaths,
    posteriors: Sequence[tuple[str, str]],
    suites: Sequence[str],
    catalog: store.PathLike,
    notes: Sequence[str],
    config: Config,
) -> None:
    """Draw the figures of the data, and gather those of each (analysis, k_max) of `posteriors`."""
    figures, (analysis, _), k_max = Path(paths.report("")), posteriors[0], posteriors[-1][1]
    sections = [_section(paths, *each) for each in posteriors]
    observation, training = (paths.table(analysis, name) for name in ("observation", "training"))
    about, label = store.read_metadata(training), store.read_metadata(observation)["label"]

    # The figures of the data serve every posterior, so they carry the worst verdict.
    verdicts = {section["verdict"].outcome: section["verdict"] for section in sections}
    verdict = verdicts[worst(verdicts)]
    drawn = ["spectra"]
    plot_vectors(
        observation, training, float(k_max), "mocks from the prior", verdict,
        figures / "spectra.png",
    )  # fmt: skip
    if config.survey.geometry == "sky":
        example = Catalog.load(sections[0]["folder"] / "predictive_catalog.parquet")
        catalogs = {label: Catalog.load(catalog), "a mock from the posterior": example}
        plot_galaxies(catalogs, verdict, figures / "galaxies.png")
        plot_sky(catalogs, verdict, figures / "sky.png")
        drawn += ["galaxies", "sky"]
    if len(sections) > 1:
        plot_comparison(
            {section["title"]: section["posterior"] for section in sections},
            figures / "comparison.png",
        )
        drawn.append("comparison")

    simulations = pd.read_parquet(training, columns=["sim"])["sim"]
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    page = environment.from_string(
        resources.files(__package__).joinpath("page.html").read_text("utf-8")
    ).render(
        label=label,
        approximate=sections[0]["posterior"].approximate,
        notes=notes,
        narrowed=_narrower_than_the_papers(about["priors"]),
        mocks=len(simulations),
        simulations=simulations.nunique(),
        floors={
            name: store.read_metadata(paths.table(analysis, name))["mass_floor"] for name in suites
        },
        too_sparse=len(about["too_sparse"]),
        sections=sections,
        figures={name: _embedded(figures / f"{name}.png") for name in drawn},
        published=PUBLISHED if is_cmass(observation) else (),
        settings=yaml.safe_dump(
            config.model_dump(mode="json"), default_flow_style=None, sort_keys=False
        ),
        versions={name: metadata.version(name) for name in _PACKAGES},
    )
    with store.whole_file(figures / "index.html") as partial:
        partial.write_text(page, "utf-8")


def _section(results: ResultPaths, analysis: str, k_max: str) -> dict[str, Any]:
    folder = Path(results.inference(analysis, k_max, ""))
    predictive = Path(results.report(f"predictive-{analysis}-{k_max}.png"))
    observation = results.table(analysis, "observation")
    mocks = pd.read_parquet(folder / "challenge.parquet")
    posterior = read_posterior(folder / "posterior.parquet")
    posterior = replace(posterior, verdict=verdict_on(posterior, mocks))
    plot_vectors(
        observation, folder / "predictive.parquet", float(k_max), "mocks from the posterior",
        posterior.verdict, predictive,
    )  # fmt: skip
    summary, coverage = (pd.read_csv(folder / f"{name}.csv") for name in ("summary", "coverage"))
    paths = {name: folder / f"{name}.png" for name in ("corner", "plane", "validation")}
    return {
        "title": f"{analysis}, k < {float(k_max):g}",
        "folder": folder,
        "posterior": posterior,
        "verdict": posterior.verdict,
        "summary": {line["parameter"]: line for line in _records(summary)},
        "coverage": _records(coverage[coverage["parameter"].isin([*posterior.cosmological, "S8"])]),
        "figures": {
            name: _embedded(path) for name, path in (paths | {"predictive": predictive}).items()
        },
    }


def _narrower_than_the_papers(priors: dict[str, Any]) -> list[str]:
    return [
        name
        for name, prior in parse_priors(priors).items()
        if (usual := PAPER_PRIORS.get(name)) and (prior.low > usual.low or prior.high < usual.high)
    ]


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return table.astype(object).where(table.notna(), None).to_dict("records")


def _embedded(path: Path) -> str:
    return "data:image/png;base64," + base64.b64encode(path.read_bytes()).decode()
