"""The threads that run the training loop, and what they do at each instant."""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np

from ..arrays import ABSENT, Integers, Mask, bounds, distinct, is_among, joined, latest, pick, sums, true_rows
from ..arrays.spans import Intervals, boundaries, holder, in_any, open_until, parents, topmost, union
from ..arrays.trees import has_above, nearest
from ..readers.events import HOST_DEVICE, TAKES_TURNS, Events
from ..schema import Category, FlowKind, Part, TrackKind
from .labels import (
    EAGER_DISPATCH,
    FUNCTION_DISPATCH,
    IN_MODULES,
    OTHER_FRAMEWORK,
    Label,
    Spans,
    alike,
    labelled,
    together,
)

CALLS = (Category.FUNCTION, Category.DISPATCH, Category.OP, Category.COMPILED_OP)
RUNTIME_CALLS = (Category.LAUNCH, Category.SYNC, Category.STREAM_WAIT, Category.RUNTIME)

BLOCKING_PS = 100 * 10**6  # a runtime call that blocks on nothing takes 1 to 20 µs
RESUMES = 0.1  # a thread that waited for a fetch goes on within this share of its wait
_FRAME = re.compile(r"(.*):([0-9]{1,9}):([^:]*)", re.DOTALL)
_NUMBER = re.compile(r"[0-9]+")
_COUNTER = re.compile(r"\[[0-9]+\]")
_BUFFERS = ("::Root", "::Model", "::Prefetch")


class Loop(NamedTuple):
    """`calls` are its threads' outermost calls of the framework and the runtime, in order of time."""

    track: int  # the thread that runs it, or -1 if none is known
    holds: Mask  # for each slice, whether it lies on that thread, or on one that this thread waits for
    calls: Integers


def find_loop(events: Events) -> Loop:
    """Its thread marks the steps or, without markers, spends most time in calls that no other one asks for.

    Threads that launch kernels in turns with it, as autograd's do, run the loop too, unless the trace says
    who hands them their work.
    """
    count, flows = len(events.tracks), events.flows
    is_thread = np.array([track.kind is TrackKind.THREAD for track in events.tracks], bool)
    is_worker = np.zeros(count, bool)
    is_worker[events.track[flows.target[flows.kind == FlowKind.HAND_OFF]]] = True
    markers = events.track[events.rows(Category.STEP)]
    main = int(np.bincount(markers[is_thread[markers]]).argmax()) if is_thread[markers].any() else -1
    may_run = is_thread & (~is_worker | (np.arange(count) == main) | (main < 0))

    is_call = events.has(*CALLS, *RUNTIME_CALLS) & events.by_track(may_run)
    calls = true_rows(is_call)
    calls = calls[~has_above(events.parent, is_call, calls)]
    calls = calls[np.argsort(events.start[calls], kind="stable")]
    track = events.track[calls]
    if main < 0 and not len(calls):  # every thread stands in for it
        return Loop(-1, events.by_track(is_thread), calls)
    if main < 0:
        in_framework = np.bincount(track[events.has(*CALLS)[calls]], minlength=count) > 0
        is_asked = events.sources(FlowKind.HAND_OFF, FlowKind.BACKWARD)[calls] >= 0
        main = int(np.lexsort((sums(track, events.length(calls) * ~is_asked + 1, count), in_framework))[-1])

    own, made = calls[track == main], np.bincount(track, minlength=count)
    is_apart = holder(events.start[own], events.end[own], events.start[calls]) < 0
    starts_kernel = (flows.kind == FlowKind.LAUNCH) & (events.category[flows.target] == Category.KERNEL)
    launches = flows.source[starts_kernel]
    runs_loop = (np.bincount(track, is_apart, count) >= TAKES_TURNS * made) & (made > 0) & ~is_worker
    runs_loop &= np.bincount(events.track[launches[launches >= 0]], minlength=count) > 0
    runs_loop[main] = True
    return Loop(main, events.by_track(runs_loop), calls[runs_loop[track]])


