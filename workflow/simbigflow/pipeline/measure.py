"""A statistic of each catalog, in a file of its own."""

from collections.abc import Iterable, Sequence
from pkgutil import resolve_name

import numpy as np
from tqdm import tqdm

from simbigflow import store
from simbigflow.pipeline.stamps import Settings
from simbigflow.statistics import BUILTIN, UNITS
from simbigflow.statistics.window import Window
from simbigflow.survey.catalog import Catalog

__all__ = ["write_measurements"]


def write_measurements(
    settings: Settings,
    name: str,
    window: Window,
    catalogs: Iterable[Catalog],
    paths: Sequence[store.PathLike],
) -> None:
    """A catalog with too few galaxies gets a file that says so and has no rows."""
    statistic = resolve_name(BUILTIN[name])(window.mesh, window.k_max)
    for path, catalog in zip(tqdm(paths, desc=name, unit="catalog"), catalogs, strict=True):
        measured = len(catalog) >= settings[name]["min_galaxies"]
        if measured:
            columns = statistic(window.fluctuation(catalog))
        else:
            columns = {column: np.empty(0) for column in (statistic.scale, *statistic.values)}
        about = {
            **catalog.about,
            "settings": settings | catalog.about["settings"],
            "galaxies": len(catalog),
            "nbar": window.nbar(catalog),
            "measured": measured,
            "scale": statistic.scale,
            "values": statistic.values,
            "units": UNITS,
        }
        store.write_columns(path, columns, "measurement", about)
