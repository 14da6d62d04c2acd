"""Reads PyTorch's snapshots of CUDA memory into `allocations`. docs/guides/memory.md gives the rules.

`unpickle` loads a file, `sites` reads its frames, and `history` makes each device's rows.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pickle import UnpicklingError
from typing import Any

import numpy as np
import pyarrow as pa

from ... import schema
from ...arrays import ABSENT, Integers, integers, nullable
from ...discovery.compression import plain_name
from ...discovery.files import InputFile
from ...errors import ProfileError
from ...formats import CAPACITY_KEY
from ...formats.headers import YEAR_2010_MICROS
from ..events import labels
from ..profile import Profile, Stack, frame_table, make_table, with_columns
from .history import History, State, device_columns
from .sites import Sites
from .unpickle import load

_DAMAGE = (UnpicklingError, EOFError, LookupError, TypeError, ValueError, AttributeError, OverflowError)
_ALONE = "A memory snapshot times no ops or steps. It serves `tfprof-etl memory`, and gives `compare` a peak."
_MOST_DEVICES = 128  # PyTorch numbers them in one byte


def read(files: Sequence[InputFile]) -> Profile:
    """Snapshots alone are a run without nodes, of one step."""
    empty = Profile(
        "memory-snapshot", make_table(schema.NODES), set(), steps=make_table(schema.STEPS, step=[0])
    )
    profile = add_snapshots(empty, files)
    steps = np.zeros(profile.allocations.num_rows, np.int64)
    notes = [*profile.notes, _ALONE]
    return replace(profile, allocations=with_columns(profile.allocations, step=steps), notes=notes)


def add_snapshots(profile: Profile, files: Sequence[InputFile]) -> Profile:
    """Each file is a host of its own, so its rows never mix with a trace's or another snapshot's."""
    names = Counter(plain_name(file.name) for file in files)
    first_stack = int(integers(profile.stack_frames["stack_id"]).max(initial=-1)) + 1
    stacks: dict[Stack, int] = {}
    tables, notes, origin = [], [], profile.origin_ns
    for file in sorted(files, key=lambda file: file.path):
        host = plain_name(file.name)
        host = host if names[host] == 1 else "/".join(file.path.split("/")[-2:])
        sites, devices = _read_file(file)
        ids = [
            stacks.setdefault(s.stack, first_stack + len(stacks)) if s.stack else None for s in sites.numbers
        ]
        for device, columns, own_notes in devices:
            start = int(columns["time_ns"][0])
            has_clock = start > 1000 * YEAR_2010_MICROS
            origin = origin or (start if has_clock else None)
            columns["time_ns"] -= origin if origin and has_clock else start
            tables.append(_table(host, device, columns, sites, ids))
            notes += [f"{host}, cuda:{device}: {note}" for note in own_notes]
    return replace(
        profile,
        allocations=pa.concat_tables(tables),
        stack_frames=pa.concat_tables([profile.stack_frames, frame_table(stacks)]).combine_chunks(),
        origin_ns=profile.origin_ns if profile.nodes.num_rows else origin,
        notes=profile.notes + notes,
    )


def _read_file(file: InputFile) -> tuple[Sites, list[tuple[int, dict[str, Integers], list[str]]]]:
    data = file.read("it is over the limit of 2 GB for a snapshot; lower `max_entries`")
    sites = Sites(file.path)
    histories = defaultdict[int, History](lambda: History(sites))  # by the id of their list
    states = defaultdict[int, State](lambda: State(sites))

    def is_history(value: Any) -> bool:
        return type(value) is list and bool(value) and type(value[0]) is dict and "action" in value[0]

    def devices(snapshot: Any) -> Iterator[tuple[int, History, State, int]]:
        snapshot = {"segments": snapshot} if isinstance(snapshot, list) else snapshot  # as before PyTorch 2
        for segment in snapshot["segments"]:
            states[range(_MOST_DEVICES).index(segment.get("device", 0))].add(segment)
        traces, capacities = (
            dict(enumerate(snapshot.get(key, ()))) for key in ("device_traces", CAPACITY_KEY)
        )
        for device in range(_MOST_DEVICES):
            history = histories[id(traces[device])] if device in traces else History(sites)
            history.drain(traces.get(device, []))
            if device in states or history.columns[0]:
                yield device, history, states[device], range(2**60).index(int(capacities.get(device, 0)))

    try:
        found = list(devices(load(data, file.path, is_history, lambda own: histories[id(own)].drain(own))))
        del data
        read = [(device, *device_columns(*parts)) for device, *parts in found]  # type: ignore[arg-type]
    except _DAMAGE as error:
        cause = f"it is damaged, or no snapshot of CUDA memory ({type(error).__name__}: {str(error)[:80]})"
        raise ProfileError(file.path, cause) from None
    if not read:
        raise ProfileError(file.path, "it shows no memory at all; dump it from the process that uses the GPU")
    return sites, read


def _table(
    host: str, device: int, columns: dict[str, Integers], sites: Sites, stack_ids: list[int | None]
) -> pa.Table:
    site, listed = columns.pop("site"), list(sites.numbers)
    # Autograd's threads run no Python. So where other allocations have frames, one without is of theirs.
    in_history = (columns["time_ns"] > columns["time_ns"][0]) & (columns["bytes"] > 0)
    phases = [one.phase or ("backward" if site[in_history].any() else "unknown") for one in listed]
    same = np.zeros(len(site), np.int8)
    return make_table(
        schema.ALLOCATIONS,
        **{name: nullable(values, values == ABSENT) for name, values in columns.items()},
        host=labels([host], same),
        device=labels([f"/device:gpu:{device}"], same),
        allocator=labels([f"cuda:{device}"], same),
        stack_id=pa.array(stack_ids, pa.int32()).take(site),
        op=labels([one.op for one in listed], site),
        phase=labels(phases, site),
        kind=labels([one.kind for one in listed], site),
    )
