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
from simbigflow.errors import reading

__all__ = ["Settings", "Stamp", "fingerprint", "read_settings", "read_stamp"]

Settings = dict[str, Any]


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
    return {
        stamp["stage"]: stamp["settings"] | ({"files": stamp["files"]} if stamp["files"] else {})
        for stamp in map(read_stamp, paths)
    }


def fingerprint(settings: Settings) -> str:
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:16]


@cache
def _digest(path: str) -> str:
    with reading(path), Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
