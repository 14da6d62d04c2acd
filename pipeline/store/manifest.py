"""The manifest: one JSON file that lists everything in one version of a store."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from ..errors import StoreError
from .backend import Backend

FORMAT_VERSION = 1
LOG_FOLDER = "log"
_MANIFEST_NAME = re.compile(rf"{LOG_FOLDER}/([0-9]{{10}})\.json")


class StoredFile(NamedTuple):
    path: str  # below the store
    size: int
    xxh3: str


Segment = dict[str, StoredFile]  # by table


@dataclass(frozen=True)
class Manifest:
    version: int = 0  # 0 for a store that does not exist yet
    catalog: Segment = field(default_factory=dict)  # `runs` and `accepted`, rewritten when they change
    segments: dict[str, Segment] = field(default_factory=dict)  # all other tables, written once
    roots: dict[str, str] = field(default_factory=dict)  # each ingested folder's prefix, oldest first
    passed_over: dict[str, str] = field(default_factory=dict)  # directories with no run -> their files' hash

    def to_json(self) -> bytes:
        def files(segment: Segment) -> dict[str, object]:
            return {table: file._asdict() for table, file in segment.items()}

        content = {
            "format": FORMAT_VERSION,
            "catalog": files(self.catalog),
            "segments": {name: files(segment) for name, segment in self.segments.items()},
            "roots": self.roots,
            "passed_over": self.passed_over,
        }
        return json.dumps(content, separators=(",", ":")).encode()


def manifest_name(version: int) -> str:
    return f"{LOG_FOLDER}/{version:010}.json"


def versions(backend: Backend) -> list[int]:
    """The versions whose manifests exist, rising."""
    return sorted(
        int(found[1]) for found in map(_MANIFEST_NAME.fullmatch, backend.names(LOG_FOLDER)) if found
    )


def newest_manifest(backend: Backend) -> Manifest:
    missing = None
    while found := versions(backend):
        try:
            return read_manifest(backend, found[-1])
        except FileNotFoundError:  # a newer one replaced it meanwhile
            if found[-1] == missing:
                raise StoreError(f"{backend.location}/{manifest_name(missing)} cannot be opened") from None
            missing = found[-1]
    return Manifest()


def read_manifest(backend: Backend, version: int) -> Manifest:
    name = manifest_name(version)
    data = backend.read(name)

    def files(segment: dict[str, dict[str, object]]) -> Segment:
        return {
            t: StoredFile(str(f["path"]), int(str(f["size"])), str(f["xxh3"])) for t, f in segment.items()
        }

    try:
        content = json.loads(data)
        if content["format"] > FORMAT_VERSION:
            raise StoreError(
                f"the store {backend.location} has format version {content['format']}, and this tfprof-etl "
                f"reads up to {FORMAT_VERSION}; upgrade tfprof-etl. The store is untouched"
            )
        segments = {segment: files(tables) for segment, tables in content["segments"].items()}
        return Manifest(
            version, files(content["catalog"]), segments, content["roots"], content["passed_over"]
        )
    except (ValueError, KeyError, TypeError, AttributeError):
        raise StoreError(
            f"{backend.location}/{name} is damaged; move it away to return to the version before it, "
            "then ingest again"
        ) from None
