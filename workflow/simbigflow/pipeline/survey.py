"""From settings to the files that describe the survey, and from those to a `Survey`."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from simbigflow import store
from simbigflow.cosmology import FIDUCIAL
from simbigflow.errors import reading
from simbigflow.pipeline.stamps import Settings
from simbigflow.seeds import Seeds
from simbigflow.statistics.window import Window, shell_count, shell_randoms
from simbigflow.store import PathLike
from simbigflow.survey.geometry import Geometry
from simbigflow.survey.observe import SkySurvey, Survey
from simbigflow.survey.overlap import least_overlap, overlap
from simbigflow.survey.periodic import BoxSurvey
from simbigflow.survey.placement import SIMBIG_PLACEMENT, Placement
from simbigflow.survey.sky import Cuts

__all__ = ["load_survey", "survey_randoms", "write_geometry", "write_placement", "write_window"]


def write_geometry(settings: Settings, masks: Sequence[PathLike], out: PathLike) -> None:
    """Index `masks`: the footprint, then the vetoes."""
    from simbigflow.survey.pymangle_check import compare_with_pymangle

    footprint, *vetoes = masks
    geometry = Geometry.from_files(footprint, vetoes, Cuts(**settings["geometry"]["cuts"]))
    print(f"{geometry.area * (180 / np.pi) ** 2:.1f} square degrees, weighted by completeness")
    print(compare_with_pymangle(geometry, footprint, vetoes))
    geometry.save(out)


def survey_randoms(settings: Settings, geometry: Geometry) -> np.ndarray:
    own = settings["window"]
    rng = Seeds(own["seed"]).stream("randoms")
    return shell_randoms(geometry, own["fiducial_omega_m"], own["randoms"], rng)


def write_window(settings: Settings, geometry_path: PathLike, out: PathLike) -> None:
    own, geometry = settings["window"], Geometry.load(geometry_path)
    randoms = survey_randoms(settings, geometry)
    Window.from_randoms(randoms, geometry, own["fiducial_omega_m"], own["k_max"]).save(out)


def write_placement(
    settings: Settings, geometry_path: PathLike, box_size: float, out: PathLike
) -> None:
    """Write how a box of side `box_size` is placed."""
    wanted, geometry = settings["placement"]["placement"], Geometry.load(geometry_path)
    if wanted == "auto":
        placement = least_overlap(geometry, box_size)
    else:
        placement = SIMBIG_PLACEMENT if wanted == "simbig" else _placement(wanted)
    content = {
        "rotation": placement.rotation.tolist(),
        "translation": placement.translation.tolist(),
        "seen_twice": overlap(geometry, box_size, placement.rotation),
    }
    with store.whole_file(out) as partial:
        partial.write_text(json.dumps(store.header("placement", content), indent=2) + "\n")


def load_survey(
    settings: Settings,
    geometry_path: PathLike | None = None,
    placement_path: PathLike | None = None,
    observed: PathLike | None = None,
) -> Survey:
    """Without files, the periodic box. `observed` is the real catalog whose n(z) mocks follow."""
    own = settings["catalogs"]
    if not (geometry_path and placement_path):
        return BoxSurvey(settings["halos"]["redshift"], own["random_views"])
    geometry = Geometry.load(geometry_path)
    with reading(placement_path):
        placement = _placement(json.loads(Path(placement_path).read_text()))
    return SkySurvey(
        geometry, placement, own["collision_arcsec"], own["collision_rate"], own["random_views"],
        _selection(observed, geometry.cuts) if observed else None,
        own["failure_rate"], own["failure_weights"],
    )  # fmt: skip


def _placement(content: Settings) -> Placement:
    return Placement(np.array(content["rotation"], float), np.array(content["translation"], float))


def _selection(observed: PathLike, cuts: Cuts) -> np.ndarray:
    """The real n(z) over its peak. It is smoothed, so that real structure is not copied."""
    from scipy.signal import savgol_filter

    from simbigflow.survey.catalog import Catalog

    catalog, shells = Catalog.load(observed), shell_count(cuts)
    counts = np.bincount(cuts.shell(catalog.z, shells), catalog.weight, minlength=shells)
    nbar = counts / cuts.shell_volumes(shells, FIDUCIAL.omega_m)
    span = min(shells, 15)
    smooth = np.maximum(savgol_filter(nbar, span, min(2, span - 1)), 0)
    return smooth / smooth.max()
