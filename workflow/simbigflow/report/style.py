"""What all the figures share."""

import textwrap
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.figure import Figure
from matplotlib.text import Annotation

from simbigflow.store import PathLike, whole_file
from simbigflow.validation.verdict import Outcome, Verdict

__all__ = [
    "APPROXIMATE",
    "COLOURS",
    "INNER",
    "OUTCOME_COLOURS",
    "OUTER",
    "PLAIN",

    "TRUTH",
    "WARNING",
    "add_caveats",
    "save",
]  # fmt: skip

INNER, OUTER, TRUTH, WARNING = "#2a6f9e", "#b0cfe5", "#222222", "#a63603"
COLOURS = (INNER, "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7f7f7f")
OUTCOME_COLOURS = {
    Outcome.PASSED: "#1b6b3a",
    Outcome.NOT_TESTED: "#8a6100",
    Outcome.FAILED: WARNING,
}
APPROXIMATE = "approximate: built-in simulations"
# For users' text, which neither mathtext nor TeX may read.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}


def save(figure: Figure, path: PathLike, dpi: int = 170, with_pdf: bool = True) -> None:
    for each in (path, *[Path(path).with_suffix(".pdf")] * with_pdf):
        with whole_file(each) as partial:
            figure.savefig(partial, dpi=dpi, bbox_inches="tight")
    plt.close(figure)


def add_caveats(figure: Figure, approximate: bool, verdict: Verdict | None = None) -> None:
    """Print them above the figure."""
    width = int(12 * figure.get_figwidth())
    style = {"ha": "left", "va": "bottom", "size": 10, **PLAIN}
    below = figure.text(0.01, 1.01, APPROXIMATE * approximate, color=WARNING, **style)
    if verdict:
        text, colour = textwrap.fill(verdict.headline, width), OUTCOME_COLOURS[verdict.outcome]
        figure.add_artist(
            Annotation(text, (0, 1.2), xycoords=below, color=colour, weight="bold", **style)
        )
