"""Everything that is written beside one posterior."""

from pathlib import Path

import pandas as pd

from simbigflow.report.corner import corner_figure
from simbigflow.report.plane import plot_plane
from simbigflow.report.published import is_cmass
from simbigflow.report.style import save
from simbigflow.report.summary import write_chain, write_csv
from simbigflow.report.tested import read_tested
from simbigflow.report.validation import plot_validation
from simbigflow.store import PathLike, whole_file

__all__ = ["write_results"]


def write_results(posterior: PathLike, challenge: PathLike, observation: PathLike) -> None:
    folder, cmass = Path(posterior).parent, is_cmass(observation)
    tested = read_tested(posterior, challenge, pd.read_parquet(observation)["nbar"].iloc[0])
    write_csv(tested.summary(), folder / "summary.csv")
    write_csv(tested.coverage, folder / "coverage.csv")
    with whole_file(folder / "verdict.txt") as partial:
        partial.write_text(f"{tested.posterior.verdict}\n")
    write_chain(tested.posterior, folder / "chain")
    save(corner_figure(tested.posterior), folder / "corner.png")
    plot_plane(tested, cmass, folder / "plane.png")
    plot_validation(tested, folder / "validation.png")
