"""The Python stack around each operator and launch."""

from __future__ import annotations

import re
from collections import defaultdict
from functools import cache

import numpy as np

from ...arrays import Integers, for_distinct, numbered, pick
from ...arrays.trees import depths, nearest, paths, row_places
from ...errors import ProfileError
from ...files.limits import MAX_STACK_DEPTH
from ..profile import Frame, Stack
from .calls import Calls
from .events import KinetoCategory, KinetoEvents

_FRAME = re.compile(r"(.*)\(([0-9]{1,9})\): (.*)", re.DOTALL)


def frame(name: str) -> Frame:
    found = _FRAME.fullmatch(name)
    return Frame(found[1].replace("\\", "/"), int(found[2]), found[3]) if found else Frame("", None, name)


def stacks(calls: Calls) -> tuple[list[Stack], Integers]:
    """The distinct stacks, the first of which is empty, and each event's place among them."""
    events = calls.events
    rows = events.rows(KinetoCategory.FRAME)
    if not len(rows):
        return _listed_stacks(calls)
    place = row_places(rows, len(events))
    parent = place[calls.frame[rows]]
    if depths(parent).max() >= MAX_STACK_DEPTH:
        raise ProfileError(
            events.path, f"a Python stack has over {MAX_STACK_DEPTH:,} frames, which is the limit"
        )
    frames, label = frames_of(events, rows)
    tree = paths(parent, label)
    path = pick(tree.of_row, place[calls.frame])
    path[~(calls.is_op | events.has(KinetoCategory.RUNTIME))] = -1

    used = np.unique(np.append(path, [-1]))
    outer, labels = tree.parent.tolist(), label[tree.first_row].tolist()

    def stack(at: int) -> Stack:
        found = []
        while at >= 0:
            found.append(frames[labels[at]])
            at = outer[at]
        return tuple(reversed(found))

    return [stack(at) for at in used.tolist()], np.searchsorted(used, path)


def frames_of(events: KinetoEvents, rows: Integers) -> tuple[list[Frame], Integers]:
    """The distinct frames of these Python calls, and each call's place among them.

    A frame bears the line of its `def`. One that was running when tracing began bears the line that it had
    reached, and is given that of its later calls, if there are any.
    """
    others = events.rows(
        KinetoCategory.STEP, KinetoCategory.ANNOTATION, KinetoCategory.OPERATOR, KinetoCategory.RUNTIME
    )
    was_running = events.start[rows] <= events.start[others[:1]].min(initial=np.iinfo(np.int64).max)
    found, code = for_distinct(
        lambda name, early: (frame(events.name.distinct[name]), early), events.name.code[rows], was_running
    )
    definitions = defaultdict[tuple[str, str], list[int]](list)
    for (file, line, function), early in found:
        if line and not early:
            definitions[file, function].append(line)

    def at_definition(one: Frame) -> Frame:
        earlier = (line for line in definitions[one.file, one.function] if line <= (one.line or 0))
        return one._replace(line=max(earlier, default=one.line))

    frames, label = numbered(at_definition(one) if early else one for one, early in found)
    return frames, label[code]


def _listed_stacks(calls: Calls) -> tuple[list[Stack], Integers]:
    """In 2021, an operator listed its frames, innermost first."""
    listed, parse = calls.events.call_stack, cache(frame)
    found = [tuple(parse(name) for name in reversed(text.split(";")) if name) for text in listed.distinct]
    source = nearest(calls.op, listed.where(bool))
    return [(), *found], pick(listed.code, source) + 1
