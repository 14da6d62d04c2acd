"""What waits for what, where the trace does not say: a stream for another, and the loop for any work."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import (
    ABSENT,
    Integers,
    Mask,
    bounds,
    distinct,
    holds,
    integers,
    is_among,
    joined,
    latest,
    lookup,
    pick,
)
from ..arrays.spans import boundaries, holder
from ..derive.devices import collective_names
from ..derive.loop import BLOCKING_PS, RESUMES, Loop, blocking_calls
from ..readers.events import Events
from ..schema import Category, FlowKind
from .queues import POOL, Queued

START_PS = 30 * 10**6  # work reaches an idle stream within this time of its launch
WAKE_PS = 10**9  # and a sleeping thread within this
_CLOCK_PS = 20 * 10**6  # by which work may seem to end after the call that waited for it
_SYNCS_DEVICE = re.compile(r"(Device|Ctx|Thread)Synchronize")
_SILENCES = 8
_SLOW_LAUNCH = 3  # a launch that a full queue holds up takes this many times as long as the quickest tenth
_FULL_QUEUE = 512  # a launch blocks at about 1,024 commands, of which events are some


IsFree = Callable[[Integers], Mask]  # whether the loop neither computes, compiles nor loads at these times


class StreamWaits(NamedTuple):
    """Places in `Queued`: `target` cannot start before `source` has ended."""

    source: Integers
    target: Integers


class HostWaits(NamedTuple):
    """The loop is blocked from `start` to `end`, which cannot come before the `awaited` work has ended."""

    start: Integers
    end: Integers
    awaited: Integers  # a place in `Queued`

    def take(self, rows: Integers | Mask) -> HostWaits:
        return HostWaits(self.start[rows], self.end[rows], self.awaited[rows])


def stream_waits(events: Events, step: Integers, queued: Queued) -> StreamWaits:
    """The recorded ones; those that left a gap; and, without records, those of collectives that left none."""
    is_recorded = events.flows.kind == FlowKind.STREAM_WAIT
    found = [
        StreamWaits(*(lookup(queued.row, ends[is_recorded]) for ends in events.flows[:2])),
        _late_starts(events, queued),
        *([] if is_recorded.any() else _around_transfers(events, step, queued)),
    ]
    source, target = (joined(column) for column in zip(*found, strict=True))
    known = (source >= 0) & (target >= 0)
    source, target = source[known], target[known]
    holds_true = (queued.lane[source] != queued.lane[target]) & (queued.end[source] <= queued.start[target])
    return StreamWaits(source[holds_true], target[holds_true])


def _late_starts(events: Events, queued: Queued) -> StreamWaits:
    """Work starts later than it could have, and other work ends in the gap.

    Where the trace has calls that make a stream wait, one must lie between its launch and the one before.
    """
    previous = queued.previous
    ready = np.maximum(pick(queued.end, previous, ABSENT), queued.returned)
    late = np.flatnonzero((ready != ABSENT) & (queued.start > ready + START_PS))
    if len(calls := np.sort(events.start[events.rows(Category.STREAM_WAIT)])):
        since, until = pick(queued.launched, previous[late], ABSENT), queued.launched[late]
        is_apart = (since != until) & (until != ABSENT)  # the kernels of one graph wait without a call
        late = late[~is_apart | (np.searchsorted(calls, since) < np.searchsorted(calls, until))]
    by_end = np.argsort(queued.end, kind="stable")
    source = pick(by_end, np.searchsorted(queued.end[by_end], queued.start[late], side="right") - 1)
    return StreamWaits(np.where(pick(queued.end, source, ABSENT) > ready[late], source, -1), late)


def _around_transfers(events: Events, step: Integers, queued: Queued) -> list[StreamWaits]:
    """A collective waits for the kernel launched last before it, unless its kind mostly starts earlier.

    A kernel waits for it in turn: the first to start after its end, of those that follow a wait call or begin
    a step. A copy on a stream of its own has such a kernel too, but only after a wait call.
    """
    order = np.flatnonzero((queued.call >= 0) & events.on_accelerator[queued.row])
    order = order[np.argsort(queued.launched[order], kind="stable")]
    category = events.category[queued.row[order]]
    is_collective, is_kernel = category == Category.COLLECTIVE, category == Category.KERNEL
    collectives, kernels = order[is_collective], order[is_kernel]
    if not len(kernels):
        return []
    copies = order[(category == Category.COPY) & ~np.isin(queued.lane[order], queued.lane[kernels])]
    before = pick(kernels, np.cumsum(is_kernel)[is_collective] - 1)
    kind = integers(collective_names(events, queued.row[collectives]).indices)
    is_early = queued.start[collectives] < pick(queued.end, before, ABSENT)
    before[(2 * np.bincount(kind, is_early) > np.bincount(kind))[kind]] = -1

    calls = events.rows(Category.STREAM_WAIT)
    around = events.parent[calls]
    following = np.append(queued.launched[collectives], [np.iinfo(np.int64).max])
    following = following[np.searchsorted(queued.launched[collectives], events.start[calls])]
    is_op = holds(events.has(Category.OP, Category.DISPATCH), around)
    calls = calls[~(is_op & (following < pick(events.end, around)))]  # those are the collective's own
    follows_call = np.isin(
        np.arange(len(kernels)), np.searchsorted(queued.launched[kernels], events.start[calls])
    )
    begins_step = np.diff(step[queued.row[kernels]], prepend=-1) != 0

    def awaited(transfers: Integers, gates: Integers) -> StreamWaits:
        gate = np.maximum(
            np.searchsorted(queued.launched[gates], queued.launched[transfers], side="right"),
            np.searchsorted(np.maximum.accumulate(queued.start[gates]), queued.end[transfers]),
        )
        return StreamWaits(transfers, np.append(gates, [-1])[gate])

    return [
        StreamWaits(before, collectives),
        awaited(collectives, kernels[follows_call | begins_step]),
        awaited(copies, kernels[follows_call]),
    ]


def host_waits(events: Events, loop: Loop, queued: Queued, launches: Integers, is_free: IsFree) -> HostWaits:
    """In order of time, and apart. `launches` are the sorted times at which the host launched work."""
    called = _in_calls(events, np.flatnonzero(loop.holds), queued)
    silent = _in_silence(events, loop, queued, launches, is_free)
    is_own = holder(called.start, called.end, silent.end - 1) < 0
    # A collective that the loop's thread runs itself, as with MPI, blocks it.
    run = np.flatnonzero((queued.lane == loop.track) & (events.category[queued.row] == Category.COLLECTIVE))
    inline = HostWaits(queued.start[run], queued.end[run], run)
    start, end, awaited = map(joined, zip(called, silent.take(is_own), inline, strict=True))
    # While the loop waits, another thread may still launch the work that it waits for.
    start = np.maximum(start, pick(launches, np.searchsorted(launches, end) - 1, ABSENT))
    order = np.lexsort((queued.end[awaited], end))
    order = order[(np.diff(end[order], append=np.iinfo(np.int64).max) > 0) & (start[order] < end[order])]
    order = order[start[order] >= np.append([ABSENT], end[order][:-1])]
    return HostWaits(start[order], end[order], awaited[order])


def device_waits(events: Events, queued: Queued, waits: HostWaits) -> HostWaits:
    """Those of `waits` that synchronise a whole device also wait for each other stream's last work."""
    calls = events.rows(Category.SYNC)
    code, first = distinct(events.name[calls])
    names = [events.names[name] for name in events.name[calls[first]].tolist()]
    calls = calls[np.array([bool(_SYNCS_DEVICE.search(name)) for name in names], bool)[code]]
    lanes, own = np.unique(queued.lane), np.flatnonzero(np.isin(waits.end, events.end[calls]))
    wait = np.repeat(own, len(lanes))
    awaited = latest([queued.lane], queued.end, [np.tile(lanes, len(own))], waits.end[wait])
    kept = (awaited >= 0) & (awaited != waits.awaited[wait])
    return HostWaits(waits.start[wait[kept]], waits.end[wait[kept]], awaited[kept])


