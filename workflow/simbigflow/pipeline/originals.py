"""Halos that may be the only copy: Rockstar's lists, and converted files whose source is gone.

No rule has an existing one as its output, so Snakemake never deletes it. A converted box lies in
`converted/`, named by its source's content, and `halos/` has only a hard link to it.
"""

import os
import shutil
import time
import zlib
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from simbigflow import store
from simbigflow.cosmology import Cosmology
from simbigflow.errors import InputError
from simbigflow.forward.suites import Suite
from simbigflow.halos.catalog import Halos
from simbigflow.halos.read import check_stated
from simbigflow.halos.sources import FileSource, numbered
from simbigflow.pipeline.records import Records, fingerprint

__all__ = ["BoxFiles", "keep_converted"]

_SHARING = ("training", "correction", "observation")  # a box may move between these suites


@dataclass(frozen=True)
class BoxFiles:
    """Where the halos of one box of a suite of files are."""

    suite: Suite
    source: FileSource
    sim: int
    records: Records
    snapshots: str | None

    def rockstar_name(self, suite: str | None = None) -> str:
        pattern = zlib.crc32(str(self.suite.settings.snapshot).encode())
        return f"{suite or self.suite.name}/{pattern:08x}/{self.sim}"

    @property
    def file(self) -> str | None:
        """The user's halo file, or else Rockstar's list."""
        paths = [self.source.file(self.sim)]
        if self.snapshots:  # a mock observation's box joins training when that grows
            own, owner = self.suite.name, self.suite.owner
            suites = (own.replace(owner, each, 1) for each in (owner, *_SHARING))
            names = map(self.rockstar_name, suites)
            paths += map(self.records.paths.rockstar, names)
        return next((path for path in paths if Path(path).exists()), None)

    @property
    def converted(self) -> Path | None:
        """The latest conversion of this box, preferring those of a file at today's place."""
        place = Path(self.source.file(self.sim)).absolute().parent

        def rank(path: Path) -> tuple[bool, float]:
            about = store.read_metadata(path)
            return about.get("folder") == str(place), about.get("converted_at", 0)

        found = list(_folder(self.records, self.suite.settings.halos, self.sim).glob("[!.]*"))
        return max(found, key=rank) if len(found) > 1 else next(iter(found), None)

    @property
    def snapshot(self) -> str | None:
        """The snapshot, if Rockstar has yet to search it."""
        if not self.snapshots or self.file or self.converted:
            return None
        return folder if Path(folder := numbered(self.snapshots, self.sim)).exists() else None

    @property
    def missing(self) -> str:
        advice = f"fetch it, or add {self.sim} to the suite's skip"
        return f"{self.source.file(self.sim)}: is missing: {advice}"

    def digest(self) -> str:
        """Of the halo file, even if only its conversion is left."""
        if file := self.file:
            return self.records.digest(file)
        return converted.stem if (converted := self.converted) else "missing"

    def convert(self, out: str, provenance: store.Metadata) -> None:
        if file := self.file:
            folder = _folder(self.records, self.suite.settings.halos, self.sim)
            about = {"folder": str(Path(file).absolute().parent), "converted_at": time.time()}
            settings = {"halos": provenance["halos"] | {"paths": self.suite.settings.halos}}
            kept = folder / f"{self.digest()}.parquet"
            self.source.read(file, self.sim).save(kept, about | {"settings": settings})
        else:
            self.load(kept := self.converted or Path(self.source.file(self.sim)))
        _link(kept, Path(out))

    def load(self, path: store.PathLike) -> Halos:
        """Converted halos as the suite now has them: its table or its min_mass may have changed."""
        halos, source = Halos.load(path), self.source
        made = store.read_metadata(path)["settings"]["halos"]
        same_box = (halos.box_size, halos.redshift) == (source.box_size, source.redshift)
        if not same_box or made["min_mass"] > source.min_mass or {*source.columns} - {*halos.extra}:
            raise InputError(
                f"{path}: was converted with other settings, and its halo file is missing"
            )
        cosmology = Cosmology.of(source.values(self.sim))
        check_stated(path, dict(halos.stated), None, None, cosmology)
        if halos.cosmology and halos.cosmology != cosmology:
            old, new = (
                c.virial_radius(halos.mass, halos.redshift) for c in (halos.cosmology, cosmology)
            )
            was_derived = np.array_equal(old, halos.radius)  # type: ignore[arg-type]
            halos = replace(halos, cosmology=cosmology, radius=new if was_derived else halos.radius)
        return halos.above(source.min_mass) if source.min_mass > made["min_mass"] else halos


def keep_converted(records: Records) -> None:
    """Give each converted box in `halos/` its place in `converted/`, if it has none there."""
    for path in Path(records.paths.halos("_", 0)).parent.parent.glob("*/[0-9]*.parquet"):
        with suppress(InputError, KeyError, OSError):
            if path.stat().st_nlink == 1:
                made = store.read_metadata(path)["settings"]["halos"]
                kept = (
                    _folder(records, made["paths"], path.stem) / f"{made.get('source', 0)}.parquet"
                )
                if made["paths"] and not kept.exists():
                    _link(path, kept)


def _folder(records: Records, patterns: tuple[str, ...], sim: int | str) -> Path:
    return Path(records.paths.converted(fingerprint(patterns), sim))


def _link(file: Path, link: Path) -> None:
    with store.whole_file(link) as partial:
        try:
            os.link(file, partial)
        except OSError:  # not every file system has hard links
            shutil.copyfile(file, partial)
