"""From the statistics of single catalogs to a table."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa

from simbigflow import store
from simbigflow.errors import InputError
from simbigflow.halos.sources import BuiltinSource, HaloSource
from simbigflow.halos.summary import BoxSummary
from simbigflow.parameters import Parameters, priors_of
from simbigflow.seeds import Seeds
from simbigflow.standard import describe
from simbigflow.statistics import UNITS, Measurement, Statistic, Vectors
from simbigflow.statistics.fkp import AnyCatalog, AnyWindow
from simbigflow.table import Table, slope_column
from simbigflow.validation.boxes import CMASS, check_boxes, reference_model

__all__ = ["Measured", "gather"]

_DIAGNOSTICS = ("nbar", "galaxies", "satellites", "collided", "failed", "seen_twice")


@dataclass(frozen=True)
class Measured:
    """One statistic of one catalog, before its nuisance terms. `about` says what made it."""

    columns: Mapping[str, np.ndarray]
    about: store.Metadata

    @classmethod
    def of(
        cls, catalog: AnyCatalog, statistic: Statistic, window: AnyWindow, min_galaxies: int
    ) -> Self:
        """A catalog with under `min_galaxies` is not measured, and has no entries."""
        enough = len(catalog) >= min_galaxies
        found = statistic.measure(catalog, window) if enough else Measurement(np.empty(0), {})
        about = {
            **catalog.about, "galaxies": len(catalog), "nbar": window.nbar(catalog),
            "measured": enough, "units": UNITS, "vectors": list(found.vectors),
            "terms": list(found.terms),
        }  # fmt: skip
        return cls({name: np.asarray(values) for name, values in found.columns().items()}, about)

    def save(self, path: store.PathLike, provenance: store.Metadata) -> None:
        store.write_columns(path, self.columns, "measurement", self.about | provenance)

    @classmethod
    def load(cls, path: store.PathLike) -> Self:
        return cls(*store.read_columns(path, "measurement"))


def gather(
    catalogs: Iterable[Sequence[Measured]],
    statistics: Sequence[Statistic],
    parameters: Parameters,
    min_galaxies: int,
    k_max: float,
    source: HaloSource | None = None,
    reference: Mapping[str, float] = CMASS,
) -> Table:
    """A row for each catalog, from its measurement of each of `statistics`, which reach `k_max`.

    Those with under `min_galaxies` are listed in the metadata instead. With their `source`, the
    boxes are checked, and their mass floors are judged by the galaxies of `reference`.
    """
    rows, too_sparse, approximate = [], [], False
    boxes: dict[int, BoxSummary] = {}
    scales: dict[str, str] = {}
    for measured in catalogs:
        about = measured[0].about
        row = _labels(about, parameters)
        if len({each.about["galaxies"] for each in measured}) > 1:
            raise InputError(
                f"the statistics of box {row['sim']}, draw {row['draw']} are of different "
                "catalogs: delete that box's measurements, and run again"
            )
        approximate |= about.get("approximate", False)
        boxes |= {row["sim"]: BoxSummary(**about["box"])} if "box" in about else {}
        if about["galaxies"] < min_galaxies:
            too_sparse.append({key: row[key] for key in ("sim", "draw", "galaxies")})
            continue
        for statistic, each in zip(statistics, measured, strict=True):
            scales |= _add_vectors(row, statistic, each)
        rows.append(row)
    if not rows:
        raise InputError(f"no catalog has the {min_galaxies} galaxies of measurement.min_galaxies")
    metadata = {
        **describe(parameters), "approximate": approximate, "too_sparse": too_sparse,
        "vectors": scales, "k_max": k_max, "units": UNITS,
    }  # fmt: skip
    if source and boxes:
        model = reference_model(reference, priors_of(parameters))
        name, from_files = about["address"]["suite"], not isinstance(source, BuiltinSource)
        floor = check_boxes(name, boxes, model, source.redshift, from_files)
        metadata |= {"mass_floor": asdict(floor), "reference": model, "redshift": source.redshift}
    return Table(pa.Table.from_pylist(rows), metadata)


def _labels(about: store.Metadata, parameters: Parameters) -> dict[str, Any]:
    """The row's address, parameters and counts. A real catalog has no parameters."""
    counts = {name: about[name] for name in _DIAGNOSTICS if name in about}
    if "address" not in about:
        return {"sim": 0, "draw": 0, **counts}
    seeds, known = Seeds(**about["address"]), about["parameters"]
    values = {
        name: float(known[name] if name in known else seeds.sample(name, parameter.prior))
        for name, parameter in parameters.items()
    }
    return {"sim": seeds.simulation, "draw": seeds.draw, **values, **counts}


def _add_vectors(row: dict[str, Any], statistic: Statistic, measured: Measured) -> dict[str, str]:
    """Add them with their nuisance terms, and return the column of each one's scales."""
    scale, columns = "k" if statistic.name == "power" else f"k_{statistic.name}", measured.columns
    vectors: Mapping[str, np.ndarray] = {name: columns[name] for name in measured.about["vectors"]}
    if taken := set(vectors) & set(row):
        raise InputError(
            f"statistics.{statistic.name}: the name {taken.pop()} is taken in the table"
        )
    row |= {scale: columns["k"], **vectors}
    if statistic.nuisance and "address" in measured.about:
        vectors = _add_nuisance(row, statistic, measured)
    row |= {
        f"{scale}_{end}": columns[f"k_{end}"] for end in ("low", "high") if f"k_{end}" in columns
    }
    return dict.fromkeys(vectors, scale)


def _add_nuisance(row: dict[str, Any], statistic: Statistic, measured: Measured) -> Vectors:
    """Put the vectors with their terms in the row and, beside them, their slopes."""
    assert statistic.nuisance
    terms, about = measured.about.get("terms", []), measured.about
    given = {name: measured.columns[name] for name in (*about["vectors"], *terms)}
    vectors = {n: x for n, x in statistic.nuisance(given, row).items() if n not in terms}
    row |= vectors
    # The slope of P0 is known to be 1.
    for parameter in statistic.parameters if statistic.name != "power" else ():
        name = parameter.name
        step = 1e-4 * (parameter.prior.high - parameter.prior.low or 1)
        low, high = (statistic.nuisance(given, row | {name: row[name] + s}) for s in (-step, step))
        row |= {slope_column(n, name): np.float32((high[n] - low[n]) / (2 * step)) for n in vectors}
    return vectors
