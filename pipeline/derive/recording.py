"""All that one recording shows without the others of its run: its steps, their parts, and its roll-ups."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from .. import schema
from ..arrays import Integers, integers, pick
from ..readers.events import HOST_DEVICE, Columns, Events, Header, Recording, Track, labels
from ..readers.profile import Loss
from ..schema import Category
from . import rollups
from .devices import DeviceWork, device_row, exposed_times, work_rows
from .loop import find_loop, loop_spans
from .losses import find_losses
from .parts import step_parts
from .periods import Work, find_periods
from .step_sources import StepSource, find_steps, known_extents, one_piece
from .steps import UNKNOWN, Steps

Load = Callable[[], Any]
Keep = Callable[[object], Load]  # puts a value somewhere, and returns what gets it back

_CHUNK_ROWS = 1 << 18  # a whole row group of Parquet; half of one makes the store a quarter larger


def hold(value: object) -> Load:
    """The `Keep` that leaves a value in memory."""
    return lambda: value


@dataclass
class Derived:
    """What is wanted of a recording to join it with others. Nodes, steps and slices have its own numbers."""

    header: Header
    tracks: list[Track]
    graph: Load
    slice_count: int
    source: StepSource
    step_notes: list[str]  # these hold for the whole run
    steps: Steps = field(init=False)  # without any, the whole recording is one
    peaks: Integers = field(init=False)  # each step's most memory in use, or 0
    programs_ran: Integers = field(init=False)  # pairs of a program and a step
    node_devices: list[tuple[int, str]] = field(default_factory=list)  # where each node ran
    ran: set[int] = field(default_factory=set)  # the steps in which an op ran
    node_sums: list[tuple[int, Columns]] = field(default_factory=list)  # over its steps of each kind
    figures: set[str] = field(default_factory=set)  # the members of `schema.FIGURES` that it gives
    parts: list[Columns] = field(default_factory=list)
    collectives: list[Columns] = field(default_factory=list)
    devices: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    losses: set[Loss] = field(default_factory=set)
    chunks: list[tuple[str, Load]] = field(default_factory=list)  # of the large tables, by name


def derive_recording(recording: Recording, path: str, keep: Keep = hold) -> Derived:
    """`keep` takes the graph and the large tables' rows. `path` is named if the figures cannot be true."""
    events = recording.events
    derived, step = _account(recording, keep)
    memory, allocations = (_in_steps(one, derived, step) for one in (recording.memory, recording.allocations))
    derived.peaks = rollups.step_peaks(len(derived.steps), memory, allocations)
    derived.programs_ran = _programs_ran(events, step)
    derived.node_devices = _node_devices(events)

    def keep_table(table: schema.Table, columns: Columns) -> None:
        for first in range(0, max(map(len, columns.values()), default=0), _CHUNK_ROWS):
            derived.chunks.append((table.name, keep(_chunk(columns, first))))

    time_by_step = np.zeros(len(derived.steps) + 1)  # the first is for no step
    for node_steps in _node_steps(events, step, memory, rollups.held_at_peaks(allocations), path):
        keep_table(schema.NODE_STEPS, node_steps)
        kinds = pick(derived.steps.kind, node_steps["step"])
        for kind in np.unique(derived.steps.kind).tolist() or [UNKNOWN]:
            derived.node_sums.append((kind, rollups.node_sums(node_steps, kinds == kind)))
        derived.figures.update(node_steps.keys() & schema.FIGURES)
        slot = node_steps["step"].astype(np.int64) + 1
        derived.ran.update(np.flatnonzero(np.bincount(slot)[1:]).tolist())
        time = node_steps["accelerator_ps"] + node_steps["cpu_ps"]
        time_by_step += np.bincount(slot, time, len(time_by_step))
        del slot, time
    share_outside = time_by_step[0] / max(time_by_step.sum(), 1)
    derived.notes += _outside_steps(events, step, derived.source, share_outside)

    for first in range(0, len(events), _CHUNK_ROWS):
        derived.chunks.append((schema.SLICES.name, keep(_slice_columns(events, step, first))))
    kinds = labels([kind.name.lower() for kind in schema.FlowKind], events.flows.kind)
    source, target, _, recorded = events.flows
    keep_table(schema.FLOWS, {"from_id": source, "to_id": target, "kind": kinds, "recorded": recorded})
    keep_table(schema.MEMORY, memory)
    keep_table(schema.ALLOCATIONS, allocations)
    return derived


