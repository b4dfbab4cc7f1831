"""Several samples in one analysis. Each is a whole config, with a folder of its own."""

from simbigflow.config.load import merged, parse_config
from simbigflow.config.sections import Config
from simbigflow.errors import InputError

__all__ = ["OWN_SECTIONS", "samples_of"]

OWN_SECTIONS = (
    "survey", "observation", "measurement", "priors", "training", "correction", "test_suites",
    "downloads",
)  # fmt: skip


def samples_of(config: Config) -> dict[str, Config]:
    """Each sample's settings, laid over the rest of the config."""
    common: dict[str, object] = config.model_dump(mode="json") | {"samples": {}}
    found = {}
    for name, own in config.samples.items():
        if other := set(own) - set(OWN_SECTIONS):
            raise InputError(
                f"samples.{name}: cannot have its own {other.pop()}, only {', '.join(OWN_SECTIONS)}"
            )
        settings = merged(common, own) | {
            "sample": name,
            "results": f"{config.results}/samples/{name}",
        }
        settings["observation"] = settings["observation"] | {
            "label": own.get("observation", {}).get("label") or name
        }
        try:
            found[name] = parse_config(settings)
        except InputError as error:
            raise InputError(f"samples.{name}: {error}") from None
    if len({each.observation.blind for each in found.values()}) > 1:
        raise InputError("samples: observation.blind must be the same for all")
    if len({each.observation.catalog is None for each in found.values()}) > 1:
        raise InputError("samples: either all or none must have an observation.catalog")
    return found
