"""The allocators' events: what each op allocated, and what was in use."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

from ...arrays import ABSENT, Integers, Mask, distinct, holds, latest, lookup, peaks, pick, previous
from ..events import HOST_DEVICE
from .host import ALLOCATION, RELEASE
from .names import Op, origin_op
from .space import Role, Space

_GPU_ALLOCATOR = re.compile(r"(?:GPU|gpu_async)_(?:(?!host)[a-z]+_)?([0-9]+)(_.*)?")
_NEVER = np.iinfo(np.int64).max


@dataclass(frozen=True)
class Allocator:
    name: str
    device: str


@dataclass
class MemoryEvents:
    """Allocations and releases, in order of time. Each array has one item for each of them."""

    allocators: list[Allocator]
    ops: list[Op]
    row: Integers  # in the `Space`
    allocator: Integers
    op: Integers  # the op that allocated the memory, or -1
    is_allocation: Mask
    size: Integers  # `ABSENT` for the release of a block that is not known
    source: Integers  # for a release, the place of its allocation; else -1


def memory_rows(space: Space) -> Integers:
    rows = space.rows(Role.THREAD)
    rows = rows[np.isin(space.name[rows], [space.texts.find(ALLOCATION), space.texts.find(RELEASE)])]
    return rows[np.argsort(space.start[rows], kind="stable")]


def memory_events(space: Space, rows: Integers) -> MemoryEvents:
    """Pairs each release with its allocation: the event just before it at that address of that allocator."""
    texts = space.texts
    is_allocation = space.name[rows] == texts.find(ALLOCATION)
    name, chip, address = (space.stat(stat, rows) for stat in ("allocator_name", "index_on_host", "addr"))
    allocator, first = distinct(name, chip)
    pairs = zip(name[first].tolist(), chip[first].tolist(), strict=True)
    allocators = [_allocator(texts[text], number) for text, number in pairs]

    source = previous(distinct(allocator, address)[0])
    source[is_allocation | ~holds(is_allocation, source) | (address == ABSENT)] = -1

    size = space.stat("allocation_bytes", rows)
    size = np.where(size < 0, space.stat("requested_bytes", rows), size)
    size = np.where(source < 0, size, size[source])
    # A release names whoever freed the block, if anyone.
    origin = np.where(is_allocation, space.stat("tf_op", rows), 0)
    origin = np.where(source < 0, origin, origin[source])
    ops = {text: named for text in np.unique(origin).tolist() if (named := origin_op(texts[text]))}
    op = lookup(np.array(list(ops), np.int64), origin)
    size = np.where(size < 0, ABSENT, size)
    return MemoryEvents(allocators, list(ops.values()), rows, allocator, op, is_allocation, size, source)


def _allocator(name: str, chip: int) -> Allocator:
    if gpu := _GPU_ALLOCATOR.fullmatch(name):
        return Allocator(name, f"/device:gpu:{gpu[1]}")
    if not name and chip != ABSENT:
        return Allocator(f"TPU_{chip}", f"/device:tpu:{chip}")
    return Allocator(name or "unknown", HOST_DEVICE)


def use_by_ops(
    space: Space, events: MemoryEvents, node: Integers, call_rows: Integers, call_nodes: Integers
) -> tuple[Integers, dict[str, Integers]]:
    """The allocations that belong to a node, and their byte figures, which add up over a call.

    `node` is each event's node; the calls are the host's ops. An allocation outside every call of its
    node is a call by itself.
    """
    chosen = np.flatnonzero(events.is_allocation & (node >= 0))
    rows, size = events.row[chosen], np.maximum(events.size[chosen], 0)
    time = space.start[rows]
    candidates = np.isin(call_nodes, node[chosen])
    call_rows, call_nodes = call_rows[candidates], call_nodes[candidates]
    call = latest(
        [space.lane[call_rows], call_nodes], space.start[call_rows], [space.lane[rows], node[chosen]], time
    )
    call_end = pick(space.end[call_rows], call, ABSENT)
    call = np.where(time <= call_end, call, -1 - np.arange(len(rows)))

    release = np.full(len(node), -1)
    release[events.source[events.source >= 0]] = np.flatnonzero(events.source >= 0)
    release = release[chosen]
    freed = pick(space.start[events.row], release, _NEVER) <= call_end
    requested = space.stat("requested_bytes", rows)
    is_output = space.stat("region_type", rows) == space.texts.find("output")
    group, first = distinct(call, events.allocator[chosen])
    peak = np.zeros(len(rows), np.int64)
    peak[first] = peaks(
        np.concatenate([group, group[freed]]),
        np.concatenate([chosen, release[freed]]),
        np.concatenate([size, -size[freed]]),
    )
    return chosen, {
        "requested_bytes": np.where(requested < 0, size, requested),
        "peak_bytes": peak,
        "residual_bytes": np.where(freed, 0, size),
        "output_bytes": np.where(is_output, size, 0),
    }