def _account(recording: Recording, keep: Keep) -> tuple[Derived, Integers]:
    """The steps, their parts, the devices and their collectives; and each slice's step."""
    events = recording.events
    loop, work = find_loop(events), work_rows(events)
    found, source, step, step_notes = find_steps(events, loop, work)
    derived = Derived(recording.header, events.tracks, keep(recording.graph), len(events), source, step_notes)

    kernels = work[events.on_accelerator[work]]
    is_false, derived.losses, derived.notes = find_losses(events, kernels, step, found)
    has_host_ops = ((events.node >= 0) & ~events.on_accelerator).any()
    rows = [device_row(events, name) for name in events.devices if name != HOST_DEVICE or has_host_ops]
    working = DeviceWork(events, work)
    derived.devices = [row | exposed_times(working.spans[row["device"]]) for row in rows]
    if is_false.any():
        working = DeviceWork(events, np.setdiff1d(work, kernels[is_false]))
    del work, kernels

    pace, activity = working.pace(), loop_spans(events, loop)
    del loop
    derived.steps = steps = found or one_piece(events, pace, activity)
    if not len(steps):
        step[:] = -1
    derived.collectives, accounts = working.collectives(step), working.accounts()
    del working
    if len(steps):
        periods, said = find_periods(steps, Work(events.start[pace], events.end[pace], step[pace]))
        derived.step_notes += said
        if not found and len(periods.step):
            derived.steps = steps = Steps(steps.number, periods.start, periods.end)
        derived.parts = step_parts(periods, known_extents(steps, source), accounts, activity)
    return derived, step


def _in_steps(columns: Columns, derived: Derived, step: Integers) -> Columns:
    """A record of memory has the step of its op or, without one, that of its time."""
    if not columns:
        return {}
    steps = derived.steps
    by_time = steps.at(1000 * columns["time_ns"]) if derived.source != "none" else len(steps) - 1
    return columns | {"step": np.where(columns["slice_id"] < 0, by_time, pick(step, columns["slice_id"]))}


def _node_steps(
    events: Events, step: Integers, memory: Columns, held: Columns, path: str
) -> Iterator[Columns]:
    """For a share of the nodes at a time, which bounds the memory."""
    shares = len(events) // (8 * _CHUNK_ROWS) + 1
    used = {name: memory[name] for name in (*rollups.KEYS, *schema.BYTE_FIGURES) if name in memory}
    used.pop("peak_bytes", None)  # the calls' own peaks come at different times, so their sum means nothing
    for share in range(shares):
        rows = np.flatnonzero((events.node >= 0) & (events.node % shares == share if shares > 1 else True))
        own_time, on_accelerator = events.length(rows) - events.nested[rows], events.on_accelerator[rows]
        timed = {
            "node_id": events.node[rows],
            "step": step[rows],
            "device": labels(events.devices, events.device[rows]),
            "accelerator_ps": own_time * on_accelerator,
            "cpu_ps": own_time * ~on_accelerator,
            "run_count": events.calls[rows],
        }
        for name in events.details.keys() & rollups.WORK_FIGURES:
            timed[name] = events.details[name].take(rows)
        sources = [timed]
        for source in (used, held):
            if source and len(source["step"]):
                own = np.flatnonzero(source["node_id"] % shares == share)
                sources.append({name: column.take(own) for name, column in source.items()})
        yield rollups.node_steps(sources, path)


def _node_devices(events: Events) -> list[tuple[int, str]]:
    ran = np.zeros((int(events.node.max(initial=0)) + 2, len(events.devices)), bool)
    ran[events.node, events.device] = True
    return [(node, events.devices[device]) for node, device in np.argwhere(ran[:-1]).tolist()]


def _programs_ran(events: Events, step: Integers) -> Integers:
    if "program_id" not in events.details:
        return np.zeros((0, 2), np.int64)
    program, span = integers(events.details["program_id"], -1), int(step.max(initial=0)) + 1
    pairs = np.flatnonzero(np.bincount((program * span + step)[(program >= 0) & (step >= 0)]))
    return np.column_stack(np.divmod(pairs, span))


def _outside_steps(events: Events, step: Integers, source: StepSource, share: float) -> list[str]:
    """Notes. `share` is that of the ops' time which lies in no step."""
    notes = []
    early = events.flows.target[events.flows.source < 0]
    if count := int((events.on_accelerator[early] & (step[early] < 0)).sum()):
        notes.append(
            f"{count:,} kernels and copies were launched before tracing began; only --stat sum counts them."
        )
    if share > rollups.NOTEWORTHY_SHARE:
        advice = " If it is the steps' own work, wait for each step's result before its marker ends."
        advice *= source == "markers"
        notes.append(
            f"{share:.0%} of the ops' time lies outside the steps, where only --stat sum counts it.{advice}"
        )
    return notes


def _slice_columns(events: Events, step: Integers, first: int) -> Columns:
    """One chunk of `slices`."""
    own = {
        "track_id": events.track,
        "parent_id": events.parent,
        "start_ps": events.start,
        "node_id": events.node,
    }
    own |= {"step": step, "nested_ps": events.nested, "calls": events.calls}
    rows = slice(first, first + _CHUNK_ROWS)
    return _chunk(own | events.details, first) | {
        "slice_id": np.arange(first, first + len(step[rows]), dtype=np.int32),
        "duration_ps": events.end[rows] - events.start[rows],
        "category": labels([category.name.lower() for category in Category], events.category[rows]),
        "name": labels(events.names, events.name[rows]),
    }


def _chunk(columns: Columns, first: int) -> Columns:
    """A slice of an Arrow array is copied, since it would be pickled with all of the array's buffers."""
    cut = {name: column[first : first + _CHUNK_ROWS] for name, column in columns.items()}
    return {
        name: pa.concat_arrays([one]) if isinstance(one, pa.Array) and len(one) < len(columns[name]) else one
        for name, one in cut.items()
    }
