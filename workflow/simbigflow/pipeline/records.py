"""Results are known by what made them, never by their dates.

A job ends by recording its result's settings, sizes and hashes. The result is current for as long
as the config gives those settings and the files are those files.
"""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from simbigflow import store
from simbigflow.errors import reading
from simbigflow.paths import ResultPaths

__all__ = ["MISSING", "Records", "Result", "fingerprint"]

MISSING = "not made yet"


@dataclass(frozen=True)
class Result:
    """Files that one job writes together. `provenance` gives all that they depend on, by stage.

    Files of single boxes are too many to hash at every start, so they are known by their sizes.
    """

    name: str
    files: Sequence[str]
    provenance: Callable[[], store.Metadata]
    of_one_box: bool = False


def fingerprint(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Records:
    paths: ResultPaths
    min_galaxies: int

    def write(self, result: Result, provenance: store.Metadata, most_unmeasured: int = -1) -> None:
        """`most_unmeasured` is the size of the largest catalog that was too small to measure."""
        files = {Path(file).name: self._identity(result, file) for file in result.files}
        content = {"settings": provenance, "files": files, "most_unmeasured": most_unmeasured}
        store.write_json(self.paths.record(result.name), "record", content)

    def erase(self, result: Result) -> None:
        Path(self.paths.record(result.name)).unlink(missing_ok=True)

    def fault(self, result: Result) -> str | None:
        """Why it has to be made, or None if it is current."""
        present = [file for file in result.files if Path(file).exists()]
        if not present:
            return MISSING
        try:
            record = store.read_json(self.paths.record(result.name), "record")
            stored, files, unmeasured = (
                record[k] for k in ("settings", "files", "most_unmeasured")
            )
        except (ValueError, KeyError):
            return "nothing records what made it"
        if fingerprint(stored) != fingerprint(wanted := result.provenance()):
            return f"a change in {', '.join(list(_changes(stored, wanted))[:4])}"
        if unmeasured >= self.min_galaxies:
            return "a change in measurement.min_galaxies"
        if any(files.get(Path(file).name) != self._identity(result, file) for file in present):
            return "a file is damaged, or was changed by hand"
        return MISSING if len(present) < len(result.files) else None

    def digest(self, path: str) -> str:
        """Of a file or folder's content. It is computed again only if a size or a date changes."""
        if not (files := _files_of(Path(path))):
            return "missing"
        with reading(path):
            stats = [(s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in map(Path.stat, files)]
            known = self.paths.record(f"digests/{fingerprint(str(Path(path).absolute()))}")
            with suppress(ValueError, KeyError):
                if (stored := store.read_json(known, "digest"))["stats"] == fingerprint(stats):
                    return stored["digest"]
            digests = []
            for each in files:
                with each.open("rb") as file:
                    digests.append(hashlib.file_digest(file, "sha256").hexdigest())
        content = {"stats": fingerprint(stats), "digest": fingerprint(digests)}
        with suppress(OSError):  # results that are read-only can still be looked at
            store.write_json(known, "digest", content)
        return content["digest"]

    def _identity(self, result: Result, file: str) -> int | str:
        return Path(file).stat().st_size if result.of_one_box else self.digest(file)


def _files_of(path: Path) -> list[Path]:
    """Of AbacusSummit's folders only the halos count. One numbered part stands for them all."""
    if path.is_dir():
        folder = path / "halo_info" if (path / "halo_info").is_dir() else path
        return sorted(file for file in folder.rglob("[!.]*") if file.is_file())
    if path.name.startswith("group_tab") and path.suffix[1:].isdigit():
        return sorted(path.parent.glob(f"{path.stem}.*"))
    return [path] * path.exists()


def _changes(old: object, new: object, place: str = "") -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {**new, **old}:
            yield from _changes(old.get(key), new.get(key), f"{place}.{key}")
    elif fingerprint(old) != fingerprint(new):
        yield place[1:]
