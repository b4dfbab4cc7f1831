"""Which settings each stage depends on."""

from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from simbigflow.errors import InputError
from simbigflow.parameters import COSMOLOGICAL, HOD
from simbigflow.pipeline.config import Config, resolve_path
from simbigflow.pipeline.stamps import Stamp, read_stamp
from simbigflow.pipeline.suites import Suite, suites_of
from simbigflow.statistics import BUILTIN

__all__ = ["VERSIONS", "Plan"]

# Raise a number when a change in the code alters that stage's results: they are then made again.
# tests/test_versions.py fails if the results change and the number does not.
VERSIONS = {
    "simulation": 1, "halos": 1, "geometry": 1, "catalogs": 1, "window": 1, "power": 1, "flow": 1,
}  # fmt: skip


class Plan:
    """A checked config as suites, input files and `stamps`, which are named like their files."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.results = config["results"]
        self.suites = suites_of(config)
        self.analyses = {name: name.split("+") for name in config["analyses"]}
        self.statistics = sorted({name for names in self.analyses.values() for name in names})
        if unknown := set(self.statistics) - set(BUILTIN):
            raise InputError(f"analyses: {sorted(unknown)} is not among {sorted(BUILTIN)}")

        survey, catalog = config["survey"], config["observation"]["catalog"]
        self.catalog = resolve_path(config, catalog) if catalog else None
        self.builtin_masks = survey["footprint"] == "builtin"
        masks = survey["vetoes"] if self.builtin_masks else [survey["footprint"], *survey["vetoes"]]
        self.masks = [resolve_path(config, path) for path in masks]
        self.downloads = self._downloads()
        self.stamps = self._stamps()

    def stamp_path(self, name: str) -> str:
        return f"{self.results}/settings/{name}.json"

    def is_real(self, suite: Suite) -> bool:
        return suite.name == "observation" and self.catalog is not None

    def stores_halos(self, suite: Suite) -> bool:
        return bool(suite.halos) or self.config["keep"]["halos"]

    def stores_catalogs(self, suite: Suite) -> bool:
        return suite.name == "observation" or self.config["keep"]["catalogs"]

    def catalog_stamps(self, suite: Suite) -> list[str]:
        names = [] if self.is_real(suite) else [f"halos-{suite.name}", "placement"]
        return list(map(self.stamp_path, ["geometry", *names, f"catalogs-{suite.name}"]))

    def measurement_stamps(self, suite: Suite, *statistics: str) -> list[str]:
        return self.catalog_stamps(suite) + list(map(self.stamp_path, ["window", *statistics]))

    def _downloads(self) -> dict[str, str]:
        """The address of each input that is missing and can be fetched."""
        first_veto = 0 if self.builtin_masks else 1
        inputs: dict[str, Sequence[str | None]] = {
            "catalog": [self.catalog],
            "footprint": self.masks[:first_veto],
            "vetoes": self.masks[first_veto:],
            "cosmologies": [suite.cosmologies for suite in self.suites.values()],
        }
        return {
            path: f"{folder.rstrip('/')}/{quote(Path(path).name)}"
            for kind, folder in self.config["downloads"].items()
            for path in inputs[kind]
            if folder and path and not Path(path).exists()
        }

    def _stamps(self) -> dict[str, Stamp]:
        config, survey = self.config, self.config["survey"]
        geometry = {"cuts": survey["cuts"], "builtin": self.builtin_masks}
        flow = {key: value for key, value in config["inference"].items() if key != "samples"}
        shared = [
            _versioned("geometry", geometry, self.masks),
            Stamp("placement", {"placement": survey["placement"]}),
            self._window_stamp(),
            *(
                _versioned(name, {"min_galaxies": config["measurement"]["min_galaxies"]})
                for name in self.statistics
            ),
            _versioned("flow", flow | {"seed": config["seed"]}),
            Stamp("posterior", {"samples": config["inference"]["samples"], "seed": config["seed"]}),
        ]
        return {stamp.stage: stamp for stamp in shared} | {
            f"{stamp.stage}-{suite.name}": stamp
            for suite in self.suites.values()
            for stamp in (
                *([] if self.is_real(suite) else [self._halo_stamp(suite)]),
                self._catalog_stamp(suite),
                self._table_stamp(suite),
            )
        }

    def _window_stamp(self) -> Stamp:
        measurement = self.config["measurement"]
        settings = {
            key: measurement[key] for key in ("fiducial_omega_m", "randoms", "stored_k_max")
        }
        needed = max(measurement["stored_k_max"], *self.config["k_max"])
        stamp = _versioned("window", settings | {"seed": self.config["seed"], "k_max": needed})
        # Spectra that already reach further than is needed now are kept.
        if Path(path := self.stamp_path("window")).exists():
            stored = read_stamp(path)["settings"]
            if stored["k_max"] > needed and stored | {"k_max": needed} == stamp.settings:
                return Stamp("window", stored)
        return stamp

    def _halo_stamp(self, suite: Suite) -> Stamp:
        settings = {"box_size": suite.box_size, "redshift": suite.redshift, "paths": suite.typed}
        if not suite.cosmologies:
            settings["priors"] = {name: suite.priors[name] for name in COSMOLOGICAL}
        if suite.halos:
            return _versioned("halos", settings | {"min_mass": suite.min_mass})
        address = {"seed": self.config["seed"], "suite": suite.name}
        return Stamp("halos", settings | address | {"version": VERSIONS["simulation"]})

    def _catalog_stamp(self, suite: Suite) -> Stamp:
        survey, weights = self.config["survey"], self.config["observation"]["weights"]
        catalog = [self.catalog] if self.catalog else []
        if self.is_real(suite):
            return _versioned("catalogs", {"weights": weights}, catalog)
        settings = {
            "seed": self.config["seed"],
            "suite": suite.name,
            "priors": {name: suite.priors[name] for name in HOD},
            **{key: survey[key] for key in ("random_views", "collision_arcsec", "collision_rate")},
        }
        if survey["match_nz"]:
            return _versioned("catalogs", settings | {"match_nz": weights}, catalog)
        return _versioned("catalogs", settings)

    def _table_stamp(self, suite: Suite) -> Stamp:
        settings = {"simulations": suite.simulations, "draws": suite.draws, "priors": suite.priors}
        if suite.name == "observation":
            default = Path(self.catalog).name if self.catalog else "mock observation"
            settings["label"] = self.config["observation"]["label"] or default
        return Stamp("table", settings, [suite.cosmologies] if suite.cosmologies else [])


def _versioned(stage: str, settings: dict, files: list[str] | None = None) -> Stamp:
    return Stamp(stage, settings | {"version": VERSIONS[stage]}, files or [])
