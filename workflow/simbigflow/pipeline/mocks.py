"""From settings to the halos and mock catalogs of one simulation."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace

from simbigflow.galaxies.populate import Hosts
from simbigflow.halos.catalog import Halos
from simbigflow.parameters import parse_priors
from simbigflow.pipeline.stamps import Settings
from simbigflow.seeds import Seeds
from simbigflow.survey.catalog import Catalog
from simbigflow.survey.observe import Survey

__all__ = ["mock_catalogs"]


def mock_catalogs(
    settings: Settings, halos: Halos, survey: Survey, simulation: int, draws: Iterable[int]
) -> Iterator[Catalog]:
    """A catalog for each of `draws`. Each depends on its own address alone."""
    own = settings["catalogs"]
    priors, hosts = parse_priors(own["priors"]), Hosts(halos)
    assert halos.cosmology is not None
    for draw in draws:
        seeds = Seeds(own["seed"], own["suite"], simulation, draw)
        hod = {name: prior.quantile(seeds.stream(name).random()) for name, prior in priors.items()}
        galaxies = hosts.populate(hod, seeds.stream("galaxies"))
        catalog = survey.observe(galaxies, halos.cosmology, seeds)
        about = {
            **catalog.about,
            "address": asdict(seeds),
            "parameters": asdict(halos.cosmology) | hod,
            "approximate": halos.approximate,
            "settings": settings,
        }
        yield replace(catalog, about=about)
