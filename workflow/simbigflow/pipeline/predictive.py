"""New mocks at draws from the posterior, to see whether they look like the observation."""

from collections.abc import Iterator, Mapping
from dataclasses import astuple
from typing import Any

import numpy as np
import pyarrow as pa
from tqdm import tqdm

from simbigflow import store
from simbigflow.cosmology import Cosmology
from simbigflow.galaxies.populate import Hosts
from simbigflow.halos.catalog import Halos
from simbigflow.parameters import COSMOLOGICAL, HOD
from simbigflow.pipeline.halos import halo_source
from simbigflow.pipeline.measure import find_statistic, load_window
from simbigflow.pipeline.mocks import mock_catalog
from simbigflow.pipeline.stamps import Settings
from simbigflow.pipeline.survey import load_survey
from simbigflow.seeds import Seeds

__all__ = ["write_predictive"]


def write_predictive(
    settings: Settings,
    files: Mapping[str, Any],
    statistics: list[str],
    table: store.PathLike,
    example: store.PathLike,
) -> None:
    """Write their `table`, and as `example` the catalog whose density is the median one.

    Each box takes the HODs of the samples nearest to its cosmology. With halo files, the box is
    the stored one nearest to a sample, so the spread is somewhat wider than the posterior's.
    """
    own, (samples, _) = settings["predictive"], store.read_columns(files["posterior"], "posterior")
    survey = load_survey(settings, *map(files.get, ("geometry", "placement", "observed")))
    window = load_window(settings, files.get("window"))
    measures = {
        name: find_statistic(name, next(iter(files[f"code_{name}"]), None)) for name in statistics
    }
    cosmologies = np.column_stack([samples[name] for name in COSMOLOGICAL])

    rows, catalogs, approximate = [], [], False
    boxes = _boxes(settings, cosmologies, files["halos"])
    for box, halos in enumerate(tqdm(boxes, total=own["simulations"], unit="box")):
        hosts, approximate = Hosts(halos), halos.approximate
        assert halos.cosmology is not None
        nearest = np.argsort(
            _distances(cosmologies, np.array(astuple(halos.cosmology)), cosmologies)
        )
        for draw, index in enumerate(nearest[: own["draws"]]):
            hod = {name: float(samples[name][index]) for name in HOD}
            catalog = mock_catalog(
                settings, hosts, survey, hod, Seeds(own["seed"], "predictive", box, draw)
            )
            catalogs += [catalog] * (draw == 0)
            if len(catalog) < settings[statistics[0]]["min_galaxies"]:
                continue
            row: dict[str, Any] = {"sim": box, "nbar": window.nbar(catalog)}
            for name, measure in measures.items():
                row |= measure(catalog, window, **settings[name]["options"]).vectors
            rows.append(row | ({"p0": row["p0"] + samples["A_shot"][index]} if "p0" in row else {}))
    store.write_table(
        table,
        pa.Table.from_pylist(rows),
        "table",
        {"approximate": approximate, "settings": settings},
    )
    sorted(catalogs, key=len)[len(catalogs) // 2].save(example)


def _boxes(settings: Settings, cosmologies: np.ndarray, stored: list[str]) -> Iterator[Halos]:
    listed = np.array(
        [astuple(Cosmology(**store.read_metadata(path)["cosmology"])) for path in stored]
    )
    for box in range(settings["predictive"]["simulations"]):
        wanted = cosmologies[box % len(cosmologies)]
        if stored:
            yield Halos.load(stored[np.argmin(_distances(listed, wanted, cosmologies))])
        else:
            fixed = dict(zip(COSMOLOGICAL, wanted.tolist(), strict=True))
            yield halo_source(settings["halos"] | {"priors": fixed, "suite": "predictive"}).halos(
                box
            )


def _distances(points: np.ndarray, centre: np.ndarray, posterior: np.ndarray) -> np.ndarray:
    """Squared, in units of the posterior's covariance."""
    offsets = points - centre
    return np.einsum("ij,jk,ik->i", offsets, np.linalg.pinv(np.cov(posterior.T)), offsets)
