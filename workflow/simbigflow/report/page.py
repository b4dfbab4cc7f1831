"""One HTML page with every figure and number of a run, which needs no other file."""

import base64
from collections.abc import Mapping, Sequence
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from simbigflow import store
from simbigflow.config.load import repeatable_config
from simbigflow.config.sections import Config
from simbigflow.parameters import Prior
from simbigflow.paths import ResultPaths
from simbigflow.report.comparison import SHOWN, comparison_table, plot_comparison
from simbigflow.report.maps import plot_galaxies, plot_sky
from simbigflow.report.published import PUBLISHED, is_cmass
from simbigflow.report.summary import write_csv
from simbigflow.report.tested import Tested
from simbigflow.report.vectors import plot_vectors
from simbigflow.standard import PAPER_PRIORS
from simbigflow.survey.catalog import Catalog
from simbigflow.validation.verdict import worst

__all__ = ["write_report"]


def write_report(
    config: Config,
    results: Mapping[tuple[str, str], Tested],
    suites: Sequence[str],
    catalog: store.PathLike,
    notes: Sequence[str],
) -> None:
    """Draw the figures of the data, and gather those of `results`, by (analysis, k_max)."""
    paths, analysis = ResultPaths(config.results), config.analyses[0]
    sections = [_section(config, *key, tested) for key, tested in results.items()]
    posteriors = {section["title"]: section["posterior"] for section in sections}
    first, folder = sections[0]["posterior"], Path(paths.report(""))
    observation, training = (paths.table(analysis.table, n) for n in ("observation", "training"))

    # The figures of the data serve every posterior, so they carry the worst verdict.
    verdicts = {each.verdict.outcome: each.verdict for each in results.values()}
    verdict, k_max = verdicts[worst(verdicts)], max(each.k_max for each in posteriors.values())
    drawn = ["spectra"]
    plot_vectors(
        observation, training, k_max, "mocks from the prior", verdict, folder / "spectra.png"
    )
    if config.survey.geometry == "sky":
        catalogs = {first.label: Catalog.load(catalog)}
        for key in [key for key in results if config.analysis(key[0]).is_plain][:1]:
            example = paths.inference(*key, "predictive_catalog.parquet")
            catalogs["a mock from the posterior"] = Catalog.load(example)
        plot_galaxies(catalogs, verdict, folder / "galaxies.png")
        plot_sky(catalogs, verdict, folder / "sky.png")
        drawn += ["galaxies", "sky"]
    comparison = comparison_table(posteriors)
    if len(sections) > 1:
        write_csv(comparison, folder / "comparison.csv")
        plot_comparison(posteriors, folder / "comparison.png")
        drawn.append("comparison")

    simulations, settings = (
        pd.read_parquet(training, columns=["sim"])["sim"],
        repeatable_config(config),
    )
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    page = environment.from_string(
        resources.files(__package__).joinpath("page.html").read_text("utf-8")
    ).render(
        label=first.label,
        approximate=first.approximate,
        blind=first.blind,
        notes=notes,
        galaxies=pd.read_parquet(observation)["galaxies"][0],
        weights=config.observation.weights,
        narrowed=_narrower_than_the_papers(first.priors),
        mocks=len(simulations),
        simulations=simulations.nunique(),
        too_sparse=len(store.read_metadata(training)["too_sparse"]),
        floors={
            n: store.read_metadata(paths.table(analysis.table, n))["mass_floor"] for n in suites
        },
        headline=SHOWN,
        sections=sections,
        shifts={(line.analysis, line.parameter): line.shift for line in comparison.itertuples()},
        figures={name: _embedded(folder / f"{name}.png") for name in drawn},
        published=PUBLISHED if is_cmass(observation) and not first.blind else (),
        settings=settings,
    )
    for name, text in (("config.yaml", settings), ("index.html", page)):
        store.write_text(folder / name, text)


def _section(config: Config, name: str, k_max: str, tested: Tested) -> dict[str, Any]:
    paths, posterior, analysis = (
        ResultPaths(config.results),
        tested.posterior,
        config.analysis(name),
    )
    names = ["corner", "fit", "validation", *["plane"] * (not posterior.blind)]
    figures = {each: paths.inference(name, k_max, f"{each}.png") for each in names}
    if analysis.is_plain:
        figures["predictive"] = paths.report(f"predictive-{name}-{k_max}.png")
        plot_vectors(
            paths.table(analysis.table, "observation"),
            paths.inference(name, k_max, "predictive.parquet"), float(k_max),
            "mocks from the posterior", posterior.verdict, figures["predictive"],
        )  # fmt: skip
    return {
        "title": f"{name}, k < {float(k_max):g}",
        "posterior": posterior,
        "verdict": posterior.verdict,
        "summary": {line["parameter"]: line for line in _records(tested.summary())},
        "coverage": _records(tested.coverage[tested.coverage["result"].fillna("") != ""]),
        "figures": {each: _embedded(Path(path)) for each, path in figures.items()},
    }


def _narrower_than_the_papers(priors: Mapping[str, Prior]) -> list[str]:
    return [
        name
        for name, prior in priors.items()
        if (usual := PAPER_PRIORS.get(name)) and (prior.low > usual.low or prior.high < usual.high)
    ]


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return table.astype(object).where(table.notna(), None).to_dict("records")


def _embedded(path: Path) -> str:
    return "data:image/png;base64," + base64.b64encode(path.read_bytes()).decode()
