"""From settings to a source of halos."""

from collections.abc import Mapping

from simbigflow.cosmology import Cosmology
from simbigflow.errors import InputError
from simbigflow.halos.sources import BuiltinSource, FileSource, HaloSource, read_cosmologies
from simbigflow.parameters import parse_priors
from simbigflow.pipeline.stamps import Settings
from simbigflow.store import PathLike, read_metadata

__all__ = ["check_converted", "halo_source"]


def halo_source(
    settings: Settings,
    paths: Mapping[int, PathLike] | None = None,
    cosmologies: PathLike | None = None,
) -> HaloSource:
    """The source that a `halos` stamp describes, with the halo files and table if it has them."""
    box = settings["box_size"], settings["redshift"]
    if cosmologies:
        return FileSource(paths or {}, read_cosmologies(cosmologies), *box, settings["min_mass"])
    priors = parse_priors(settings["priors"])
    if settings["paths"]:
        fixed = Cosmology(**{name: prior.low for name, prior in priors.items()})
        return FileSource(
            paths or {}, dict.fromkeys(paths or {}, fixed), *box, settings["min_mass"]
        )
    return BuiltinSource(priors, settings["seed"], settings["suite"], *box, settings["kind"])


def check_converted(path: PathLike, settings: Settings) -> None:
    """Snakemake keeps converted halos whose source is gone, even if the settings have changed."""
    if read_metadata(path).get("settings", {}).get("halos") != settings:
        raise InputError(f"{path}: was converted with other settings, and its halo file is missing")
