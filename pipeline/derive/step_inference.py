"""Steps for a trace that marks none, from the calls that its loop repeats."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

import numpy as np

from ..arrays import Integers, Mask, distinct, is_among, mask_of
from ..arrays.spans import covered
from ..arrays.trees import above
from ..readers.events import Events
from ..schema import Category, TrackKind
from .kernel_cycles import kernel_cycles
from .loop import CALLS, Loop, compiling
from .steps import LEFT_OVER, Steps

_MAIN_SHARE = 0.1  # of the repeated calls' time, for a compiled function to be the main one
_LEAST_LIKENESS = 0.9  # of a sequence of calls to itself one cycle later
_MAX_CYCLES_TRIED = 16
_RARE_SHARE = 0.2  # of the time, that calls may take which do not recur with a module or an annotation
_SCOPES = (Category.MODULE, Category.OPTIMIZER, Category.ANNOTATION)
_WHOLE = (Category.FUNCTION, Category.PROGRAM, *_SCOPES)
_NAMES_A_STEP = re.compile(r"(?i:step|batch(?![ _]?norm))|(?<![a-z])iter|Iter|ITER")
_NAMES_AN_EPOCH = re.compile(r"(?i)\W*(train\w*?[ _])?epoch[ _#:=-]*N?")
_MAY_BE_LAYERS = (
    " Kernels alone cannot tell steps from a model's like layers: if the job ran another number of steps, "
    "put a range named `step` around each."
)
_COUNTER = re.compile(r"(?<=[ _#:=-])[0-9]+$")


def candidate_steps(events: Events, loop: Loop) -> Iterator[tuple[Steps, str, str]]:
    """Steps that the trace may have, the likeliest first, each with what begins one, and any caveat."""
    find_cycles = cache(lambda: None if events.has(*CALLS).any() else kernel_cycles(events))
    for steps, how, name in _steps_of_calls(events, loop):
        # Ranges may mark only a part of the model, which recurs within each cycle of the kernels.
        if not _NAMES_A_STEP.search(name) and (cycles := find_cycles()):
            within = int((cycles.steps.at(steps.start) >= 0).sum())
            if within >= (len(cycles.steps) if cycles.are_layers else 2 * len(cycles.steps)) - 1:
                continue
        yield steps, f"{how} {name}", ""
    if (cycles := find_cycles()) and not cycles.are_layers:
        what = f"repeat of the same {cycles.kernels:,} kernels" if cycles.kernels > 1 else "kernel"
        yield cycles.steps, what, _MAY_BE_LAYERS


def _steps_of_calls(events: Events, loop: Loop) -> Iterator[tuple[Steps, str, str]]:
    rows = _loop_calls(events, loop)
    if not len(rows):
        return
    category, start, end = events.category[rows], events.start[rows], events.end[rows]
    names, name = _names(events, rows)

    # A call may return long before its work is done, so it costs the time to the next one, less compiling.
    following, compiles = np.append(start[1:], end[-1]), compiling(events, loop)
    cost = following - start - covered(compiles.start, compiles.end, start, following)
    others = np.flatnonzero(category != Category.INPUT)
    is_whole = is_among(category, _WHOLE) | np.isin(name, name[category == Category.FUNCTION])
    repeats = others[repeated_calls(name[others], cost[others], is_whole[others])]
    if len(repeats) and _are_layers(name, end - start, repeats, Category(category[repeats[-1]])):
        repeats = repeats[:0]
    repeats = _first_of_ranges(name, category == Category.ANNOTATION, repeats)

    fetches = _fetches_of_batches(events, rows)  # a step may take several, but a batch makes one step
    is_function = len(repeats) and category[repeats[-1]] == Category.FUNCTION
    for chosen in (repeats, fetches) if is_function and len(repeats) <= len(fetches) else (fetches, repeats):
        if len(chosen) > 1:
            alone = category[chosen[-1]] in (Category.FUNCTION, Category.PROGRAM)
            lead = _calls_leading_to(name, chosen) if category[chosen[-1]] == Category.OPTIMIZER else 0
            steps = inferred_steps(name, start, end, chosen, int(events.end.max()), compiled=alone, lead=lead)
            yield steps, "pass that leads to" if lead else "call of", names[name[chosen[0]]]


def _fetches_of_batches(events: Events, rows: Integers) -> Integers:
    """Places among `rows`. An exhausted loader's call gives no batch, so few calls or none follow it."""
    fetches = np.flatnonzero(events.category[rows] == Category.INPUT)
    fetches = fetches[np.diff(fetches, append=len(rows)) > 1]
    if len(fetches) < 2:
        return fetches
    starts = np.sort(events.start[events.has(*CALLS)])
    calls = np.diff(np.searchsorted(starts, events.start[rows[fetches]]), append=len(starts))
    usual = np.minimum(np.append([0], calls[:-1]), np.median(calls))  # validation runs fewer than training
    return fetches[np.flatnonzero(calls >= LEFT_OVER * usual)]