def _in_calls(events: Events, rows: Integers, queued: Queued) -> HostWaits:
    """A call that synchronises waits for the work that ended last before it returned.

    If none ended within it, that is the work on the stream of the last kernel launched. Any other call of the
    runtime waits if work ended within it and left its stream empty, as for `cudaFree`, or the queue was full.
    """
    launched, ended = np.sort(queued.launched), np.sort(queued.end)

    def is_full(calls: Integers) -> Mask:
        times = events.start[calls]
        return np.asarray(np.searchsorted(launched, times) - np.searchsorted(ended, times) >= _FULL_QUEUE)

    launches = rows[events.category[rows] == Category.LAUNCH]
    launches = (
        launches[events.length(launches) > _SLOW_LAUNCH * np.quantile(events.length(launches), 0.1)]
        if len(launches)
        else launches
    )
    calls = np.union1d(blocking_calls(events, rows), launches[is_full(launches)])
    start, end = events.start[calls], events.end[calls]
    done = np.maximum(queued.end - _CLOCK_PS, queued.launched + 1)
    # A copy from pageable memory ends just after its call, which returns once the last piece is staged.
    is_staged = queued.end - queued.returned < np.minimum(RESUMES * (queued.returned - queued.start), WAKE_PS)
    is_staged &= (queued.call >= 0) & (events.category[queued.row] == Category.COPY)
    done = np.where(is_staged, np.minimum(done, queued.returned), done)
    by_end = np.lexsort((queued.end, done))
    awaited = pick(by_end, np.searchsorted(done[by_end], end, side="right") - 1)
    kernels = np.flatnonzero(events.category[queued.row] == Category.KERNEL)
    kernels = kernels[np.argsort(queued.launched[kernels], kind="stable")]
    lane = pick(queued.lane[kernels], np.searchsorted(queued.launched[kernels], start) - 1, POOL)
    on_own_lane = latest([queued.lane], queued.end, [lane], end)
    awaited = np.where(
        (pick(queued.end, awaited, ABSENT) <= start) & (on_own_lane >= 0), on_own_lane, awaited
    )
    is_last = np.append(queued.previous[1:] < 0, [True, True])
    is_drained = is_last[awaited] | (np.append(queued.launched, [0, 0])[awaited + 1] >= start)
    blocked = (pick(queued.end, awaited, ABSENT) > start) & (is_drained | is_full(calls))
    waits = (awaited >= 0) & (blocked | (events.category[calls] == Category.SYNC))
    return HostWaits(start[waits], end[waits], awaited[waits])


