"""The observed galaxies beside a mock's, in space and on the sky."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from simbigflow import store
from simbigflow.cosmology import FIDUCIAL
from simbigflow.report.style import INNER, PLAIN, TRUTH, add_caveats, save
from simbigflow.survey.catalog import Catalog
from simbigflow.validation.verdict import Verdict

__all__ = ["plot_galaxies", "plot_sky"]

_MOST_POINTS = 150_000
_VIEWS = ((20, 200), (35, 270), (80, 180))  # elevation and azimuth, in degrees


def plot_galaxies(catalogs: Mapping[str, Catalog], verdict: Verdict, out: store.PathLike) -> None:
    """A row for each catalog, from three angles."""
    figure = Figure(figsize=(11, 3.4 * len(catalogs)), layout="constrained")
    grid = figure.subplots(len(catalogs), 3, squeeze=False, subplot_kw={"projection": "3d"})
    reference = next(iter(catalogs.values()))
    extent = np.quantile(reference.positions(FIDUCIAL.omega_m), [0, 1], axis=1).T
    colours = {"cmap": "plasma", "vmin": reference.z.min(), "vmax": reference.z.max()}
    for row, (label, whole) in zip(grid, catalogs.items(), strict=True):
        catalog = _thinned(whole, 25_000)
        x, y, z = catalog.positions(FIDUCIAL.omega_m)
        for axis, (elevation, azimuth) in zip(row, _VIEWS, strict=True):
            points = axis.scatter(
                x, y, z, c=catalog.z, s=0.5, lw=0, depthshade=False, rasterized=True, **colours
            )
            axis.set(xlim=extent[0], ylim=extent[1], zlim=extent[2])
            axis.set_axis_off()
            axis.set_box_aspect(np.ptp(extent, axis=1), zoom=1.05)
            axis.view_init(elevation, azimuth)
        row[1].set_title(label, **PLAIN)
    figure.colorbar(points, ax=grid, label="redshift", shrink=0.6)
    add_caveats(figure, any(catalog.about["approximate"] for catalog in catalogs.values()), verdict)
    save(figure, out, 130)


def plot_sky(catalogs: Mapping[str, Catalog], verdict: Verdict, out: store.PathLike) -> None:
    """Side by side, with RA rising to the left."""
    figure = Figure(figsize=(11, 4.4), layout="constrained")
    axes = figure.subplots(1, len(catalogs), sharex=True, sharey=True, squeeze=False)[0]
    angle = np.radians(next(iter(catalogs.values())).ra)
    middle = np.degrees(np.arctan2(np.sin(angle).mean(), np.cos(angle).mean()))
    for axis, (label, whole) in zip(axes, catalogs.items(), strict=True):
        catalog = _thinned(whole, _MOST_POINTS)
        ra = (catalog.ra - middle + 180) % 360 + middle - 180
        axis.scatter(
            ra,
            catalog.dec,
            s=0.25,
            lw=0,
            rasterized=True,
            color=TRUTH if axis is axes[0] else INNER,
        )
        axis.set_title(f"{label}: {len(whole):,} galaxies", **PLAIN)
        axis.set_xlabel("RA [deg]")
    axes[0].set_ylabel("Dec [deg]")
    axes[0].invert_xaxis()
    add_caveats(figure, any(catalog.about["approximate"] for catalog in catalogs.values()), verdict)
    save(figure, out)


def _thinned(catalog: Catalog, most: int) -> Catalog:
    return catalog.select(np.random.default_rng(0).permutation(len(catalog))[:most])
