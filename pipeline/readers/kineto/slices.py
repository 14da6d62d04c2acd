"""A file's events as the tracks, slices and flows that all traces share."""

from __future__ import annotations

import re

import numpy as np
import pyarrow as pa

from ...arrays import (
    Integers,
    Mask,
    all_rows,
    distinct,
    holds,
    latest,
    narrow,
    no_rows,
    nullable,
    pick,
    true_rows,
)
from ...arrays.spans import parents
from ...arrays.trees import above, nearest, row_places
from ...formats import MODULE_MARK
from ...schema import Category, FlowKind, TrackKind
from ...schema.libraries import LIBRARY_PATH
from ...schema.step_markers import NUMBERED_MARKER
from ..categories import runtime_category
from ..events import Events, Flows, Track, all_flows, flows, python_frame, scattered
from .arithmetic import UNKNOWN, Arithmetic
from .calls import COMPILATION, Calls
from .collectives import collective_details
from .events import LIGHTNING_HOOK, KinetoCategory, KinetoEvents
from .names import stable_name
from .scopes import LOADER, OPTIMIZER
from .stacks import frames_of

_COMPILED = re.compile(r"Torch-Compiled Region|(.*: )?CompiledFunction|TorchDynamo Cache Lookup")
_WRAPPER = re.compile(r"\w+Parallel\.|FSDP::")
# Of two equal spans, that of the earlier category holds the other.
_NESTING = (
    KinetoCategory.STEP,
    KinetoCategory.FRAME,
    KinetoCategory.MODULE,
    KinetoCategory.ANNOTATION,
    KinetoCategory.OPERATOR,
    KinetoCategory.RUNTIME,
)


def to_events(calls: Calls, figures: Arithmetic, node: Integers) -> tuple[Events, Integers]:
    """The slices, and the slice of each of the file's events or -1. `node` is each event's node."""
    raw = calls.events
    names, name, category = _categorised(calls)
    parent = _parents(raw, category >= 0)
    tracks, rows, track = _by_track(raw, true_rows(category >= 0))
    start = raw.start[rows]
    del raw.start  # before the next copy is made
    end = raw.end[rows]
    del raw.end
    slice_id = row_places(rows, len(raw))
    has_node = calls.is_op | raw.is_device_work()
    parent, category, name = slice_id[parent[rows]], category[rows], name[rows]
    counted, details = _details(calls, figures, rows, slice_id)
    linked = _flows(calls)
    linked = linked._replace(source=slice_id[linked.source], target=slice_id[linked.target])
    figured = np.where(has_node, node, -1)[rows], calls.nested[rows], counted
    events = Events(tracks, names, track, parent, start, end, category, name, *figured, linked, details)
    return events, slice_id


def _details(
    calls: Calls, figures: Arithmetic, rows: Integers, slice_id: Integers
) -> tuple[Integers, dict[str, pa.Array]]:
    """`Events.calls` and `Events.details`. An op's call and figures go with its first kernel, if any."""
    raw, launched = calls.events, calls.work[~calls.has_own_node[calls.work]]
    launched = launched[np.argsort(raw.category[launched], kind="stable")]
    launched = launched[distinct(calls.op[launched])[1]]
    call = np.where(calls.is_op & ~calls.only_compiles | calls.has_own_node, all_rows(len(raw)), -1)
    call[launched], call[calls.op[launched]] = calls.op[launched], -1
    call = call[rows]

    markers, collectives = raw.rows(KinetoCategory.STEP), np.flatnonzero(calls.is_collective)
    matches = (NUMBERED_MARKER.fullmatch(raw.name.of(row)) for row in markers.tolist())
    numbers = [int(match[1]) if match else place for place, match in enumerate(matches)]
    details = {"recorded_step": scattered(len(rows), slice_id[markers], pa.array(numbers, pa.int64()))}
    if len(collectives):
        for key, values in collective_details(calls, figures, collectives).items():
            if values.null_count < len(values):
                details[key] = scattered(len(rows), slice_id[collectives], values)
    if any(raw.dims.distinct):
        for key, values in (("float_ops", figures.float_ops), ("bytes_accessed", figures.bytes_accessed)):
            details[key] = nullable(values[call], (call < 0) | (values[call] == UNKNOWN))
    return (call >= 0).view(np.int8), details


