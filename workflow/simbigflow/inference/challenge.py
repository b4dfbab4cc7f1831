"""The mock challenge: how the posterior of each test mock compares with its truth."""

from collections.abc import Iterable, Mapping

import numpy as np
import pyarrow as pa

from simbigflow.inference.model import Model
from simbigflow.inference.sampling import draw_rows
from simbigflow.parameters import names_of, s8
from simbigflow.seeds import Seeds
from simbigflow.store import PathLike
from simbigflow.table import Table
from simbigflow.validation.coverage import HELD_OUT, compare_with_truth, tarp_credibility

__all__ = ["challenge"]


def challenge(
    model: Model,
    training: PathLike | Table | None,
    suites: Mapping[str, PathLike | Table],
    *,
    samples: int,
    seed: int = 0,
    folds: Iterable[pa.Table] = (),
) -> pa.Table:
    """A row for each mock of `suites`, and of the simulations held out of `training`.

    `folds` are the challenges of flows that were trained alike, but blind to other simulations.
    A suite's rows have nothing for a parameter that the suite lacks.
    """
    tables = {name: Table.of(path) for name, path in suites.items()}
    if training:
        share, fold = model.provenance["held_out"], model.provenance.get("fold", 0)
        tables = {HELD_OUT: Table.of(training).split(share, fold)[1], **tables}
    results = [_judge(model, name, table, samples, seed) for name, table in tables.items()]
    results[1:1] = folds
    return pa.concat_tables(results, promote_options="default")


def _judge(model: Model, suite: str, table: Table, samples: int, seed: int) -> pa.Table:
    truths = _with_s8({name: table.numbers(name) for name in model.priors if name in table})
    rng = Seeds(seed).stream(suite)
    priors = {n: model.priors[n] for n in names_of(model.parameters, "cosmology") if n in table}

    def in_unit_cube(values: Mapping[str, np.ndarray]) -> np.ndarray:
        return np.array([(values[n] - p.low) / (p.high - p.low or 1) for n, p in priors.items()])

    parts = []
    for rows, theta in draw_rows(model, table, samples, seed):
        draws = _with_s8(dict(zip(model.priors, theta, strict=True)))
        truth = {name: values[rows] for name, values in truths.items()}
        part = {
            f"{name}_{key}": values
            for name in truth
            for key, values in compare_with_truth(draws[name], truth[name]).items()
        }
        part["tarp"] = tarp_credibility(in_unit_cube(draws), in_unit_cube(truth), rng)
        parts.append(pa.table(part))
    labels = {
        "suite": [suite] * len(table),
        "sim": table.numbers("sim").astype(int),
        "nbar": table.numbers("nbar"),
        "flagged": [bool(reasons) for reasons in model.objections(table)],
    }
    if "seen_twice" in table:
        labels["seen_twice"] = table.numbers("seen_twice")
    return pa.table(labels | pa.concat_tables(parts).to_pydict())


def _with_s8(values: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return values | {"S8": s8(values["omega_m"], values["sigma_8"])}
