"""A statistic of each catalog, in a file of its own."""

import runpy
from collections.abc import Callable, Iterable, Sequence
from importlib import import_module

import numpy as np
from tqdm import tqdm

from simbigflow import store
from simbigflow.errors import InputError
from simbigflow.pipeline.stamps import Settings
from simbigflow.statistics import UNITS, Measurement
from simbigflow.statistics.fkp import AnyCatalog, AnyWindow

__all__ = ["find_statistic", "load_window", "write_measurements"]


def load_window(settings: Settings, path: store.PathLike | None) -> AnyWindow:
    """The stored window of a survey on the sky or, without one, that of the periodic box."""
    from simbigflow.statistics.periodic import BoxWindow
    from simbigflow.statistics.window import Window

    if path:
        return Window.load(path)
    return BoxWindow(settings["halos"]["box_size"], settings["window"]["k_max"])


def write_measurements(
    settings: Settings,
    name: str,
    window: AnyWindow,
    catalogs: Iterable[AnyCatalog],
    paths: Sequence[store.PathLike],
    own_file: store.PathLike | None = None,
) -> None:
    """Measure the built-in statistic `name`, or the one in `own_file`.

    A catalog with too few galaxies gets a file that says so and has no rows.
    """
    own, measure = settings[name], find_statistic(name, own_file)
    for path, catalog in zip(tqdm(paths, desc=name, unit="catalog"), catalogs, strict=True):
        measured = len(catalog) >= own["min_galaxies"]
        found = (
            measure(catalog, window, **own["options"]) if measured else Measurement(np.empty(0), {})
        )
        about = {
            **catalog.about,
            "settings": settings | catalog.about["settings"],
            "galaxies": len(catalog),
            "nbar": window.nbar(catalog),
            "measured": measured,
            "units": UNITS,
        }
        columns = _checked_columns(own_file or name, found)
        store.write_columns(path, columns, "measurement", about | {"vectors": list(found.vectors)})


def find_statistic(name: str, own_file: store.PathLike | None) -> Callable[..., Measurement]:
    if not own_file:
        return import_module(f"simbigflow.statistics.{name}").measure
    if not callable(measure := runpy.run_path(str(own_file)).get("measure")):
        raise InputError(f"{own_file}: must define measure(catalog, window)")
    return measure


def _checked_columns(source: object, found: Measurement) -> dict[str, np.ndarray]:
    if not isinstance(found, Measurement):
        raise InputError(f"{source}: measure must return a simbigflow.statistics.Measurement")
    columns = {name: np.asarray(values) for name, values in found.columns().items()}
    for name, values in columns.items():
        if values.shape != (np.size(found.k),) or not np.isfinite(values).all():
            raise InputError(f"{source}: {name} must be one finite number for each entry of k")
    return columns
