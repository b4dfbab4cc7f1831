"""The catalogs of one job: read, or made from halos."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from simbigflow.halos.catalog import Halos
from simbigflow.pipeline.halos import check_converted, halo_source
from simbigflow.pipeline.stamps import Settings
from simbigflow.statistics.fkp import AnyCatalog
from simbigflow.survey.catalog import Catalog
from simbigflow.survey.periodic import BoxCatalog

__all__ = ["catalogs_from"]

_STAGES = ("geometry", "halos", "placement", "catalogs")


def catalogs_from(
    settings: Settings, files: Mapping[str, Any], simulation: int, draws: int
) -> Iterator[AnyCatalog]:
    """Start from the latest stage among `files`.

    That is stored `catalogs`; or a `real` catalog; or stored `halos`; or else the built-in
    simulation. Making catalogs takes the `geometry`, and mocks the `placement` too.
    """
    settings = {stage: settings[stage] for stage in _STAGES if stage in settings}
    if files.get("catalogs"):
        kind = BoxCatalog if settings["geometry"].get("periodic") else Catalog
        yield from map(kind.load, files["catalogs"])
    elif files.get("real"):
        from simbigflow.survey.geometry import Geometry
        from simbigflow.survey.observed import read_observed

        own, geometry = settings["catalogs"], Geometry.load(files["geometry"])
        catalog = read_observed(files["real"], own["weights"], geometry, **own["survey"])
        yield replace(catalog, about={"approximate": False, "settings": settings})
    else:
        from simbigflow.pipeline.mocks import mock_catalogs
        from simbigflow.pipeline.survey import load_survey

        if stored := files.get("halos"):
            check_converted(stored, settings["halos"])
        halos = Halos.load(stored) if stored else halo_source(settings["halos"]).halos(simulation)
        survey = load_survey(settings, *map(files.get, ("geometry", "placement", "observed")))
        yield from mock_catalogs(settings, halos, survey, simulation, range(draws))
