"""Posterior samples for every row of a table."""

from collections.abc import Iterator

import numpy as np
import torch
from tqdm.auto import tqdm

from simbigflow.errors import InputError
from simbigflow.inference.model import Model
from simbigflow.inference.runtime import repeatable
from simbigflow.standard import describe
from simbigflow.store import Metadata, PathLike, refuse_overwrite, write_columns
from simbigflow.table import Table
from simbigflow.validation.verdict import Outcome

__all__ = ["draw_posterior", "draw_rows", "sample"]

_DRAWS_AT_ONCE = 10_000
MAX_DRAWS = 2e8  # 24 GB


def sample(
    model: Model, table_path: PathLike, out_path: PathLike, *, samples: int, seed: int = 0
) -> dict[int, list[str]]:
    """Write `samples` draws for each row as Parquet: `row`, and one column per parameter.

    Returns the ways in which each row is unlike the training mocks. The file's metadata has them
    too, and the verdict: not tested or, if every row is unlike them, failed.
    """
    refuse_overwrite(out_path, table_path)
    columns, metadata = draw_posterior(model, Table(table_path), samples, seed)
    write_columns(out_path, columns, "posterior", metadata)
    return metadata["objections"]


def draw_posterior(
    model: Model, table: Table, samples: int, seed: int
) -> tuple[dict[str, np.ndarray], Metadata]:
    """The columns and the metadata that `sample` writes."""
    if not 1 <= samples <= MAX_DRAWS / len(table):
        raise InputError(f"samples must be at least 1, and at most {MAX_DRAWS:.0e} over all rows")
    names = list(model.priors)
    is_mock = len(table) == 1 and all(name in table for name in names)
    objections = {row: reasons for row, reasons in enumerate(model.objections(table)) if reasons}
    metadata: Metadata = {
        "k_max": model.layout.k_max,
        **describe(model.parameters),
        "recipe": model.recipe.name,
        "approximate": bool(model.provenance["approximate"] or table.metadata.get("approximate")),
        "fingerprint": model.provenance["fingerprint"],
        "label": table.metadata.get("label"),
        "truth": {name: float(table.numbers(name)[0]) for name in names} if is_mock else None,
        "seed": seed,
        "objections": objections,
        "verdict": Outcome.FAILED if len(objections) == len(table) else Outcome.NOT_TESTED,
        "ranges": {name: [min(k), max(k)] for name, k in model.layout.scales.items()},
        "statistics": model.provenance.get("statistics", {}),
        "uses_nbar": model.layout.uses_nbar,
        "redshift": model.provenance.get("redshift"),
    }
    draws = np.empty((len(names), len(table), samples))
    for rows, theta in draw_rows(model, table, samples, seed):
        draws[:, rows] = theta
    columns: dict[str, np.ndarray] = {"row": np.repeat(np.arange(len(table)), samples)}
    columns |= {name: values.ravel() for name, values in zip(names, draws, strict=True)}
    if model.satellites:
        z = model.estimator.prior.to_gaussian(torch.from_numpy(draws.reshape(len(names), -1).T))
        with repeatable(seed, "satellites"), torch.no_grad():
            columns["f_sat"] = torch.cat([*map(model.satellites, z.split(_DRAWS_AT_ONCE))]).numpy()
        if is_mock and "satellites" in table:
            metadata["truth"] |= {"f_sat": float(table.numbers("satellites")[0])}
    return columns, metadata


def draw_rows(
    model: Model, table: Table, samples: int, seed: int
) -> Iterator[tuple[slice, np.ndarray]]:
    """A few rows at a time: which, and their draws as (parameters, rows, samples)."""
    data = torch.from_numpy(table.data(model.layout)).float()
    step = max(1, _DRAWS_AT_ONCE // samples)
    counts = np.diff([*range(0, samples, _DRAWS_AT_ONCE), samples]).tolist()
    for row in tqdm(range(0, len(table), step), "sampling", leave=False, disable=None):
        with repeatable(seed, f"sample {row}"), torch.no_grad():
            theta = torch.cat(
                [model.estimator.draw(count, data[row : row + step]) for count in counts]
            )
        if len(bad := np.flatnonzero(theta.isnan().any(2).any(0))):
            raise table.error(
                f"row {row + bad[0]} is so far from the mocks that the flow overflows"
            )
        yield slice(row, row + step), theta.numpy().T
