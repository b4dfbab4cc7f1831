"""The observation as plain Cartesian arrays, for a cross-check by nbodykit."""

import numpy as np

from simbigflow import store
from simbigflow.pipeline.stamps import Settings
from simbigflow.pipeline.survey import survey_randoms
from simbigflow.statistics.window import Window
from simbigflow.store import PathLike
from simbigflow.survey.catalog import Catalog
from simbigflow.survey.geometry import Geometry

__all__ = ["write_points"]


def write_points(
    settings: Settings,
    catalog_path: PathLike,
    geometry_path: PathLike,
    window_path: PathLike,
    out: PathLike,
) -> None:
    """Positions, completeness weights and nbar of the very galaxies and randoms that we use."""
    catalog, window = Catalog.load(catalog_path), Window.load(window_path)
    randoms = survey_randoms(settings, Geometry.load(geometry_path))
    shell, totals = window.by_shell(catalog)
    nbar = window.local_nbar(totals)
    with store.whole_file(out) as partial:
        np.savez(
            partial,
            format_version=store.FORMAT_VERSION,
            galaxy_position=catalog.positions(window.omega_m).T,
            galaxy_weight=catalog.weight,
            galaxy_nbar=nbar[shell],
            random_position=randoms.reshape(3, -1).T,
            random_weight=np.repeat(totals / totals.mean(), window.counts),
            random_nbar=np.repeat(nbar, window.counts),
            box=window.mesh.box,
            centre=np.add(window.mesh.corner, np.divide(window.mesh.box, 2)),
            k_max=window.k_max,
        )
