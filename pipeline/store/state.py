"""What a writer knows of one version of a store, and the ledger file in which that is kept.

The ledger repeats the tables `runs` and `accepted`. So an ingest with nothing to do needs no Parquet library,
and whichever of the two copies is damaged is made again from the other. It repeats the manifest's segments
too, from which a lost log is made again.
"""

from __future__ import annotations

import gzip
import json
import operator
from collections import defaultdict
from collections.abc import Container, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, NotRequired, TypedDict

from .. import schema
from .accounting import current_manifest
from .backend import Backend, read_file, write_file
from .catalog import Acceptance, FileRecord, RunRecord
from .checksums import DamagedFile
from .layout import StoredFile, ledger_name
from .manifest import BrokenLog, Manifest, Segment, newest_manifest, segment_from_json, segment_to_json

_MAPS = ("roots", "passed_over", "settled", "dropped", "label_files")
_SETS = ("stale", "damaged_runs", "damaged_graphs")


class Dropped(TypedDict):
    """A run that `prune` removed, by which an ingest knows to leave it out."""

    series: str
    source: str
    files: list[FileRecord]
    content_hash: str
    folder_name: NotRequired[str | None]
    headers: NotRequired[list[str] | None]


@dataclass
class State:
    """One version of a store, for a change to edit. Files that no run refers to are then retired."""

    runs: dict[str, RunRecord] = field(default_factory=dict)  # by name
    accepted: list[Acceptance] = field(default_factory=list)
    segments: dict[str, Segment] = field(default_factory=dict)
    roots: dict[str, str] = field(default_factory=dict)  # each ingested folder's prefix, oldest first
    passed_over: dict[str, str] = field(default_factory=dict)  # directories with no run -> their files' hash
    settled: dict[str, str] = field(default_factory=dict)  # remote directories -> their listing's hash
    dropped: dict[str, Dropped] = field(default_factory=dict)  # by name
    label_files: dict[str, int] = field(default_factory=dict)  # by run: how many it had, if several
    stale: set[str] = field(default_factory=set)  # segments that hold dead rows
    damaged_runs: set[int] = field(default_factory=set)  # ids, as `verify` found them
    damaged_graphs: set[int] = field(default_factory=set)

    # Where it was read from, and which of the catalog's files were no good. A change leaves these alone.
    manifest: Manifest = field(default_factory=Manifest, compare=False)
    faults: tuple[DamagedFile, ...] = field(default=(), compare=False)

    def copy(self) -> State:
        edited = ("runs", "accepted", "segments", *_MAPS, *_SETS)
        return replace(self, **{name: getattr(self, name).copy() for name in edited})

    def is_damaged(self, run: RunRecord) -> bool:
        return run.run_id in self.damaged_runs or run.graph_id in self.damaged_graphs

    def ids_by_segment(self) -> defaultdict[tuple[str, str], set[int]]:
        """The live ids, by segment and kind of owner: `run` or `graph`."""
        ids = defaultdict[tuple[str, str], set[int]](set)
        for run in self.runs.values():
            ids[run.segment, "run"].add(run.run_id)
            ids[run.graph_segment, "graph"].add(run.graph_id)
        return ids

    def names_of(self, owner: str, ids: Container[int]) -> tuple[str, ...]:
        """The runs that are, or whose graphs are, among `ids`."""
        return tuple(run.name for run in self.runs.values() if getattr(run, f"{owner}_id") in ids)

    def graphs(self) -> dict[str, tuple[int, str]]:
        """The id and the segment of each sound graph, by its hash."""
        sound = (run for run in self.runs.values() if run.graph_id not in self.damaged_graphs)
        return {run.graph_hash: (run.graph_id, run.graph_segment) for run in sound}


def load(backend: Backend, known: State | None = None) -> State:
    """The newest version of the store. `known`, an unedited earlier result, is reused if it still holds."""
    manifest = current_manifest(backend, to_write=True)
    while True:
        if known and not known.faults and known.manifest.files() == manifest.files():
            return replace(known, manifest=manifest)
        state, faults = _read(backend, manifest)
        if faults and (newer := newest_manifest(backend)).version != manifest.version:
            manifest = newer  # its files may have been swept since
        elif state is None:
            causes = ", and ".join(f"{fault.path} {fault.cause}" for fault in faults)
            raise BrokenLog(f"both copies of the catalog of {backend.location} are lost: {causes}")
        else:
            return replace(state, segments=dict(manifest.segments), manifest=manifest, faults=tuple(faults))


def write_ledger(backend: Backend, name: str, state: State) -> StoredFile:
    def plain(value: Any) -> object:
        return value.isoformat() if isinstance(value, datetime) else operator.index(value)

    def columns(table: schema.Table, records: Iterable[object]) -> dict[str, list[Any]]:
        rows = list(map(vars, records))
        return {column.name: [row[column.name] for row in rows] for column in table.columns}

    content = {
        "runs": columns(schema.RUNS, state.runs.values()),
        "accepted": columns(schema.ACCEPTED, state.accepted),
        "segments": {name: segment_to_json(segment) for name, segment in state.segments.items()},
        **{name: getattr(state, name) for name in _MAPS},
        **{name: sorted(getattr(state, name)) for name in _SETS},
    }
    text = json.dumps(content, separators=(",", ":"), default=plain)
    return write_file(backend, ledger_name(name), gzip.compress(text.encode(), compresslevel=1, mtime=0))


def _read(backend: Backend, manifest: Manifest) -> tuple[State | None, list[DamagedFile]]:
    sound, faults = {}, []
    for file in filter(None, (manifest.ledger, *manifest.catalog.values())):
        try:
            sound[file] = read_file(backend, file)
        except DamagedFile as fault:
            faults.append(fault)
    if manifest.ledger is None:
        return State(), faults
    if manifest.ledger in sound:
        return from_ledger(sound[manifest.ledger]), faults
    with suppress(KeyError):
        return from_tables({table: sound[file] for table, file in manifest.catalog.items()}), faults
    return None, faults


def from_ledger(data: bytes) -> State:
    content = json.loads(gzip.decompress(data))

    def rows(table: schema.Table) -> Iterable[dict[str, Any]]:
        stored = content[table.name]
        nulls = [None] * len(stored[table.columns[0].name])  # for the columns added since it was written
        columns = {column.name: stored.get(column.name, nulls) for column in table.columns}
        for name in (column.name for column in table.columns if column.type == "TIMESTAMP"):
            columns[name] = [text and datetime.fromisoformat(text) for text in columns[name]]
        return (dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True))

    kept: dict[str, Any] = {n: content.get(n, {}) for n in _MAPS} | {n: set(content[n]) for n in _SETS}
    runs = {row["name"]: RunRecord(**row) for row in rows(schema.RUNS)}
    segments = {name: segment_from_json(files) for name, files in content.get("segments", {}).items()}
    return State(runs, [Acceptance(**row) for row in rows(schema.ACCEPTED)], segments, **kept)


def from_tables(files: dict[str, bytes]) -> State:
    """All that the ledger alone held is forgotten. Any segment may then hold dead rows."""
    from .parquet import read_pieces

    def rows(table: schema.Table) -> list[dict[str, Any]]:
        pieces = read_pieces(table.name, files[table.name]) if table.name in files else ()
        return [row for piece in pieces for row in piece.to_pylist(maps_as_pydicts="strict")]

    runs = {row["name"]: RunRecord(**row) for row in rows(schema.RUNS)}
    stale = {name for run in runs.values() for name in (run.segment, run.graph_segment)}
    return State(runs, [Acceptance(**row) for row in rows(schema.ACCEPTED)], stale=stale)
