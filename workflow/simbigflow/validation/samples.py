"""The tests that a joint posterior of several samples has to pass, beside those on mocks."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from simbigflow.survey.catalog import Catalog
from simbigflow.validation.verdict import Finding, Outcome, Verdict, worst

__all__ = ["agreement", "each_sample", "independence", "tension_table"]

FALSE_ALARMS = 0.01  # over all pairs
_FEWEST_MOCKS = 30
_CELL = (1.0, 1.0, 0.005)  # degrees of RA and Dec, and redshift
_MAX_COMMON = 0.1


def tension_table(
    names: Sequence[str], separations: Sequence[float], of_mocks: np.ndarray, parameters: int
) -> pd.DataFrame:
    """For each pair of samples, the chance of so wide a gap between posteriors of one universe.

    A common prior draws two posteriors together, so the chi^2 of the gap is rescaled to make its
    mean right over `of_mocks` (mocks x pairs). Without enough of those it is left too small.
    """
    scale = parameters / of_mocks.mean(axis=0) if len(of_mocks) >= _FEWEST_MOCKS else 1
    chi2 = scale * np.array(separations)
    chance = stats.chi2.sf(chi2, parameters)
    table = pd.DataFrame(combinations(names, 2), columns=["first", "second"])
    return table.assign(chi2=chi2, p_value=chance, sigma=stats.norm.isf(chance / 2))


def agreement(tensions: pd.DataFrame, compared: Sequence[str]) -> Finding:
    pair = tensions.loc[tensions["p_value"].idxmin()]
    return Finding(
        "tension",
        "Do the samples agree with each other?",
        Outcome.FAILED if pair["p_value"] < FALSE_ALARMS / len(tensions) else Outcome.PASSED,
        f"{pair['first']} and {pair['second']} differ most in {' and '.join(compared)}: by "
        f"{pair['sigma']:.1f} sigma (p = {pair['p_value']:.2g}).",
        "No one cosmology fits both, so do not quote the joint posterior. Look for a fault in one.",
    )


def each_sample(verdicts: Mapping[str, Verdict]) -> Finding:
    return Finding(
        "single samples",
        "Does each sample's own posterior pass its tests?",
        worst(each.outcome for each in verdicts.values()),
        " ".join(f"{name}: {each.headline}" for name, each in verdicts.items()),
        "See that sample's own verdict.",
    )


def independence(catalogs: Mapping[str, Catalog]) -> Finding:
    """Of real catalogs: how many galaxies of one are in a cell of sky and z with another's."""
    cells = {
        name: np.ravel_multi_index(
            np.floor([each.ra % 360, each.dec + 90, each.z] / np.c_[list(_CELL)]).astype(int),
            (361, 181, 2000),
        )
        for name, each in catalogs.items()
    }
    share, first, second = max(
        (max(np.isin(cells[a], cells[b]).mean(), np.isin(cells[b], cells[a]).mean()), a, b)
        for a, b in combinations(cells, 2)
    )
    return Finding(
        "independence",
        "Do the samples see different parts of the universe?",
        Outcome.FAILED if share > _MAX_COMMON else Outcome.PASSED,
        f"At most {share:.0%} of a sample lies among another's galaxies ({first} and {second}).",
        "The joint posterior counts that part twice. Cut the samples apart, in sky or redshift.",
    )