def turns(events: Events, loop: Loop) -> tuple[Integers, Integers]:
    """The first and the last call of each stretch in which the loop's thread waits for its other threads."""
    is_own = events.track[loop.calls] == loop.track
    marks = np.flatnonzero(events.has(Category.STEP, Category.INPUT) & (events.track == loop.track))
    breaks = np.sort(events.start[joined([loop.calls[is_own], marks])])
    others = loop.calls[~is_own]
    turn, first = distinct(np.searchsorted(breaks, events.start[others], side="right"))
    by_end = np.lexsort((events.end[others], turn))
    return others[first], others[by_end[np.diff(turn[by_end], append=len(first)) > 0]]


def blocking_calls(events: Events, rows: Integers) -> Integers:
    """Those of `rows` that wait, or are runtime calls that take too long to do anything else."""
    category = events.category[rows]
    is_slow = is_among(category, RUNTIME_CALLS) & (events.length(rows) > BLOCKING_PS)
    rows = rows[(category == Category.SYNC) | is_slow]
    return np.compress(parents(events.track[rows], *_times(events, rows)) < 0, rows)


def loop_spans(events: Events, loop: Loop) -> Spans:
    """Labels all that the loop's threads did. The spans overlap; `parts.flattened` says which counts."""
    is_range = events.on(lambda track: track.kind is TrackKind.MARKERS and track.device == HOST_DEVICE)
    rows = true_rows(loop.holds | is_range)
    category, calls = events.category[rows], loop.calls

    def named(code: int, kind: int) -> Label:
        if kind == Category.ANNOTATION:
            return Label(Part.HOST_CODE, _NUMBER.sub("N", events.names[code]), Category.ANNOTATION)
        return _named(Part.HOST_CODE, events.names[code], Category(kind))

    code = rows[is_among(category, (Category.ANNOTATION, Category.PYTHON, Category.LIBRARY))]
    others = rows[is_among(category, (Category.OPTIMIZER, Category.FRAMEWORK, Category.KERNEL))]
    is_backward = events.flows.kind == FlowKind.BACKWARD
    forward, gradients = events.flows.source[is_backward], events.flows.target[is_backward]
    if (category == Category.OPTIMIZER).any():  # one that is given a closure holds the job's own code too
        others = np.setdiff1d(others, nearest(events.parent, events.has(Category.OPTIMIZER))[forward])
    others = others[~in_any(*_times(events, calls), events.start[others])]
    is_compiled = is_among(events.category[calls], (Category.FUNCTION, Category.COMPILED_OP))
    first, last = turns(events, loop)
    is_gradient = np.isin(calls, gradients)
    in_pass = np.flatnonzero(is_gradient[:-1] & is_gradient[1:])  # between two gradients autograd is at work
    framework = together(
        alike(OTHER_FRAMEWORK, events.start[first], events.end[last]),
        alike(OTHER_FRAMEWORK, events.start[calls[in_pass]], events.end[calls[in_pass + 1]]),
        alike(OTHER_FRAMEWORK, *_times(events, others)),
        alike(EAGER_DISPATCH, *_times(events, calls[~is_compiled])),
        alike(FUNCTION_DISPATCH, *_times(events, calls[is_compiled])),
        _waits(events, loop, blocking_calls(events, rows)),
    )
    return together(
        labelled(*_times(events, code), [events.name[code], events.category[code]], named),
        alike(IN_MODULES, *_times(events, rows[category == Category.MODULE])),
        framework,
        compiling(events, loop),
        _input_waits(events, loop, framework.union()),
    )


def _times(events: Events, rows: Integers) -> tuple[Integers, Integers]:
    return events.start[rows], events.end[rows]


def _named(part: Part, name: str, category: Category) -> Label:
    """A Python function's line is kept apart from its name, since it changes whenever the file does."""
    if found := _FRAME.fullmatch(name):
        return Label(part, f"{found[1]}:{found[3]}", category, int(found[2]))
    return Label(part, name, category)


