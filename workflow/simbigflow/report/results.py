"""Everything that is written beside one posterior."""

from pathlib import Path

import pandas as pd

from simbigflow import store
from simbigflow.config.sections import Config
from simbigflow.report.corner import corner_figure
from simbigflow.report.fit import plot_fit
from simbigflow.report.latex import methods_paragraph, summary_tabular
from simbigflow.report.plane import plot_plane
from simbigflow.report.published import is_cmass
from simbigflow.report.style import save
from simbigflow.report.summary import write_chain, write_csv
from simbigflow.report.tested import Tested
from simbigflow.report.validation import plot_validation

__all__ = ["write_results"]


def write_results(
    tested: Tested,
    folder: Path,
    config: Config,
    training: store.PathLike,
    observation: store.PathLike,
) -> None:
    """Of a blinded posterior, there is neither a chain nor a plot of the plane."""
    posterior, summary = tested.posterior, tested.summary()
    write_csv(summary, folder / "summary.csv")
    write_csv(tested.coverage, folder / "coverage.csv")
    write_csv(tested.fit, folder / "fit.csv")
    mocks, galaxies = (
        pd.read_parquet(training, columns=["sim"]),
        pd.read_parquet(observation)["galaxies"][0],
    )
    texts = {
        "verdict.txt": f"{posterior.verdict}\n",
        "summary.tex": summary_tabular(posterior, summary),
        "methods.tex": methods_paragraph(
            posterior, config, store.read_metadata(training), mocks, galaxies
        ),
    }
    for name, text in texts.items():
        store.write_text(folder / name, text)
    save(corner_figure(posterior), folder / "corner.png")
    plot_validation(tested, folder / "validation.png")
    plot_fit(tested.fit, posterior, folder / "fit.png")
    if not posterior.blind:
        write_chain(posterior, folder / "chain")
        plot_plane(tested, is_cmass(observation), folder / "plane.png")
