"""Posterior samples for every row of a table."""

import numpy as np
import torch
from tqdm.auto import tqdm

from simbigflow.errors import InputError
from simbigflow.inference.model import Model
from simbigflow.inference.prior import describe_priors
from simbigflow.inference.runtime import repeatable
from simbigflow.inference.table import Table
from simbigflow.store import PathLike, write_columns

__all__ = ["sample"]

_DRAWS_AT_ONCE = 10_000


def sample(
    model: Model, table_path: PathLike, out_path: PathLike, *, samples: int, seed: int = 0
) -> None:
    """Write `samples` draws for each row as Parquet: `row`, and one column per parameter."""
    if samples < 1:
        raise InputError(f"samples must be at least 1, not {samples}")
    table = Table(table_path)
    data = torch.from_numpy(table.data(model.layout)).float()
    names = list(model.priors)
    is_mock = len(table) == 1 and all(name in table for name in names)
    metadata = {
        "k_max": model.layout.k_max,
        "priors": describe_priors(model.priors),
        "recipe": model.recipe.name,
        "approximate": bool(model.provenance["approximate"] or table.metadata.get("approximate")),
        "fingerprint": model.provenance["fingerprint"],
        "label": table.metadata.get("label"),
        "truth": {name: float(table.numbers(name)[0]) for name in names} if is_mock else None,
        "seed": seed,
    }

    draws = np.empty((len(names), len(table), samples))
    rows = max(1, _DRAWS_AT_ONCE // samples)
    with repeatable(seed, "sample"), torch.no_grad():
        for row in tqdm(range(0, len(table), rows), "sampling", leave=False, disable=None):
            for first in range(0, samples, _DRAWS_AT_ONCE):
                count = min(_DRAWS_AT_ONCE, samples - first)
                theta = model.estimator.draw(count, data[row : row + rows])
                draws[:, row : row + rows, first : first + count] = theta.numpy().T
    if len(bad := np.flatnonzero(np.isnan(draws).any(axis=(0, 2)))):
        raise table.error(f"row {bad[0]} is so far from the training mocks that the flow overflows")

    columns: dict[str, np.ndarray] = {"row": np.repeat(np.arange(len(table)), samples)}
    columns |= {name: values.ravel() for name, values in zip(names, draws, strict=True)}
    write_columns(out_path, columns, "posterior", metadata)