def _waits(events: Events, loop: Loop, rows: Integers) -> Spans:
    """Each is named by the call that blocks, and by the outermost op and the job's function around it."""
    ops = loop.calls[events.has(*CALLS)[loop.calls]]
    op = pick(ops, latest([events.track[ops]], events.start[ops], [events.track[rows]], events.start[rows]))
    op[pick(events.end, op) < events.end[rows]] = -1
    function = nearest(events.parent, events.has(Category.PYTHON))[rows] if len(rows) else rows

    def label(category: int, *codes: int) -> Label:
        name = " in ".join(events.names[code] for code in codes if code >= 0)
        return _named(Part.FRAMEWORK, name, Category(category))

    names = (pick(events.name, some) for some in (rows, op, function))
    return labelled(*_times(events, rows), [events.category[rows], *names], label)


def compiling(events: Events, loop: Loop) -> Spans:
    """A function's call compiles until the last compilation that begins in it, on any thread, has ended."""
    signs = events.rows(Category.COMPILATION)
    calls = _function_calls(events, loop)
    call = holder(*_times(events, calls), events.start[signs])
    _, until = bounds(call[call >= 0], *_times(events, signs[call >= 0]), len(calls))
    rows = joined([calls[until != ABSENT], signs[loop.holds[signs] & (call < 0)]])
    end = events.end[rows]
    end[: (until != ABSENT).sum()] = np.minimum(until, events.end[calls])[until != ABSENT]

    def label(code: int) -> Label:
        return _named(Part.COMPILATION, events.names[code], Category.COMPILATION)

    return labelled(events.start[rows], end, [events.name[rows]], label)


def _input_waits(events: Events, loop: Loop, in_framework: Intervals) -> Spans:
    """The loop's own fetches, and those of other threads for as long as it waits for them.

    It does while it is in a function, and if it does nothing until the fetch ends and then goes on at once.
    """
    fetches = np.flatnonzero(events.has(Category.INPUT) & events.on(lambda t: t.kind is TrackKind.THREAD))
    stages = events.rows(Category.INPUT_STAGE)
    in_function = holder(*_times(events, _function_calls(events, loop)), events.start[fetches]) >= 0
    is_own = loop.holds[fetches] | in_function
    own, others = joined([fetches[is_own], stages[loop.holds[stages]]]), fetches[~is_own]

    following = np.searchsorted(in_framework[0], events.end[others])
    idle_since = np.maximum(pick(in_framework[1], following - 1, ABSENT), events.start[others])
    resumes = np.append(in_framework[0], [np.iinfo(np.int64).max // 2])[following]
    was_awaited = resumes - events.end[others] < RESUMES * (events.end[others] - idle_since)
    rows = joined([own, others[was_awaited]])
    start, end = joined([events.start[own], idle_since[was_awaited]]), events.end[rows]
    slowest = _slowest_stage(events, stages, union(start, end)) if len(stages) and len(rows) else None

    def label(code: int) -> Label:
        return _named(Part.INPUT, slowest or events.names[code], Category.INPUT)

    return labelled(start, end, [events.name[rows]], label)


def _function_calls(events: Events, loop: Loop) -> Integers:
    """The loop's calls whose work other threads may do."""
    return loop.calls[is_among(events.category[loop.calls], (Category.FUNCTION, Category.DISPATCH))]


def _slowest_stage(events: Events, rows: Integers, waits: Intervals) -> str:
    """A stage's name lists those downstream of it. One that is open together with a longer name only waits.

    A buffer is never the slowest. Where it answers at once, the stage that works longest in all stands in.
    """
    code, first = distinct(events.name[rows])
    texts = [_COUNTER.sub("", events.names[name]) for name in events.name[rows[first]].tolist()]
    names, of_code = np.unique(np.array(texts, object), return_inverse=True)
    depth = np.array([text.count("::") for text in texts])[code]
    order = np.lexsort((events.start[rows], depth))
    start, end = _times(events, rows[order])
    cuts = boundaries(start, end)
    stage = pick(of_code[code[order]], topmost(start, end, cuts)) + 1
    waited, worked = (
        np.bincount(stage, time, len(names) + 1)[1:]
        for time in (np.diff(open_until(*waits, cuts)), np.diff(cuts))
    )
    works = ~np.array([name.endswith(_BUFFERS) for name in names])
    slowest = waited.argmax()
    return str(names[slowest if works[slowest] and waited.any() else np.lexsort((worked, works))[-1]])
