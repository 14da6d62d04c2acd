"""One XSpace as the tracks, slices and flows that all traces share."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa

from ...arrays import ABSENT, Integers, Mask, follow, is_among, narrow, nullable, pick, true_rows
from ...arrays.trees import row_places
from ...schema import Category, FlowKind, TrackKind
from ...schema.collectives import collective_name
from ..categories import kernel_function
from ..events import Columns, Events, Header, Recording, Track, labels, scattered
from ..profile import NO_STREAMS_NOTE
from .accelerators import gpu_work, tpu_work
from .categories import DROPPED, categorise
from .compiled import compiled_notes, name_ops, work_figures
from .counts import call_counts, part_runs
from .graph import Graph
from .host import host_work, settle_compiled
from .links import find_flows, recorded_steps
from .memory import memory_events, memory_rows, use_by_ops
from .programs import programs_run
from .space import Lane, Role, Space
from .work import Work, combine

_RUNS_ON_GPU = re.compile(r"GpuExecutable::Execute")
# tf.data's threads, but for those on which it answers a function's fetch.
_INPUT_THREAD = re.compile(r"tf_data_(?!iterator_get_next)")
_ALLOCATES = (Category.KERNEL, Category.INSTRUCTION, Category.DISPATCH, Category.OP, Category.FRAMEWORK)
_NO_OPS = "The capture holds no ops. Record while the model runs, with a host tracer level of 2 or more."
_UNKNOWN_GROUPS = (
    "Some collectives run in several groups, and the trace does not say which devices are in which. So in "
    "those, waiting is not told from transfer, even with every rank traced."
)


def to_recording(space: Space, identity: bytes) -> Recording:
    """It uses `space` up. Each array goes as soon as it can, since a file may have 40 million events."""
    on_host, graph = host_work(space), Graph()
    work, hosted = combine([on_host, gpu_work(space), tpu_work(space)]), slice(len(on_host.row))
    work.sites = name_ops(work.sites)
    on_host = replace(on_host, row=work.row[hosted], nested=work.nested[hosted])  # views, in place of copies
    category, name = categorise(space, work)
    markers, numbered, numbers = recorded_steps(space)
    category[markers] = Category.STEP
    linked = find_flows(space, category != DROPPED, category, name, markers)
    rows = true_rows(category != DROPPED)
    category, name = category[rows], narrow(name[rows])
    parent = space.parents(rows)  # before instructions are lengthened, after which they no longer nest
    settle_compiled(space, on_host)

    programs, program_id = programs_run(work)
    length = int(space.end.max(initial=0))
    header = Header(space.hostname, space.origin_ns, length, identity, programs=programs)
    header.device_models, header.notes = space.device_models, space.notes + compiled_notes(space, work)
    header.notes += [] if work.sites else [_NO_OPS]
    _add_losses(space, header, category)
    node, runs = narrow(graph.add_sites(work.sites)), part_runs(space, work)
    figures, calls = work_figures(space, work, runs), narrow(call_counts(work, node, runs))
    del runs, on_host

    slice_id = row_places(rows, len(space.lane))
    memory = _memory(space, graph, work.row[hosted], node[work.site[hosted]], rows, category, slice_id)
    linked = linked._replace(source=slice_id[linked.source], target=slice_id[linked.target])
    of_work, numbered, tracks = slice_id[work.row], slice_id[numbered], _tracks(space)
    del slice_id
    track, start, end = space.finish(rows)
    del rows

    def of_slices(values: Integers, others: int) -> Integers:
        column = np.full(len(track), others, values.dtype)
        column[of_work] = values
        return column

    details = {key: scattered(len(track), of_work, column) for key, column in figures.items()}
    if len(numbered):
        kept = numbered >= 0
        details["recorded_step"] = scattered(len(track), numbered[kept], pa.array(numbers[kept]))
    if programs:
        details["program_id"] = nullable(column := of_slices(narrow(program_id)[work.site], -1), column < 0)
    if len(collectives := np.flatnonzero(category == Category.COLLECTIVE)):
        site = of_slices(work.site, -1)[collectives]
        names = _collectives(space, work, site, name[collectives])
        details["collective"] = scattered(len(track), collectives, names)
        if len(own := np.flatnonzero(_in_unknown_groups(work, site))):
            groups = [f"that of {one.device} in {identity.hex()[:8]}" for one in tracks]
            named = pa.array(groups, pa.string()).dictionary_encode().take(track[collectives[own]])
            details["process_group"] = scattered(len(track), collectives[own], named)
            header.notes += [_UNKNOWN_GROUPS] * bool(space.accelerators)
    figured = of_slices(node[work.site], -1), of_slices(narrow(work.nested), 0), of_slices(calls, 0)
    del work
    events = Events(
        tracks, space.texts.all, track, parent, start, end, category, name, *figured, linked, details
    )
    _set_input_work_apart(events)
    return Recording(header, events, graph, *memory)


def _tracks(space: Space) -> list[Track]:
    ranges = space.range_lanes()

    def kind(place: int, lane: Lane) -> TrackKind:
        if ranges[place] or lane.role in (Role.DEVICE_STEPS, Role.TPU_MODULES):
            return TrackKind.MARKERS
        if lane.role is not Role.THREAD:
            return TrackKind.STREAM
        return TrackKind.INPUT_THREAD if _INPUT_THREAD.match(lane.name) else TrackKind.THREAD

    idle = sorted(space.accelerators - {lane.device for lane in space.lanes})
    tracks = [Track(lane.name, kind(place, lane), lane.device) for place, lane in enumerate(space.lanes)]
    return tracks + [Track("", TrackKind.STREAM, device) for device in idle]


def _collectives(space: Space, work: Work, site: Integers, name: Integers) -> pa.Array:
    """The name of each, from its instruction or op or else from its kernel."""
    pairs, code = np.unique(np.column_stack([site, name]), axis=0, return_inverse=True)
    names = []
    for place, text in pairs.tolist():
        own = work.sites[place] if place >= 0 else None
        told = (
            (own.hlo_category, own.instruction.opcode if own.instruction else own.part[1], own.op.type)
            if own
            else ()
        )
        names.append(collective_name(*told, kernel_function(space.texts[text])))
    return labels(names, code.ravel())


def _in_unknown_groups(work: Work, site: Integers) -> Mask:
    """A program numbers the members of its groups, but a trace does not say which device has which number."""
    used = np.unique(site[site >= 0]).tolist()
    return np.isin(
        site, [at for at in used if (one := work.sites[at].instruction) and one.has_several_groups]
    )


def _set_input_work_apart(events: Events) -> None:
    """The ops that tf.data or Grain runs, on whichever thread, are not the model's work."""
    own = events.has(Category.INPUT_STAGE) | events.on(lambda track: track.kind is TrackKind.INPUT_THREAD)
    if own.any():
        source = events.sources(FlowKind.HAND_OFF)
        source = np.where(source < 0, events.parent, source)
        in_pipeline = own[follow(np.where(own | (source < 0), np.arange(len(own), dtype=np.int32), source))]
        is_work = events.has(
            Category.KERNEL, Category.INSTRUCTION, Category.OP, Category.COPY, Category.COLLECTIVE
        )
        events.category[in_pipeline & is_work & ~events.on_accelerator] = Category.FRAMEWORK


