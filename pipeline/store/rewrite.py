"""Copies the live rows of some segments into one new segment, which then takes their place."""

from __future__ import annotations

from collections.abc import Iterator, Sequence, Set
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from .. import schema
from .accounting import claim
from .backend import Backend, read_file
from .checksums import DamagedFile
from .commit import State, Swept, commit, discard
from .layout import StoredFile, new_name
from .manifest import Segment, newest_manifest
from .parquet import read_pieces, write_pieces


def rewrite(backend: Backend, state: State, group: Sequence[str], strip: Set[int] = frozenset()) -> bool:
    """Merges the segments `group` of `state`, less the detail of the runs whose ids are in `strip`.

    Returns False, with nothing changed, if another writer got in the way.
    """
    live, merged = state.ids_by_segment(), set(group)
    name, files = new_name(), Segment()
    is_tidy = len(group) == 1 and group[0] not in state.stale
    claim(backend, name)
    try:
        for table in schema.TABLES.values():
            gone = strip if table.name in schema.DETAIL_TABLES else frozenset()
            sources = [
                (state.segments[segment][table.name], ids)
                for segment in group
                if table.name in state.segments[segment] and (ids := live[segment, table.owner] - gone)
            ]
            if sources and is_tidy and not gone:
                files[table.name] = sources[0][0]
            elif file := write_pieces(backend, table.name, name, live_rows(backend, table, sources)):
                files[table.name] = file
    except BaseException as error:
        discard(backend, {name: files})
        if isinstance(error, DamagedFile) and error.path not in newest_manifest(backend).files():
            return False
        raise

    def change(now: State) -> bool:
        # Rows that have moved on meanwhile would be there twice. Segments move whole, under new names.
        if any(now.segments.get(segment) != state.segments[segment] for segment in group):
            return False
        now.segments[name] = files
        for run in list(now.runs.values()):
            if run.segment in merged:
                run = replace(run, segment=name, pruned=run.pruned or run.run_id in strip)
            if run.graph_segment in merged:
                run = replace(run, graph_segment=name)
            now.runs[run.name] = run
        left = now.ids_by_segment()
        if any(ids - left[name, owner] for (segment, owner), ids in live.items() if segment in merged):
            now.stale.add(name)
        return True

    try:
        done = commit(backend, change, state)
    except Swept:
        done = False
    discard(backend, {name: files})
    return done


def live_rows(
    backend: Backend, table: schema.Table, sources: Sequence[tuple[StoredFile, Set[int]]]
) -> Iterator[pa.Table]:
    """Holds one packed file and a slice of its rows. Close ids stay together, for queries to skip."""
    for file, ids in sorted(sources, key=lambda source: min(source[1])):
        wanted = pa.array(ids, pa.int64())
        for piece in read_pieces(table.name, read_file(backend, file)):
            live = pc.is_in(piece[table.owner_column], wanted)
            yield piece if pc.all(live).as_py() else piece.filter(live)