def _parents(raw: KinetoEvents, kept: Mask) -> Integers:
    on_host = np.concatenate([true_rows(raw.has(kind) & kept) for kind in _NESTING])
    parent = no_rows(len(raw))
    parent[on_host] = pick(on_host, parents(raw.thread.code[on_host], raw.start[on_host], raw.end[on_host]))
    return parent


def _by_track(raw: KinetoEvents, rows: Integers) -> tuple[list[Track], Integers, Integers]:
    """The tracks of `rows`; the rows in order of track; and the track of each."""
    gpu = np.where(raw.is_device_work()[rows], np.maximum(raw.device[rows], 0), -1)
    track, first = distinct(raw.thread.code[rows], gpu)
    tracks = [_track(raw.thread.of(rows[row]), int(gpu[row])) for row in first.tolist()]
    order = np.argsort(track := narrow(track), kind="stable")
    return tracks, rows[order], track[order]


def _track(thread: str, gpu: int) -> Track:
    process, _, name = thread.rpartition("\n")
    if gpu < 0:
        return Track(f"thread {name}", TrackKind.THREAD, process=process)
    return Track(f"stream {name.removeprefix('stream ')}", TrackKind.STREAM, f"/device:gpu:{gpu}")


def _categorised(calls: Calls) -> tuple[list[str], Integers, Integers]:
    """The distinct names; each event's place among them; and its category, or -1 if it is not kept."""
    raw = calls.events
    is_timed = raw.has(KinetoCategory.ANNOTATION, KinetoCategory.OPERATOR)
    computes = _computes(calls)
    records = (KinetoCategory.MEMORY, KinetoCategory.SYNC_RECORD)
    rows = true_rows(
        ~raw.has(KinetoCategory.FRAME, KinetoCategory.BUILTIN, KinetoCategory.UNUSED_STEP, *records)
    )
    code, first = distinct(raw.name.code[rows], raw.category[rows], calls.is_op[rows], computes[rows])

    def describe(row: int) -> tuple[str, Category]:
        text = raw.name.of(row)
        if is_timed[row] and COMPILATION.fullmatch(text):
            return text, Category.COMPILATION
        if is_timed[row] and LOADER.match(text):
            return text, Category.INPUT
        if is_timed[row] and (hook := LIGHTNING_HOOK.match(text)):
            return hook[1], Category.ANNOTATION
        if calls.is_op[row]:
            working = Category.COMPILED_OP if _COMPILED.match(text) else Category.OP
            return stable_name(text), working if computes[row] else Category.DISPATCH
        if is_timed[row] and (OPTIMIZER.match(text) or _WRAPPER.match(text)):
            return text, Category.OPTIMIZER if OPTIMIZER.match(text) else Category.FRAMEWORK
        if raw.category[row] == KinetoCategory.RUNTIME:
            return text, runtime_category(text)
        if raw.category[row] == KinetoCategory.MODULE:
            return text.removeprefix(MODULE_MARK), Category.MODULE
        return stable_name(text) if is_timed[row] else text, Category[KinetoCategory(raw.category[row]).name]

    described = [describe(row) for row in rows[first].tolist()]
    name, category = np.zeros(len(raw), np.int32), np.full(len(raw), -1, np.int8)
    name[rows], category[rows] = code, np.array([one for _, one in described], np.int8)[code]
    category[calls.is_collective] = Category.COLLECTIVE
    names = [text for text, _ in described]

    compiles = category == Category.COMPILATION
    if compiles.any():
        name[compiles & (above(calls.holder, compiles) < 0)] = len(names)
        names.append("torch.compile")
        # As after a graph break, the call around it is not the function that is compiled.
        category[calls.ops_around(compiles) & raw.name.where(_COMPILED.match)] = Category.FRAMEWORK
    frames, is_own, texts, label = _frames(calls)
    name[frames] = len(names) + label
    category[frames] = np.where(is_own, Category.PYTHON, Category.LIBRARY)
    return names + texts, narrow(name), category


