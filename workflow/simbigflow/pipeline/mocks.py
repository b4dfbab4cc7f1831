"""From settings to the halos and mock catalogs of one simulation."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace

from simbigflow.galaxies.occupation import OCCUPATIONS
from simbigflow.galaxies.populate import Hosts
from simbigflow.halos.catalog import Halos
from simbigflow.parameters import parse_priors
from simbigflow.pipeline.stamps import Settings
from simbigflow.seeds import Seeds
from simbigflow.statistics.fkp import AnyCatalog
from simbigflow.survey.observe import Survey

__all__ = ["mock_catalog", "mock_catalogs"]


def mock_catalogs(
    settings: Settings, halos: Halos, survey: Survey, simulation: int, draws: Iterable[int]
) -> Iterator[AnyCatalog]:
    """A catalog for each of `draws` from the prior. Each depends on its own address alone."""
    own = settings["catalogs"]
    priors, hosts = parse_priors(own["priors"]), Hosts(halos)
    for draw in draws:
        seeds = Seeds(own["seed"], own["suite"], simulation, draw)
        hod = {name: prior.quantile(seeds.stream(name).random()) for name, prior in priors.items()}
        yield mock_catalog(settings, hosts, survey, hod, seeds)


def mock_catalog(
    settings: Settings, hosts: Hosts, survey: Survey, hod: dict[str, float], seeds: Seeds
) -> AnyCatalog:
    halos, occupation = hosts.halos, OCCUPATIONS[settings["catalogs"]["occupation"]]
    assert halos.cosmology is not None
    galaxies = hosts.populate(hod, seeds.stream("galaxies"), occupation)
    catalog = survey.observe(galaxies, halos.cosmology, seeds)
    about = {
        **catalog.about,
        "address": asdict(seeds),
        "parameters": asdict(halos.cosmology) | hod,
        "approximate": halos.approximate,
        "box": asdict(halos.summary),
        "settings": settings,
    }
    return replace(catalog, about=about)
