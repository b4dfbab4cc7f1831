"""The settings behind each stage's results, kept as a file beside them.

A stage's jobs read their settings from its stamp and depend on it, and a stamp is rewritten only
when its content would change. So results go stale exactly when their settings change, whatever
becomes of Snakemake's own records.
"""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from simbigflow import store
from simbigflow.errors import InputError, reading

__all__ = [
    "VERSIONS",
    "Settings",
    "Stamp",
    "fingerprint",
    "is_current",
    "read_settings",
    "read_stamp",
]

Settings = dict[str, Any]
# Raise a number when a change in the code alters that stage's results: they are then made again.
# tests/test_versions.py fails if the results change and the number does not.
VERSIONS = {
    "simulation": 3, "halos": 2, "geometry": 2, "catalogs": 2, "window": 2, "power": 2,
    "bispectrum": 2, "marked": 2, "skew": 2, "flow": 2, "challenge": 1,
}  # fmt: skip


@dataclass(frozen=True)
class Stamp:
    """A stage's `settings`, and the input `files` whose content, but not place, matters."""

    stage: str
    settings: Settings
    files: list[str] = field(default_factory=list)

    def write(self, path: store.PathLike) -> None:
        content = {
            "stage": self.stage,
            "settings": self.settings,
            "files": [_digest(file) for file in self.files],
        }
        with store.whole_file(path) as partial:
            partial.write_text(json.dumps(store.header("settings", content), indent=2) + "\n")

    def matches(self, path: store.PathLike) -> bool:
        """A file that is not there, and so cannot be compared, counts as unchanged."""
        stored = read_stamp(path) if Path(path).exists() else None
        return (
            stored is not None
            and stored["settings"] == self.settings
            and len(stored["files"]) == len(self.files)
            and all(
                not Path(file).exists() or _digest(file) == digest
                for file, digest in zip(self.files, stored["files"], strict=True)
            )
        )


def read_stamp(path: store.PathLike) -> Settings:
    with reading(path):
        return store.check_header(path, json.loads(Path(path).read_text()), "settings")


def read_settings(paths: Iterable[store.PathLike]) -> Settings:
    """The settings in several stamps, by stage."""
    settings = {}
    for stamp in map(read_stamp, paths):
        if not stamp["settings"].get("version", {}).items() <= VERSIONS.items():
            raise InputError(
                "this job has another version of simbigflow than the one that started the run: "
                "start it again and, with --sdm conda, first delete .snakemake/conda"
            )
        files = {"files": stamp["files"]} if stamp["files"] else {}
        settings[stamp["stage"]] = stamp["settings"] | files
    return settings


def is_current(result: Path, settings_changed_at: float) -> bool:
    return result.exists() and result.stat().st_mtime >= settings_changed_at


def fingerprint(settings: Settings) -> str:
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:16]


@cache
def _digest(path: str) -> str:
    with reading(path), Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
