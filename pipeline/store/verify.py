"""Checks every file of a store, and marks the runs that the next ingest must read again."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass, field
from pathlib import Path

from .. import schema
from ..errors import StoreError
from .accounting import content_files, existing_manifest, unaccounted
from .backend import Backend, read_file
from .checksums import DamagedFile
from .commit import State, commit, load
from .layout import StoredFile, id_of

# Given a table and the local path of one of its files: the ids of the runs or graphs that break its key.
KeyCheck = Callable[[schema.Table, str], Set[int]]


@dataclass(frozen=True)
class Damage:
    path: str
    cause: str
    runs: tuple[str, ...]  # that lose rows by it; none for a file of the catalog, which has a second copy


@dataclass
class VerifyResult:
    runs: int
    files: int
    damage: list[Damage] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def verify(backend: Backend, check_key: KeyCheck) -> VerifyResult:
    existing_manifest(backend)
    checked: dict[str, tuple[str, Set[int] | None]] = {}  # by path: the cause, and whose rows; None for all
    state = load(backend)
    with tempfile.TemporaryDirectory(prefix="tfprof-etl-") as scratch:
        while True:
            for table, _, file in _files(state):
                if file.path not in checked:
                    checked[file.path] = _check(backend, table, file, check_key, scratch)
            # Another command may have replaced, and even removed, a file that looked damaged.
            flawed = {file.path for _, _, file in _files(state) if checked[file.path][0]}
            if not flawed or flawed <= (newer := load(backend, state)).manifest.files().keys():
                break
            state = newer

    result = VerifyResult(len(state.runs), len(state.manifest.files()))
    result.damage += [Damage(f"{backend.location}/{f.path}", f.cause, ()) for f in state.faults]
    damaged = _damaged_ids(state, checked, backend.location, result.damage)

    def mark(now: State) -> None:
        now.damaged_runs, now.damaged_graphs = set(damaged["run"]), set(damaged["graph"])

    try:
        commit(backend, mark, state)
    except StoreError as error:
        result.notes.append(f"the findings could not be saved, so an ingest will not act on them: {error}")
    else:
        result.notes += _catalog_notes(state)
    present = content_files(backend).keys()
    if unknown := unaccounted(backend, present):
        # An id stands for a whole segment, so it may not be given where one of its files is still wanted.
        shared = set(map(id_of, present - unknown))
        names = ", ".join(sorted({path if id_of(path) in shared else id_of(path) for path in unknown}))
        result.notes.append(
            f"the log does not account for the files whose paths hold {names}. "
            "No command reads or removes them; delete them once no run is missing or damaged"
        )
    return result


def _files(state: State) -> Iterator[tuple[schema.Table, str, StoredFile]]:
    for segment, files in state.segments.items():
        for table, file in files.items():
            yield schema.TABLES[table], segment, file


def _check(
    backend: Backend, table: schema.Table, file: StoredFile, check_key: KeyCheck, scratch: str
) -> tuple[str, Set[int] | None]:
    try:
        data = read_file(backend, file)
    except DamagedFile as fault:
        return fault.cause, None
    if table.key:
        copy = Path(scratch, f"{file.xxh3}.parquet")
        try:
            copy.write_bytes(data)
        except OSError as error:
            raise StoreError(f"{copy} cannot be written ({error.strerror}); set $TMPDIR elsewhere") from None
        ids = check_key(table, str(copy))
        copy.unlink()
        if ids:
            return f"repeats a key ({', '.join(table.key)})", ids
    return "", None


def _damaged_ids(
    state: State, checked: dict[str, tuple[str, Set[int] | None]], location: str, damage: list[Damage]
) -> dict[str, set[int]]:
    """Adds each flawed file, with its runs, to `damage`. Returns the ids of the damaged runs and graphs."""
    live = state.ids_by_segment()
    damaged: dict[str, set[int]] = {"run": set(), "graph": set()}
    for table, segment, file in _files(state):
        cause, ids = checked[file.path]
        if cause and (hit := {one for one in live[segment, table.owner] if ids is None or one in ids}):
            damaged[table.owner] |= hit
            damage.append(Damage(f"{location}/{file.path}", cause, state.names_of(table.owner, hit)))
    return damaged


def _catalog_notes(state: State) -> list[str]:
    if not state.faults:
        return []
    notes = ["the catalog has been made again from its other copy"]
    if state.manifest.ledger and state.manifest.ledger.path in {fault.path for fault in state.faults}:
        notes.append(
            "it no longer knows which runs `prune --whole` removed, so an ingest may bring them back"
        )
    return notes
