"""Everything that is written beside the joint posterior of several samples."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from simbigflow import store
from simbigflow.report.comparison import comparison_table, plot_comparison
from simbigflow.report.corner import corner_figure
from simbigflow.report.latex import summary_tabular
from simbigflow.report.posterior import Posterior
from simbigflow.report.style import save
from simbigflow.report.summary import write_csv
from simbigflow.report.tested import Tested
from simbigflow.report.validation import plot_validation

__all__ = ["write_joint"]


def write_joint(
    tested: Tested, singles: Mapping[str, Posterior], tensions: pd.DataFrame, folder: Path
) -> None:
    posterior, summary = tested.posterior, tested.summary()
    compared = {"joint": posterior, **singles}
    tables = {
        "summary": summary, "coverage": tested.coverage, "tension": tensions,
        "comparison": comparison_table(compared),
    }  # fmt: skip
    for name, table in tables.items():
        write_csv(table, folder / f"{name}.csv")
    save(corner_figure(posterior), folder / "corner.png")
    plot_comparison(compared, folder / "comparison.png")
    plot_validation(tested, folder / "validation.png")
    texts = {
        "summary.tex": summary_tabular(posterior, summary),
        "verdict.txt": f"{tested.verdict}\n",
    }
    for name, text in texts.items():
        store.write_text(folder / name, text)
