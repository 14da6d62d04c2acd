"""Decides, without reading a profile, which runs there are and which of them need reading."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import xxhash

from .. import readers
from ..discovery.detect import detect
from ..discovery.files import InputFile, Kind
from ..discovery.labels import FILE_NAME, LabelFiles
from ..discovery.names import printable, run_name, series_of
from ..discovery.walk import Listing, find_file, walk
from ..errors import ProfileError
from ..store.catalog import FileRecord, RunRecord
from ..store.commit import State


@dataclass(frozen=True)
class Settings:
    labels: Mapping[str, str] = field(default_factory=dict)
    prefix: str = ""
    force: bool = False
    batch_size: int | None = None


@dataclass(frozen=True)
class Task:
    """One directory that may hold a run."""

    name: str
    source: str
    files: tuple[InputFile, ...]
    labels: dict[str, str] | None  # from its label files; None if one of those is damaged
    stored: RunRecord | None  # the run that has this name now
    batch_size: int | None
    reread: bool  # whether to read it even if its content is the stored run's
    needs_steps: bool  # a TensorBoard graph beside captures is no run of its own

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)

    @property
    def records(self) -> list[FileRecord]:
        return [
            FileRecord(name=printable(f.name), size=f.size, stamp=f.stamp, kind=str(f.kind))
            for f in self.files
        ]

    @property
    def fingerprint(self) -> str:
        return xxhash.xxh3_64_hexdigest(repr((self.records, readers.VERSIONS, self.needs_steps)).encode())

    @property
    def is_unchanged(self) -> bool:
        stored = self.stored
        return bool(
            stored and not self.reread and (stored.source, stored.files) == (self.source, self.records)
        )

    def series(self, settings: Settings) -> str:
        if self.stored and self.is_unchanged:
            return self.stored.labelled(self.labels or self.stored.labels, {}).series
        return {**(self.labels or {}), **settings.labels}.get("series", series_of(self.name))


@dataclass
class Plan:
    tasks: list[Task]
    refused: list[ProfileError]
    roots: dict[str, str]  # the folders whose names later ingests are to follow


def make_plan(paths: Sequence[str], state: State, settings: Settings, store: str) -> Plan:
    """`paths` are absolute. `store` is where the store lies, which holds no profiles."""
    plan = Plan([], [], {})
    by_source = {run.source: run for run in state.runs.values()}
    label_files = LabelFiles()
    roots = dict(state.roots)
    for root, listing in _listings(paths, by_source, store, plan.refused):
        source = printable(listing.directory)
        earlier = by_source.get(source)
        files = _profile_files(listing.files, earlier, plan.refused)
        if not files:
            continue
        if earlier:
            name = earlier.name
        else:
            root, prefix = _naming_root(listing.directory, roots, root, settings.prefix)
            if root in paths and root not in roots:
                roots[root] = plan.roots[root] = prefix
            name = run_name(listing.directory, root, prefix)
        stored = state.runs.get(name)
        labels, labels_are_whole = label_files.labels(listing.directory)
        batch_size = settings.batch_size or (stored.batch_size if stored else None)
        version = readers.VERSIONS[readers.choose(files)[0]]
        outdated = bool(stored and (stored.reader_version < version or stored.batch_size != batch_size))
        task = Task(
            name,
            source,
            files,
            labels if labels_are_whole or not stored else None,
            stored,
            batch_size,
            reread=settings.force or outdated,
            needs_steps=listing.has_captures and all(file.kind is Kind.EVENTS for file in files),
        )
        if settings.force or state.passed_over.get(source) != task.fingerprint:
            plan.tasks.append(task)
    plan.refused += label_files.refused
    return plan


def _listings(
    paths: Sequence[str], by_source: Mapping[str, RunRecord], store: str, refused: list[ProfileError]
) -> Iterator[tuple[str, Listing]]:
    """Each directory once, with the path under which it was found."""
    named: dict[str, dict[str, InputFile]] = {}
    seen = set()
    for path in paths:
        if file := find_file(path):
            named.setdefault(posixpath.dirname(path), {})[file.name] = file
            continue
        for listing in walk(path, store, refused):
            if listing.directory not in seen:
                seen.add(listing.directory)
                yield path, listing
    for directory, files in named.items():
        if directory in seen:
            continue
        # Naming one file of a stored run adds to that run; it does not drop the others.
        earlier = by_source.get(printable(directory))
        for record in earlier.files if earlier else ():
            if file := find_file(posixpath.join(directory, record["name"])):
                files[file.name] = file
        yield directory, Listing(directory, [files[name] for name in sorted(files)])


def _profile_files(
    files: Sequence[InputFile], earlier: RunRecord | None, refused: list[ProfileError]
) -> tuple[InputFile, ...]:
    """The files that are profiles, with their kinds. One that is stored as it stands is not opened."""
    known = {(f["name"], f["size"], f["stamp"]): Kind(f["kind"]) for f in earlier.files} if earlier else {}
    stored_names = {name for name, _, _ in known}
    found, spoilt = [], False
    for file in files:
        if file.name == FILE_NAME:
            continue
        name = printable(file.name)
        try:
            kind = known.get((name, file.size, file.stamp)) or detect(file)
            if kind:
                found.append(replace(file, kind=kind))
            elif name in stored_names:
                raise ProfileError(file.path, "it was a profile, and now it is none; the stored run stays")
        except ProfileError as error:
            refused.append(error)
            spoilt |= name in stored_names
    return () if spoilt else tuple(found)  # what is left of a run never replaces the whole


def _naming_root(directory: str, roots: Mapping[str, str], given: str, prefix: str) -> tuple[str, str]:
    """The earliest ingested folder that holds `directory`, with its prefix; else the given ones."""
    for root, its_prefix in roots.items():
        if f"{directory}/".startswith(f"{root.rstrip('/')}/") and prefix in ("", its_prefix):
            return root, its_prefix
    return given, prefix