def _loop_calls(events: Events, loop: Loop) -> Integers:
    """The loop's outermost calls in order of time or, without any, the programs of one accelerator."""
    is_call = events.has(*CALLS, Category.MODULE, Category.OPTIMIZER, Category.INPUT, Category.COMPILATION)
    is_call &= loop.holds & (loop.track >= 0)
    # An annotation that occurs once may hold all steps.
    if not (events.has(Category.FUNCTION) & is_call).any():
        annotations = np.flatnonzero(events.has(Category.ANNOTATION) & loop.holds)
        names, name = _names(events, annotations)
        is_epoch = mask_of(_NAMES_AN_EPOCH.fullmatch, names)
        is_call[annotations[(np.bincount(name)[name] > 1) & ~is_epoch[name]]] = True
    rows = np.flatnonzero(is_call & (above(events.parent, is_call) < 0))
    if not events.has(*CALLS)[loop.calls].any():
        on_markers = events.on(lambda track: track.kind is TrackKind.MARKERS)
        programs = np.flatnonzero(events.has(Category.PROGRAM) & on_markers)
        rows = programs[events.track[programs] == events.track[programs[0]]] if len(programs) else rows
    return rows[np.argsort(events.start[rows], kind="stable")]


def _names(events: Events, rows: Integers) -> tuple[list[str], Integers]:
    """The distinct names, and each slice's place among them. `iteration 1` and `iteration 2` are one."""
    code, first = distinct(events.name[rows], events.category[rows])
    texts = [
        _COUNTER.sub("N", events.names[name]) if category == Category.ANNOTATION else events.names[name]
        for name, category in zip(events.name[rows[first]], events.category[rows[first]], strict=True)
    ]
    names, of_code = np.unique(np.array(texts, object), return_inverse=True)
    return names.tolist(), of_code[code]


def _first_of_ranges(name: Integers, is_range: Mask, chosen: Integers) -> Integers:
    """Where ranges such as `forward` and `backward` follow each other, a step begins with the first."""
    for _ in range(int(np.diff(chosen).min()) - 1 if len(chosen) > 1 and is_range[chosen[0]] else 0):
        before = chosen - 1
        same = before[0] + np.flatnonzero(name[max(before[0], 0) : chosen[-1]] == name[before[0]])
        if before[0] < 0 or not is_range[before[0]] or not np.array_equal(same, before):
            break
        chosen = before
    return chosen


def _calls_leading_to(name: Integers, chosen: Integers) -> int:
    """How many like calls come before each of the `chosen`, if that is more than follow the last; else 0.

    An update ends a step. Steps that began with it would lose the first pass, and the last would have none.
    """
    back = np.arange(1, min(chosen[0], np.diff(chosen).min() - 1) + 1)
    before = name[chosen[:, None] - back]
    lead = int(np.cumprod((before == before[0]).all(axis=0)).sum())
    return lead if lead > len(name) - 1 - chosen[-1] else 0


