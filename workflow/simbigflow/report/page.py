"""One HTML page with every figure and number of a run, which needs no other file."""

import base64
from dataclasses import replace
from importlib import metadata, resources
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
import yaml

from simbigflow import store
from simbigflow.parameters import COSMOLOGICAL, PAPER_PRIORS, parse_priors
from simbigflow.report.maps import plot_galaxies, plot_sky
from simbigflow.report.plane import plot_comparison
from simbigflow.report.posterior import read_posterior
from simbigflow.report.published import PUBLISHED, is_cmass
from simbigflow.report.tested import verdict_on
from simbigflow.report.vectors import plot_vectors
from simbigflow.survey.catalog import Catalog
from simbigflow.validation.verdict import worst

__all__ = ["write_report"]

_PACKAGES = (
    "simbigflow", "snakemake", "sbi", "torch", "halotools", "camb", "colossus", "pymangle", "ducc0",
    "numba", "numpy",
)  # fmt: skip


def write_report(
    settings: dict[str, Any], results: store.PathLike, catalog: store.PathLike, out: store.PathLike
) -> None:
    """Draw the figures of the data beside `out`, and gather the others from `results`."""
    own, figures = settings["report"], Path(out).parent
    sections = [
        _section(Path(results), analysis, k_max, figures)
        for analysis in own["analyses"]
        for k_max in own["k_max"]
    ]
    observation, training = (
        Path(results, "tables", own["analyses"][0], f"{name}.parquet")
        for name in ("observation", "training")
    )
    about, label = store.read_metadata(training), store.read_metadata(observation)["label"]

    # The figures of the data serve every posterior, so they carry the worst verdict.
    verdicts = {section["verdict"].outcome: section["verdict"] for section in sections}
    verdict = verdicts[worst(verdicts)]
    drawn = ["spectra"]
    plot_vectors(
        observation, training, own["k_max"][-1], "mocks from the prior", verdict,
        figures / "spectra.png",
    )  # fmt: skip
    if not about["settings"]["geometry"].get("periodic"):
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
        notes=own["notes"],
        narrowed=_narrower_than_the_papers(about["priors"]),
        mocks=len(simulations),
        simulations=simulations.nunique(),
        floors={
            path.stem: floor
            for path in sorted(training.parent.glob("[A-Za-z]*.parquet"))
            if path.stem in ("training", *settings["challenge"]["suites"])
            and (floor := store.read_metadata(path).get("mass_floor"))
        },
        too_sparse=len(about["too_sparse"]),
        sections=sections,
        figures={name: _embedded(figures / f"{name}.png") for name in drawn},
        published=PUBLISHED if is_cmass(observation) else (),
        settings=yaml.safe_dump(
            {"priors": about["priors"], **about["settings"], **settings}, default_flow_style=None
        ),
        versions={name: metadata.version(name) for name in _PACKAGES},
    )
    with store.whole_file(out) as partial:
        partial.write_text(page, "utf-8")


def _section(results: Path, analysis: str, k_max: float, figures: Path) -> dict[str, Any]:
    folder = results / "inference" / analysis / f"kmax-{k_max}"
    predictive = figures / f"predictive-{analysis}-{k_max}.png"
    observation = results / "tables" / analysis / "observation.parquet"
    mocks = pd.read_parquet(folder / "challenge.parquet")
    posterior = read_posterior(folder / "posterior.parquet")
    posterior = replace(posterior, verdict=verdict_on(posterior, mocks))
    plot_vectors(
        observation, folder / "predictive.parquet", k_max, "mocks from the posterior",
        posterior.verdict, predictive,
    )  # fmt: skip
    summary, coverage = (pd.read_csv(folder / f"{name}.csv") for name in ("summary", "coverage"))
    paths = {name: folder / f"{name}.png" for name in ("corner", "plane", "validation")}
    return {
        "title": f"{analysis}, k < {k_max:g}",
        "folder": folder,
        "posterior": posterior,
        "verdict": posterior.verdict,
        "summary": {line["parameter"]: line for line in _records(summary)},
        "coverage": _records(coverage[coverage["parameter"].isin([*COSMOLOGICAL, "S8"])]),
        "figures": {
            name: _embedded(path) for name, path in (paths | {"predictive": predictive}).items()
        },
    }


def _narrower_than_the_papers(priors: dict[str, Any]) -> list[str]:
    return [
        name
        for name, prior in parse_priors(priors).items()
        if prior.low > PAPER_PRIORS[name].low or prior.high < PAPER_PRIORS[name].high
    ]


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return table.astype(object).where(table.notna(), None).to_dict("records")


def _embedded(path: Path) -> str:
    return "data:image/png;base64," + base64.b64encode(path.read_bytes()).decode()
