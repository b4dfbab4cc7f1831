"""Which settings each stage depends on."""

import re
from collections.abc import Iterable, Sequence
from math import inf
from pathlib import Path
from urllib.parse import quote

from simbigflow.parameters import COSMOLOGICAL, HOD, MIN_TESTED_SIMULATIONS
from simbigflow.pipeline.config import Config, resolve_path
from simbigflow.pipeline.stamps import VERSIONS, Stamp, is_current, read_stamp
from simbigflow.pipeline.suites import Suite, suites_of
from simbigflow.validation.boxes import CMASS, reference_model

__all__ = ["Plan"]

MAX_FOLDS = 10


class Plan:
    """A checked config as suites, input files and `stamps`, which are named like their files."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.results = config["results"]
        self.suites = suites_of(config)
        self.analyses = {name: name.split("+") for name in config["analyses"]}
        self.statistics = sorted({name for names in self.analyses.values() for name in names})
        self.periodic = config["survey"]["geometry"] == "box"

        survey, catalog = config["survey"], config["observation"]["catalog"]
        self.catalog = resolve_path(config, catalog) if catalog else None
        self.builtin_masks = survey["footprint"] == "builtin"
        masks = survey["vetoes"] if self.builtin_masks else [survey["footprint"], *survey["vetoes"]]
        self.masks = [resolve_path(config, path) for path in masks]
        self.test_suites = [name for name in self.suites if name not in ("training", "observation")]
        self.k_limit = (
            config["validation"]["builtin_k_max"] if self._is_approximate_for_real() else inf
        )
        self.k_max = sorted({float(min(k, self.k_limit)) for k in config["k_max"]})
        self.notes = [self.held_to_limit()] if self.k_max != config["k_max"] else []
        self.downloads = self._downloads()
        self.stamps = self._stamps()

    @property
    def folds(self) -> int:
        """How many flows are tested, each on its own held-out share; one if boxes are few."""
        share = self.config["inference"]["held_out"]
        folds = min(round(1 / share), MAX_FOLDS)
        tested = len(self.suites["training"].simulations) * min(folds * share, 1)
        return folds if tested >= MIN_TESTED_SIMULATIONS else 1

    def stamp_path(self, name: str) -> str:
        return f"{self.results}/settings/{name}.json"

    def is_real(self, suite: Suite) -> bool:
        return suite.name == "observation" and self.catalog is not None

    def changed_at(self, stamps: Iterable[str]) -> float:
        """When these stamps' files last changed; infinity if the config has changed one since."""
        paths = list(map(Path, stamps))
        if not all(self.stamps[path.stem].matches(path) for path in paths):
            return inf
        return max(path.stat().st_mtime for path in paths)

    def verdict(self, analysis: str, k_max: float) -> str | None:
        """That of a finished posterior, unless a setting behind it has changed since."""
        unrelated = {"report", "predictive", *self.statistics} - set(self.analyses[analysis])
        path = Path(self.results, f"inference/{analysis}/kmax-{k_max}/verdict.txt")
        since = self.changed_at(map(self.stamp_path, self.stamps.keys() - unrelated))
        return path.read_text().strip() if is_current(path, since) else None

    def held_to_limit(self) -> str:
        return (
            f"k_max is held to {self.k_limit:g} h/Mpc (validation.builtin_k_max): beyond it the "
            "built-in simulation is not shown to be good enough for real data."
        )

    def _is_approximate_for_real(self) -> bool:
        return self.catalog is not None and not self.suites["training"].halos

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
        sky = {"cuts": survey["cuts"], "builtin": self.builtin_masks}
        geometry = {"periodic": True} if self.periodic else sky
        inference, seed = config["inference"], {"seed": config["seed"]}
        flow = {key: inference[key] for key in ("recipe", "max_epochs", "held_out", "search")}
        tests = {"samples": config["validation"]["samples"], "suites": self.test_suites}
        shared = [
            _versioned("geometry", geometry, self.masks),
            Stamp("placement", {"placement": survey["placement"]}),
            self._window_stamp(),
            *map(self._statistic_stamp, self.statistics),
            _versioned("flow", flow | seed),
            Stamp("posterior", {"samples": inference["samples"]} | seed),
            _versioned("challenge", tests | seed),
            Stamp("predictive", config["validation"]["predictive"] | seed),
            Stamp(
                "report",
                {"analyses": list(self.analyses), "k_max": self.k_max, "notes": self.notes},
            ),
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

    def _statistic_stamp(self, name: str) -> Stamp:
        options = dict(self.config["statistics"].get(name, {}))
        file = options.pop("file", None)
        settings = {"min_galaxies": self.config["measurement"]["min_galaxies"], "options": options}
        return (
            Stamp(name, settings, [resolve_path(self.config, file)])
            if file
            else _versioned(name, settings)
        )

    def _window_stamp(self) -> Stamp:
        measurement = self.config["measurement"]
        settings = {
            key: measurement[key] for key in ("fiducial_omega_m", "randoms", "stored_k_max")
        }
        needed = max(measurement["stored_k_max"], *self.k_max)
        stamp = _versioned("window", settings | {"seed": self.config["seed"], "k_max": needed})
        # Spectra that already reach further than is needed now are kept.
        if Path(path := self.stamp_path("window")).exists():
            stored = read_stamp(path)["settings"]
            ranges = {key: stamp.settings[key] for key in ("k_max", "stored_k_max")}
            if stored["k_max"] >= needed and stored | ranges == stamp.settings:
                return Stamp("window", stored)
        return stamp

    def _halo_stamp(self, suite: Suite) -> Stamp:
        settings = {"box_size": suite.box_size, "redshift": suite.redshift, "paths": suite.typed}
        if not suite.cosmologies:
            settings["priors"] = {name: suite.priors[name] for name in COSMOLOGICAL}
        if suite.halos:
            return _versioned(
                "halos", settings | {"min_mass": suite.min_mass, "snapshot": suite.typed_snapshot}
            )
        address = {"seed": self.config["seed"], "suite": suite.name, "kind": suite.kind}
        return Stamp(
            "halos", settings | address | {"version": {"simulation": VERSIONS["simulation"]}}
        )

    def _catalog_stamp(self, suite: Suite) -> Stamp:
        survey, weights = self.config["survey"], self.config["observation"]["weights"]
        catalog = [self.catalog] if self.catalog else []
        if self.is_real(suite):
            judged_by = ("collision_arcsec", "collision_rate", "match_nz")
            own = {"weights": weights, "survey": {key: survey[key] for key in judged_by}}
            return _versioned("catalogs", own, catalog)
        failure_weights = survey["failure_weights"]
        if failure_weights == "auto":
            failure_weights = any(re.search("NOZ|ZFAIL", name.upper()) for name in weights)
        settings = {
            "seed": self.config["seed"],
            "suite": suite.name,
            "occupation": suite.occupation,
            "priors": {name: suite.priors[name] for name in HOD},
            **{key: survey[key] for key in ("random_views", "collision_arcsec", "collision_rate")},
            "failure_rate": survey["failure_rate"],
            "failure_weights": failure_weights,
        }
        if survey["match_nz"]:
            return _versioned("catalogs", settings | {"match_nz": weights}, catalog)
        return _versioned("catalogs", settings)

    def _table_stamp(self, suite: Suite) -> Stamp:
        settings = {"simulations": suite.simulations, "draws": suite.draws, "priors": suite.priors}
        if suite.name == "observation":
            default = Path(self.catalog).name if self.catalog else "mock observation"
            settings["label"] = self.config["observation"]["label"] or default
        else:
            # Only halo files are judged by it, so a new mock need not retrain a built-in suite.
            mock = self.config["observation"]["mock"] if suite.halos else CMASS
            settings["reference"] = reference_model(mock, suite.priors)
        return Stamp("table", settings, [suite.cosmologies] if suite.cosmologies else [])


def _versioned(stage: str, settings: dict, files: list[str] | None = None) -> Stamp:
    return Stamp(stage, settings | {"version": {stage: VERSIONS[stage]}}, files or [])
