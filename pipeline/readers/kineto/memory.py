"""Allocations and releases. They name no op, and belong to the innermost one around them."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa

from ...arrays import (
    ABSENT,
    Integers,
    bounds,
    distinct,
    for_distinct,
    integers,
    nullable,
    peaks,
    pick,
    previous,
    strictly_rising,
    sums,
)
from ...formats import TENSORS_KEY
from ..events import HOST_DEVICE, Columns, labels
from .calls import Calls
from .events import KinetoCategory, KinetoEvents

_CPU = 0  # as a `Device Type`
_HOST = -1  # as a device's number


def memory_columns(calls: Calls, node: Integers) -> tuple[Columns, Columns]:
    """The columns of `memory` and of `allocations`. `slice_id` holds the row of an event."""
    events = calls.events
    rows = events.rows(KinetoCategory.MEMORY)
    facts = events.memory(rows)
    size, address = integers(facts["Bytes"]), integers(facts["Addr"], ABSENT)
    on_host = integers(facts["Device Type"]) == _CPU
    device = np.where(on_host, _HOST, np.maximum(integers(facts["Device Id"]), 0))
    in_use = integers(facts["Total Allocated"], -1)
    reserved = np.where(on_host, -1, integers(facts["Total Reserved"], -1))
    call = calls.op[rows]

    # A release belongs to whoever allocated the block: the event just before it at that address.
    source = previous(distinct(device, address)[0])
    source[(size >= 0) | (pick(size, source, 0) <= 0) | (address == ABSENT)] = -1
    owner = np.where(size > 0, call, pick(call, source))

    # On the host PyTorch counts only what was allocated while a profiler ran, and misses releases between
    # two traces. So the level is this trace's blocks, and the older tensors if `capture` has counted them.
    change = np.where(on_host & (size < 0) & (source < 0), 0, size)
    older = older_host_bytes(events)
    in_use = np.where(on_host & (address != ABSENT), np.cumsum(change * on_host) + older, in_use)

    # One record for each call and device, of what the call allocated and what it released of that.
    own = np.flatnonzero((pick(node, call) >= 0) & ((owner == call) | (address == ABSENT)))
    group, first = distinct(call[own], device[own])
    _, most = bounds(group, in_use[own], in_use[own], len(first))
    requested = sums(group, np.maximum(size[own], 0), len(first))
    time, leading = events.start[rows] // 1000, own[first]
    memory = {
        "slice_id": call[leading],
        "device": _names(device[leading], HOST_DEVICE, "/device:gpu:"),
        "time_ns": time[leading],
        "node_id": node[call[leading]],
        "requested_bytes": requested,
        "peak_bytes": np.maximum(peaks(group, own, size[own]), 0),
        "residual_bytes": np.maximum(sums(group, size[own], len(first)), 0),
        "bytes_in_use": nullable(most, most < 0),
    }

    # Each kind of the counted tensors has a row just before its device's first event.
    firsts = {int(device[row]): row for row in distinct(device)[1].tolist()}
    counted = [one for one in _older_tensors(events) if one["device"] in firsts and one["bytes"] > 0]
    at = np.array([firsts[one["device"]] for one in counted], np.int64)

    def after(before: Any, column: Integers) -> Integers:
        return np.concatenate([np.broadcast_to(before, len(at)).astype(column.dtype), column])

    time = strictly_rising(time)  # older versions stamp whole microseconds
    device, in_use = after(device[at], device), after(in_use[at] - change[at], in_use)
    reserved, address = after(reserved[at], reserved), after(ABSENT, address)
    sizes = {one["id"]: one["totalGlobalMem"] for one in events.header.get("deviceProperties", ()) if one}
    numbers, place = np.unique(device, return_inverse=True)
    kinds = [one["kind"] for one in counted]
    allocations = {
        "slice_id": after(-1, call),
        "device": _names(device, HOST_DEVICE, "/device:gpu:"),
        "time_ns": after(time[at] - 1, time),
        "node_id": after(-1, pick(node, owner)),
        "allocator": _names(device, "cpu", "cuda:"),
        "bytes": after([one["bytes"] for one in counted], size),
        "bytes_in_use": nullable(in_use, in_use < 0),
        "reserved_bytes": nullable(reserved, reserved < 0),
        "capacity_bytes": pa.array([sizes.get(n) or None for n in numbers.tolist()], pa.int64()).take(place),
        "address": nullable(address, address == ABSENT),
        "kind": labels([*kinds, None], np.minimum(np.arange(len(device)), len(kinds))),
    }
    return {name: column.take(np.flatnonzero(requested)) for name, column in memory.items()}, allocations


def older_host_bytes(events: KinetoEvents) -> int:
    """What `capture` counted on the host of the tensors that are older than the trace."""
    total: int = sum(one["bytes"] for one in _older_tensors(events) if one["device"] == _HOST)
    return min(max(total, 0), 2**60)


def _older_tensors(events: KinetoEvents) -> list[dict[str, Any]]:
    return [one for one in events.header.get(TENSORS_KEY, ()) if one and None not in one.values()]


def _names(device: Integers, of_host: str, prefix: str) -> pa.Array:
    return labels(*for_distinct(lambda number: of_host if number == _HOST else f"{prefix}{number}", device))
