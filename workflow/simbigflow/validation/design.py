"""Were the simulations drawn from the prior that is declared?

A flow learns the distribution that it is trained on. Boxes that fill only a part of the prior
give a posterior as narrow as that part, whatever the data are.
"""

from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np

from simbigflow.errors import InputError
from simbigflow.halos.extensions import check_other_columns, standard_value
from simbigflow.parameters import Prior, names_of
from simbigflow.store import PathLike
from simbigflow.table import Table

__all__ = ["check_cosmologies", "check_design", "follows_prior"]

# False alarms for one parameter; 0.1% for all 15. Boxes are few, so they get most of it.
_ALARM_BOXES = 1.4e-4
_ALARM_ROWS = 3e-5
_TOLERANCE = 0.05  # the share of the prior by which any table may be off
_UNSTATED_SPARSE = 0.15  # the share of mocks that a table may have left out without saying so


def follows_prior(values: np.ndarray, prior: Prior, false_alarm: float, lost: float = 0) -> bool:
    """Whether these could be independent draws, after any share `lost` of them was removed.

    Two distances are tested: Kolmogorov's, and the largest share of the prior that holds no value,
    with both ends counted as one gap. Fewer than six values can fail only grossly.
    """
    from scipy import stats

    count = len(values)
    if prior.low == prior.high or count < 2:
        return True
    middle, width = (prior.low + prior.high) / 2, prior.high - prior.low
    if prior.sigma is None:
        shares = stats.uniform.cdf(np.sort(values), prior.low, width)
    else:
        reach = width / 2 / prior.sigma
        shares = stats.truncnorm.cdf(np.sort(values), -reach, reach, middle, prior.sigma)
    # Removing a share of the draws moves either distance by at most that share.
    distance = np.abs(shares - (np.arange(count) + 0.5) / count).max() + 0.5 / count - lost
    gap = np.diff(shares, append=shares[0] + 1).max() - lost
    chances = (
        stats.kstwo.sf(distance, count) if distance > _TOLERANCE else 1,
        count * (1 - gap) ** (count - 1) if gap > _TOLERANCE else 1,  # Fisher's (1929) bound
    )
    return bool(min(chances) > false_alarm / len(chances))


def check_cosmologies(
    path: PathLike, cosmologies: Iterable[Mapping[str, float]], priors: Mapping[str, Prior]
) -> None:
    """Refuse a training suite whose boxes do not follow `priors`."""
    boxes = list(cosmologies)
    columns = {
        name: np.array([box[name] for box in boxes])
        for name in priors
        if boxes and name in boxes[0]
    }
    _refuse(path, _faults(columns, priors, "boxes", _ALARM_BOXES, 0))


def check_design(table: Table) -> None:
    """Refuse a training table that does not follow its priors, or that hides a parameter."""
    priors, simulations = table.priors(), table.simulations()
    beyond = [n for n in table.columns if n not in priors and standard_value(n) is not None]
    check_other_columns(table.path, {name: table.numbers(name) for name in beyond})

    names = names_of(table.parameters, "cosmology")
    rows = {name: table.numbers(name) for name in priors}
    boxes = np.unique(np.column_stack([simulations, *map(rows.pop, names)]), axis=0)
    cosmologies = dict(zip(names, boxes.T[1:], strict=True))
    lost_rows, lost_boxes = _shares_left_out(table, np.bincount(simulations))
    _refuse(
        table.path,
        _faults(cosmologies, priors, "boxes", _ALARM_BOXES, lost_boxes)
        + _faults(rows, priors, "rows", _ALARM_ROWS, lost_rows),
    )


def _shares_left_out(table: Table, draws: np.ndarray) -> tuple[float, float]:
    """Of the mocks, and of the boxes: one is lost only with all of its draws."""
    if "nbar_range" in table.metadata:
        lost = 1 - len(table) / table.metadata["draws"]
        return lost, lost ** (table.metadata["draws"] / len(draws))
    if "too_sparse" not in table.metadata:
        return _UNSTATED_SPARSE, _UNSTATED_SPARSE ** float(draws.mean())
    sparse = Counter(mock["sim"] for mock in table.metadata["too_sparse"])
    rows, boxes = sparse.total(), sum(count >= draws.max() for count in sparse.values())
    return rows / (rows + len(table)), boxes / (boxes + len(draws))


def _faults(
    columns: Mapping[str, np.ndarray],
    priors: Mapping[str, Prior],
    unit: str,
    false_alarm: float,
    lost: float,
) -> list[str]:
    faults = []
    for name, values in columns.items():
        if not follows_prior(values, prior := priors[name], false_alarm, lost):
            found = ", ".join(f"{x:.4g}" for x in np.quantile(values, [0.25, 0.5, 0.75]))
            wanted = ", ".join(f"{prior.quantile(share):.4g}" for share in (0.25, 0.5, 0.75))
            faults.append(
                f"{name} does not follow its prior [{prior.low:g}, {prior.high:g}]: the "
                f"{len(values)} {unit} have {values.min():.4g} to {values.max():.4g}, with "
                f"quartiles {found} where the prior has {wanted}"
            )
    return faults


def _refuse(path: PathLike, faults: list[str]) -> None:
    if faults:
        raise InputError(
            f"{path}: {'; '.join(faults)}. The posterior would take the simulations' range for a "
            "measurement. Declare the priors that they were drawn from, under `priors` in the "
            "config or in the table's metadata"
        )