def _are_layers(name: Integers, length: Integers, chosen: Integers, category: Category) -> bool:
    """Like layers repeat too. What tells them from steps is the rest of the model, which runs less often."""
    rare = length[np.bincount(name)[name] < len(chosen)]
    if category in _SCOPES:
        return bool(rare.sum() > _RARE_SHARE * length.sum())
    return category in (Category.OP, Category.COMPILED_OP) and len(rare) > 0


def repeated_calls(name: Integers, cost: Integers, compiled: Mask) -> Integers:
    """The calls with which a step begins; none if nothing repeats.

    The calls are the loop's outermost, in order of time. `cost` is the time from each to the next, and
    `compiled` tells whole functions from single ops, which one step may call any number of times.
    """
    code, first = distinct(name)
    count = np.bincount(code)
    if count.max(initial=0) < 2:
        return np.zeros(0, np.int64)
    weight = _medians(code, cost, count) * np.where(count > 1, count, 0).astype(np.float64)
    functions = np.flatnonzero(compiled[first] & (count > 1))
    main = int(functions[weight[functions].argmax()]) if len(functions) else -1
    if main < 0 or weight[main] < _MAIN_SHARE * weight.sum():
        anchor = _once_a_cycle(code, count)
        main = main if anchor < 0 or (main >= 0 and count[main] == count[anchor]) else anchor
    return np.flatnonzero(code == main)


def _medians(group: Integers, values: Integers, count: Integers) -> Integers:
    """The lower median of each group. None is empty."""
    return values[np.lexsort((values, group))][np.cumsum(count) - count + (count - 1) // 2]


def _once_a_cycle(code: Integers, count: Integers) -> int:
    """The first name that comes once in each cycle of the sequence; or -1."""
    order = np.argsort(code, kind="stable")
    again = np.diff(code[order]) == 0
    names = np.flatnonzero(count > 1)
    owner, distance = np.searchsorted(names, code[order][1:][again]), np.diff(order)[again]
    usual = _medians(owner, distance, count[names] - 1)
    regular = np.bincount(owner, distance == usual[owner]) / (count[names] - 1)
    sound = (2 * usual <= len(code)) & (regular > 0.5)
    cycles = np.unique(usual[sound])[-_MAX_CYCLES_TRIED:].tolist()
    matches = (code[cycle:] == code[:-cycle] for cycle in cycles)
    likeness = [max(same.mean(), same[len(same) // 3 :].mean()) for same in matches]  # a warm-up differs
    if max(likeness, default=0) < _LEAST_LIKENESS:
        return -1
    fitting = np.flatnonzero(sound & (usual == cycles[int(np.argmax(likeness))]))
    return int(names[fitting[count[names[fitting]].argmax()]])


def inferred_steps(
    name: Integers,
    start: Integers,
    end: Integers,
    chosen: Integers,
    finish: int,
    *,
    compiled: bool = False,
    lead: int = 0,
) -> Steps:
    """Steps from 0 that begin `lead` calls before the `repeated_calls`. `finish` is the end of the capture.

    Each lasts until the next, and the last as long as they usually do. A call that most steps lack, such as
    validation, ends the last step, and any whose main work is the `compiled` function with which it began.
    """
    first = chosen - lead
    began, rows = start[first], np.arange(first[0], len(name))
    step = np.searchsorted(first, rows, side="right") - 1
    code, _ = distinct(name[rows])
    steps_with = np.bincount(code[distinct(step, code)[1]])
    extra = (2 * steps_with[code] < max(len(chosen), 3)) & (compiled | (step == len(chosen) - 1))
    stop = np.append(began[1:], [min(int(began[-1] + np.median(np.diff(began))), finish)])
    np.minimum.at(stop, step[extra], start[rows[extra]])
    return Steps(np.arange(len(began)), began, np.maximum(stop, end[chosen]))
