"""Gives each instant of a period to one part, and one name: the rows of `step_parts`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import compress

import numpy as np
import pyarrow as pa

from ..arrays import ABSENT, Integers, distinct, is_among, joined, nullable, pick, sums
from ..arrays.spans import boundaries, holder, in_any, open_until, topmost
from ..readers.events import Columns, labels
from ..schema import Category, Part
from .labels import BETWEEN_STEPS, COMPUTE, OTHER_FRAMEWORK, WITHIN_STEPS, Spans, alike, together
from .periods import Periods
from .steps import Steps

_BLOCK_SPANS = 1 << 18  # that are cut into pieces at once, which bounds the memory


def flattened(loop: Spans) -> Spans:
    """What the loop did at each instant, as spans in order that do not overlap."""
    loop = _ranked(loop)
    cuts = boundaries(loop.start, loop.end)
    label = pick(loop.label, topmost(loop.start, loop.end, cuts))
    first = np.flatnonzero(np.diff(label, prepend=-2))
    pieces = Spans(loop.labels, label[first], cuts[first], cuts[np.append(first, [-1])[1:]])
    return pieces.take(pieces.label >= 0)


def _ranked(loop: Spans) -> Spans:
    """The loop's spans that can name anything. Where they overlap, the last one counts.

    Compilation counts first, by its outermost span. Then comes input, then the innermost of the job's own
    functions and the framework's spans, then an annotation. A library's function names only what is left.
    A module's call comes last.
    """
    is_library = loop.where(lambda label: label.category is Category.LIBRARY)
    if is_library.any():
        loop = _with_libraries(loop.take(~is_library), loop.take(is_library))
    tiers: dict[Category | None, int] = {
        Category.MODULE: -1,
        Category.LIBRARY: 0,
        Category.ANNOTATION: 1,
        Category.INPUT: 3,
        Category.COMPILATION: 4,
    }
    tier = np.array([tiers.get(label.category, 2) for label in loop.labels], np.int8)[loop.label]
    sign = 1 - 2 * is_among(tier, (tiers[Category.COMPILATION], tiers[Category.LIBRARY])).astype(np.int8)
    return loop.take(np.lexsort((-sign * loop.end, sign * loop.start, tier)))


def _with_libraries(loop: Spans, library: Spans) -> Spans:
    """A library's function is the framework's if it calls the framework. Most others are hidden, and go."""
    framework = loop.of(Part.FRAMEWORK)
    entered = np.sort(framework.start)
    runs_step = np.searchsorted(entered, library.start) < np.searchsorted(entered, library.end)
    running, weak = library.take(runs_step), library.take(~runs_step)
    running = running.take(~in_any(framework.start, framework.end, running.start))
    taken = loop.take(loop.where(lambda label: label.category is not Category.MODULE)).union()
    weak = weak.take(weak.end > pick(taken[1], holder(*taken, weak.start), ABSENT))
    return together(alike(OTHER_FRAMEWORK, running.start, running.end), loop, weak)


def step_parts(
    periods: Periods, marked: Steps | None, works: Mapping[str | None, Spans], loop: Spans
) -> list[Columns]:
    """The rows of each device in `works`. Time that nothing names lies within or between `marked` steps."""
    if not len(periods.step):
        return []
    rest = alike(BETWEEN_STEPS, periods.start, periods.end)
    if marked:
        rest = together(rest, alike(WITHIN_STEPS, marked.start, marked.end))
    own = _ranked(loop)
    counted = loop.take(loop.where(lambda label: label.category is not Category.LIBRARY))
    return [_account(periods, device, work, rest, own, counted) for device, work in works.items()]


def _account(
    periods: Periods, device: str | None, work: Spans, rest: Spans, loop: Spans, counted: Spans
) -> Columns:
    """A block of periods at a time. `counted` are the loop's spans whose calls are counted."""
    fetches, *transfers = (work.of(part) for part in (Part.INPUT, Part.COPY, Part.COMMUNICATION))
    layers = [  # a later span counts before an earlier one
        rest,
        loop.of(Part.FRAMEWORK, Part.HOST_CODE),
        fetches,
        loop.of(Part.INPUT, Part.COMPILATION),
        *transfers,
    ]
    calls, count = [counted, fetches, *transfers], len(periods.start)
    known = list(dict.fromkeys([COMPUTE, *(label for spans in (*layers, counted) for label in spans.labels)]))
    has_calls = {label for spans in calls for label in compress(spans.labels, np.bincount(spans.label))}

    def rows(block: Periods) -> tuple[Integers, ...]:
        def near(parts: Iterable[Spans]) -> Spans:
            own = (one.take((one.end >= block.start[0]) & (one.start < block.end[-1])) for one in parts)
            return together(Spans(known, *np.zeros((3, 0), np.int32)), *own)

        label, period, duration = _times(block, near(layers), near([work]).of(Part.COMPUTE))
        return label, block.step[period], duration, _calls(block, near(calls), label, period)

    blocks = min((sum(map(len, layers)) + len(work)) // _BLOCK_SPANS + 1, count)
    found = map(rows, map(Periods, *(np.array_split(column, blocks) for column in periods)))
    label, step, duration, called = map(joined, zip(*found, strict=True))
    categories = [None if one.category is None else one.category.name.lower() for one in known]
    return {
        "step": step,
        "device": labels([device], np.zeros(len(label), np.int8)),
        "part": labels([one.part.value for one in known], label),
        "name": labels([one.name for one in known], label),
        "category": labels(categories, label),
        "line": pa.array([one.line for one in known], pa.int32()).take(label),
        "duration_ps": duration,
        "calls": nullable(called, np.array([one not in has_calls for one in known])[label]),
    }


def _times(periods: Periods, spans: Spans, computing: Spans) -> tuple[Integers, Integers, Integers]:
    """The time of each label in each period. Where nothing computes, it goes to the last open span."""
    busy, cuts = computing.union(), boundaries(spans.start, spans.end, *periods[1:])
    period = holder(periods.start, periods.end, cuts[:-1])
    idle = np.diff(cuts) - np.diff(open_until(*busy, cuts))
    inside = (period >= 0) & (idle > 0)
    label = pick(spans.label, topmost(spans.start, spans.end, cuts)[inside])
    group, first = distinct(period[inside], label)
    computed = open_until(*busy, periods.end) - open_until(*busy, periods.start)
    computes = np.flatnonzero(computed)
    return (
        joined([label[first], np.full(len(computes), spans.labels.index(COMPUTE))]),
        joined([period[inside][first], computes]),
        joined([sums(group, idle[inside], len(first)), computed[computes]]),
    )


def _calls(periods: Periods, spans: Spans, label: Integers, period: Integers) -> Integers:
    """How many spans of each label start in each period. Those that overlap count once."""
    order = np.lexsort((spans.start, spans.label))
    ends = spans.end[np.lexsort((spans.end, spans.label))]
    kind, start = spans.label[order].astype(np.int64), spans.start[order]
    opens = np.diff(kind, prepend=-1) != 0
    opens[1:] |= start[1:] >= ends[:-1]
    found = holder(periods.start, periods.end, start[opens])
    keys, wanted = (kind[opens] * len(periods.start) + found)[found >= 0], label * len(periods.start) + period
    return np.searchsorted(keys, wanted, side="right") - np.searchsorted(keys, wanted)