def _in_silence(events: Events, loop: Loop, queued: Queued, launches: Integers, is_free: IsFree) -> HostWaits:
    """The loop does nothing until some work ends, and then goes on at once.

    So it waits for a collective on the host and, within a function, for the last work of a function. Outside
    one, that may be chance, and must be so for most such work, or most on which another thread synchronises.
    """
    rows = np.flatnonzero(loop.holds & ~events.has(Category.COLLECTIVE))
    activity = boundaries(events.start[rows], events.end[rows], launches)
    silent = np.flatnonzero(np.diff(activity) > BLOCKING_PS)
    silent = silent[is_free(activity[silent + 1] - 1)]

    def resumed_after(work: Integers) -> HostWaits:
        return _resumed_after(events, queued, activity[silent], activity[silent + 1], work)

    def if_usual(waits: HostWaits, candidates: Integers) -> HostWaits:
        return waits if 2 * len(waits.end) > len(candidates) else waits.take(np.zeros(len(waits.end), bool))

    on_accelerator = events.on_accelerator[queued.row]
    is_collective = ~on_accelerator & (events.category[queued.row] == Category.COLLECTIVE)
    functions = loop.calls[is_among(events.category[loop.calls], (Category.FUNCTION, Category.DISPATCH))]
    function = np.searchsorted(events.start[functions], queued.launched, side="right")
    is_last = queued.end == bounds(function, queued.start, queued.end, len(functions) + 1)[1][function]
    is_last &= function > 0
    in_function = holder(events.start[functions], events.end[functions], queued.end) >= 0

    results = np.flatnonzero(
        is_last & ~in_function & holds(events.has(Category.FUNCTION), pick(functions, function - 1))
    )
    read = resumed_after(results)
    lag = read.end - queued.end[read.awaited]
    read = read.take((lag >= 0) & (lag < np.clip(RESUMES * (read.end - read.start), BLOCKING_PS, WAKE_PS)))
    others = _in_calls(events, np.flatnonzero(~loop.holds & events.has(Category.SYNC)), queued)
    synced = np.unique(
        others.awaited[on_accelerator[others.awaited] & (queued.end[others.awaited] > others.start)]
    )
    found = (
        resumed_after(np.flatnonzero(is_collective | (is_last & in_function))),
        if_usual(read, results),
        if_usual(resumed_after(synced), synced),
    )
    return HostWaits._make(joined(column) for column in zip(*found, strict=True))


def _resumed_after(
    events: Events, queued: Queued, since: Integers, until: Integers, work: Integers
) -> HostWaits:
    """For each of `work`, the longest of the loop's silences that ends when it does, if there is one."""
    # The awaited thread may close its event after the loop has gone on, so a few silences are tried.
    tried = np.maximum(np.searchsorted(since, queued.end[work]) - 1 - np.arange(_SILENCES)[:, None], -1)
    start, end, awaited = (
        pick(since, tried.ravel(), 0),
        pick(until, tried.ravel(), 0),
        np.tile(work, _SILENCES),
    )
    waited, lag = np.minimum(queued.end[awaited], end) - start, np.abs(end - queued.end[awaited])
    resumes = (waited > BLOCKING_PS) & (lag < np.minimum(waited, np.maximum(RESUMES * waited, WAKE_PS)))
    # An asynchronous send ends when the loop asks for it. A function that returned before that did not wait.
    own = events.rows(Category.PYTHON, Category.ANNOTATION)
    is_function = np.isin(start, events.start[own]) & np.isin(end, events.end[own])
    found = np.flatnonzero(
        resumes & (end > queued.start[awaited]) & ~(is_function & (queued.end[awaited] > end))
    )
    found = found[np.argsort(-waited[found], kind="stable")]
    return HostWaits(start, end, awaited).take(found[distinct(awaited[found])[1]])