def _memory(
    space: Space,
    graph: Graph,
    ops: Integers,
    op_nodes: Integers,
    rows: Integers,
    category: Integers,
    slice_id: Integers,
) -> tuple[Columns, Columns]:
    """The columns of `memory` and of `allocations`. `ops` are the host's; `rows` have slices."""
    if not len(instants := memory_rows(space)):
        return {}, {}
    events = memory_events(space, instants)
    node = pick(graph.add_ops(events.ops), events.op)
    # A TPU keeps its program's temporaries in a reserved block, apart from what is allocated.
    in_use = space.stat("bytes_allocated", instants) + np.maximum(space.stat("bytes_reserved", instants), 0)
    holders = rows[is_among(category, _ALLOCATES)]
    shared = {
        "node_id": node,
        "slice_id": slice_id[pick(holders, space.around(holders, instants))],
        "device": labels([allocator.device for allocator in events.allocators], events.allocator),
        "time_ns": space.start[instants] // 1000,
        "bytes_in_use": nullable(in_use, in_use < 0),
    }
    address, available = (space.stat(stat, instants) for stat in ("addr", "bytes_available"))
    allocations = shared | {
        "address": nullable(address, address == ABSENT),
        "capacity_bytes": nullable(in_use + available, (in_use < 0) | (available <= 0)),
        "allocator": labels([allocator.name for allocator in events.allocators], events.allocator),
        "bytes": nullable(np.where(events.is_allocation, events.size, -events.size), events.size == ABSENT),
    }
    chosen, figures = use_by_ops(space, events, node, ops, op_nodes)
    return {name: column.take(chosen) for name, column in shared.items()} | figures, allocations


def _add_losses(space: Space, header: Header, category: Integers) -> None:
    if space.lost_events:
        header.losses.add("events")
    working = {lane.device for lane in space.lanes if lane.role not in (Role.THREAD, Role.DEVICE_STEPS)}
    if working:
        idle = sorted(space.accelerators - working)
        header.notes += [f"Nothing was recorded on {', '.join(idle)}."] * bool(idle)
    elif Category.LAUNCH not in category and space.named(space.rows(Role.THREAD), _RUNS_ON_GPU.match).any():
        header.losses.add("streams")
        header.notes.append(NO_STREAMS_NOTE)
