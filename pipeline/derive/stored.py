"""Derives a stored run's tables again from its events, without the files that it came from."""

from __future__ import annotations

from collections.abc import Callable
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .. import schema
from ..arrays import Integers, integers, is_one_of, narrow
from ..readers.events import Columns, Events, Flows, Header, Program, Recording, Track
from ..readers.hlo.buffers import KINDS
from ..schema import Category, FlowKind, TrackKind
from .recording import Keep, derive_recording
from .step_by_step import recorded_account
from .trace import Add, Member, RunFacts, trace_tables

Read = Callable[..., pa.Table]  # a table's rows of one run; each keyword keeps those with a column in a range

_DETAILS = [
    "float_ops", "bytes_accessed", "recorded_step", "program_id",
    "collective", "process_group", "group_size", "sequence", "bytes",
]  # fmt: skip


def derive_trace(read: Read, name: str, node_count: int, keep: Keep, add: Add) -> RunFacts:
    """Hands `add` all of the run's tables."""
    buffers = read(schema.BUFFERS).drop_columns(["program_id", "buffer_id"]).to_pylist()
    owners = read(schema.BUFFERS)["program_id"].to_pylist()
    programs = [
        Program(
            row["name"],
            {kind: row[f"{kind}_bytes"] for kind in KINDS},
            [buffer for buffer, owner in zip(buffers, owners, strict=True) if owner == row["program_id"]],
        )
        for row in read(schema.PROGRAMS).to_pylist()
    ]
    files = [list(rows) for _, rows in groupby(read(schema.TRACKS).to_pylist(), lambda row: row["file"])]
    flows, memory = read(schema.FLOWS), [read(table) for table in (schema.MEMORY, schema.ALLOCATIONS)]
    members = []
    for place, tracks in enumerate(files):
        host, offset = tracks[0]["host"], tracks[0]["offset_ns"]
        slices = read(schema.SLICES, track_id=range(tracks[0]["track_id"], tracks[-1]["track_id"] + 1))
        first = slices["slice_id"][0].as_py() if slices.num_rows else 0
        # A record of memory lies in its host's last recording to begin before it.
        starts = [own[0]["offset_ns"] for own in files if own[0]["host"] == host]
        turn = sum(own[0]["host"] == host for own in files[:place])
        records = [_memory(table, host, starts, turn, first) for table in memory]
        rank, world_size = tracks[0]["rank"], tracks[0]["world_size"] or 0
        header = Header(host, offset, 0, place, rank, world_size, programs=programs)
        recording = Recording(header, stored_events(tracks, slices, flows, first), None, *records)
        members.append(Member(host, derive_recording(recording, name, keep), np.arange(node_count), offset))
    is_traced = is_one_of(memory[1]["host"].cast(pa.string()), [member.host for member in members])
    return trace_tables(members, memory[1].filter(~is_traced), add)


def derive_recorded(read: Read, ops: pa.ChunkedArray, add: Add) -> None:
    """Likewise for a run that was recorded step by step. `ops` are its nodes' types."""
    derived = recorded_account(read(schema.EXECUTIONS), ops, read(schema.STEPS))
    for table in schema.TABLES.values():
        if table.owner == "run":
            add(table.name, derived[table.name] if table.name in derived else read(table))


def _ids(column: pa.ChunkedArray, first: int) -> Integers:
    return (integers(column, first - 1) - first).astype(np.int32)


def _members(column: pa.ChunkedArray, kinds: type[Category] | type[FlowKind]) -> Integers:
    words = column.combine_chunks()
    members = np.array([kinds[word.upper()] for word in words.dictionary.to_pylist()], np.int8)
    return members[integers(words.indices)]


def stored_events(tracks: list[dict[str, Any]], slices: pa.Table, flows: pa.Table, first: int) -> Events:
    """One file's rows of `tracks` and `slices`, the run's `flows`, and the id of the file's first slice."""
    target, kind = _ids(flows["to_id"], first), _members(flows["kind"], FlowKind)
    recorded = flows["recorded"].to_numpy()
    own = (target >= 0) & (target < slices.num_rows) & (kind != FlowKind.COLLECTIVE)  # those are derived
    names, start = slices["name"].combine_chunks(), integers(slices["start_ps"])
    given = [name for name in _DETAILS if slices[name].null_count < slices.num_rows]
    return Events(
        [Track(row["name"], TrackKind(row["kind"]), row["device"], row["process"]) for row in tracks],
        names.dictionary.to_pylist(),
        narrow(_ids(slices["track_id"], tracks[0]["track_id"])),
        _ids(slices["parent_id"], first),
        start,
        start + integers(slices["duration_ps"]),
        _members(slices["category"], Category),
        integers(names.indices),
        _ids(slices["node_id"], 0),
        integers(slices["nested_ps"]),
        integers(slices["calls"]),
        Flows(_ids(flows["from_id"], first)[own], target[own], kind[own], recorded[own]),
        {name: slices[name].combine_chunks() for name in given},
    )


def _memory(table: pa.Table, host: str, starts: list[int], turn: int, first: int) -> Columns:
    table = table.filter(pc.equal(table["host"], host))
    table = table.filter(np.searchsorted(starts[1:], integers(table["time_ns"]), side="right") == turn)
    given = [name for name in table.column_names if table[name].null_count < table.num_rows]
    columns = {name: table[name].combine_chunks() for name in given if name not in ("step", "host")}
    return columns and columns | {
        "node_id": _ids(table["node_id"], 0),
        "slice_id": _ids(table["slice_id"], first),
        "time_ns": integers(table["time_ns"]) - starts[turn],
    }
