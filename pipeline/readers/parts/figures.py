"""From a run's records to its calls, executions, memory and allocations."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ... import schema
from ...arrays import Integers, distinct, integers, nullable
from ..clock import MAX_CLOCK_MICROS, MAX_LENGTH_MICROS, PS_PER_MICRO, first_start, is_wall_clock
from ..levels import with_levels
from ..profile import CALLS, NO_STREAMS_NOTE, Profile, add_clock_faults, make_table, with_columns
from .devices import Role, owner
from .graph import add_types
from .nodes import Records, encode
from .traces import MEMORY_COLUMNS


@dataclass
class _Rows:
    """What all the tables need to know of each record."""

    records: Records
    device: pa.DictionaryArray  # of its node, else of its stream
    start: Integers
    length: Integers
    origin: int

    def keys(self, rows: Integers) -> dict[str, Any]:
        node, step = self.records.node[rows], self.records.step[rows]
        return {"node_id": node.astype(np.int32), "step": step, "device": self.device.take(rows)}

    def since_origin(self, micros: Integers) -> pa.Array:
        return nullable((np.clip(micros, 0, MAX_CLOCK_MICROS) - self.origin) * 1000, micros < 0)


def add_figures(profile: Profile, records: Records) -> Profile:
    table, node, notes = records.table, records.node, profile.notes
    role = integers(table["role"])
    lane, lanes = encode(table["device"])

    # A node's first canonical device is its only one.
    canonical = (node >= 0) & (role == Role.CANONICAL)
    first = np.flatnonzero(canonical)[distinct(node[canonical])[1]]
    home = np.full(profile.nodes.num_rows, -1)
    home[node[first]] = lane[first]
    elsewhere = canonical & (lane != home[node])
    kept = (node >= 0) & ~elsewhere

    start = np.minimum(integers(table["start"], null=-1), MAX_CLOCK_MICROS)
    length = np.maximum(integers(table["length"]), 0)
    has_time = kept & ((start >= 0) | (role == Role.STREAM))  # a kernel ran, even if its stamp was lost
    endless = has_time & (length > MAX_LENGTH_MICROS)
    timed = has_time & ~endless
    on_host, on_stream = timed & canonical, timed & (role == Role.STREAM)
    origin = first_start(start[on_host if on_host.any() else on_stream & (start >= 0)])
    rows = _Rows(records, _devices(lanes.to_pylist(), lane, home[node]), start, length, origin)

    memory = _memory(rows, np.flatnonzero(on_host))
    recorded = {"exec_micros", "accelerator_exec_micros"} if (on_host | on_stream).any() else set()
    if on_host.any():
        recorded |= {"cpu_exec_micros", "run_count"}
    if memory.num_rows:
        recorded |= set(schema.BYTE_FIGURES)

    on_gpu = on_host & (integers(pc.match_substring(lanes, "gpu:")) > 0)[lane]
    without_streams = np.setdiff1d(
        np.unique(records.step[on_gpu]), np.unique(records.step[role == Role.STREAM])
    )
    if len(without_streams) and not on_stream.any():
        recorded.discard("accelerator_exec_micros")
        notes.append(NO_STREAMS_NOTE)
    elif len(without_streams):
        notes.append(
            f"No GPU stream was traced in {len(without_streams)} steps, which lowers accelerator time."
        )
    if len(without_streams):
        profile.losses.add("streams")
    foreign = kept & (role == Role.FOREIGN)
    for left_out, reason in (
        (canonical & kept & (start < 0) & (length > 1), "have no start"),
        (elsewhere, "are on a second device of their node"),
        (endless, "last over 100 days"),
        (
            foreign,
            f"are on {lanes[int(lane[foreign.argmax()])].as_py()} or another device that is no CPU or GPU",
        ),
    ):
        if left_out.any():
            notes.append(f"{left_out.sum()} records {reason}; they are not counted.")
    add_clock_faults(profile, start[on_stream] < 0, integers(table["length"])[on_host | on_stream])
    if not recorded:
        notes.append(
            "No record on a CPU, a GPU or a GPU stream has a time. Record with trace_level=FULL_TRACE."
        )

    placed = np.flatnonzero(home >= 0)
    profile = replace(
        profile,
        nodes=with_columns(
            profile.nodes,
            device=lanes.take(nullable(home, home < 0)),
            types=add_types(profile.nodes["types"], placed, lanes.take(home[placed])),
        ),
        recorded=profile.recorded | recorded,
        calls=make_table(CALLS, **rows.keys(np.flatnonzero(kept)), run_count=on_host[kept].astype(np.int64)),
        executions=_executions(rows, np.flatnonzero(on_host | on_stream), on_stream),
        memory=memory,
        allocations=_allocations(rows, on_host),
        steps=make_table(schema.STEPS, step=list(records.steps)),
        origin_ns=origin * 1000 if is_wall_clock(origin) else None,
        device_models=sorted({model for trace in records.steps.values() for model in trace.models}),
    )
    return with_levels(profile)


def _devices(lanes: list[str], lane: Integers, home: Integers) -> pa.DictionaryArray:
    names = pa.array([*lanes, *(owner(name, lanes) for name in lanes)], pa.string()).dictionary_encode()
    return names.take(np.where(home >= 0, home, len(lanes) + lane))


def _executions(rows: _Rows, chosen: Integers, on_stream: np.ndarray) -> pa.Table:
    table = rows.records.table.select(["name", "device", "thread"]).take(chosen)
    accelerator = pa.array(on_stream[chosen])
    name, names = encode(table["name"]) if len(chosen) else (chosen, pa.array([], pa.string()))
    kernels = pc.struct_field(pc.extract_regex(names, r"::(?P<kernel>.+)"), "kernel").dictionary_encode()
    return make_table(
        schema.EXECUTIONS,
        **rows.keys(chosen),
        lane=pc.if_else(accelerator, table["device"], table["thread"].cast(pa.string())),
        accelerator=accelerator,
        start_ns=rows.since_origin(rows.start[chosen]),
        duration_ps=rows.length[chosen] * PS_PER_MICRO,
        kernel=kernels.take(nullable(name, ~on_stream[chosen])),
    )


def _memory(rows: _Rows, chosen: Integers) -> pa.Table:
    sizes = {name: integers(rows.records.table[name])[chosen] for name in MEMORY_COLUMNS}
    if not any(values.any() for values in sizes.values()):
        return make_table(schema.MEMORY)
    keys = rows.keys(chosen)
    on_cpu = integers(pc.match_substring(rows.device.dictionary, "cpu:"))[integers(keys["device"].indices)]
    for kind in ("temp_bytes", "persistent_bytes"):
        values = sizes.pop(kind)
        sizes[f"host_{kind}"], sizes[f"accelerator_{kind}"] = values * on_cpu, values * (1 - on_cpu)
    in_use = sizes.pop("bytes_in_use")
    return make_table(
        schema.MEMORY,
        **keys,
        **sizes,
        time_ns=rows.since_origin(rows.start[chosen] + rows.length[chosen]),
        bytes_in_use=nullable(in_use, in_use == 0),
    )


def _allocations(rows: _Rows, on_host: np.ndarray) -> pa.Table:
    table = rows.records.joined("allocations")
    if table is None:
        return make_table(schema.ALLOCATIONS)
    table = table.filter(on_host[integers(table["record"])])
    micros = integers(table["micros"])
    return make_table(
        schema.ALLOCATIONS,
        **rows.keys(integers(table["record"])),
        allocator=table["allocator"],
        time_ns=rows.since_origin(np.where(micros > 0, micros, -1)),
        bytes=table["bytes"],
    )