def _computes(calls: Calls) -> Mask:
    """The host's ops that do the model's work: not the loader's, nor what a compiler tries out."""
    is_aside = calls.events.name.where(lambda name: LOADER.match(name) or COMPILATION.fullmatch(name))
    idle = is_aside | calls.communicates
    return calls.is_op & (nearest(calls.holder, idle) < 0) & ~calls.ops_around(idle)  # which wait for those


def _frames(calls: Calls) -> tuple[Integers, Mask, list[str], Integers]:
    """The Python calls that name something; whether each is the job's own; the names; each one's name.

    Of library frames within each other, only the outermost can name anything.
    """
    rows = calls.events.rows(KinetoCategory.FRAME)
    if not len(rows):
        return rows, np.zeros(0, bool), [], rows
    frames, label = frames_of(calls.events, rows)
    own = [frame.file[:1] not in ("", "<") and not re.search(LIBRARY_PATH, frame.file) for frame in frames]
    in_library = np.zeros(len(calls.events), bool)
    in_library[rows] = ~np.array(own, bool)[label]
    kept = ~(in_library[rows] & holds(in_library, calls.frame[rows]))
    used, label = np.unique(label[kept], return_inverse=True)
    named = [python_frame(frames[at].file, frames[at].line, frames[at].function, own=own[at]) for at in used]
    is_own = np.array([category is Category.PYTHON for _, category in named], bool)
    return rows[kept], is_own[label], [text for text, _ in named], label


def _flows(calls: Calls) -> Flows:
    raw, work = calls.events, calls.work
    launched, unmatched = work[calls.launch[work] >= 0], work[calls.launch[work] < 0]
    # Correlation ids rise with time. So where a launch is missing, the call before it stands in, and work
    # with no call before it was launched before tracing began.
    runtime = raw.correlated_calls()
    runtime = runtime[np.argsort(raw.correlation[runtime], kind="stable")]
    unmatched = unmatched[(raw.correlation[unmatched] > 0) & (len(runtime) > 0)]
    before = pick(runtime, np.searchsorted(raw.correlation[runtime], raw.correlation[unmatched]) - 1)
    gradients = np.flatnonzero(calls.starts_backward & (calls.forward >= 0))
    return all_flows(
        flows(FlowKind.LAUNCH, calls.launch[launched], launched, recorded=True),
        flows(FlowKind.LAUNCH, before, unmatched, recorded=False),
        flows(FlowKind.BACKWARD, calls.forward[gradients], gradients, recorded=True),
        _stream_waits(calls),
    )


def _stream_waits(calls: Calls) -> Flows:
    """From the last work launched on one stream before an event, to the first on another after its wait."""
    raw, work = calls.events, calls.work
    waits = np.flatnonzero(
        raw.has(KinetoCategory.SYNC_RECORD) & (raw.awaited_stream >= 0) & (raw.awaited_call > 0)
    )
    work = work[raw.correlation[work] >= 0]
    if not len(waits):
        return all_flows()

    def last(rows: Integers, sign: int, stream: Integers, call: Integers) -> Integers:
        keys, wanted = [raw.device[rows], raw.stream[rows]], [raw.device[waits], stream[waits]]
        return pick(rows, latest(keys, sign * raw.correlation[rows], wanted, sign * call[waits]))

    source = last(work, 1, raw.awaited_stream, raw.awaited_call)
    target = last(work[::-1], -1, raw.stream, raw.correlation)
    both = (source >= 0) & (target >= 0) & (raw.stream[waits] != raw.awaited_stream[waits])
    return flows(FlowKind.STREAM_WAIT, source[both], target[both], recorded=True)
