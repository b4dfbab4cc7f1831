"""A table of mocks or observations: read and checked, and cut to a data vector."""

import copy
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from simbigflow.errors import InputError, reading
from simbigflow.parameters import Parameters, Prior, priors_of
from simbigflow.standard import stated
from simbigflow.store import Metadata, PathLike, read_metadata, write_table

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["POWER", "Layout", "Selection", "Table", "slope_column"]

# Each list column of the data vector, and the list column that gives its scales in h/Mpc. A
# table may name others in its metadata.
POWER = {"p0": "k", "p2": "k", "p4": "k"}
_SAME_SCALE = 1e-4  # relative
_LARGEST = 1e18  # whose square float32 still holds


def slope_column(vector: str, parameter: str) -> str:
    """The optional list column that holds a vector's derivative with a nuisance parameter."""
    return f"{vector}_per_{parameter}"


@dataclass(frozen=True)
class Selection:
    """What to leave out of a table's data. Each name is a vector's or a whole statistic's.

    `drop` may also name nbar. `k_max` lowers the common one for those named. Scales are in h/Mpc.
    """

    k_min: float = 0.0
    drop: tuple[str, ...] = ()
    k_max: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Layout:
    """The order of a data vector: nbar, then each statistic at its `scales` below `k_max`.

    Unless it `uses_nbar`, a constant stands in nbar's place.
    """

    k_max: float
    scales: dict[str, list[float]]
    k_min: float = 0.0
    uses_nbar: bool = True

    @property
    def size(self) -> int:
        return 1 + sum(map(len, self.scales.values()))

    def entries(self, statistic: str) -> slice:
        """Where one statistic lies in the vector."""
        before = list(self.scales)[: list(self.scales).index(statistic)]
        start = 1 + sum(len(self.scales[name]) for name in before)
        return slice(start, start + len(self.scales[statistic]))


