"""The mock challenge: how the posterior of each test mock compares with its truth."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from simbigflow.inference.model import Model
from simbigflow.inference.sampling import draw_rows
from simbigflow.inference.table import Table
from simbigflow.parameters import COSMOLOGICAL, NAMES, s8
from simbigflow.seeds import Seeds
from simbigflow.store import PathLike, write_table
from simbigflow.validation.coverage import HELD_OUT, compare_with_truth, tarp_credibility

__all__ = ["challenge"]


def challenge(
    model: Model,
    training: PathLike | None,
    suites: Mapping[str, PathLike],
    out: PathLike,
    *,
    samples: int,
    seed: int = 0,
    folds: Sequence[PathLike] = (),
) -> None:
    """Write a row for each mock of `suites`, and of the simulations held out of `training`.

    `folds` are the challenges of flows that were trained alike, but blind to other simulations.
    """
    provenance = model.provenance
    tables = {name: Table(path) for name, path in suites.items()}
    if training:
        _, unseen = Table(training).split(provenance["held_out"], provenance.get("fold", 0))
        tables = {HELD_OUT: unseen, **tables}
    results = [_judge(model, name, table, samples, seed) for name, table in tables.items()]
    results[1:1] = map(pq.read_table, folds)
    metadata = {"approximate": provenance["approximate"], "samples": samples, "seed": seed}
    write_table(out, pa.concat_tables(results, promote_options="default"), "challenge", metadata)


def _judge(model: Model, suite: str, table: Table, samples: int, seed: int) -> pa.Table:
    truths = _with_s8(np.array([table.numbers(name) for name in NAMES]))
    rng = Seeds(seed).stream(suite)
    priors = [model.priors[name] for name in COSMOLOGICAL]
    low = np.array([prior.low for prior in priors])
    width = np.array([prior.high - prior.low or 1 for prior in priors])

    def in_unit_cube(theta: np.ndarray) -> np.ndarray:
        return ((theta[: len(priors)].T - low) / width).T

    parts = []
    for rows, theta in draw_rows(model, table, samples, seed):
        columns = zip([*NAMES, "S8"], _with_s8(theta), truths[:, rows], strict=True)
        part = {
            f"{name}_{key}": values
            for name, draws, truth in columns
            for key, values in compare_with_truth(draws, truth).items()
        }
        part["tarp"] = tarp_credibility(in_unit_cube(theta), in_unit_cube(truths[:, rows]), rng)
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


def _with_s8(theta: np.ndarray) -> np.ndarray:
    return np.concatenate(
        [theta, [s8(theta[NAMES.index("omega_m")], theta[NAMES.index("sigma_8")])]]
    )
