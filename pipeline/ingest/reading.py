"""From a run's files to its graph and its tables: the readers first, and then what is derived."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

import pyarrow as pa

from .. import readers
from ..arrays.prefetch import map_ahead
from ..derive.graph import order
from ..derive.recording import Derived, Keep, derive_recording, hold
from ..derive.step_by_step import recorded_tables
from ..derive.trace import Add, Member, RunFacts, trace_tables
from ..discovery.files import InputFile, Kind
from ..files.locations import natural_key
from ..formats import FORMATS
from ..process import return_freed_memory
from ..readers.events import Recording
from ..readers.hosts import name_hosts
from ..readers.profile import Profile, with_columns

_MANY_SLICES = 1 << 20
_SMALL_BYTES = 16 << 20  # of a file that may be parsed while the one before is still being read


class Run(NamedTuple):
    profile: Profile  # in its fixed order
    tables: Callable[[Add], RunFacts]  # hands over the rows of all tables that belong to the run


def read_file(file: InputFile, keep: Keep = hold) -> list[Derived]:
    """One file of a trace, without the others of its run."""

    def derive(recording: Recording) -> Derived:
        if len(recording.events) > _MANY_SLICES:
            return_freed_memory()
        return derive_recording(recording, file.path, keep)

    derived = list(map(derive, readers.read_file(file)))  # which holds no recording while the next is read
    if sum(one.slice_count for one in derived) > _MANY_SLICES:
        return_freed_memory()  # the threads that make the tables have heaps of their own
    return derived


def read_run(
    files: Sequence[InputFile], path: str, read_one: Callable[[InputFile], list[Derived]] = read_file
) -> Run | None:
    """None if the files turn out to hold no profile. `path` is named for a fault of no single file."""
    reader, files = readers.choose(files)
    own = readers.own_files(files)
    members: list[Member] = []
    if reader in readers.BY_FILE:
        found, members = _join(reader, own, read_one)
    elif recorded := readers.read_run(reader, own):
        found = recorded
    else:
        return None
    if models := [file for file in files if file.kind is Kind.MODEL]:
        from ..readers.model import add_model

        found = add_model(found, models)
    if snapshots := [file for file in files if file.kind is Kind.MEMORY_SNAPSHOT and file not in own]:
        from ..readers.snapshot import add_snapshots

        found = add_snapshots(found, snapshots)
    profile, new_id = order.in_order(found, path)
    for member in members:
        member.node_id = new_id[member.node_id]
    if members:
        return Run(profile, partial(trace_tables, members, profile.allocations))
    return Run(profile, partial(recorded_tables, profile, path))


def _join(
    reader: str, files: Sequence[InputFile], read_one: Callable[[InputFile], list[Derived]]
) -> tuple[Profile, list[Member]]:
    """The one graph of a trace's files, and its recordings by host and time."""
    files = sorted(files, key=lambda file: file.path)
    ahead = int(len(files) > 1 and max(file.size for file in files) <= _SMALL_BYTES)
    read = list(map_ahead(read_one, files, ahead))
    headers_by_file = [(file, [one.header for one in own]) for file, own in zip(files, read, strict=True)]
    hosts, notes = name_hosts(headers_by_file)
    named = [(host, one) for host, one in zip(hosts, chain(*read), strict=True) if host]
    headers = [one.header for _, one in named]
    origin = min((header.origin_ns for header in headers if header.origin_ns), default=None)

    graph, members = None, []
    for host, one in named:
        own = one.graph()
        graph = graph or type(own)()
        offset = one.header.origin_ns - origin if origin and one.header.origin_ns else 0
        members.append(Member(host, one, graph.absorb(own), offset))
    assert graph
    tables = graph.tables()
    tables["nodes"] = _with_devices(tables["nodes"], members)
    (format,) = next(one.traits for one in FORMATS if one.reader == reader)
    profile = Profile(
        format,
        recorded=set(),
        origin_ns=origin,
        device_models=sorted(set().union(*(header.device_models for header in headers))),
        notes=notes,
        losses=set().union(*(header.losses for header in headers)),
        counts_older_tensors=any(header.counts_older_tensors for header in headers),
        **tables,
    )
    return profile, sorted(members, key=lambda member: (natural_key(member.host), member.offset_ns))


def _with_devices(nodes: pa.Table, members: Sequence[Member]) -> pa.Table:
    """A node's types are its op and the devices on which it ran."""
    devices = [set[str]() for _ in range(nodes.num_rows)]
    for member in members:
        for node, device in member.derived.node_devices:
            devices[member.node_id[node]].add(device)
    types = [[op, *sorted(own)] for op, own in zip(nodes["op"].to_pylist(), devices, strict=True)]
    return with_columns(nodes, device=[min(own) if len(own) == 1 else None for own in devices], types=types)