class Table:
    """One catalog a row, from a Parquet file or from memory. Every complaint names it."""

    def __init__(self, source: PathLike | pa.Table, metadata: Metadata | None = None) -> None:
        if isinstance(source, pa.Table):
            self.path: PathLike = "the table"
            self._table, self.metadata = source, metadata or {}
        else:
            self.path, self.metadata = source, read_metadata(source)
            with reading(source), pq.ParquetFile(source) as file:
                self._table = file.read(use_threads=False)
        self._vectors = self.metadata.get("vectors", POWER)
        if len(self) == 0:
            raise self.error("the table has no rows")

    def __len__(self) -> int:
        return self._table.num_rows

    def __contains__(self, column: str) -> bool:
        return column in self._table.column_names

    @classmethod
    def of(cls, source: "PathLike | Table") -> "Table":
        return source if isinstance(source, Table) else cls(source)

    @property
    def columns(self) -> list[str]:
        return self._table.column_names

    def save(self, path: PathLike) -> None:
        write_table(path, self._table, "table", self.metadata)

    def to_pandas(self) -> "pd.DataFrame":
        return self._table.to_pandas()

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.path}: {cause}")

    def layout(self, k_max: float | None, selection: Selection | None = None) -> Layout:
        """The entries below `k_max`, which must lie within the table's range; None for all.

        Where the table gives the ends of its bins, only whole bins count.
        """
        own = selection or Selection()
        scales = {name: self._scales(column) for name, column in self._vectors.items()}
        # Unless it is stated, the range ends where the next bin would have been.
        ends = [k.max() + np.diff(np.unique(k), prepend=0)[-1] for k in scales.values()]
        end = self.metadata.get("k_max", min(ends))
        statistics = self._statistics
        known = [*scales, *dict.fromkeys(statistics.values())]
        if unknown := ({*own.drop} - {"nbar"} | {*own.k_max}) - {*known}:
            raise self.error(
                f"it has no {unknown.pop()} to drop or to cut, only {', '.join(known)}"
            )
        kept, limits = {}, []
        for name, k in scales.items():
            if name in own.drop or statistics[name] in own.drop:
                continue
            stated = (own.k_max.get(name), own.k_max.get(statistics[name]), k_max)
            limit = min(filter(None, stated), default=end)
            if limit > end * (1 + _SAME_SCALE):
                raise self.error(
                    f"k_max = {limit:g} is past the last bin, which ends by k = {end:.4g}"
                )
            tops = f"{self._vectors[name]}_high"
            used = self._scales(tops) <= limit * (1 + 1e-6) if tops in self else k < limit
            used &= self._above(self._vectors[name], own.k_min)
            if np.count_nonzero(used) < 2:
                raise self.error(
                    f"k from {own.k_min:g} to {limit:g} leaves fewer than two bins of {name}"
                )
            kept[name] = k[used].tolist()
            limits.append(float(limit))
        if not kept:
            raise self.error("every vector is dropped")
        return Layout(max(limits), kept, own.k_min, "nbar" not in own.drop)

    def reach(self, layout: Layout) -> dict[str, float]:
        """The largest k in h/Mpc that `layout` uses of each statistic: a bin's top, if stated."""
        found: dict[str, float] = {}
        for vector, k in layout.scales.items():
            tops, name = (
                f"{self._vectors.get(vector, 'k')}_high",
                self._statistics.get(vector, vector),
            )
            top = self.entries(layout, vector, tops).max() if tops in self else max(k)
            found[name] = max(found.get(name, 0), float(top))
        return found

    def data(self, layout: Layout) -> np.ndarray:
        """The data vectors, (rows, layout.size): nbar in (h/Mpc)^3, then the statistics."""
        nbar = self.numbers("nbar")
        self._require(nbar > 0, "nbar is not positive")
        parts = [nbar[:, None] if layout.uses_nbar else np.ones((len(self), 1))]
        return np.hstack([*parts, *(self.entries(layout, name) for name in layout.scales)])

    def entries(self, layout: Layout, vector: str, column: str | None = None) -> np.ndarray:
        """The entries of `vector` that are in `layout`, or those of a `column` on its scales."""
        values, wanted = self._lists(column := column or vector), layout.scales[vector]
        k = self._scales(scales := self._vectors.get(vector, "k"))
        below = (k <= max(wanted) * (1 + _SAME_SCALE)) & self._above(scales, layout.k_min)
        found = k[below]
        if len(found) != len(wanted) or not np.allclose(found, wanted, _SAME_SCALE, atol=0):
            raise self.error(
                f"its k bins differ from the model's: {len(found)} below {layout.k_max:g}, "
                f"from k = {k[0]:.6g}, against {len(wanted)} from k = {wanted[0]:.6g}. "
                "Is k in h/Mpc, and measured with the mocks' survey and settings?"
            )
        if values.shape[1] != len(k):
            raise self.error(f"{column} has {values.shape[1]} entries for {len(k)} bins")
        return self._finite(column, values[:, below])

    def split(self, share: float, fold: int = 0) -> tuple["Table", "Table"]:
        """The rows of the other simulations, and those of the last `share` of them.

        Each further `fold` takes the share before that of the previous one.
        """
        number = self.simulations()
        count = number.max() + 1
        start, stop = (math.ceil(step * share * count - 1e-9) for step in (fold, fold + 1))
        chosen = (number < count - start) & (number >= count - stop)
        return self.take(np.flatnonzero(~chosen)), self.take(np.flatnonzero(chosen))

    def take(self, rows: np.ndarray) -> "Table":
        """The rows of these numbers, in that order."""
        part = copy.copy(self)
        part._table = self._table.take(rows)
        return part

    @cached_property
    def parameters(self) -> Parameters:
        """Those that the table states or, if it states none, the paper's."""
        try:
            return stated(self.metadata)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise self.error(f"the priors in its metadata cannot be used: {error}") from error

    def priors(self) -> dict[str, Prior]:
        return priors_of(self.parameters)

    def truths(self, priors: Mapping[str, Prior]) -> np.ndarray:
        """The true values, (rows, parameters). They may miss `priors` by rounding only."""
        columns = []
        for name, prior in priors.items():
            values = self.numbers(name)
            slack = 1e-6 * max(abs(prior.low), abs(prior.high))
            self._require(
                (values >= prior.low - slack) & (values <= prior.high + slack),
                f"{name} is outside its prior [{prior.low:g}, {prior.high:g}]",
            )
            columns.append(values)
        return np.column_stack(columns)

    def simulations(self) -> np.ndarray:
        """Each row's simulation, numbered from 0 without gaps."""
        labels = self._column("sim")
        self._require(~labels.is_null(nan_is_null=True).to_numpy(False), "sim is missing")
        return np.unique(labels.to_numpy(zero_copy_only=False), return_inverse=True)[1]

    def numbers(self, name: str) -> np.ndarray:
        """A column with one finite number a row."""
        return self._finite(name, self._floats(name, self._column(name)))

    @property
    def _statistics(self) -> dict[str, str]:
        """The statistic of each vector."""
        return {n: "power" if c == "k" else c.removeprefix("k_") for n, c in self._vectors.items()}

    def _above(self, column: str, k_min: float) -> np.ndarray:
        lows = self._scales(f"{column}_low" if f"{column}_low" in self else column)
        return lows >= k_min * (1 - 1e-6)

    def _column(self, name: str) -> pa.Array:
        if name not in self:
            raise self.error(f"no column {name}")
        return self._table[name].combine_chunks()

    def _floats(self, name: str, values: pa.Array) -> np.ndarray:
        if not (pa.types.is_floating(values.type) or pa.types.is_integer(values.type)):
            raise self.error(f"{name} holds {values.type} where numbers are expected")
        return values.to_numpy(zero_copy_only=False).astype(np.float64)

    def _lists(self, name: str) -> np.ndarray:
        column = self._column(name)
        if not isinstance(column.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
            raise self.error(f"{name} holds {column.type} where lists are expected")
        lengths = pc.list_value_length(column).fill_null(0).to_numpy()
        self._require(lengths > 0, f"{name} is empty")
        self._require(lengths == lengths[0], f"{name} has another length than in row 0")
        return self._floats(name, column.flatten()).reshape(len(self), -1)

    def _scales(self, name: str) -> np.ndarray:
        k = self._finite(name, self._lists(name))
        self._require(np.isclose(k, k[0], _SAME_SCALE, atol=0), f"{name} differs from row 0's")
        if np.any(np.diff(k[0], prepend=0) <= 0) and name == "k":
            raise self.error(f"{name} must be positive and increasing")
        return k[0]

    def _finite(self, name: str, values: np.ndarray) -> np.ndarray:
        self._require(np.isfinite(values), f"{name} is NaN or infinite")
        self._require(np.abs(values) < _LARGEST, f"{name} is beyond {_LARGEST:g}")
        return values

    def _require(self, good: np.ndarray, cause: str) -> None:
        bad = np.flatnonzero(~good.reshape(len(self), -1).all(axis=1))
        if len(bad):
            raise self.error(f"{cause} in row {bad[0]} ({len(bad)} of {len(self)} rows)")
