"""Gather a suite's measurements into one table."""

from collections.abc import Mapping
from dataclasses import asdict
from itertools import product
from pathlib import Path
from typing import Any

import pyarrow as pa
from tqdm import tqdm

from simbigflow import store
from simbigflow.errors import InputError
from simbigflow.halos.sources import read_cosmologies
from simbigflow.halos.summary import BoxSummary
from simbigflow.parameters import COSMOLOGICAL, parse_priors
from simbigflow.pipeline.stamps import Settings, fingerprint
from simbigflow.seeds import Seeds
from simbigflow.statistics import UNITS
from simbigflow.store import PathLike
from simbigflow.validation.boxes import check_boxes

__all__ = ["write_table"]

_DIAGNOSTICS = ("nbar", "galaxies", "satellites", "collided", "failed", "seen_twice")


def write_table(
    settings: Settings,
    folders: Mapping[str, PathLike],
    out: PathLike,
    cosmologies: PathLike | None = None,
) -> None:
    """One row for each mock. `folders` gives, for each statistic, where the suite's files are.

    Mocks with too few galaxies are listed in the metadata instead. A measurement made with other
    settings than `settings` is an error, so old and new rows never meet.
    """
    settings = dict(settings)
    own = settings.pop("table")
    expected = {
        name: {
            stage: value
            for stage, value in settings.items()
            if stage == name or stage not in folders
        }
        for name in folders
    }
    listed = {n: asdict(c) for n, c in read_cosmologies(cosmologies).items()} if cosmologies else {}
    rows, too_sparse, stale = [], [], []
    vectors: dict[str, str] = {}
    boxes: dict[int, BoxSummary] = {}
    approximate = False
    mocks = list(product(own["simulations"], range(own["draws"])))
    for simulation, draw in tqdm(mocks, desc="table", unit="mock"):
        row: dict[str, Any] = {}
        for name, folder in folders.items():
            path = Path(folder, f"{simulation}/{draw}.parquet")
            columns, about = store.read_columns(path, "measurement")
            row |= _labels(about, own["priors"])
            other_cosmology = listed and listed.get(row["sim"]) != {n: row[n] for n in COSMOLOGICAL}
            if about["settings"] != expected[name] or other_cosmology:
                stale.append(path.parent)
            scale = "k" if name == "power" else f"k_{name}"
            if taken := set(about["vectors"]) & set(row):
                raise InputError(f"statistics.{name}: the name {taken.pop()} is taken in the table")
            vectors |= dict.fromkeys(about["vectors"], scale)
            row |= {scale: columns["k"]} | {vector: columns[vector] for vector in about["vectors"]}
            row |= {f"{scale}_high": columns["k_high"]} if "k_high" in columns else {}
        if "p0" in row:
            row["p0"] = row["p0"] + row.get("A_shot", 0)
        approximate |= about["approximate"]
        boxes |= {simulation: BoxSummary(**about["box"])} if "box" in about else {}
        if about["measured"]:
            rows.append(row)
        else:
            too_sparse.append({key: row[key] for key in ("sim", "draw", "galaxies")})

    if stale:
        listing = "\n  ".join(map(str, dict.fromkeys(stale)))
        raise InputError(
            "these were made with other settings or cosmologies than the config's. Delete them, "
            f"with their halos and catalogs if kept, and run again:\n  {listing}"
        )
    if not rows:
        raise InputError(f"{out}: no catalog has measurement.min_galaxies galaxies")
    floor = None
    if boxes and "reference" in own:
        suite, halos = settings["catalogs"]["suite"], settings["halos"]
        floor = check_boxes(suite, boxes, own["reference"], halos["redshift"], bool(halos["paths"]))
    print(f"{len(rows)} rows; {len(too_sparse)} mocks left out for too few galaxies")
    metadata = {
        "priors": own["priors"],
        "label": own.get("label"),
        "approximate": approximate,
        "too_sparse": too_sparse,
        **({"mass_floor": asdict(floor), "reference": own["reference"]} if floor else {}),
        "vectors": vectors,
        "k_max": settings["window"]["k_max"],
        "units": UNITS,
        "settings": settings,
        "fingerprint": fingerprint({s: settings[s] for s in ("geometry", "window", *folders)}),
    }
    store.write_table(out, pa.Table.from_pylist(rows), "table", metadata)


def _labels(about: store.Metadata, priors: Mapping[str, Any]) -> dict[str, Any]:
    """The row's address, parameters and counts. A real catalog has no parameters."""
    diagnostics = {name: about[name] for name in _DIAGNOSTICS if name in about}
    if "address" not in about:
        return {"sim": 0, "draw": 0, **diagnostics}
    seeds = Seeds(**about["address"])
    shot = parse_priors(priors)["A_shot"].quantile(seeds.stream("A_shot").random())
    parameters = {
        name: float(value) for name, value in (about["parameters"] | {"A_shot": shot}).items()
    }
    return {"sim": seeds.simulation, "draw": seeds.draw, **parameters, **diagnostics}
