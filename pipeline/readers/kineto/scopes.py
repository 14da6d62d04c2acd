"""The modules and annotations around each event, with backward work under those of its forward op."""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np

from ...arrays import ABSENT, Integers, all_rows, bounds, distinct, holds, latest, numbered, pick
from ...arrays.trees import above, depths, nearest, paths, row_places
from ...errors import ProfileError
from ...files.limits import MAX_SCOPE_DEPTH
from ...formats import MODULE_MARK
from .calls import Calls
from .events import LIGHTNING_HOOK, KinetoCategory, KinetoEvents
from .names import stable_name, without_numbers

LOADER = re.compile(r"enumerate\(Data(Loader|Pipe)\)")
OPTIMIZER = re.compile(r"Optimizer\.\w+#")
_UPDATE = re.compile(r"Optimizer\.step#")
_WRAPPER = re.compile(r"\w+\.forward")  # such as `DistributedDataParallel.forward`, which repeats its module


class Scope(NamedTuple):
    name: str = ""
    layer: str = ""  # the end of the name, from the outermost module on
    in_module: bool = False
    phase: str = "forward"  # of what runs in it outside a backward call

    def inner(self, text: str, *, is_module: bool, is_whole_path: bool) -> Scope:
        phase = "input" if self.phase == "input" or LOADER.match(text) else "forward"
        if OPTIMIZER.match(text):
            phase = "optimizer"
        if hook := LIGHTNING_HOOK.match(text):  # they nest as Lightning's calls do, which tells nothing
            return Scope(hook[1], hook[1], False, phase)
        if is_whole_path:
            outside = self.name.removesuffix(self.layer) if self.in_module else self.name
            return Scope(_joined(outside, text), text, True, phase)
        if self.in_module and not is_module and _WRAPPER.fullmatch(text):
            return self
        layer = text if is_module and not self.in_module else _joined(self.layer, text)
        return Scope(_joined(self.name, text), layer, self.in_module or is_module, phase)


def scopes(calls: Calls) -> tuple[list[Scope], Integers]:
    """The distinct scopes, the first of which is the empty one, and each event's place among them."""
    is_linked = calls.starts_backward & (calls.forward >= 0)
    found, place = _scopes(calls, np.where(is_linked, calls.forward, calls.holder))
    if calls.events.scopes_follow_forward or not is_linked.any():
        return found, place
    named, own = _scopes(calls, calls.holder)
    code, first = distinct(place, own)
    pairs = zip(place[first].tolist(), own[first].tolist(), strict=True)
    return [Scope(), *(found[at]._replace(name=named[name].name) for at, name in pairs)], code + 1


def _scopes(calls: Calls, holder: Integers) -> tuple[list[Scope], Integers]:
    events, around = calls.events, _innermost_scopes(calls, holder)
    rows = np.flatnonzero(calls.is_scope)
    place = row_places(rows, len(events))
    parent = place[around[_first_calls(calls)[rows]]]
    if depths(parent).max(initial=0) >= MAX_SCOPE_DEPTH:
        raise ProfileError(events.path, f"its scopes nest over {MAX_SCOPE_DEPTH:,} deep, which is the limit")

    texts, label = _labels(events, rows)
    is_module = events.category[rows] == KinetoCategory.MODULE
    tree = paths(parent, 2 * label + is_module)
    found = [Scope()]
    for outer, row in zip(tree.parent.tolist(), tree.first_row.tolist(), strict=True):
        module = bool(is_module[row])
        whole = module and events.has_module_paths
        found.append(found[outer + 1].inner(texts[label[row]], is_module=module, is_whole_path=whole))
    found, number = numbered(found)
    return found, number.astype(np.int32)[pick(tree.of_row, place[around]) + 1]


def _innermost_scopes(calls: Calls, holder: Integers) -> Integers:
    """An optimizer's step is no scope of a closure that it runs, which lasts until its backward pass ends."""
    events, around = calls.events, above(holder, calls.is_scope)
    is_update = calls.is_scope & events.name.where(_UPDATE.match)
    gradients = np.flatnonzero(calls.starts_backward & (calls.forward >= 0))
    update = nearest(calls.holder, is_update)[calls.forward[gradients]]
    gradients, update = gradients[update >= 0], update[update >= 0]
    if not len(gradients):
        return around
    closure_end = bounds(update, events.start[gradients], events.end[gradients], len(events))[1]
    in_closure = events.start < pick(closure_end, around, ABSENT)
    return np.where(in_closure, above(holder, calls.is_scope & ~is_update), around)


def _first_calls(calls: Calls) -> Integers:
    """Each event's own row; but for a module that a backward call runs again, that of its forward call."""
    events, is_module = calls.events, calls.is_module_call
    outer = pick(nearest(calls.holder, is_module | calls.starts_backward), calls.holder)
    again = np.flatnonzero(is_module & holds(calls.starts_backward, outer))
    first = np.flatnonzero(is_module & (calls.backward < 0))
    name = events.name.code
    found = pick(first, latest([name[first]], events.start[first], [name[again]], events.start[again] - 1))
    rows = all_rows(len(events))
    rows[again[found >= 0]] = found[found >= 0]
    return rows


def _labels(events: KinetoEvents, rows: Integers) -> tuple[list[str], Integers]:
    """The scopes' names. Annotations that differ only in numbers, and each keep to one step, are one."""
    signs = events.has(KinetoCategory.STEP), events.name.where(LOADER.match), events.name.where(_UPDATE.match)
    step_starts = events.start[next(filter(np.any, signs), signs[0])]
    step = np.searchsorted(step_starts, events.start[rows], side="right")
    code, first = distinct(events.name.code[rows], events.category[rows])
    earliest, last = bounds(code, step, step, len(first))
    names = [events.name.of(row) for row in rows[first].tolist()]
    is_module = (events.category[rows[first]] == KinetoCategory.MODULE).tolist()
    families: dict[str, list[int]] = {}
    for place, name in enumerate(names):
        names[place] = name.removeprefix(MODULE_MARK) if is_module[place] else stable_name(name)
        if not is_module[place]:
            families.setdefault(without_numbers(names[place]), []).append(place)
    for family, members in families.items():
        if (earliest[members] == last[members]).all() and len(set(earliest[members].tolist())) > 1:
            for place in members:
                names[place] = family
    names, label = numbered(name.strip("/") or "unnamed" for name in names)
    return names, label[code]


def _joined(outer: str, inner: str) -> str:
    return f"{outer.removesuffix('/')}/{inner}" if outer else inner
